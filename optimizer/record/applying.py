"""Decides whether recorded patches still hold for a project's files, and what is left to write."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.record.basis import RecordedPatch, read_patch
from optimizer.record.encoding import relative
from optimizer.record.layout import BEST
from optimizer.record.reader import find_run
from optimizer.source.analysis.syntax import outline
from optimizer.source.change.apply import Edit, digest, file_digest
from optimizer.source.project.ownership import is_own_source
from optimizer.source.project.roots import project_of
from optimizer.source.target import readable_tree

_NOT_SOURCE = frozenset({".git", ".hg"})


class Changed(BadInput):
    """A file is no longer as the run saw it."""

    def __init__(self, patch: RecordedPatch, path: Path) -> None:
        run = patch.run
        self.path = relative(path)
        words = ["optimize", "verify", run.target, "--candidate", str(run.folder / BEST)]
        if not run.qualname:
            words += ["--workload", run.progress()[0].criteria.workload]
        self.again = shlex.join(words)
        role = "" if path in patch.edits else ", which the verdict rests on,"
        super().__init__(
            f"{self.path}{role} has changed since the run in {run.folder}, so nothing was applied.",
            f"Judge the rewrite against the files as they are now: {self.again} --apply",
        )


def refuse_foreign_files(patches: Sequence[RecordedPatch], near: Sequence[Path]) -> None:
    """Only the Python source of the projects that hold these paths may be written."""
    for patch in patches:
        for path in patch.edits:
            is_own = any(is_own_source(project_of(place), path) for place in near)
            if not (is_own and _NOT_SOURCE.isdisjoint(path.parts) and _is_python(path)):
                raise BadInput(
                    f"The run in {patch.run.folder} would write {path},"
                    " which is not this project's own source.",
                    "For another project of yours, apply the run from that project's folder.",
                )


def _is_python(path: Path) -> bool:
    """A script need not have the suffix."""
    if path.suffix == ".py":
        return True
    tree = readable_tree(path) if path.is_file() else None
    return bool(tree and outline(tree).functions)


def pending_edits(
    patches: Sequence[RecordedPatch], digest_of: Callable[[Path], str | None] = file_digest
) -> dict[Path, Edit]:
    """The last patch to a file holds the earlier ones. Empty where all of them are applied."""
    last = {path: patch for patch in patches for path in patch.edits}
    pending = {}
    for path, patch in last.items():
        now, after = digest_of(path), patch.edits[path].after
        if now == digest(after):
            continue
        if all(each.edits[path].before != now for each in patches if path in each.edits):
            raise Changed(patch, path)
        pending[path] = Edit(now, after)
    for patch in patches:
        if pending.keys() & patch.edits.keys():
            for path, then in patch.rests_on.items():
                if (now := digest_of(path)) != then and now not in _rewrites(patch, path):
                    raise Changed(patch, path)
    return pending


def _rewrites(patch: RecordedPatch, path: Path) -> list[str | None]:
    """The hashes that a file has after other runs' patches, which were judged to be the same."""
    edits = [
        other.edits[path]
        for other in _recorded(patch.run.folder.parent)
        if path in other.edits and _leeway(other) <= _leeway(patch)
    ]
    reached = [patch.rests_on[path]]
    for before in reached:
        reached += {digest(edit.after) for edit in edits if edit.before == before} - {*reached}
    return reached


def _leeway(patch: RecordedPatch) -> set[str]:
    """A helper that may now return another order is not the helper that a verdict rested on."""
    criteria = patch.run.progress()[0].criteria
    return {*criteria.allow, *criteria.assume}


def _recorded(runs: Path) -> Iterator[RecordedPatch]:
    for folder in runs.iterdir():
        with suppress(BadInput):
            if (run := find_run(runs, folder)) and run.has_patch:
                yield read_patch(run)
