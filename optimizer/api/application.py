"""Applies the patch that an earlier run recorded."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from optimizer.api.settings import RUNS
from optimizer.errors import BadInput

if TYPE_CHECKING:
    from optimizer.report.history import RecordedRun


@dataclass(frozen=True)
class Applied:
    target: str
    path: Path
    run_dir: Path
    diff: str
    applied: bool  # False where the file already held the patch


def apply(run: str | Path | None = None, *, report_dir: Path = RUNS) -> Applied:
    """Apply the patch of a run, named by its id or its folder. By default, the latest."""
    from optimizer.report.encoding import relative
    from optimizer.report.layout import BEST, PATCHED
    from optimizer.report.record import read_diff
    from optimizer.source.apply import apply_source

    recorded = _choose(run, report_dir)
    folder, path = recorded.folder, relative(recorded.path)
    try:
        patched = (folder / PATCHED).read_bytes()
        diff = read_diff(folder)
        current = path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from error
    if current != patched:
        if not recorded.saw(current):
            again = ["optimize", "verify", recorded.target, "--candidate", str(folder / BEST)]
            raise BadInput(
                f"{path} has changed since the run in {folder}, so nothing was applied.",
                f"Judge the rewrite against the file as it is now: {shlex.join(again)} --apply",
            )
        apply_source(recorded.path, recorded.sha256, patched)
    return Applied(recorded.target, path, folder, diff, applied=current != patched)


def _choose(run: str | Path | None, report_dir: Path) -> "RecordedRun":
    from optimizer.report.history import find_run, newest_first

    recorded = find_run(report_dir, run) if run else next(newest_first(report_dir), None)
    if recorded and recorded.has_patch:
        return recorded
    other = next((each for each in newest_first(report_dir) if each.has_patch), None)
    hint = "Run `optimize FILE::FUNC` first, from this folder."
    if other:
        hint = f"The latest run with a patch is {other.folder}, for {other.target}."
    if recorded:
        raise BadInput(f"The run in {recorded.folder} has no patch to apply.", hint)
    raise BadInput(f"There is no run {f'{run} ' if run else ''}in {report_dir}.", hint)
