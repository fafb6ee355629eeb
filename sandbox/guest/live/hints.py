"""Whether a call's plain arguments are what their annotations allow."""

from __future__ import annotations

import collections.abc
import functools
import inspect
import typing
from typing import Any

_SCALARS = (bool, int, float, str, bytes, type(None))
_WIDER: dict[Any, Any] = {float: (int, float), complex: (int, float, complex)}


def allow(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    signature, hints = _annotations(function)
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError:
        return True
    return all(
        value is signature.parameters[name].default or _fits(value, hints[name])
        for name, value in given.items()
        if name in hints
    )


@functools.cache
def _annotations(function: Any) -> tuple[inspect.Signature, dict[str, Any]]:
    signature, hints = inspect.signature(function), {}
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    for name, parameter in signature.parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue

        # One at a time, since a name that is imported only for type checkers fails them all.
        def holder() -> None: ...

        holder.__annotations__ = {name: parameter.annotation}
        try:
            hints.update(typing.get_type_hints(holder, namespace))
        except Exception:
            continue
    return signature, {k: v for k, v in hints.items() if v is not inspect.Parameter.empty}


def _fits(value: Any, hint: Any) -> bool:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return type(value) not in _SCALARS or value in parts
    if getattr(origin, "__name__", getattr(origin, "_name", "")) in ("Union", "UnionType"):
        return any(_fits(value, part) for part in parts)
    kind = origin or hint
    if not isinstance(kind, type) or hint is Any or getattr(kind, "_is_protocol", False):
        return True
    if kind in _SCALARS or type(value) in _SCALARS:
        return not issubclass(kind, dict) and isinstance(value, _WIDER.get(kind, kind))
    if type(value) is dict and len(parts) == 2 and issubclass(kind, collections.abc.Mapping):
        return all(_fits(k, parts[0]) and _fits(v, parts[1]) for k, v in value.items())
    if kind is tuple and type(value) is tuple and parts and parts[-1] is not ...:
        return len(value) == len(parts) and all(map(_fits, value, parts))
    if type(value) in (list, tuple, set, frozenset) and parts:
        return all(_fits(item, parts[0]) for item in value)
    return True
