"""The probe that finds what a command reads: the project's files, variables and libraries."""

from __future__ import annotations

import os
import sys
from typing import Any
from urllib.parse import unquote, urlsplit

from ..protocol.commands import Reads, WatchReads
from . import spool

_files: dict[str, None] = {}
_variables: dict[str, None] = {}


def start(order: WatchReads) -> None:
    sys.addaudithook(_audit)
    _watch_variables()
    spool.at_end(_report)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    is_read = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_TRUNC)
    if (is_read or event == "sqlite3.connect") and not isinstance(arguments[0], int):
        path = os.fsdecode(arguments[0])
        path = os.path.abspath(unquote(urlsplit(path).path) if path.startswith("file:") else path)
        if path.startswith(spool.project + os.sep) and not path.endswith((".py", ".pyc")):
            _files[path[len(spool.project) + 1 :]] = None


def _watch_variables() -> None:
    kind: Any = type(os.environ)
    look_up = kind.__getitem__

    def noting(environment: Any, name: str) -> Any:
        frame: Any = sys._getframe(1)
        while frame.f_code.co_name in ("get", "getenv", "__contains__") and frame.f_back:
            frame = frame.f_back
        if frame.f_code.co_filename.startswith(spool.project + os.sep) and isinstance(name, str):
            _variables[name] = None
        return look_up(environment, name)

    kind.__getitem__ = noting


def _report() -> None:
    libraries = []
    for name, module in list(sys.modules.items()):
        # Not getattr, which would load a lazy module.
        file = getattr(type(module), "__name__", "") == "module" and vars(module).get("__file__")
        if file and not file.startswith(spool.project + os.sep) and name != "__main__":
            libraries.append(name)
    spool.report(Reads(list(_files), list(_variables), libraries))
