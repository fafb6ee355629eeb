"""Expressions that name classes and other objects in the target's module."""

from __future__ import annotations

import sys
import types
from typing import Any

from ..protocol.shapes import HOLE


def holes(count: int) -> str:
    return ", ".join([HOLE] * count)


def name_of(thing: Any, namespace: dict[str, Any]) -> str:
    """The shortest expression that reaches a class, function or module from the namespace."""
    for name, value in namespace.items():
        if value is thing and not name.startswith("__"):
            return name
    if isinstance(thing, types.ModuleType):
        rest = thing.__name__.partition(".")[1:]
        return f"__import__({thing.__name__!r}){''.join(rest)}"
    outer, _, inner = thing.__qualname__.partition(".")
    if thing.__module__ == "builtins" and outer not in namespace:
        return str(thing.__qualname__)
    module = sys.modules[thing.__module__]
    top = sys.modules[thing.__module__.partition(".")[0]]
    if getattr(top, thing.__qualname__, None) is thing:
        module = top
    if inner and hasattr(module, outer):
        return f"{name_of(getattr(module, outer), namespace)}.{inner}"
    return f"{name_of(module, namespace)}.{thing.__qualname__}"
