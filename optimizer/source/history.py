"""The functions that have changed since a git ref."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from optimizer.errors import BadInput
from optimizer.source import git
from optimizer.source.files import holds_source
from optimizer.source.signature import meaning, signature
from optimizer.source.syntax import find_definition, parse
from optimizer.source.target import read_source, shown_path, targets_in
from optimizer.source.types import Target


class Changed(NamedTuple):
    before: Target  # in the exported tree, under the working-tree file's label
    after: Target


@dataclass(frozen=True)
class Skipped:
    label: str  # of the function, or of a file that could not be read
    reason: str
    new: Target | None = None  # the function as it is now, where there is one


@dataclass(frozen=True)
class Changes:
    merge_base: str
    changed: tuple[Changed, ...]
    skipped: tuple[Skipped, ...]


@contextmanager
def changes_since(ref: str, cwd: Path) -> Iterator[Changes]:
    """Compares the working tree, new files included, with the merge base of `ref` and HEAD.

    A change to layout, comments, a docstring or annotations is none. The exported tree lasts as
    long as the context.
    """
    top = git.top_folder(cwd)
    commit = git.merge_base(top, ref)
    with tempfile.TemporaryDirectory(prefix="optimize-since-") as scratch:
        exported = Path(scratch).resolve() / top.name
        # Marks the export as a project, as the repository's own folder is marked.
        (exported / ".git").mkdir(parents=True)
        git.export(top, commit, exported)
        names = set(git.listed(top, "--cached", "--others"))
        names.update(git.listed(top, "--cached", f"--with-tree={commit}"))
        results = [
            result
            for name in sorted(names)
            if name.endswith(".py") and _in_source_folder(top, Path(name))
            for result in _compare(exported / name, top / name)
        ]
        yield Changes(
            merge_base=commit,
            changed=tuple(each for each in results if isinstance(each, Changed)),
            skipped=tuple(each for each in results if isinstance(each, Skipped)),
        )


def _in_source_folder(top: Path, name: Path) -> bool:
    return all(holds_source(top / folder) for folder in name.parents[:-1])


def _compare(old: Path, new: Path) -> Iterator[Changed | Skipped]:
    exists = [path.is_file() and not path.is_symlink() for path in (old, new)]
    shown = shown_path(new)
    try:
        if all(exists) and read_source(old).splitlines() == read_source(new).splitlines():
            return
        afters = {each.qualname: each for each in (targets_in(new) if exists[1] else ())}
    except BadInput as error:
        yield Skipped(shown, error.message)
        return
    try:
        befores = {each.qualname: each for each in (targets_in(old) if exists[0] else ())}
    except BadInput:
        yield Skipped(shown, "the file at the merge base is not valid Python")
        return
    for qualname, after in afters.items():
        if qualname not in befores:
            yield Skipped(after.label, "the function is new", after)
            continue
        before = replace(befores[qualname], label=after.label)
        was, now = (find_definition(parse(each.text), qualname) for each in (before, after))
        if signature(was) != signature(now):
            yield Skipped(after.label, "the function has other parameters", after)
        elif meaning(was) != meaning(now):
            yield Changed(before, after)
    for qualname in befores:
        if qualname not in afters:
            yield Skipped(f"{shown}::{qualname}", "the function was removed")
