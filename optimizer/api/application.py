"""Applies the patch that an earlier run recorded."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from optimizer.api.settings import RUNS
from optimizer.errors import BadInput

if TYPE_CHECKING:
    from optimizer.record.reader import RecordedRun


@dataclass(frozen=True)
class Applied:
    target: str  # the last, where the patch combines several
    path: Path
    run_dir: Path
    diff: str
    applied: bool  # False where the file already held the patch
    paths: tuple[Path, ...]  # every file of the patch


def apply(run: str | Path | None = None, *, report_dir: Path = RUNS) -> Applied:
    """Apply the patch of a run, named by its id or its folder. By default, the latest."""
    from optimizer.record.encoding import relative
    from optimizer.record.layout import DIFF
    from optimizer.record.reader import find_combined
    from optimizer.record.writer import read_diff
    from optimizer.source.change.apply import apply_sources

    combined = find_combined(report_dir, run)
    runs = combined[1] if combined else [_choose(run, report_dir)]
    folder = combined[0] if combined else runs[0].folder
    paths = tuple(dict.fromkeys(each.path for each in runs))
    try:
        diff = (
            (folder / DIFF).read_bytes().decode(errors="backslashreplace")
            if combined
            else read_diff(folder)
        )
        changes = {
            path: change
            for path in paths
            if (change := _change([each for each in runs if each.path == path]))
        }
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from error
    apply_sources(changes)
    last, shown = runs[-1], tuple(map(relative, paths))
    return Applied(last.target, relative(last.path), folder, diff, bool(changes), shown)


def _change(runs: list["RecordedRun"]) -> tuple[str, bytes] | None:
    """Of one file, whose last run holds the earlier winners. None where it is already made."""
    from optimizer.record.encoding import relative
    from optimizer.record.layout import BEST, PATCHED

    last = runs[-1]
    folder, path = last.folder, relative(last.path)
    patched, current = (folder / PATCHED).read_bytes(), path.read_bytes()
    if current == patched:
        return None
    for each in runs:
        if each.saw(current):
            return each.sha256, patched
    again = ["optimize", "verify", last.target, "--candidate", str(folder / BEST)]
    raise BadInput(
        f"{path} has changed since the run in {folder}, so nothing was applied.",
        f"Judge the rewrite against the file as it is now: {shlex.join(again)} --apply",
    )


def _choose(run: str | Path | None, report_dir: Path) -> "RecordedRun":
    from optimizer.record.reader import find_run, newest_first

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
