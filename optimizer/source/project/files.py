"""The Python files under some paths, as git would see them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from optimizer.errors import BadInput
from optimizer.source.project.ownership import is_foreign

# Patterns, with the folder that they are relative to.
_Rules = tuple[tuple[Path, GitIgnoreSpec], ...]


def python_files(paths: Iterable[str | Path], cwd: Path, exclude: Sequence[str] = ()) -> list[Path]:
    """Absolute paths. A file that is named outright is subject to `exclude` alone.

    `exclude` holds patterns in the syntax of .gitignore, relative to `cwd` or,
    for a path outside it, to that path.
    """
    excluded = exclusions(exclude, "--exclude")
    found: list[Path] = []
    for given in paths:
        path = Path(os.path.normpath(cwd / given))
        if not path.exists():
            raise BadInput(f"{given} does not exist.")
        folder = path if path.is_dir() else path.parent
        base = cwd if path.is_relative_to(cwd) else folder
        files = walk(path) if path.is_dir() else [path]
        found += (file for file in files if not excluded.match_file(file.relative_to(base)))
    return list(dict.fromkeys(found))


def exclusions(patterns: Sequence[str], origin: str) -> GitIgnoreSpec:
    for pattern in patterns:
        if not _is_valid(pattern):
            raise BadInput(
                f"{origin} has {pattern!r}, which is not a pattern.",
                "Use the syntax of .gitignore, with / between folders.",
            )
    return GitIgnoreSpec.from_lines(patterns)


def _is_valid(pattern: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return False
    return True


def walk(folder: Path) -> Iterator[Path]:
    """Yields lazily, so that a caller can stop early in a huge tree."""
    return _walk(folder, _inherited_rules(folder))


def _walk(folder: Path, rules: _Rules) -> Iterator[Path]:
    rules += _read_rules(folder, ".gitignore")
    _, folders, files = next(os.walk(folder), ("", [], []))
    for name in sorted(files):
        file = folder / name
        # A link leads to a file that is listed under its own name, or is not the project's.
        is_source = name.endswith(".py") and file.is_file() and not file.is_symlink()
        if is_source and not _ignored(file, "", rules):
            yield file
    for name in sorted(folders):
        child = folder / name
        if holds_source(child) and not _ignored(child, "/", rules):
            yield from _walk(child, rules)


def holds_source(folder: Path) -> bool:
    return not (folder.name.startswith(".") or folder.is_symlink() or is_foreign(folder))


def _ignored(path: Path, suffix: str, rules: _Rules) -> bool:
    for base, spec in reversed(rules):
        decision = spec.check_file(path.relative_to(base).as_posix() + suffix).include
        if decision is not None:
            return decision
    return False


def _inherited_rules(folder: Path) -> _Rules:
    chain = [folder, *folder.parents]
    top = next((each for each in chain if os.path.exists(each / ".git")), None)
    if top is None:
        return ()
    rules = _read_rules(top, ".git/info/exclude")
    for parent in reversed(chain[1 : chain.index(top) + 1]):
        rules += _read_rules(parent, ".gitignore")
    # Whoever names an ignored folder wants what is in it.
    return () if folder != top and _ignored(folder, "/", rules) else rules


def _read_rules(folder: Path, name: str) -> _Rules:
    if not os.path.isfile(folder / name):
        return ()
    lines = (folder / name).read_text("utf-8-sig", "surrogateescape").splitlines()
    # To git, a malformed line matches nothing.
    return ((folder, GitIgnoreSpec.from_lines(filter(_is_valid, lines))),)
