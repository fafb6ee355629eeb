"""Imports one version of the target's module under its real name, and calls the target."""

from __future__ import annotations

import base64
import functools
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import random
import sys
import traceback
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from ..observe.attempts import Reach
from . import clock

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class ImportFailed(Exception):
    pass


class Subject:
    """One imported version of the target."""

    def __init__(self, module: ModuleType, spec: dict[str, Any], project: str, scratch: str):
        self.module = module
        self.project = project
        self.scratch = scratch
        self.filename = os.path.join(project, spec["path"])
        self.qualname: str = spec["qualname"]
        self.kind: str = spec.get("kind", "function")
        self.added_names = frozenset(spec.get("added_names", ()))
        self.added_code = compile(spec.get("added_code", ""), "<additions>", "exec")
        self.refused_at_import: list[str] = []
        *owners, self.name = self.qualname.split(".")
        self.owner: Any = functools.reduce(getattr, owners, module)
        self.function: Callable[..., Any] = getattr(self.owner, self.name)
        if self.kind == "property":
            self.function = inspect.getattr_static(self.owner, self.name).__get__
        _show_through_decorators(self.function, self.name)
        self.sends: bool = spec.get("sends", False)
        if inspect.iscoroutinefunction(self.function) or inspect.isasyncgenfunction(self.function):
            importlib.import_module("asyncio")
        # What the patch adds must not change the meaning of an input.
        self.namespace = {k: v for k, v in vars(module).items() if k not in self.added_names}
        self.namespace.update(__items__=_items, __held__=_same, __callback__=_same)

    def build(self, program: CodeType, **hooks: Any) -> Arguments:
        """Fresh arguments from a recipe, as the host rendered it."""
        self.namespace.update(hooks)
        local: dict[str, Any] = {}
        exec(program, self.namespace, local)
        if self.kind == "classmethod":
            self.function = getattr(local.get("__owner__", self.owner), self.name)
        arguments: Arguments = local["__arguments__"]
        return arguments

    def owns(self, filename: str) -> bool:
        return filename.startswith(self.project + os.sep) and "site-packages" not in filename


def _show_through_decorators(function: Any, name: str, outer: tuple[Any, ...] = ()) -> None:
    """Give a wrapper that `functools.wraps` never saw the signature of what it wraps."""
    wrapper = getattr(function, "__func__", function)
    if type(wrapper) is not FunctionType or wrapper.__name__ == name or wrapper in outer:
        return
    for cell in wrapper.__closure__ or ():
        inner = cell.cell_contents if cell != CellType() else None
        if type(inner) is FunctionType:
            _show_through_decorators(inner, name, (*outer, wrapper))
            if inspect.unwrap(inner).__name__ == name and not wrapper.__code__.co_argcount:
                vars(wrapper).setdefault("__wrapped__", inner)


def compile_input(source: str) -> CodeType:
    return compile(source, "<input>", "exec", dont_inherit=True)


def _items(text: str) -> Any:
    """Long runs of scalars come as JSON, which parses far quicker than Python compiles."""
    return json.loads(text, parse_constant=float)


def _same(value: Any) -> Any:
    return value


class _Version(importlib.machinery.SourceFileLoader):
    """Finds the target's module, and serves this version's bytes as its source."""

    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if name != self.name:
            return None
        return importlib.util.spec_from_file_location(name, self.path, loader=self)

    def get_data(self, path: str) -> bytes:
        return self._source if path == self.path else super().get_data(path)

    def get_code(self, fullname: str | None) -> CodeType:
        return compile(self._source, self.path, "exec", dont_inherit=True)


def load_subject(spec: dict[str, Any], project: str, scratch: str) -> Subject:
    name, path = spec["module"], os.path.join(project, spec["path"])
    roots = [os.path.normpath(os.path.join(project, root)) for root in spec["root_paths"]]
    sys.path[:0] = roots
    sys.argv[:] = [path]
    sys.meta_path.insert(0, _Version(name, path, base64.b64decode(spec["source"])))
    # The guest may have imported a standard module of the same name.
    sys.modules.pop(name.partition(".")[0], None)
    clock.install()
    random.seed(0)
    reach = Reach(project, scratch)
    if spec.get("watch_import"):
        reach.install()
    os.chdir(project)
    try:
        subject = Subject(importlib.import_module(name), spec, project, scratch)
    except BaseException as error:
        raise ImportFailed(_explain(error, project)) from None
    subject.refused_at_import = reach.take_attempts()
    reach.enabled = False
    return subject


def _explain(error: BaseException, project: str) -> str:
    message = traceback.format_exception_only(type(error), error)[-1].strip()
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(project)
    ]
    frames = [frame for frame in frames if not frame.filename.startswith(os.path.dirname(__file__))]
    if not frames:
        return message
    return f"{message} ({os.path.relpath(frames[-1].filename, project)}, line {frames[-1].lineno})"
