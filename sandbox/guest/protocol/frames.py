"""The wire format: a byte for the kind, four for the length, then the body."""

from __future__ import annotations

import os
import struct

from . import codec

HEADER = struct.Struct(">BI")

# One of supervision.py's messages, and the spec or the job that follows an order.
MESSAGE, PAYLOAD = b"YP"
# From the supervisor to the host: a slice of the job's own stream, or a heartbeat.
OUTPUT = ord("O")
# In a job's own stream: any number of items, then one of the other three.
ITEM, FINISHED, RAISED, EXHAUSTED = b"IFXM"


class BadFrame(Exception):
    """The stream is not in this format."""


def pack(kind: int, body: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(body)) + body


def pack_message(message: object) -> bytes:
    return pack(MESSAGE, codec.encode(message))


class Reader:
    """Cuts a stream into frames, however it arrives. It never allocates on a header's word."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def take(self) -> tuple[int, bytes] | None:
        """The next frame, or None until all of it has been fed."""
        if len(self._buffer) < HEADER.size:
            return None
        kind, size = HEADER.unpack_from(self._buffer)
        if size > self._limit:
            raise BadFrame(f"a frame of {size} bytes is over the limit of {self._limit}")
        end = HEADER.size + size
        if len(self._buffer) < end:
            return None
        body = bytes(self._buffer[HEADER.size : end])
        del self._buffer[:end]
        return kind, body


def read(fd: int) -> tuple[int, bytes]:
    """One frame from a trusted writer, and not a byte more."""
    kind, size = HEADER.unpack(_read_exactly(fd, HEADER.size))
    return kind, _read_exactly(fd, size)


def _read_exactly(fd: int, size: int) -> bytes:
    chunks = []
    while size:
        chunk = os.read(fd, min(size, 1 << 18))
        if not chunk:
            raise EOFError
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


# Bound early, since user code may replace what `os` holds.
_write = os.write


def write(fd: int, data: bytes | memoryview) -> None:
    written = _write(fd, data)
    while written < len(data):
        written += _write(fd, memoryview(data)[written:])
