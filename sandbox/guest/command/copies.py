"""A writable copy of the project, with one version's files laid over it."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress


def copy_tree(source: str, copy: str) -> None:
    """Modes are set at creation, since the local engine refuses chmod and utime."""
    os.makedirs(copy)
    for entry in os.scandir(source):
        path = os.path.join(copy, entry.name)
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), path)
        elif entry.path in (sys.prefix, sys.base_prefix):
            # An environment inside the project is in the sandbox, but is no part of the snapshot.
            os.symlink(entry.path, path)
        elif entry.is_dir():
            copy_tree(entry.path, path)
        else:
            copy_file(entry.path, path)


def copy_file(source: str, path: str) -> None:
    status = os.stat(source)
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, status.st_mode & 0o777))
    shutil.copyfile(source, path)
    # Without its old time, a module is only compiled again.
    with suppress(PermissionError):
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def lay_over(copy: str, files: Mapping[str, bytes | None]) -> None:
    """None removes a file. Removals come first, since a folder may take a file's place."""
    for name, content in sorted(files.items(), key=lambda file: file[1] is not None):
        path = os.path.join(copy, name)
        if os.path.islink(path) or (content is None and os.path.isfile(path)):
            os.unlink(path)
        if content is None:
            _remove_if_empty(os.path.dirname(path), copy)
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)


def _remove_if_empty(folder: str, copy: str) -> None:
    """An empty folder would still be imported, as a namespace package."""
    while folder != copy and os.path.isdir(folder) and {*os.listdir(folder)} <= {"__pycache__"}:
        shutil.rmtree(folder)
        folder = os.path.dirname(folder)
