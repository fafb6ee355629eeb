"""Wraps the project's public functions and methods as their modules are imported."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple, Protocol

from ..observe import marks
from .clients import CLIENTS

# The interpreter calls these by itself, or their results are no promise.
_MACHINERY = frozenset(
    f"__{word}__"
    for word in (
        *("new", "del", "hash", "get", "set", "delete", "set_name", "init_subclass", "post_init"),
        *("getattr", "getattribute", "setattr", "delattr", "class_getitem", "annotate", "dir"),
        *("annotate_func", "reduce", "reduce_ex", "getstate", "setstate", "prepare"),
    )
)
TABLES, _SMALL_TABLE = (dict, list, set, frozenset, tuple), 12
_CACHED = type(functools.lru_cache(len))


class EntryPoint(NamedTuple):
    function: Any
    kind: str  # function, method, classmethod, staticmethod, property or closure
    name: str
    owner: Any  # the class or the module
    label: str  # "file.py::Class.method"
    inner: bool  # whether it is watched even where the project calls it

    @property
    def is_constructor(self) -> bool:
        return self.name == "__init__"


class _Watcher(Protocol):
    inside: bool  # a call into the project is under way
    paused: bool

    def call(self, entry: EntryPoint, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...
    def pause(self) -> AbstractContextManager[None]: ...


def is_public(name: str) -> bool:
    return not name.startswith("_") or (name.endswith("__") and name not in _MACHINERY)


def is_public_module(name: str) -> bool:
    return all(map(is_public, name.split(".")))


class Entries:
    def __init__(self, project: str, tests: list[str], inner: list[str], watcher: _Watcher) -> None:
        self._prefix = project + os.sep
        self._tests = frozenset(tests)
        self.test_path = functools.cache(self._test_path)
        self._inner = frozenset(inner)
        self._watcher = watcher
        self._wrappers: dict[Any, Any] = {}
        self._classes: set[int] = set()
        self.originals: dict[int, Any] = {}  # by the id of the wrapper
        self.modules: set[str] = set()  # the project's own
        self.files: dict[str, ModuleType] = {}  # the same, by path
        self.constants: dict[int, Any] = {}  # the large tables of modules and classes, by id
        # By id: what the project's public modules hold under public names.
        self.named: dict[int, tuple[ModuleType, str, Any]] = {}
        self.at_import: set[int] = set()  # the marks that imports passed

    def install(self) -> None:
        load = SourceFileLoader.exec_module

        def load_and_wrap(loader: SourceFileLoader, module: ModuleType) -> None:
            if not self.owns(loader.path):
                load(loader, module)
                return self._wrap_client(module) if module.__name__ in CLIENTS else None
            with self._watcher.pause():
                earlier = marks.take()
                try:
                    load(loader, module)
                finally:
                    self.at_import |= marks.take()
                    marks.passed.update(earlier)
                return self._wrap_module(module, loader.path)

        SourceFileLoader.exec_module = load_and_wrap  # type: ignore[method-assign,assignment]
        sys.settrace(self._notice_script)
        # Each wrapper is a frame.
        sys.setrecursionlimit(2 * sys.getrecursionlimit())

    def owns(self, file: str) -> bool:
        return bool(path := self._path(file)) and path not in self._tests

    def _test_path(self, file: str) -> str:
        return path if (path := self._path(file)) in self._tests else ""

    def closure(self, result: Any, maker: EntryPoint) -> Any:
        """A function that a call has made is judged by calling it, so it is wrapped in turn."""
        if type(result) is not FunctionType or not self.owns(result.__code__.co_filename):
            return None
        if "<" not in result.__qualname__ and not result.__closure__:
            return None
        wrapper = _wrapper(
            EntryPoint(result, "closure", "()", None, f"{maker.label}()", False), self._watcher
        )
        self.originals[id(wrapper)] = result
        self._wrappers[result, "closure"] = wrapper
        return wrapper

    def _path(self, file: str) -> str:
        if file.startswith("<"):
            return ""
        file = os.path.abspath(file)
        return file[len(self._prefix) :] if file.startswith(self._prefix) else ""

    def _notice_script(self, frame: FrameType, event: str, _: object) -> Any:
        """A script is not imported. It is followed line by line, up to its last definition."""
        code, main = frame.f_code, sys.modules["__main__"]
        if frame.f_globals is not vars(main):
            return None
        definitions = list(filter(_is_definition, code.co_consts))

        def follow(*_: object) -> Any:
            self._wrap_module(main, code.co_filename)
            if definitions[-1].co_name in vars(main):
                sys.settrace(None)
            return follow

        if not (definitions and self.owns(code.co_filename)):
            sys.settrace(None)
            return None
        sys.settrace(lambda *_: None)
        return follow

    def _wrap_client(self, module: ModuleType) -> None:
        name, methods = CLIENTS[module.__name__]
        client = vars(module).get(name)
        for method in methods:
            if function := getattr(client, method, None):
                label = f"{module.__name__}::{name}.{method}"
                setattr(client, method, self._wrapped(function, "method", method, client, label))

    def _wrap_module(self, module: ModuleType, file: str) -> None:
        self.modules.add(module.__name__)
        self.files[self._path(file)] = module
        path = self._path(file) + "::"
        self._note_constants(module)
        for name, value in list(vars(module).items()):
            kind = type(value)
            if (
                name[0] != "_"
                and is_public_module(module.__name__)
                and module.__name__ != "__main__"
            ):
                self.named.setdefault(id(value), (module, name, value))
            is_function = kind is FunctionType or kind is _CACHED
            if not (is_function or issubclass(kind, type)) or value.__module__ != module.__name__:
                continue
            if is_function:
                vars(module)[name] = self._wrapped(value, "function", name, module, path + name)
            else:
                self._wrap_class(value, path)

    def _note_constants(self, owner: object) -> None:
        for value in vars(owner).values():
            if type(value) in TABLES and len(value) > _SMALL_TABLE:
                self.constants[id(value)] = value

    def _wrap_class(self, owner: type, path: str) -> None:
        if id(owner) in self._classes or issubclass(owner, type):
            return
        self._classes.add(id(owner))
        self._note_constants(owner)
        for name, member in list(vars(owner).items()):
            kind, where = type(member), (name, owner, f"{path}{owner.__qualname__}.{name}")
            wrapped = member
            if kind is FunctionType or kind is _CACHED:
                wrapped = self._wrapped(member, "method", *where)
            elif kind is classmethod or kind is staticmethod:
                wrapped = kind(self._wrapped(member.__func__, kind.__name__, *where))
            elif kind is property:
                wrapped = member.getter(self._wrapped(member.fget, "property", *where))
            elif issubclass(kind, type) and member.__qualname__ == f"{owner.__qualname__}.{name}":
                self._wrap_class(member, path)
            if wrapped is not member and (is_public(name) or where[2] in self._inner):
                type.__setattr__(owner, name, wrapped)

    def _wrapped(self, function: Any, kind: str, name: str, owner: Any, label: str) -> Any:
        inner = label in self._inner
        if (
            not (inner or is_public(name))
            or type(function) not in (FunctionType, _CACHED)
            or id(function) in self.originals
            or inspect.isasyncgenfunction(function)
        ):
            return function
        if (function, kind) not in self._wrappers:
            wrapper = _wrapper(EntryPoint(function, kind, name, owner, label, inner), self._watcher)
            self._wrappers[function, kind] = wrapper
            self.originals[id(wrapper)] = function
        return self._wrappers[function, kind]


def _is_definition(constant: object) -> bool:
    return isinstance(constant, CodeType) and constant.co_name.isidentifier()


def _wrapper(entry: EntryPoint, watcher: _Watcher) -> Callable[..., Any]:
    function, inner = entry.function, entry.inner

    def plain(*args: Any, **kwargs: Any) -> Any:
        if watcher.inside and (watcher.paused or not inner):
            return function(*args, **kwargs)
        return watcher.call(entry, args, kwargs)

    # Frameworks ask what kind of function they were given.
    def generator(*args: Any, **kwargs: Any) -> Any:
        return (yield from plain(*args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await plain(*args, **kwargs)

    wrapper: Any = plain
    if inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.iscoroutinefunction(function):
        wrapper = coroutine
    if type(function) is _CACHED:
        vars(wrapper).update(cache_clear=function.cache_clear, cache_info=function.cache_info)
    return functools.wraps(function)(wrapper)
