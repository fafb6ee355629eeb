"""What a command left behind: its streams, and the files that it made, changed or removed."""

from __future__ import annotations

import filecmp
import gzip
import hashlib
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from io import BufferedReader
from typing import IO

from ..protocol.commands import Written

# Past this much in all, only digests are sent: the wire takes 256 MiB, and base64 adds a third.
_MOST_BYTES = 96 << 20
_CHUNK = 1 << 20
_DATABASE, _GZIP, _ZIP = b"SQLite format 3\0", b"\x1f\x8b", b"PK\3\4"
JOURNALS = ("-wal", "-shm", "-journal")
# What interpreters and libraries keep for themselves.
CACHES = ("__pycache__", ".cache", ".pytest_cache", ".hypothesis", ".mypy_cache")


def files_under(folder: str) -> Iterator[str]:
    """Their paths from the folder."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in CACHES]
        yield from (os.path.join(parent, name)[len(folder) + 1 :] for name in names)


def changed(folder: str, before: Mapping[str, str | bytes], since: int) -> dict[str, str]:
    """The files that are not as they were, with their paths. `before` has each one's content, or
    the path of a copy. `since` is a time by the file system's own clock, which ticks coarsely."""
    found = {}
    for name in {*files_under(folder), *before}:
        path, old = os.path.join(folder, name), before.get(name)
        if (
            old is None
            or not os.path.lexists(path)
            or (os.lstat(path).st_ctime_ns >= since and not _holds(path, old))
        ):
            found[name] = path
    # What a journal holds is part of its database.
    for name, path in list(found.items()):
        owner = path.rpartition("-")[0]
        if name.endswith(JOURNALS) and is_database(owner):
            del found[name]
            found[name.rpartition("-")[0]] = owner
    return found


def _holds(path: str, old: str | bytes) -> bool:
    if not os.path.isfile(path):
        return os.path.islink(path)
    if isinstance(old, str):
        filecmp.clear_cache()
        return filecmp.cmp(path, old, shallow=False)
    with open(path, "rb") as file:
        return file.read(len(old) + 1) == old


def is_database(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(_DATABASE)) == _DATABASE


def contents(paths: Mapping[str, str], places: Mapping[str, str]) -> Iterator[Written]:
    """`places` are folders that differ between sandboxes, and what to call them instead."""
    room = _MOST_BYTES
    for name, path in sorted(paths.items()):
        if not os.path.lexists(path):
            yield Written(name, "", b"")
            continue
        digest, kept, size = hashlib.sha256(), [], 0
        for part in _parts(path):
            for place, shown in places.items():
                part = part.replace(os.fsencode(place), os.fsencode(shown))
            digest.update(part)
            size += len(part)
            if size <= room:
                kept.append(part)
        yield Written(name, digest.hexdigest(), b"".join(kept) if size <= room else None)
        room -= size if size <= room else 0


def _parts(path: str) -> Iterator[bytes]:
    if os.path.islink(path) or not os.path.isfile(path):
        yield os.fsencode(f"a link to {os.path.realpath(path)}")
        return
    if is_database(path):
        import sqlite3

        with suppress(sqlite3.Error):
            yield from _tables(path)
            return
    with open(path, "rb") as file:
        # An archive holds the time at which it was made.
        if file.peek().startswith((_GZIP, _ZIP)):
            with suppress(OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
                yield from _unpacked(file)
                return
            file.seek(0)
        yield from _chunks(file)


def _chunks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    while part := file.read(_CHUNK):
        yield part + file.readline(_CHUNK)


def _unpacked(file: BufferedReader) -> Iterator[bytes]:
    if file.peek().startswith(_GZIP):
        yield from _chunks(gzip.GzipFile(fileobj=file))
        return
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            yield f"\n{name}:\n".encode()
            yield from _chunks(archive.open(name))


def _tables(path: str) -> Iterator[bytes]:
    """The schema and the committed rows, whatever the order of pages and insertions."""
    import sqlite3

    with closing(sqlite3.connect(path)) as database:
        database.text_factory = lambda data: data.decode(errors="surrogateescape")
        schema = "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'"
        for kind, name, sql in sorted(database.execute(schema)):
            yield " ".join(sql.split()).encode(errors="replace") + b"\n"
            if kind == "table":
                table = '"' + name.replace('"', '""') + '"'
                width = len(database.execute(f"SELECT * FROM {table}").description)
                columns = ", ".join(str(column + 1) for column in range(width))
                rows = database.execute(f"SELECT * FROM {table} ORDER BY {columns}")
                while some := rows.fetchmany(10_000):
                    yield "".join(f"{name}: {row!r}\n" for row in some).encode()
