"""Splits a change into the edits that do not rely on each other, as far as their names show."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import PurePosixPath

from optimizer.source.analysis.index import Index, Unit
from optimizer.source.analysis.names import Import, binds, declared_global, reads, root_name
from optimizer.source.analysis.syntax import changed_objects, first_line, last_line
from optimizer.source.change.diff import changes
from optimizer.source.types import Change, Project


@dataclass(eq=False)
class _Piece:
    """A unit with the lines above it, or a whole file, before and after. None where it is not."""

    path: str
    old: bytes | None
    new: bytes | None
    gives: set[str] = field(default_factory=set)  # the names whose meaning it changes
    takes: set[str] = field(default_factory=set)  # the words on its changed lines
    only_adds: bool = False  # an import, a helper or a constant, which edits can share


def split(project: Project, base: Change, change: Change) -> list[Change]:
    """Each is `base` with one edit, and with the additions that it needs. Judge it before use."""
    pieces = _pieces(project, base, change)
    return [_version(base, pieces, group) for group in _groups(pieces)]


def combined(project: Project, base: Change, change: Change, parts: Iterable[Change]) -> Change:
    """`base` with some of the edits that `split` found in `change`."""
    pieces, wanted = _pieces(project, base, change), set(parts)
    chosen = (group for group in _groups(pieces) if _version(base, pieces, group) in wanted)
    return _version(base, pieces, set().union(*chosen))


def _version(base: Change, pieces: Sequence[_Piece], chosen: set[_Piece]) -> Change:
    files: dict[str, bytes | None] = {}
    for path in sorted({piece.path for piece in chosen}):
        parts = [p.new if p in chosen else p.old for p in pieces if p.path == path]
        files[path] = None if parts == [None] else b"".join(filter(None, parts))
    return base | Change(files)


def _groups(pieces: Sequence[_Piece]) -> list[set[_Piece]]:
    changed = [piece for piece in pieces if piece.old != piece.new]
    groups: list[set[_Piece]] = []
    placed: set[_Piece] = set()
    for start in sorted(changed, key=lambda piece: piece.only_adds):
        if start not in placed:
            group = [start]
            for piece in group:
                group += [p for p in changed if p not in group and _goes_with(p, piece)]
            groups.append(set(group))
            placed.update(group)
    return groups


def _goes_with(other: _Piece, piece: _Piece) -> bool:
    if other.gives & piece.takes:
        return True
    return not piece.only_adds and not other.only_adds and bool(piece.gives & other.takes)


def _pieces(project: Project, base: Change, change: Change) -> list[_Piece]:
    before, after = Index(project, base), Index(project, change)
    pieces: list[_Piece] = []
    for path in sorted({*base.files, *change.files}):
        old, new = base.read(project, path), change.read(project, path)
        if old == new:
            continue
        sides = (before.units(path), after.units(path)) if path.endswith(".py") else ((), ())
        if old and new and _stay_in_place(*sides):
            pieces += _paired(path, _chunks(old, sides[0]), _chunks(new, sides[1]))
        else:
            names = {name for units in sides for unit in units for name in unit.names}
            words = _words([old or b"", new or b""]) if any(sides) else set()
            pieces.append(_Piece(path, old, new, {*names, PurePosixPath(path).stem}, words))
    return pieces


def _stay_in_place(old: Sequence[Unit], new: Sequence[Unit]) -> bool:
    """Where an `if` or `try` around definitions changes, their lines cannot be taken apart."""
    was, now = (
        [ast.dump(u.within.node) for u in units if u.within and not u.within.qualname]
        for units in (old, new)
    )
    return bool(old and new) and was == now


@dataclass(frozen=True)
class _Chunk:
    unit: Unit | None
    start: int  # the number of lines above it
    lines: Sequence[bytes]

    @property
    def key(self) -> object:
        if self.unit is None:
            return None
        node = self.unit.node
        named = node.module if isinstance(node, ast.ImportFrom) else frozenset(binds(node))
        return self.unit.owner, type(node), named


def _chunks(source: bytes, units: Sequence[Unit]) -> list[_Chunk]:
    lines = source.splitlines(keepends=True)
    chunks, done = [], 0
    for unit, following in zip(units, [*units[1:], None], strict=True):
        end = last_line(unit.node)
        end = max(done, min(end, first_line(following.node) - 1) if following else end)
        chunks.append(_Chunk(unit, done, lines[done:end]))
        done = end
    return [*chunks, _Chunk(None, done, lines[done:])]


def _paired(path: str, old: Sequence[_Chunk], new: Sequence[_Chunk]) -> Iterator[_Piece]:
    matcher = SequenceMatcher(None, [c.key for c in old], [c.key for c in new], autojunk=False)
    previous = None
    for tag, i, j, k, m in matcher.get_opcodes():
        # What only one side has is paired with nothing.
        gap = [] if tag == "equal" else [None] * (j - i)
        pairs = zip_longest(old[i:j], [*gap, *new[k:m]])
        for was, now in pairs:
            piece = _piece(path, was, now)
            if piece.old != piece.new and not piece.takes and previous:
                # Only its blank lines have changed, to make room for the piece above.
                piece.only_adds, piece.gives = True, {f"below {id(previous)}"}
                previous.takes |= piece.gives
            previous = piece if piece.old != piece.new else None
            yield piece


def _piece(path: str, was: _Chunk | None, now: _Chunk | None) -> _Piece:
    old, new = (chunk.lines if chunk else [] for chunk in (was, now))
    piece = _Piece(path, b"".join(old), b"".join(new))
    for each in changes(old, new):
        for chunk, start, stop in (
            (was, each.start, each.stop),
            (now, each.new_start, each.new_stop),
        ):
            if chunk:
                piece.takes |= _words(chunk.lines[start:stop])
            if chunk and chunk.unit and piece.takes:
                rows = range(chunk.start + start + 1, chunk.start + stop + 1)
                piece.gives |= chunk.unit.names | _written(chunk.unit, rows)
    if now and now.unit and piece.takes:
        earlier = was.unit.names if was and was.unit else frozenset()
        grows = isinstance(now.unit.node, Import) and earlier < now.unit.names
        piece.only_adds = grows or (was is None and bool(binds(now.unit.node)))
        if piece.only_adds:
            piece.gives -= earlier
    if (chunk := now or was) and (unit := chunk.unit) and not (was and now):
        # A class that comes or goes does so with all of its members.
        piece.gives |= {f"in {path} {unit.owner}"} if unit.owner else set()
        piece.takes |= {f"in {path} {unit.qualname}"} if unit.qualname else set()
    return piece


def _written(unit: Unit, rows: range) -> set[str]:
    """The attributes and globals that these lines of the unit change."""
    nodes = [node for node in ast.walk(unit.node) if getattr(node, "lineno", 0) in rows]
    changed = list(changed_objects(nodes))
    attributes = {n.attr for e in changed for n in ast.walk(e) if isinstance(n, ast.Attribute)}
    roots = {root.id for root in map(root_name, changed) if root}
    return attributes | (roots & reads(unit.node)) | declared_global(unit.node)


def _words(lines: Iterable[bytes]) -> set[str]:
    return {word for line in lines for word in re.findall(r"\w+", line.decode(errors="replace"))}
