"""A short text for a value, by which two processes can tell that they hold the same one."""

from __future__ import annotations

import hashlib
from typing import Any

from ..observe.effects import without_addresses
from .importable import DEFINITIONS, Importables
from .snapshot import Snapshot

# How many of a lazy result's items stand for it.
LAZY_ITEMS = 20
_NAME_LENGTH = 40


class _Shallow(Snapshot):
    """Stops at the project's constants, whose insides depend on all that the process has done."""

    def __init__(self, importables: Importables) -> None:
        super().__init__()
        self._importables = importables

    def node(self, value: Any) -> list[Any]:
        if not issubclass(type(value), DEFINITIONS) and self._importables.of(value):
            return ["leaf", type(value).__name__, 0, [repr(value)[:_NAME_LENGTH]], {}]
        return super().node(value)


def fingerprint(value: Any, importables: Importables) -> str:
    snapshot = _Shallow(importables)
    pending, tokens = [snapshot.add(value)], []
    seen: dict[int, int] = {}
    while pending:
        top = pending.pop()
        if not isinstance(top, list):
            tokens.append(top)
        elif top[0] in seen:
            tokens.append([seen[top[0]]])
        else:
            kind, name, mutable, items, attributes = snapshot.nodes[top[0]]
            # Whether two equal tuples or dates are one object is an accident of their making.
            if mutable or not (kind == "leaf" or name in ("tuple", "frozenset")):
                seen[top[0]] = len(seen)
            tokens.append((name, len(items), *attributes))
            pending += [*items, *attributes.values()]
    text = without_addresses(ascii(tokens))
    for name in (importables.alias, importables.module):
        text = text.replace(f"'{name}.", "'.")
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def result_fingerprint(result: Any, arguments: Any, importables: Importables) -> str:
    """A call that returns nothing is known by what it did to its arguments."""
    return fingerprint(arguments if result is None else result, importables)
