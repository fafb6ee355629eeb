"""The process's own state: its databases, its public globals, and what a test has mocked."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

# Of a database that a call has written to.
_MOST_ROWS = 20_000


def mocked_name(modules: Iterable[ModuleType], is_test: Callable[[str], Any]) -> str:
    """In these modules, or in a module or a class that they hold."""
    for module in modules:
        inner = [v for v in vars(module).values() if issubclass(type(v), (type, ModuleType))]
        for owner in (module, *inner):
            for name, value in vars(owner).items():
                if type(value).__module__ in ("unittest.mock", "mock.mock") or (
                    type(value) is FunctionType and is_test(value.__code__.co_filename)
                ):
                    return f"{owner.__name__}.{name}"
    return ""


class Databases:
    """The SQLite connections that are open. One in memory leaves no file to compare."""

    def __init__(self) -> None:
        module = sys.modules.get("sqlite3")
        objects = gc.get_objects() if module else []
        kind = getattr(module, "Connection", ())
        self._connections = [each for each in objects if issubclass(type(each), kind)]
        self._counts: dict[int, int] = {}

    def paths(self) -> Iterator[str]:
        for connection in self._connections:
            with suppress(sys.modules["sqlite3"].Error):
                cursor = sys.modules["sqlite3"].Cursor(connection)
                yield from (row[2] for row in cursor.execute("PRAGMA database_list") if row[2])

    def take_changes(self) -> dict[str, list[Any]]:
        found = []
        for connection in self._connections:
            # It may be closed, or belong to another thread.
            with suppress(sys.modules["sqlite3"].Error):
                count = connection.total_changes
                if self._counts.setdefault(id(connection), count) != count:
                    self._counts[id(connection)] = count
                    found += sorted(islice(connection.iterdump(), _MOST_ROWS))
                    found += ["(not committed)"] * connection.in_transaction
        return {"the database": found} if found else {}


class PublicGlobals:
    def __init__(self, modules: Iterable[ModuleType], digest: Callable[[Any], str]) -> None:
        self._modules = list(modules)
        self._digest = digest
        self._before = {name: digest(value) for name, value in self._values().items()}

    def changes(self) -> dict[str, Any]:
        values = self._values().items()
        return {k: value for k, value in values if self._digest(value) != self._before.get(k)}

    def _values(self) -> dict[str, Any]:
        return {
            f"{module.__name__}.{name}": value
            for module in self._modules
            for name, value in vars(module).items()
            if name[0] != "_" and not callable(value) and type(value) is not ModuleType
        }
