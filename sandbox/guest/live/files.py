"""Gives a fork its own files: what it does to them is noted first, and undone after it."""

from __future__ import annotations

import fcntl
import marshal
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from typing import Any

from ..command import spool
from ..command.written import contents, files_under
from ..observe.attempts import WRITES

# Each event, with the places of the paths that it changes among its arguments.
_CHANGES = {
    **dict.fromkeys(("os.remove", "os.mkdir", "os.rmdir", "os.truncate", "open"), (0,)),
    **dict.fromkeys(("shutil.rmtree", "sqlite3.connect"), (0,)),
    **dict.fromkeys(("os.link", "os.symlink"), (1,)),
    "os.rename": (0, 1),
}
_SCRATCH = os.path.realpath(os.environ.get("TMPDIR", ""))
_DESCRIPTORS = 256
_FOLDER = True  # in place of a file's content, where None is no file
# A longer file is compared by its digest.
_SHOWN_BYTES = 20_000


def _open_files() -> Iterator[tuple[int, int, int]]:
    for descriptor in range(_DESCRIPTORS):
        with suppress(OSError):
            mode = os.fstat(descriptor).st_mode
            yield descriptor, mode, fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE


@contextmanager
def undone() -> Iterator[Journal]:
    """Around a fork. Files that are open now share their position and content with it."""
    files = [(fd, access) for fd, mode, access in _open_files() if stat.S_ISREG(mode)]
    positions = {fd: os.lseek(fd, 0, os.SEEK_CUR) for fd, _ in files}
    kept = {fd: _whole(fd) for fd, access in files if access == os.O_RDWR}
    journal = Journal()
    try:
        yield journal
    finally:
        journal.undo()
        for descriptor, content in kept.items():
            if _whole(descriptor) != content:
                os.ftruncate(descriptor, 0)
                os.pwrite(descriptor, content, 0)
        for descriptor, position in positions.items():
            os.lseek(descriptor, position, os.SEEK_SET)


def _whole(descriptor: int) -> bytes:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0)


def _content(path: str) -> bytes | bool | None:
    if not os.path.isfile(path):
        return _FOLDER if os.path.isdir(path) else None
    with FileIO(path) as file:
        return file.readall()


class Notes:
    """What a fork writes down for its parent. It outlasts a fork that is killed."""

    def __init__(self) -> None:
        path = f"{spool.folder}/{os.getpid()}.notes"
        self._file = FileIO(path, "w+")
        os.unlink(path)

    def add(self, note: Any) -> None:
        self._file.write(marshal.dumps(note))

    def take(self) -> list[Any]:
        notes = []
        self._file.seek(0)
        with open(self._file.fileno(), "rb", closefd=False) as file, suppress(EOFError):
            while True:
                notes.append(marshal.load(file))
        self._file.close()
        return notes


class Journal:
    def __init__(self) -> None:
        self._notes = Notes()
        self._kept: set[str] = set()
        self._before: dict[str, bytes | bool | None] = {}  # as the call under way found them

    def start(self) -> None:
        """In the fork."""
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor, mode, access in _open_files():
            if stat.S_ISFIFO(mode) or (stat.S_ISREG(mode) and access == os.O_WRONLY):
                os.dup2(nowhere, descriptor)
        sys.addaudithook(self._audit)

    def take_changes(self) -> dict[str, Any]:
        """The files whose content has changed since the last time. None is one that is gone."""
        before, self._before = self._before, {}
        paths = [path for path, content in before.items() if _content(path) != content]
        files = {path: path for path in paths if not os.path.isdir(path)}
        return {
            each.path: each.data
            if each.data and len(each.data) < _SHOWN_BYTES
            else each.digest or None
            for each in contents(files, {})
        }

    def keep_database(self, path: str) -> None:
        """SQLite makes these files by itself, and would apply them if they were left."""
        for suffix in ("-journal", "-wal", "-shm"):
            self._keep(path + suffix)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _CHANGES or (event == "open" and not arguments[2] & WRITES):
            return
        for place in _CHANGES[event]:
            if isinstance(arguments[place], (str, bytes, os.PathLike)):
                with suppress(OSError, ValueError):
                    self._about_to_change(os.path.realpath(os.fsdecode(arguments[place])), event)

    def _about_to_change(self, path: str, event: str) -> None:
        if not path.startswith(_SCRATCH + os.sep) or path.startswith(spool.folder):
            return
        if event == "sqlite3.connect":
            self.keep_database(path)
        inner = files_under(path) if event in ("shutil.rmtree", "os.rename") else ()
        for each in (path, *(os.path.join(path, name) for name in inner)):
            self._keep(each)
            if each not in self._before:
                self._before[each] = _content(each)

    def _keep(self, path: str) -> None:
        if path not in self._kept:
            self._kept.add(path)
            self._notes.add((path, _content(path)))

    def undo(self) -> None:
        for path, content in reversed(self._notes.take()):
            with suppress(OSError):
                if content is None:
                    (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
                    continue
                os.makedirs(path if content is _FOLDER else os.path.dirname(path), exist_ok=True)
                if content is not _FOLDER:
                    with FileIO(path, "w") as file:
                        file.write(content)
