"""The functions that have changed since a git ref."""

import ast
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from optimizer.errors import BadInput
from optimizer.source.analysis.footprint import substance
from optimizer.source.analysis.names import Definition, Function, Import
from optimizer.source.analysis.syntax import bindings, find_definition, is_string, parse
from optimizer.source.change.extract.signature import signature
from optimizer.source.project import git
from optimizer.source.project.files import holds_source
from optimizer.source.target import read_source, readable_tree, shown_path, targets_in
from optimizer.source.types import Change, Target


class Changed(NamedTuple):
    before: Target  # in the exported tree, under the working-tree file's label
    after: Target


@dataclass(frozen=True)
class Skipped:
    label: str  # of the function, or of a file that could not be read
    reason: str
    new: Target | None = None  # the function as it is now, where there is one
    old: Target | None = None  # as it was, perhaps with other parameters or in another place
    broken: bool = False  # the file cannot be read as Python, and the branch made it so


@dataclass(frozen=True)
class Changes:
    merge_base: str
    changed: tuple[Changed, ...]
    skipped: tuple[Skipped, ...]


def base_of(ref: str, root: Path) -> tuple[str, Change]:
    """The merge base of `ref` and HEAD, as a change to the working tree under `root`. Untracked
    files count as new."""
    top = git.top_folder(root)
    commit = git.merge_base(top, ref)
    differing = git.differing(top, commit)
    inside = {name: old for name, old in differing.items() if (top / name).is_relative_to(root)}
    return commit, Change(
        {(top / n).relative_to(root).as_posix(): old for n, old in inside.items()}
    )


@contextmanager
def changes_since(ref: str, cwd: Path) -> Iterator[Changes]:
    """Compares the working tree, new files included, with the merge base of `ref` and HEAD.

    A function has also changed where a helper in its file has, or a constant or an import that it
    uses. A change to layout, comments, a docstring or annotations is none. The exported tree lasts
    as long as the context.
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
        pairs = [
            (exported / name, top / name)
            for name in sorted(names)
            if name.endswith(".py") and _in_source_folder(top, Path(name))
        ]
        results = [result for pair in _affected(pairs) for result in _compared(*pair)]
        yield Changes(
            merge_base=commit,
            changed=tuple(each for each in results if isinstance(each, Changed)),
            skipped=_with_moves([each for each in results if isinstance(each, Skipped)]),
        )


def _in_source_folder(top: Path, name: Path) -> bool:
    return all(holds_source(top / folder) for folder in name.parents[:-1])


def _exists(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _affected(pairs: list[tuple[Path, Path]]) -> Iterator[tuple[Path, Path]]:
    """The files that differ, and those that mention a constant of a file whose constants do."""
    edited = {pair for pair in pairs if _differs(*pair)}
    words: set[bytes] = set()
    for old, new in edited:
        # One constant may be made from another, so all of the file's count.
        if (was := _constants(old)) != _constants(new):
            words.update(name.encode() for name, _ in was)
    for pair in pairs:
        if pair in edited or (words and _mentions(pair[1], words)):
            yield pair


def _differs(old: Path, new: Path) -> bool:
    if not (_exists(old) and _exists(new)):
        return _exists(old) or _exists(new)
    with suppress(BadInput):
        return read_source(old).splitlines() != read_source(new).splitlines()
    return True


def _mentions(path: Path, words: set[bytes]) -> bool:
    return _exists(path) and not words.isdisjoint(re.findall(rb"[\w\x80-\xff]+", read_source(path)))


def _constants(path: Path) -> set[tuple[str, str]]:
    with suppress(RecursionError):
        if tree := readable_tree(path):
            return {
                (name, ast.dump(statement))
                for name, binders in bindings(tree).items()
                for statement in binders
                if not isinstance(statement, Definition | Import)
            }
    return set()


def _definition(target: Target) -> Function:
    return find_definition(parse(target.text), target.qualname)


def _with_moves(skipped: list[Skipped]) -> tuple[Skipped, ...]:
    """Tells a new function of the removed one that had its body."""

    def body(target: Target) -> tuple[str, ...]:
        with suppress(RecursionError):
            return tuple(ast.dump(each) for each in _definition(target).body if not is_string(each))
        return (target.label,)

    removed = {body(each.old): each.old for each in skipped if each.old and not each.new}
    return tuple(
        replace(each, old=removed.get(body(each.new))) if each.new and not each.old else each
        for each in skipped
    )


def _compared(old: Path, new: Path) -> list[Changed | Skipped]:
    try:
        return list(_compare(old, new))
    except RecursionError:
        return [Skipped(shown_path(new), "the code is nested too deeply")]


def _compare(old: Path, new: Path) -> Iterator[Changed | Skipped]:
    exists = [_exists(old), _exists(new)]
    shown = shown_path(new)
    try:
        afters = {each.qualname: each for each in (targets_in(new) if exists[1] else ())}
    except BadInput as error:
        yield Skipped(shown, error.message, broken=not exists[0] or readable_tree(old) is not None)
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
        if signature(_definition(before)) != signature(_definition(after)):
            yield Skipped(after.label, "the function has other parameters", after, before)
        elif substance(before) != substance(after):
            yield Changed(before, after)
    for qualname, before in befores.items():
        if qualname not in afters:
            yield Skipped(f"{shown}::{qualname}", "the function was removed", old=before)
