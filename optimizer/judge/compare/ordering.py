"""Outcomes that hold the same items in another order."""

import hashlib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from optimizer.execution.outcome import Garbled, Part, Tree

_RESULTS = ("result", "items")
_DEEPEST = 100
# The one text whose hash no seed changes, so that its place never varies.
_UNSEEDED = (repr(""),)

# In one collection, an item and the item right after it.
Neighbours = tuple[str, str, str]


class Arrangement:
    """The lists and dicts that a call returned, and that were not its arguments.

    With `nested`, their order is free at every depth. Without, the items stay as they are.
    """

    def __init__(self, tree: Tree, nested: bool) -> None:
        self._tree = tree
        self._nested = nested
        self._keys: dict[int, str] = {}
        try:
            given = set(self._below(["arguments", "globals"], True))
            self._free = [n for n in self._below(_RESULTS, nested) if n not in given]
            self._free = [number for number in self._free if self._is_free(tree.parts[number])]
            self._entries = {number: self._keyed(tree.parts[number], 0) for number in self._free}
        except (TypeError, IndexError, KeyError, AttributeError) as error:
            raise Garbled from error

    def _is_free(self, part: Part) -> bool:
        return part.kind == "mapping" or (
            part.kind == "sequence" and (part.mutable or (self._nested and part.type == "tuple"))
        )

    def _below(self, aspects: Any, through_free: bool) -> Iterator[int]:
        queue = [self._tree.aspects.get(aspect) for aspect in aspects]
        seen = set()
        for value in queue:
            if isinstance(value, list) and value[0] not in seen:
                seen.add(value[0])
                yield value[0]
                part = self._tree.parts[value[0]]
                if through_free or not self._is_free(part):
                    queue += [*part.items, *part.attributes.values()]

    def _keyed(self, part: Part, depth: int) -> list[tuple[str, list[Any]]]:
        step = 2 if part.kind == "mapping" else 1
        entries = [part.items[place : place + step] for place in range(0, len(part.items), step)]
        return [(self._key(entry[0], depth), entry) for entry in entries]

    def _key(self, value: Any, depth: int) -> str:
        if not isinstance(value, list):
            return repr(value)
        if value[0] not in self._keys:
            self._keys[value[0]] = "..."
            if depth < _DEEPEST:
                part = self._tree.parts[value[0]]
                keys = [
                    [self._key(v, depth + 1) for v in entry]
                    for _, entry in self._keyed(part, depth + 1)
                ]
                if self._nested and self._is_free(part):
                    keys.sort()
                named = [(name, self._key(v, depth + 1)) for name, v in part.attributes.items()]
                self._keys[value[0]] = hashlib.sha1(
                    repr((part.type, keys, named)).encode()
                ).hexdigest()
        return self._keys[value[0]]

    def sorted(self) -> Tree:
        parts = list(self._tree.parts)
        for number, entries in self._entries.items():
            ordered = sorted(entries, key=lambda entry: entry[0])
            parts[number] = parts[number]._replace(items=[v for _, entry in ordered for v in entry])
        # What was yielded is compared as `items`. The steps would hold the old order still.
        aspects = {k: v for k, v in self._tree.aspects.items() if k != "steps"}
        return Tree(aspects, parts)

    def neighbours(self) -> set[Neighbours]:
        return {
            (self._key([number], 0), first[0], second[0])
            for number, entries in self._entries.items()
            for first, second in pairwise(entry for entry in entries if entry[0] not in _UNSEEDED)
            if first[0] != second[0]
        }

    def never_in_order(self, pairs: set[Neighbours]) -> set[Neighbours]:
        """The pairs whose first item does not come before their second here."""
        first: dict[tuple[str, str], int] = {}
        last: dict[tuple[str, str], int] = {}
        for number, entries in self._entries.items():
            owner = self._key([number], 0)
            for place, (key, _) in enumerate(entries):
                first[owner, key] = min(place, first.get((owner, key), place))
                last[owner, key] = max(place, last.get((owner, key), place))
        return {(o, a, b) for o, a, b in pairs if first.get((o, a), 0) >= last.get((o, b), 0)}
