"""A short text for a value, by which two processes can tell that they hold the same one."""

from __future__ import annotations

import hashlib
from typing import Any

from .snapshot import Snapshot

# How many of a lazy result's items stand for it.
LAZY_ITEMS = 20


def fingerprint(value: Any, renamed: tuple[str, str] = ("", "")) -> str:
    """`renamed` holds the name under which a module runs here, and its name when imported."""
    snapshot = Snapshot()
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
    text = ascii(tokens)
    for name in filter(None, renamed):
        text = text.replace(f"'{name}.", "'.")
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def result_fingerprint(result: Any, arguments: Any, renamed: tuple[str, str]) -> str:
    """A call that returns nothing is known by what it did to its arguments."""
    return fingerprint(arguments if result is None else result, renamed)
