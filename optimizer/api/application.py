"""Applies the patch that an earlier run recorded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
    commit: str | None = None  # with `branch`, which leaves the working tree as it is
    pull_request: str | None = None  # its address


def apply(
    run: str | Path | None = None,
    *,
    report_dir: Path = RUNS,
    branch: str | None = None,
    pr: bool = False,
) -> Applied:
    """Apply the patch of a run, named by its id or its folder. By default, the latest.

    With `branch` it is committed on a new branch instead, and `pr` opens a pull request for that.
    """
    from optimizer.api.committing import commit_patches
    from optimizer.record.applying import pending_edits, refuse_foreign_files
    from optimizer.record.basis import read_patch
    from optimizer.record.encoding import relative
    from optimizer.record.reader import find_combined
    from optimizer.source.change.apply import apply_edits

    if pr and branch is None:
        raise BadInput("--pr needs --branch.", "Add --branch NAME.")
    combined = find_combined(report_dir, run)
    runs = combined[1] if combined else [_choose(run, report_dir)]
    folder = combined[0] if combined else runs[0].folder
    patches = [read_patch(each) for each in runs]
    diff = _diff(folder, is_combined=bool(combined))
    # A record is a file that anybody may have written, so it does not say where the project is.
    holder = folder.resolve()
    if holder.parent.match(str(RUNS)):
        holder = holder.parents[len(RUNS.parts)]
    refuse_foreign_files(patches, near=(Path.cwd(), holder))
    paths = tuple(dict.fromkeys(relative(path) for each in patches for path in each.edits))
    result = Applied(runs[-1].target, relative(runs[-1].path), folder, diff, True, paths)
    if branch is not None:
        commit, address = commit_patches(patches, branch, pr=pr)
        return replace(result, commit=commit, pull_request=address)
    edits = pending_edits(patches)
    apply_edits(edits)
    return replace(result, applied=bool(edits))


def apply_own(folders: Sequence[Path]) -> None:
    """For `--apply`: these runs were recorded by this very process, in this order."""
    from optimizer.record.applying import pending_edits, refuse_foreign_files
    from optimizer.record.basis import read_patch
    from optimizer.source.change.apply import apply_edits

    patches = [read_patch(_choose(folder, folder.parent)) for folder in folders]
    refuse_foreign_files(patches, near=[each.run.path for each in patches])
    apply_edits(pending_edits(patches))


def _diff(folder: Path, *, is_combined: bool) -> str:
    from optimizer.record.layout import DIFF
    from optimizer.record.writer import read_diff

    try:
        if is_combined:
            return (folder / DIFF).read_bytes().decode(errors="backslashreplace")
        return read_diff(folder)
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from error
    except SyntaxError as error:
        raise BadInput(f"The record in {folder} is damaged.", "Start a new run.") from error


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
