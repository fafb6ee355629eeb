"""Writes a verified patch to its files."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.source.target import read_source, shown_path

# Hashing more would hold up a run. Only data files are larger, and their size and time serve.
MAX_HASHED_BYTES = 16_000_000


@dataclass(frozen=True)
class Edit:
    before: str | None  # the hash that the file must have, or None for a new one
    after: bytes | None  # None removes it


def digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str | None:
    """None where there is no such file to read."""
    try:
        status = path.stat()
        if status.st_size > MAX_HASHED_BYTES:
            return f"{status.st_size} bytes at {status.st_mtime_ns}"
        return digest(path.read_bytes()) if path.is_file() else None
    except OSError:
        return None


def apply_edits(edits: Mapping[Path, Edit]) -> None:
    """All or none. Symbolic links are followed, and hard links are kept."""
    real = {path.resolve(): edit for path, edit in edits.items()}
    with ExitStack() as held:
        # Otherwise two runs could both find a file unchanged, and one patch would be lost.
        for folder in sorted({next(filter(Path.exists, path.parents)) for path in real}):
            _lock(folder, held)
        _apply(real)


def _lock(folder: Path, held: ExitStack) -> None:
    """Where the platform and the file system can."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)


def _apply(edits: Mapping[Path, Edit]) -> None:
    originals = {path: _checked(path, edit) for path, edit in edits.items()}
    # Ctrl-C between two files is undone like a full disk.
    with ExitStack() as undo:
        for path, edit in edits.items():
            for folder in reversed(path.parents):
                if not folder.exists():
                    undo.callback(_remove_folder, folder)
            # A write in place that fails half way needs undoing too.
            undo.callback(_restore, path, originals[path])
            try:
                _write(path, edit.after)
            except OSError as error:
                message = f"{shown_path(path)} cannot be written: {error.strerror}."
                raise BadInput(message) from error
        undo.pop_all()


def _restore(path: Path, source: bytes | None) -> None:
    with suppress(OSError):
        _write(path, source)


def _remove_folder(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _checked(path: Path, edit: Edit) -> bytes | None:
    current = read_source(path) if os.path.lexists(path) else None
    if digest(current) != edit.before:
        raise BadInput(
            f"{shown_path(path)} has changed since the patch was verified.",
            "Run optimize on it again.",
        )
    if current is not None and not os.access(path, os.W_OK):
        raise BadInput(f"{shown_path(path)} is read-only.")
    return current


def _write(path: Path, source: bytes | None) -> None:
    if source is None:
        path.unlink(missing_ok=True)
        return
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source)
        return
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
