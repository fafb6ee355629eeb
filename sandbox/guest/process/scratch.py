"""Measuring and emptying the scratch folder, whatever a job made of it."""

from __future__ import annotations

import os
from contextlib import suppress

MAX_BYTES = 1 << 30
MAX_FILES = 100_000
_MODE = 0o1777


def is_full(folders: list[str]) -> bool:
    size = count = 0
    pending = list(folders)
    while pending:
        # The job is running, so anything may vanish in between.
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                count += 1
                size += entry.stat(follow_symlinks=False).st_blocks * 512
                if size > MAX_BYTES or count > MAX_FILES:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return False


def empty(scratch: str) -> None:
    """Remove everything in it. No recursion and no long paths, as the depth has no limit."""
    _restore(scratch)
    here = os.open(scratch, os.O_RDONLY)
    trail = [_remove_files(here)]
    while trail[-1] or len(trail) > 1:
        if trail[-1]:
            with suppress(PermissionError):
                os.chmod(trail[-1][-1], 0o700, dir_fd=here)
            here = _move(here, trail[-1][-1])
            trail.append(_remove_files(here))
        else:
            trail.pop()
            here = _move(here, "..")
            os.rmdir(trail[-1].pop(), dir_fd=here)
    os.close(here)


def _restore(scratch: str) -> None:
    """A job that owns the folder may have changed its mode."""
    if os.stat(scratch).st_mode & 0o7777 != _MODE:
        with suppress(PermissionError):
            os.chmod(scratch, _MODE)


def _move(here: int, name: str) -> int:
    there = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=here)
    os.close(here)
    return there


def _remove_files(folder: int) -> list[str]:
    """Returns the names of the folders that remain."""
    with os.scandir(folder) as entries:
        found = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries]
    for name, is_folder in found:
        if not is_folder:
            os.unlink(name, dir_fd=folder)
    return [name for name, is_folder in found if is_folder]
