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
import re
import sys
import threading
import types
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from .anatomy import is_plain, stored_state

_TEST_MODULE = re.compile(r"(^|\.)(tests?|conftest|test_\w*|\w*_tests?)(\.|$)")
_VALUES = (type(None), bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset)
_VIEWS = {type(getattr({}, name)()): name for name in ("keys", "values", "items")}
_DEFINITIONS = (type, types.FunctionType)
_OWN_BY_EVERY_CLASS = ("__dict__", "__weakref__", "__slots__", "__doc__", "_abc_impl")


class TooLarge(Exception):
    pass


class Home(NamedTuple):
    module: str
    name: str  # dotted, within the module


class Homes:
    """Knows which objects another process can find by importing the project."""

    def __init__(self, project: str, module: str, alias: str = "") -> None:
        """`alias` is the name under which the target's module runs here, such as `__main__`."""
        self._project, self._module, self._alias = project, module, alias or module
        self._instances: dict[int, tuple[Any, Home]] = {}
        self._module_count = 0

    def importable_as(self, module: str) -> str | None:
        if module == self._alias:
            return self._module
        ours = module not in sys.modules or self._is_in_project(sys.modules[module])
        if module == "__main__" or (ours and _TEST_MODULE.search(module)):
            return None
        return module if module in sys.modules else None

    def of(self, value: Any) -> Home | None:
        if isinstance(value, _DEFINITIONS):
            module = self.importable_as(str(value.__module__))
            found = sys.modules.get(str(value.__module__))
            for name in value.__qualname__.split("."):
                found = getattr(found, name, None)
            if module and found is value:
                return Home(module, value.__qualname__)
        if self._module_count != len(sys.modules):
            self._module_count = len(sys.modules)
            self._instances = {id(v): (v, home) for v, home in reversed(list(self._named()))}
        return self._instances.get(id(value), (None, None))[1]

    def _is_in_project(self, module: Any) -> bool:
        return str(_namespace(module).get("__file__")).startswith(self._project)

    def _named(self) -> Iterator[tuple[Any, Home]]:
        for key, module in list(sys.modules.items()):
            if not (module_name := self.importable_as(key)):
                continue
            ours = self._is_in_project(module)
            # A script's globals may come from its main block, which an import does not run.
            all_kinds = ours and key != "__main__"
            for name, value in list(_namespace(module).items()):
                members = [(name, value)]
                if ours and issubclass(type(value), type) and value.__module__ == key:
                    members += [
                        (f"{name}.{attribute}", member)
                        for attribute, member in vars(value).items()
                        if not hasattr(type(member), "__get__")
                    ]
                for dotted, member in members:
                    if _is_marker(member, ours) or (all_kinds and type(member) not in _VALUES):
                        yield member, Home(module_name, dotted)


def _namespace(module: Any) -> dict[str, Any]:
    """Without waking a lazy module."""
    is_module = issubclass(type(module), types.ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else {}


def _is_marker(value: Any, ours: bool) -> bool:
    kind: type = type(value)
    if kind is object or kind.__module__ == "dataclasses":
        return True
    return ours and is_plain(kind) and not stored_state(value)


def dumps(value: Any, homes: Homes, limit: int) -> bytes:
    """Raises TooLarge, or whatever the value's own way of pickling does."""
    file = _Bounded(limit)
    _Pickler(file, homes).dump(value)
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
    def __init__(self, file: io.BytesIO, homes: Homes) -> None:
        super().__init__(file, protocol=4)
        self._homes = homes
        self._globals: dict[int, dict[str, Any]] = {}

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind in (_Call, operator.attrgetter, types.BuiltinFunctionType):
            return NotImplemented
        if issubclass(kind, types.ModuleType):
            name = self._homes.importable_as(value.__name__) or value.__name__
            return importlib.import_module, (name,)
        if home := self._homes.of(value):
            if issubclass(kind, _DEFINITIONS) and home == (value.__module__, value.__qualname__):
                return NotImplemented
            return _find(*home).__reduce__()
        if kind is types.FunctionType:
            return self._function(value)
        if issubclass(kind, type) and value.__module__ != "builtins":
            return _class(value)
        return _built_in(value)

    def _function(self, function: types.FunctionType) -> Any:
        code = function.__code__
        namespace: Any
        if module := self._homes.importable_as(str(function.__globals__.get("__name__"))):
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
