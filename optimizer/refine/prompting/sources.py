"""Chooses the source that a prompt shows: along the hot paths, and whatever was asked for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import decode_source
from itertools import chain, islice

from optimizer.source.analysis.index import Index, Unit
from optimizer.source.analysis.names import Import
from optimizer.source.analysis.syntax import first_line, last_line
from optimizer.source.types import Target
from optimizer.timing.command_profile import CommandProfile

# A file up to this share of the room is shown whole: a change of structure needs all its uses.
_WHOLE_SHARE = 0.6
# More than fit in any prompt.
_MOST_UNITS = 400
_MOST_NAMESAKES = 5
_MOST_LISTED = 40
_GAP = "# ..."


@dataclass(frozen=True)
class Excerpt:
    path: str
    code: str
    is_whole: bool


def hot_units(index: Index, target: Target, profile: CommandProfile | None) -> list[Unit]:
    """The target's own code, and then the functions that the workload ran, the costliest first."""
    own = defaultdict[str, float](float)
    for each in profile.paths if profile else ():
        own[each.function] += each.own_share
    hot = [unit for name in sorted(own, key=lambda n: -own[n]) for unit in units_named(index, name)]
    if target.kind == "program":
        return hot or [*index.units(target.file)]
    named = units_named(index, f"{target.file}::{target.qualname}".removesuffix("::"))
    return list(dict.fromkeys([*named, *hot]))


def units_named(index: Index, name: str) -> list[Unit]:
    """By `file.py`, `file.py::name`, `Class.method` or a bare name. Never a test's."""
    path, _, qualname = name.partition("::") if ".py" in name else ("", "", name)
    if path:
        paths = [each for each in index.paths if f"/{each}".endswith(f"/{path}")]
    else:
        word = qualname.rpartition(".")[2].encode()
        paths = [each for each in index.paths if word in (index.source(each) or b"")]
    found = ([unit for unit in index.units(each) if _is_named(unit, qualname)] for each in paths)
    return [unit for units in islice(filter(None, found), _MOST_NAMESAKES) for unit in units]


def _is_named(unit: Unit, name: str) -> bool:
    if name == "<module>":
        return not unit.owner and not unit.qualname
    own = [] if isinstance(unit.node, Import) else [f"{unit.owner}.{each}" for each in unit.names]
    return not name or any(f".{each}".endswith(f".{name}") for each in (unit.owner, *own))


def excerpts(index: Index, units: Sequence[Unit], room: int, *, widen: bool) -> list[Excerpt]:
    """Up to `room` characters. To `widen` adds what the units use, and then the rest of a file."""
    shown: dict[str, set[int]] = {}
    lines: dict[str, list[str]] = {}
    left = room

    def offer(path: str, rows: Iterable[int] | None, most: float) -> None:
        nonlocal left
        if path not in lines:
            lines[path] = decode_source(index.source(path) or b"").split("\n")
        new = set(range(len(lines[path])) if rows is None else rows) - shown.get(path, set())
        if (size := sum(len(lines[path][row]) + 1 for row in new)) <= min(left, most):
            shown.setdefault(path, set()).update(new)
            left -= size

    for unit in units:
        offer(unit.path, _rows(unit), room)
    if widen:
        for path in tuple(shown):
            offer(path, None, room * _WHOLE_SHARE)
        used = index.reach(*units, most=_MOST_UNITS)
        for unit in chain.from_iterable((each, *index.members(each)) for each in used):
            offer(unit.path, _rows(unit), room)
    return [
        Excerpt(path, "\n".join(_with_gaps(lines[path], rows)), len(rows) == len(lines[path]))
        for path, rows in shown.items()
    ]


def other_files(index: Index, shown: Sequence[Excerpt]) -> list[str]:
    seen = {each.path for each in shown}
    return [path for path in index.paths if path not in seen and index.source(path)][:_MOST_LISTED]


def _rows(unit: Unit) -> Iterator[int]:
    """With the first lines of what it stands under."""
    node = unit.node
    is_header = getattr(node, "body", None) == []
    yield from range(first_line(node) - 1, node.lineno if is_header else last_line(node))
    if unit.within:
        yield from _rows(unit.within)


def _with_gaps(lines: Sequence[str], rows: set[int]) -> Iterator[str]:
    done = 0
    for row in sorted(rows):
        between = lines[done:row]
        yield from [_GAP] if "".join(between).strip() else between
        yield lines[row]
        done = row + 1
    yield from [_GAP] * bool("".join(lines[done:]).strip())
