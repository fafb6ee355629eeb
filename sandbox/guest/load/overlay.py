"""Lays a change's files over the snapshot, for imports and for `open`, in this process alone."""

from __future__ import annotations

import builtins
import errno
import importlib.util
import io
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType
from typing import Any


def lay_over(project: str, files: Mapping[str, bytes | None], named: Mapping[str, str]) -> None:
    """`named` gives the files of modules that no search of the path would find."""
    contents = {os.path.join(project, path): content for path, content in files.items()}
    get_code = SourceFileLoader.get_code

    def overlaid_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if (path := os.path.normpath(loader.path)) not in contents:
            return get_code(loader, name)
        if (source := contents[path]) is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return compile(source, path, "exec", dont_inherit=True)

    SourceFileLoader.get_code = overlaid_code  # type: ignore[method-assign,assignment]
    absent = {
        path for path, data in contents.items() if data is not None and not os.path.isfile(path)
    }
    sys.meta_path.insert(0, _Finder(absent, named))
    if data := {path: content for path, content in contents.items() if not path.endswith(".py")}:
        _serve(project, data)


class _Finder:
    """Finds the modules that the snapshot does not hold."""

    def __init__(self, absent: set[str], named: Mapping[str, str]) -> None:
        self._absent, self._named = absent, named

    def find_spec(self, name: str, path: Sequence[str] | None = None, *_: Any) -> ModuleSpec | None:
        if name in self._named:
            file = self._named[name]
            return importlib.util.spec_from_file_location(
                name, file, loader=SourceFileLoader(name, file)
            )
        for folder in (path or sys.path) if self._absent else ():
            stem = os.path.join(folder, name.rpartition(".")[2])
            for file in (os.path.join(stem, "__init__.py"), stem + ".py"):
                if file in self._absent:
                    return importlib.util.spec_from_file_location(name, file)
        return None


def _serve(project: str, data: Mapping[str, bytes | None]) -> None:
    """A library that reads a file by itself sees the snapshot's. No mutant of it then alters an
    outcome, so it stays unjudged."""
    real_open = io.open

    def overlaid_open(
        file: Any, mode: str = "r", buffering: int = -1, *args: Any, **kwargs: Any
    ) -> Any:
        is_read = isinstance(file, (str, os.PathLike)) and not set(mode) - set("rbt")
        if (
            not is_read
            or (path := os.path.normpath(os.path.join(project, os.fsdecode(file)))) not in data
        ):
            return real_open(file, mode, buffering, *args, **kwargs)
        if (content := data[path]) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), file)
        stream = io.BytesIO(content)
        stream.name = file
        text = {
            key: value for key, value in kwargs.items() if key in ("encoding", "errors", "newline")
        }
        return stream if "b" in mode else io.TextIOWrapper(stream, *args[:3], **text)

    vars(builtins)["open"] = vars(io)["open"] = overlaid_open
