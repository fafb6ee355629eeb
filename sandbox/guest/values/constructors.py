"""Guesses the arguments from which a live object's class would make it again."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from ..load.subject import Arguments
from .anatomy import is_plain, stored_state
from .fingerprint import fingerprint
from .importable import Importables
from .signatures import signature_of

_LONGEST_TEXT = 200
_MOST_ITEMS = 500
_DEEPEST = 3


def constructions(value: Any, importables: Importables, *, exact: bool) -> Iterator[Arguments]:
    """Each guess that makes the same object or, unless `exact`, one with the same contents."""
    for guess in (_by_attributes, _by_repr, _by_entries, _by_items, _by_text):
        try:
            args, kwargs = arguments = guess(value)
            made = type(value)(*args, **kwargs)
            works = fingerprint(made, importables) == fingerprint(value, importables) or (
                not exact and guess in (_by_entries, _by_items) and guess(made) == arguments
            )
        except Exception:
            continue
        if works:
            yield arguments


def _by_attributes(value: Any) -> Arguments:
    """Many classes keep each argument of their constructor under the parameter's name."""
    kind: type = type(value)
    state = dict(zip(getattr(kind, "_fields", ()), value)) if isinstance(value, tuple) else {}
    if is_plain(kind):
        state = {name.lstrip("_"): part for name, part in stored_state(value).items()}
    return (), {name: state[name] for name in signature_of(kind).parameters if name in state}


def _by_repr(value: Any) -> Arguments:
    call: Any = ast.parse(repr(value)[:_LONGEST_TEXT].strip("<>"), mode="eval").body
    named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    return tuple(map(ast.literal_eval, call.args)), named


def _by_entries(value: Any) -> Arguments:
    factory = [value.default_factory] if hasattr(value, "default_factory") else []
    return (*factory, dict(value) if isinstance(value, dict) else _entries(value, _DEEPEST)), {}


def _entries(value: Any, depth: int) -> dict[Any, Any]:
    """What indexing gives for each key, with views inside it as plain dicts."""
    found = {key: value[key] for key in _items(value)}
    return {
        key: _entries(part, depth - 1) if depth and isinstance(part, Mapping) else part
        for key, part in found.items()
    }


def _by_items(value: Any) -> Arguments:
    return (_items(value),), {}


def _items(value: Any) -> list[Any]:
    if hasattr(type(value), "__next__") or not hasattr(type(value), "__len__"):
        raise TypeError("looking would use it up")
    return list(islice(value, _MOST_ITEMS))


def _by_text(value: Any) -> Arguments:
    return (str(value)[:_LONGEST_TEXT],), {}
