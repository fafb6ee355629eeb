"""Notices what code reaches for beyond its own process. The sandbox is what refuses it."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any

WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_NETWORK = {
    "socket.connect",
    "socket.bind",
    "socket.getaddrinfo",
    "socket.gethostbyname",
    "socket.sendto",
}
_FILE_CHANGES = {
    "os.mkdir",
    "os.remove",
    "os.rename",
    "os.rmdir",
    "os.truncate",
    "os.chmod",
    "os.utime",
    "sqlite3.connect",
}
_PROCESSES = {"subprocess.Popen", "os.system", "os.fork", "os.posix_spawn", "os.exec"}
_EVENTS = frozenset({"open", "os.symlink", "os.link", *_NETWORK, *_FILE_CHANGES, *_PROCESSES})
_HARMLESS = (os.devnull, ":memory:", "")


class AttemptWatcher:
    def __init__(self, project: str, scratch: str) -> None:
        self._project = project
        self._scratch = scratch
        self._attempts: list[str] = []
        self.enabled = True
        self.touched_files = False

    def install(self) -> None:
        sys.addaudithook(self._audit)

    def take_attempts(self) -> list[str]:
        attempts, self._attempts = self._attempts, []
        return attempts[:5]

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not self.enabled:
            return
        if event in _NETWORK:
            self._note("the network")
        elif event in _PROCESSES or event in ("os.symlink", "os.link"):
            self.touched_files = True
        elif isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = os.fsdecode(arguments[0])
            if event == "open" and not arguments[2] & WRITES:
                self._lend(path)
            elif path not in _HARMLESS and "__pycache__" not in path:
                self.touched_files = True
                if not (os.path.realpath(path) + os.sep).startswith(self._scratch + os.sep):
                    self._note(f"a write to {path}")

    def _lend(self, path: str) -> None:
        """Calls run in the scratch folder, yet may read the project's files by relative path."""
        top = os.path.normpath(path).partition(os.sep)[0]
        wanted = os.path.join(self._project, top)
        if top and not os.path.lexists(top) and os.path.exists(wanted):
            os.symlink(wanted, top)

    def _note(self, what: str) -> None:
        frame: FrameType | None = sys._getframe(2)
        while frame and not frame.f_code.co_filename.startswith(self._project + os.sep):
            frame = frame.f_back
        if frame:
            file = os.path.relpath(frame.f_code.co_filename, self._project)
            what += f" ({file}, line {frame.f_lineno})"
        self._attempts.append(what)
