"""Pickles a call's arguments so that plain `pickle.loads` opens them in another process.

What the project defines goes by name, so that a sentinel stays itself. What only the command's
process has, such as a lambda or a class inside a test, goes by value.
"""

from __future__ import annotations

import _thread
import builtins
import importlib
import io
import marshal
import operator
import pickle
import threading
import types
import weakref
from collections.abc import Iterator
from typing import Any

from .importable import DEFINITIONS, Importables

_VIEWS = {type(getattr({}, name)()): name for name in ("keys", "values", "items")}
_OWN_BY_EVERY_CLASS = ("__dict__", "__weakref__", "__slots__", "__doc__", "_abc_impl")


class TooLarge(Exception):
    pass


def dumps(value: Any, importables: Importables, limit: int) -> bytes:
    """Raises TooLarge, or whatever the value's own way of pickling does."""
    importables.refresh()
    file = _Bounded(limit)
    _Pickler(file, importables).dump(value)
    return file.getvalue()


class _Bounded(io.BytesIO):
    def __init__(self, limit: int) -> None:
        self._limit = limit

    def write(self, data: Any) -> int:
        if self.tell() + len(data) > self._limit:
            raise TooLarge
        return super().write(data)


class _Call:
    """Stands for the result of a call that is made on loading."""

    def __init__(self, function: Any, *arguments: Any) -> None:
        self._reduced = function, arguments

    def __reduce__(self) -> Any:
        return self._reduced

    def __call__(self) -> None:
        """Pickle insists that what it will call on loading be callable now."""


def _find(module: str, name: str) -> _Call:
    return _Call(operator.attrgetter(name), _Call(importlib.import_module, module))


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, importables: Importables) -> None:
        super().__init__(file, protocol=4)
        self._importables = importables
        self._globals: dict[int, dict[str, Any]] = {}

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind in (_Call, operator.attrgetter, types.BuiltinFunctionType):
            return NotImplemented
        if issubclass(kind, types.ModuleType):
            name = self._importables.importable_as(value.__name__) or value.__name__
            return importlib.import_module, (name,)
        if import_path := self._importables.of(value):
            if issubclass(kind, DEFINITIONS) and import_path == (
                value.__module__,
                value.__qualname__,
            ):
                return NotImplemented
            return _find(*import_path).__reduce__()
        if kind is types.FunctionType:
            return self._function(value)
        if issubclass(kind, type) and value.__module__ != "builtins":
            return _class(value)
        return _built_in(value)

    def _function(self, function: types.FunctionType) -> Any:
        code = function.__code__
        namespace: Any
        if module := self._importables.importable_as(str(function.__globals__.get("__name__"))):
            namespace = _Call(vars, _Call(importlib.import_module, module))
        else:
            # One dict for each function, so that pickle sees the cycle in a recursive one.
            used = {
                n: v for n in _names(code) if (v := function.__globals__.get(n, code)) is not code
            }
            namespace = self._globals.setdefault(id(function), {**used, "__builtins__": builtins})
        made = (code, namespace, function.__name__, function.__defaults__, function.__closure__)
        names = ("__kwdefaults__", "__qualname__", "__module__")
        state = {**vars(function), **{name: getattr(function, name) for name in names}}
        return _find("types", "FunctionType"), made, (None, state)


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _class(kind: type) -> Any:
    first = {"__module__": kind.__module__, "__qualname__": kind.__qualname__}
    if "__slots__" in vars(kind):
        first["__slots__"] = vars(kind)["__slots__"]
    members = {
        name: member
        for name, member in vars(kind).items()
        if name not in _OWN_BY_EVERY_CLASS and not isinstance(member, types.MemberDescriptorType)
    }
    return type(kind), (kind.__name__, kind.__bases__, first), (None, members)


def _built_in(value: Any) -> Any:
    """The interpreter's own objects that pickle refuses."""
    kind = type(value)
    if kind is types.CodeType:
        return marshal.loads, (marshal.dumps(value),)
    if kind is types.CellType:
        state = (None, {"cell_contents": value.cell_contents}) if value != kind() else None
        return _find("types", "CellType"), (), state
    if kind is types.MappingProxyType:
        return _find("types", "MappingProxyType"), (dict(value),)
    if kind in (staticmethod, classmethod):
        return kind, (value.__func__,)
    if kind is property:
        return kind, (value.fget, value.fset, value.fdel)
    if kind is weakref.ref and value() is not None:
        return _find("weakref", "ref"), (value(),)
    if kind is _thread.LockType:
        return _find("threading", "Lock"), ()
    if kind is type(threading.RLock()):
        return threading.RLock, ()
    if view := _VIEWS.get(kind):
        whole = dict(enumerate(value)) if view == "values" else value
        return operator.methodcaller(view), (
            dict.fromkeys(whole) if view == "keys" else dict(whole),
        )
    return NotImplemented
