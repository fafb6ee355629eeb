"""One function of a loaded version, and the building of its arguments."""

from __future__ import annotations

import functools
import inspect
import json
import os
from collections.abc import Callable
from itertools import starmap
from types import CellType, CodeType, FunctionType
from typing import Any

from ..protocol.calls import Entry, attribute_name
from .version import ImportedVersion

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Subject:
    def __init__(self, version: ImportedVersion, entry: Entry) -> None:
        self.version, self.module = version, version.module
        self.project, self.scratch = version.project, version.scratch
        self.qualname, self.kind, self.sends = entry.qualname, entry.kind, entry.sends
        owners, self.name = self.qualname.split(".")[:-1], attribute_name(self.qualname)
        self.owner: Any = functools.reduce(getattr, owners, self.module)
        self.function: Callable[..., Any] = getattr(self.owner, self.name)
        if self.kind == "property":
            self.function = inspect.getattr_static(self.owner, self.name).__get__
        _show_through_decorators(self.function, self.name)
        self._makes_a_function = entry.makes_a_function
        self.later: list[tuple[Any, ...]] | None = None  # the latest input's calls of that
        self.before_later: Callable[[], object] = int
        self.function = self._with_later_calls(self.function)
        self.namespace = version.namespace
        self.namespace.update(__items__=_items, __held__=_same, __callback__=_same)

    def build(self, program: CodeType, **hooks: Any) -> Arguments:
        """Fresh arguments from a recipe, as the host rendered it."""
        self.namespace.update(hooks)
        local: dict[str, Any] = {}
        exec(program, self.namespace, local)
        if self.kind == "classmethod":
            method = getattr(local.get("__owner__", self.owner), self.name)
            self.function = self._with_later_calls(method)
        self.later = local.get("__later__")
        arguments: Arguments = local["__arguments__"]
        return arguments

    def _with_later_calls(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def calling(*args: Any, **kwargs: Any) -> Any:
            made = function(*args, **kwargs)
            self.before_later()
            return made if self.later is None else list(starmap(made, self.later))

        return calling if self._makes_a_function else function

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
