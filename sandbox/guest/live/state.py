"""What a call in a fork changes of the process's own state: databases and public globals."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from types import ModuleType
from typing import Any

# Of a database that a call has written to.
_MOST_ROWS = 20_000


class Databases:
    """The SQLite connections that are open. One in memory leaves no file to compare."""

    def __init__(self) -> None:
        module = sys.modules.get("sqlite3")
        objects = gc.get_objects() if module else []
        kind = getattr(module, "Connection", ())
        self._connections = [each for each in objects if issubclass(type(each), kind)]
        self._counts: dict[int, int] = {}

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
