"""Takes one value apart, one level deep, without trusting its own methods where it can."""

from __future__ import annotations

import collections
import datetime
import decimal
import enum
import fractions
import functools
import hashlib
import io
import logging
import pathlib
import re
import sys
import threading
import types
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_HEAP_TYPE = 1 << 9
_IMMUTABLE_TYPE = 1 << 8


class Parts(NamedTuple):
    # sequence, set, mapping, array, object, iterator; leaf (one text); code (one digest, and
    # unequal digests prove nothing); or opaque (cannot be compared).
    kind: str
    name: str
    mutable: bool
    items: Iterable[Any]
    attributes: dict[str, Any]


def _for_each_type(function: Callable[[type], T]) -> Callable[[type], T]:
    return functools.lru_cache(maxsize=1024)(function)


def _pairs(items: Iterable[tuple[Any, Any]]) -> Iterable[Any]:
    return chain.from_iterable(items)


def _is_global(thing: Any) -> bool:
    found = sys.modules.get(getattr(thing, "__module__", None) or "")
    for name in thing.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is thing


@_for_each_type
def type_name(kind: type) -> str:
    if kind.__module__ == "builtins" and not kind.__flags__ & _HEAP_TYPE:
        return kind.__qualname__
    return f"{kind.__module__}.{kind.__qualname__}"


# The base type's own methods read the content, so that a subclass cannot disguise it.
_CONTAINERS: dict[type, tuple[str, bool, Callable[[Any], Iterable[Any]]]] = {
    list: ("sequence", True, list.__iter__),
    tuple: ("sequence", False, tuple.__iter__),
    collections.deque: ("sequence", True, collections.deque.__iter__),
    set: ("set", True, set.__iter__),
    frozenset: ("set", False, frozenset.__iter__),
    collections.OrderedDict: ("mapping", True, lambda v: _pairs(collections.OrderedDict.items(v))),
    dict: ("mapping", True, lambda value: _pairs(dict.items(value))),
    types.MappingProxyType: ("mapping", False, lambda value: _pairs(value.items())),
    type({}.keys()): ("sequence", False, iter),
    type({}.values()): ("sequence", False, iter),
    type({}.items()): ("sequence", False, iter),
    complex: ("sequence", False, lambda value: (value.real, value.imag)),
    float: ("sequence", False, lambda value: (float.__float__(value),)),
    str: ("sequence", False, lambda value: (str.__str__(value),)),
    slice: ("sequence", False, lambda value: (value.start, value.stop, value.step)),
    BaseException: ("sequence", True, lambda value: value.args),
    types.CoroutineType: ("sequence", True, lambda value: (value.cr_frame is None,)),
    weakref.ref: ("sequence", False, lambda value: (value(),)),
    types.MethodType: ("sequence", False, lambda value: (value.__self__, value.__func__)),
    int: ("leaf", False, lambda value: (hex(int.__index__(value)),)),
    bytes: ("leaf", False, lambda value: (bytes.__repr__(value),)),
    bytearray: ("leaf", True, lambda value: (f"bytearray({bytes(memoryview(value))!r})",)),
    memoryview: ("leaf", True, lambda value: (f"memoryview({value.tobytes()!r})",)),
    decimal.Decimal: ("leaf", False, lambda value: (decimal.Decimal.__repr__(value),)),
    io.StringIO: ("sequence", True, lambda v: () if v.closed else (v.getvalue(), v.tell())),
    io.BytesIO: ("sequence", True, lambda v: () if v.closed else (v.getvalue(), v.tell())),
    re.Match: ("sequence", False, lambda v: (v.re, v.string, v.regs, v.pos, v.endpos)),
    re.Pattern: ("sequence", False, lambda value: (value.pattern, value.flags)),
    type(threading.Lock()): ("sequence", True, lambda value: (value.locked(),)),
    type(threading.RLock()): ("sequence", True, lambda value: (value._is_owned(),)),
}
_EXTRAS = {collections.deque: "maxlen", collections.defaultdict: "default_factory"}
# Immutable, and told apart by their text. Some keep caches that no caller sees.
_BY_TEXT = (
    enum.Enum,
    range,
    fractions.Fraction,
    datetime.date,
    datetime.timedelta,
    datetime.timezone,
    pathlib.PurePath,
    uuid.UUID,
    type(...),
    type(NotImplemented),
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.GenericAlias,
)


def dissect(value: Any) -> Parts:
    return _dissector(type(value))(value)


@_for_each_type
def _dissector(kind: type) -> Callable[[Any], Parts]:
    name = type_name(kind)
    library = name.partition(".")[0]
    if issubclass(kind, (type, types.FunctionType, types.BuiltinFunctionType)):
        return _definition
    if kind is type(functools.lru_cache(len)):
        return lambda value: Parts("sequence", name, False, (value.__wrapped__,), {})
    if issubclass(kind, (types.ModuleType, logging.Logger)):
        return lambda v: Parts("leaf", name, False, (getattr(v, "__name__", None) or v.name,), {})
    if issubclass(kind, threading.local):
        return lambda value: Parts("object", name, True, (), dict(vars(value)))
    if library == "pandas" and hasattr(kind, "tolist") + hasattr(kind, "iloc"):
        return _frame
    if issubclass(kind, (datetime.datetime, datetime.time)):
        return functools.partial(_moment, name)
    if issubclass(kind, _BY_TEXT) or library in ("typing", "zoneinfo") or _is_tag(kind, library):
        return lambda value: Parts("leaf", name, False, (repr(value),), {})
    if (numpy := sys.modules.get("numpy")) and issubclass(kind, (numpy.ndarray, numpy.generic)):
        return _array
    for base in kind.__mro__:
        if base in _CONTAINERS:
            return functools.partial(_container, name, *_CONTAINERS[base])
    if hasattr(kind, "__next__") and not (is_plain(kind) and _is_public(kind)):
        return lambda value: Parts("iterator", name, True, (), {})
    if is_plain(kind):
        frozen = _is_frozen(kind)
        return lambda value: Parts("object", name, not frozen, (), state_of(value))
    return _reduced


def _is_frozen(kind: type) -> bool:
    """As dataclasses, attrs and pydantic each mark it."""
    return bool(
        getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
        or getattr(kind.__setattr__, "__name__", "") == "_frozen_setattrs"
        or getattr(kind, "model_config", {}).get("frozen")
    )


def _is_tag(kind: type, library: str) -> bool:
    """Data types, missing-value markers and the like."""
    words = ("dtype", "natype", "nattype", "ufunc")
    return library in ("numpy", "pandas") and kind.__name__.lower().endswith(words)


@_for_each_type
def is_plain(kind: type) -> bool:
    """Whether all of an instance's state is in its `__dict__` and slots."""
    room = object.__basicsize__ + 8 * (len(_slots(kind)) + 2)
    written_in_python = all(
        base.__flags__ & _HEAP_TYPE
        and not base.__flags__ & _IMMUTABLE_TYPE
        and not isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
        for base in kind.__mro__[:-1]
        if base.__module__ != "typing"
    )
    return written_in_python and kind.__basicsize__ <= room


def _is_public(kind: type) -> bool:
    """A class that is more than an iterator: a reader or a tokenizer with methods of its own."""
    return any(not name.startswith("_") and callable(v) for name, v in vars(kind).items())


@_for_each_type
def _slots(kind: type) -> dict[str, Any]:
    return {
        name: member
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    }


@_for_each_type
def _cached_properties(kind: type) -> list[str]:
    members = {name: v for base in reversed(kind.__mro__) for name, v in vars(base).items()}
    return [name for name, member in members.items() if type(member).__name__ == "cached_property"]


def stored_state(value: Any) -> dict[str, Any]:
    """What an instance holds in its `__dict__` and slots."""
    state = {}
    if type(value).__dictoffset__:
        state = {
            str(name): part for name, part in object.__getattribute__(value, "__dict__").items()
        }
    for name, slot in _slots(type(value)).items():
        try:
            state[name] = slot.__get__(value)
        except AttributeError:
            continue
    return state


def state_of(value: Any) -> dict[str, Any]:
    """The stored state, with every cached property filled and a local class's code."""
    kind: type = type(value)
    state = stored_state(value)
    if unfilled := [name for name in _cached_properties(kind) if name not in state]:
        before = dict(vars(value))
        for name in unfilled:
            try:
                state[name] = getattr(value, name)
            except Exception as error:
                state[name] = type(error)
        vars(value).clear()
        vars(value).update(before)
    if _is_local(kind):
        state["<class>"] = kind
    return state


@_for_each_type
def _is_local(kind: type) -> bool:
    return bool(kind.__flags__ & _HEAP_TYPE) and not _is_global(kind)


def _container(
    name: str, kind: str, mutable: bool, read: Callable[[Any], Iterable[Any]], value: Any
) -> Parts:
    attributes = state_of(value) if type(value) not in _CONTAINERS else {}
    for base, extra in _EXTRAS.items():
        if issubclass(type(value), base):
            attributes[extra] = getattr(value, extra)
    return Parts(kind, name, mutable, read(value), attributes)


def _moment(name: str, value: Any) -> Parts:
    """A zone of the project's own may have no text but its address."""
    if " at 0x" not in repr(value):
        return Parts("leaf", name, False, (repr(value),), {})
    return Parts("sequence", name, False, (value.replace(tzinfo=None), value.tzinfo), {})


def _definition(value: Any) -> Parts:
    if isinstance(value, types.BuiltinFunctionType):
        owner = value.__self__
        bound = {} if isinstance(owner, (types.ModuleType, type(None))) else {"self": owner}
        return Parts("leaf", "function", False, (value.__qualname__,), bound)
    if isinstance(value, type):
        if not _is_local(value):
            return Parts("leaf", "class", False, (type_name(value),), {})
        kept = {k: v for k, v in vars(value).items() if isinstance(v, (types.FunctionType, str))}
        return Parts("code", "a local class", False, (value.__name__,), kept)
    if "<" not in value.__qualname__ and not value.__closure__:
        return Parts("leaf", "function", False, (f"{value.__module__}.{value.__qualname__}",), {})
    closure = {"<defaults>": (value.__defaults__, value.__kwdefaults__)}
    for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ()):
        if cell != types.CellType():
            closure[name] = cell.cell_contents
    code = hashlib.sha256(repr(_essence(value.__code__)).encode()).hexdigest()
    return Parts("code", "a function made during the call", False, (code,), closure)


def _essence(code: types.CodeType) -> Any:
    constants = [_essence(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return code.co_code, code.co_names, code.co_freevars, code.co_argcount, constants


def _array(value: Any) -> Parts:
    numpy = sys.modules["numpy"]
    array = numpy.asarray(value)
    attributes = {"dtype": str(array.dtype)}
    is_array = isinstance(value, numpy.ndarray)
    if is_array:
        attributes.update(shape=value.shape, writeable=value.flags.writeable)
    if hasattr(value, "mask"):
        attributes["mask"] = sys.modules["numpy.ma"].getmaskarray(value).tolist()
    flat = array.ravel()
    # Long doubles have no Python counterpart, so tolist() would hand them back as they are.
    items = map(repr, flat) if array.dtype.char in "gG" else flat.tolist()
    return Parts("array", type_name(type(value)), is_array, items, attributes)


def _frame(value: Any) -> Parts:
    name = type_name(type(value))
    if hasattr(type(value), "columns"):
        columns = [value.iloc[:, place] for place in range(value.shape[1])]
        return Parts(
            "sequence", name, True, columns, {"columns": value.columns, "index": value.index}
        )
    attributes = {"dtype": repr(value.dtype), "name": getattr(value, "name", None)}
    if not hasattr(type(value), "iloc"):
        attributes["names"] = tuple(getattr(value, "names", ()))
        return Parts("array", name, False, value.tolist(), attributes)
    attributes["index"] = value.index
    # Before copy-on-write, a caller could tell a view of a column from a copy.
    if sys.modules["pandas"].__version__ < "3" and type(value.values).__name__ == "ndarray":
        attributes["values"] = value.values
    return Parts("sequence", name, True, value.tolist(), attributes)


def _reduced(value: Any) -> Parts:
    """An extension type is compared by what it would pickle as."""
    name = type_name(type(value))
    if name == "numpy.random._generator.Generator":
        return Parts("object", name, True, (), {"state": value.bit_generator.state})
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        return Parts("opaque", name, True, (), {})
    if isinstance(reduced, str):
        return Parts("leaf", name, False, (reduced,), {})
    parts = [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
    return Parts("sequence", name, True, parts, {})
