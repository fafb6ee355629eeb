"""Turns live values into a flat table of plain nodes, with sharing as node numbers.

A value is None, a bool, an int, a float, a str or `[node number]`. A node is
`[kind, type name, mutable, items, attributes]`. No `__eq__` of the value's is ever asked.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from .anatomy import Parts, dissect, type_name

# JSON readers need not take longer integers, so those travel as hexadecimal leaves.
_WIDEST_INT = 1 << 1000
_PLAIN = frozenset({type(None), bool, float, str})
_PLAIN_OR_INT = _PLAIN | {int}
MAX_NODES, MAX_TEXT = 2_000_000, 50_000_000
# Sets are put in order by a snapshot of each member, which recurses.
_MAX_SET_DEPTH = 50

# As good as `id`, which would call every audit hook.
_identity = object.__hash__

# Each member of a set with its digest, by id and depth. Without it, nesting takes exponential time.
Ranks = dict[tuple[int, int], tuple[Any, str]]


class Snapshot:
    """A subclass may choose the `node` for a value, and the `rank` of a set's member."""

    def __init__(self, drain: int = 0, set_depth: int = 0) -> None:
        """Up to `drain` items are taken from each iterator. With 0, none is disturbed."""
        self.nodes: list[Any] = []
        self.kinds: set[str] = set()  # of its nodes
        self.drain = drain
        self.too_much = ""  # the limit that a value passed, after which no more is looked at
        self.set_depth = set_depth
        self._ranks: Ranks = {}
        self._numbers: dict[int, int] = {}
        self._values: list[Any] = []  # keeps each id taken
        self._arrays: dict[int, list[Any]] = {}

    def add(self, value: Any, ranks: Ranks | None = None) -> Any:
        self._ranks = {} if ranks is None else ranks
        reference = self.refer(value)
        nodes, values = self.nodes, self._values
        while len(nodes) < len(values):
            node = None if self.too_much else self.node(values[len(nodes)])
            nodes.append(
                node if node and not self.too_much else ["opaque", self.too_much, 0, [], {}]
            )
            self.kinds.add(nodes[-1][0])
        return reference

    def join(self, references: list[Any]) -> Any:
        """A tuple of values that were added earlier."""
        self._values.append(None)
        self.nodes.append(["sequence", "tuple", 0, references, {}])
        return [len(self.nodes) - 1]

    def forget(self) -> None:
        """Let what was added be added again, in whatever state it then has."""
        self._numbers.clear()
        self._arrays.clear()

    def refer(self, value: Any) -> Any:
        kind = type(value)
        if kind is str and len(value) > MAX_TEXT:
            self.too_much = f"a text of more than {MAX_TEXT:,} characters"
        elif kind in _PLAIN or (kind is int and -_WIDEST_INT < value < _WIDEST_INT):
            return value
        number = self._numbers.get(_identity(value))
        if number is None:
            number = self._numbers[_identity(value)] = len(self._values)
            self._values.append(value)
        return [number]

    def refer_all(self, values: Iterable[Any]) -> list[Any]:
        items = list(values)
        if not items:
            return items
        kinds = set(map(type, items))
        if kinds <= _PLAIN:
            return items
        if kinds == {int} and min(items) > -_WIDEST_INT and max(items) < _WIDEST_INT:
            return items
        if max(len(items), len(self._values)) > MAX_NODES:
            self.too_much = f"a value of more than {MAX_NODES:,} parts"
            return []
        return [self.refer(item) for item in items]

    def node(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind is list or kind is tuple:
            return ["sequence", kind.__name__, int(kind is list), self.refer_all(value), {}]
        parts = dissect(value)
        if parts.kind == "iterator":
            parts = self._drained(value) if self.drain else _undisturbed(value)
        elif parts.kind == "set":
            if self.set_depth > _MAX_SET_DEPTH:
                return ["opaque", f"sets nested more than {_MAX_SET_DEPTH} deep", 0, [], {}]
            items = list(parts.items)
            parts = parts._replace(items=sorted(items, key=self.rank) if items[1:] else items)
        elif parts.kind == "array" and parts.mutable:
            parts.attributes["<memory>"] = self._memory(value)
        attributes = {name: self.refer(part) for name, part in sorted(parts.attributes.items())}
        return [
            parts.kind,
            parts.name,
            int(parts.mutable),
            self.refer_all(parts.items),
            attributes,
        ]

    def rank(self, member: Any) -> tuple[str, Any]:
        kind = type(member)
        if kind is int or kind is str or (kind is float and member == member):
            return kind.__name__, member
        key = id(member), self.set_depth
        if key not in self._ranks:
            self._ranks[key] = member, digest(member, self.set_depth + 1, self._ranks)
        return "~", self._ranks[key][1]

    def _drained(self, iterator: Iterator[Any]) -> Parts:
        items: list[Any] = []
        attributes = {}
        try:
            items.extend(islice(iterator, self.drain))
        except Exception as error:
            attributes["raises"] = type(error)
        return Parts("iterator", "iterator", True, items, attributes)

    def _memory(self, array: Any) -> object:
        """One token for all arrays that overlap."""
        base = array
        while getattr(base, "base", None) is not None:
            base = base.base
        views = self._arrays.setdefault(id(base), [])
        overlaps = __import__("numpy").shares_memory
        for view, token in views[:8] + views[8:][-8:]:
            if overlaps(view, array):
                return token
        views.append((array, token := bytearray()))
        return token


def _undisturbed(iterator: Any) -> Parts:
    state = repr(iterator) if type(iterator).__name__ == "count" else None
    hint = getattr(iterator, "__length_hint__", lambda: state)()
    return Parts("object", type_name(type(iterator)), True, [], {"left": hint})


def digest(value: Any, set_depth: int = 0, ranks: Ranks | None = None) -> str:
    """A text that changes when the value does."""
    if type(value) in _PLAIN_OR_INT and not (type(value) is int and abs(value) >= _WIDEST_INT):
        return repr(value)
    snapshot = Snapshot(set_depth=set_depth)
    snapshot.add(value, ranks)
    return json.dumps(snapshot.nodes)
