"""Messages as JSON. The guest believes what it reads, and the host checks it against the types."""

from __future__ import annotations

import base64
import dataclasses
import functools
import json
import typing
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_TAG = "@"
_KINDS: dict[str, Callable[..., object]] = {"bytes": lambda text: base64.b64decode(text)}


class Garbled(Exception):
    """What came from a job is not what the guest sends, so the code under test wrote it."""


def message(kind: type[T]) -> type[T]:
    """Lets a dataclass travel. Its fields hold scalars, bytes, messages, lists, and dicts by text.

    A tuple arrives as a list.
    """
    assert kind.__name__ not in _KINDS, f"two messages are named {kind.__name__}"
    _KINDS[kind.__name__] = kind
    return kind


def _plain(value: object) -> dict[str, object]:
    if isinstance(value, bytes):
        return {_TAG: "bytes", "text": base64.b64encode(value).decode()}
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"a {type(value).__name__} is no message")
    return {_TAG: type(value).__name__, **vars(value)}


def _built(fields: dict[str, Any]) -> object:
    # A dict of the user's may have such a key too, but not as its first and with a kind's name.
    tag = fields.get(_TAG) if next(iter(fields), None) == _TAG else None
    return _KINDS[fields.pop(_TAG)](**fields) if isinstance(tag, str) and tag in _KINDS else fields


# Bound early, since user code may replace what `json` holds.
_dump = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_plain).encode
_load = json.JSONDecoder(object_hook=_built).decode


def encode(value: object) -> bytes:
    return _dump(value).encode()


def trust(data: bytes) -> Any:
    """For the guest, of what the host sent."""
    return _load(data.decode())


@typing.overload
def decode(data: bytes, kind: type[T]) -> T: ...
@typing.overload
def decode(data: bytes, kind: object) -> Any: ...
def decode(data: bytes, kind: Any) -> Any:
    """For the host. `kind` is a type, or a union of them. Raises Garbled."""
    try:
        value = trust(data)
        if _test(kind)(value):
            return value
    except (ValueError, TypeError, RecursionError) as error:
        raise Garbled from error
    raise Garbled


@functools.cache
def _test(hint: Any) -> Callable[[Any], bool]:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        return lambda value: True
    if origin is typing.Literal:
        return lambda value: value in parts
    if dataclasses.is_dataclass(hint):
        return functools.partial(_is_message, hint)
    if origin is None:
        kinds = (int, float) if hint is float else (hint,)
        return lambda value: type(value) in kinds
    tests = [_test(part) for part in parts if part is not ...]
    if origin is typing.Union or origin.__name__ == "UnionType":
        return lambda value: any(test(value) for test in tests)
    if origin.__name__ in ("dict", "Mapping"):
        return lambda value: type(value) is dict and all(map(tests[1], value.values()))
    if origin is tuple and ... not in parts:
        return lambda value: (
            type(value) is list
            and len(value) == len(tests)
            and all(test(item) for test, item in zip(tests, value))
        )
    return lambda value: type(value) is list and all(map(tests[0], value))


def _is_message(kind: Any, value: object) -> bool:
    fields = _fields(kind)
    return type(value) is kind and all(test(vars(value)[name]) for name, test in fields)


@functools.cache
def _fields(kind: Any) -> list[tuple[str, Callable[[Any], bool]]]:
    return [(name, _test(hint)) for name, hint in typing.get_type_hints(kind).items()]
