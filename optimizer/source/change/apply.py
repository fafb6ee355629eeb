"""Writes a verified patch to its file."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.source.target import read_source, shown_path


def apply_source(path: Path, expected_sha256: str, source: bytes) -> None:
    """A symbolic link is followed. A file with hard links is written in place, to keep them."""
    apply_sources({path: (expected_sha256, source)})


def apply_sources(files: Mapping[Path, tuple[str, bytes]]) -> None:
    """All or none. Each file has the hash that it must have now, and its new content."""
    with ExitStack() as held:
        # Otherwise two runs could both find a file unchanged, and one patch would be lost.
        for folder in sorted({path.resolve().parent for path in files}):
            _lock(folder, held)
        _apply(files)


def _lock(folder: Path, held: ExitStack) -> None:
    """Where the platform and the file system can."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)


def _apply(files: Mapping[Path, tuple[str, bytes]]) -> None:
    originals = {path: _checked(path.resolve(), *change) for path, change in files.items()}
    written: list[Path] = []
    for path, (_, source) in files.items():
        real = path.resolve()
        # A write in place that fails half way needs undoing too.
        written.append(path)
        try:
            _write(real, source)
        except OSError as error:
            for each in written:
                with suppress(OSError):
                    _write(each.resolve(), originals[each])
            raise BadInput(f"{shown_path(real)} cannot be written: {error.strerror}.") from error


def _checked(real: Path, expected_sha256: str, source: bytes) -> bytes:
    current = read_source(real)
    if hashlib.sha256(current).hexdigest() != expected_sha256:
        if current == source:
            raise BadInput(f"The patch is already applied to {shown_path(real)}.")
        raise BadInput(
            f"{shown_path(real)} has changed since the patch was verified.",
            "Run optimize on it again.",
        )
    if not os.access(real, os.W_OK):
        raise BadInput(f"{shown_path(real)} is read-only.")
    return current


def _write(path: Path, source: bytes) -> None:
    status = path.stat()
    if status.st_nlink > 1:
        with path.open("r+b") as file:
            file.write(source)
            file.truncate()
        return
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".optimize-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(source)
            file.flush()
            os.fsync(file.fileno())
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            # Otherwise a run as root, as in a container, would take the file from its owner.
            os.chown(draft, status.st_uid, status.st_gid)
        shutil.copymode(path, draft)
        draft.replace(path)
