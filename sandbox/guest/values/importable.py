"""Which objects another process can find by importing the project, and under what name."""

from __future__ import annotations

import re
import sys
import types
from collections.abc import Iterator
from time import perf_counter
from typing import Any, NamedTuple

from .anatomy import is_plain, stored_state

DEFINITIONS = (type, types.FunctionType)

_TEST_MODULE = re.compile(r"(^|\.)(tests?|conftest|test_\w*|\w*_tests?)(\.|$)")
_VALUES = (type(None), bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset)
# Names are bound as a program runs, so the index is made again after this many times its cost.
_REST = 50


class ImportPath(NamedTuple):
    module: str
    name: str  # dotted, within the module


class Importables:
    def __init__(self, project: str, module: str, alias: str = "") -> None:
        """`alias` is the name under which the target's module runs here, such as `__main__`."""
        self._project = project
        self.module, self.alias = module, alias or module
        # Each entry holds its object, which keeps the id taken.
        self._index: dict[int, tuple[Any, ImportPath]] = {}
        self._module_count = 0
        self._stale_at = 0.0

    def refresh(self) -> None:
        began = perf_counter()
        if self._module_count == len(sys.modules) and began < self._stale_at:
            return
        self._index = index = {}
        named = list(self._named())
        for value, import_path in named:
            if id(value) not in index:
                index[id(value)] = value, import_path
                named += _relatives(value, import_path)
        self._module_count = len(sys.modules)
        self._stale_at = began + _REST * (perf_counter() - began)

    def importable_as(self, module: str) -> str | None:
        if module == self.alias:
            return self.module
        if module == "__main__" or module not in sys.modules:
            return None
        is_test = _TEST_MODULE.search(module) and self._is_in_project(sys.modules[module])
        return None if is_test else module

    def of(self, value: Any) -> ImportPath | None:
        if issubclass(type(value), DEFINITIONS):
            module = self.importable_as(str(value.__module__))
            found: Any = sys.modules.get(str(value.__module__))
            for name in value.__qualname__.split("."):
                found = getattr(found, name, None)
            if module and found is value:
                return ImportPath(module, value.__qualname__)
        return self._index.get(id(value), (None, None))[1]

    def _is_in_project(self, module: Any) -> bool:
        return str(_namespace(module).get("__file__")).startswith(self._project)

    def _named(self) -> Iterator[tuple[Any, ImportPath]]:
        for key, module in list(sys.modules.items()):
            if not (importable := self.importable_as(key)):
                continue
            ours = self._is_in_project(module)
            for name, value in _members(module, key) if ours else list(_namespace(module).items()):
                kind: type = type(value)
                is_sentinel = kind is object or key == kind.__module__ == "dataclasses"
                if is_sentinel or (ours and not name.startswith("__") and _is_constant(value, key)):
                    yield value, ImportPath(importable, name)


def _is_constant(value: Any, module: str) -> bool:
    kind: type = type(value)
    if module == "__main__":
        # A script's data may come from its main block, which an import does not run.
        return is_plain(kind) and not stored_state(value)
    return kind not in _VALUES


def _namespace(module: Any) -> dict[str, Any]:
    """Without waking a lazy module."""
    is_module = issubclass(type(module), types.ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else {}


def _members(module: Any, key: str) -> Iterator[tuple[str, Any]]:
    """A module's globals, and the data of the classes that it defines."""
    for name, value in list(_namespace(module).items()):
        yield name, value
        if issubclass(type(value), type) and value.__module__ == key:
            for attribute, member in list(vars(value).items()):
                if not hasattr(type(member), "__get__"):
                    yield f"{name}.{attribute}", member


def _relatives(value: Any, import_path: ImportPath) -> list[tuple[Any, ImportPath]]:
    """Constants that hang on a constant of their own class, as in `Token.Keyword.DML`."""
    if issubclass(type(value), (*DEFINITIONS, types.ModuleType)) or import_path.name.count(".") > 4:
        return []
    return [
        (part, ImportPath(import_path.module, f"{import_path.name}.{name}"))
        for name, part in stored_state(value).items()
        if type(part) is type(value)
    ]
