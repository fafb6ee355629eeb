"""Fuzzing the readers of what a guest sends."""

from contextlib import suppress
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox import End
from sandbox.errors import Lost
from sandbox.guest.protocol import codec, frames
from sandbox.guest.protocol.supervision import JobEnded
from sandbox.wire import JobStream, Wire

fuzz = settings(max_examples=100, deadline=None, database=None, derandomize=True)

kinds = st.sampled_from(b"IFXMHOY") | st.integers(0, 255)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists
)
replies = st.builds(JobEnded)
bodies = st.binary() | (json_values | replies).map(codec.encode)
# Random bytes alone would rarely get past the first header.
streams = st.lists(st.binary(max_size=8) | st.builds(frames.pack, kinds, bodies)).map(b"".join)
sizes = st.integers(1, 40)


def pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


class Recording:
    def __init__(self, chunks: list[bytes]) -> None:
        self._chunks = iter(chunks)

    def receive(self) -> bytes:
        return next(self._chunks, b"")

    def last_words(self) -> str:
        return ""


def wire_from(chunks: list[bytes]) -> Wire:
    connection: Any = Recording(chunks)
    return Wire(connection)


@fuzz
@given(st.lists(st.tuples(kinds, st.binary())), sizes)
def test_frames_survive_any_chunking(sent: list[tuple[int, bytes]], size: int) -> None:
    reader, received = frames.Reader(1 << 20), []
    for piece in pieces(b"".join(frames.pack(*frame) for frame in sent), size):
        reader.feed(piece)
        received += iter(reader.take, None)
    assert received == sent


@fuzz
@given(streams, sizes, st.integers(0, 200), replies)
def test_any_output_makes_a_run_within_its_limit(
    stream: bytes, size: int, limit: int, reply: JobEnded
) -> None:
    whole, cut = JobStream(limit), JobStream(limit)
    whole.feed(stream)
    for piece in pieces(stream, size):
        cut.feed(piece)
    result = cut.finish(reply, 1.0)
    assert result == whole.finish(reply, 1.0)
    assert sum(map(len, result.items)) <= limit
    assert result.wall >= 0 and result.cpu >= 0
    assert result.end is not End.DONE or bytes([frames.FINISHED]) in stream


@fuzz
@given(streams, sizes)
def test_any_stream_gives_messages_until_the_guest_is_lost(stream: bytes, size: int) -> None:
    wire = wire_from(pieces(stream, size))
    with suppress(Lost):
        while True:
            assert isinstance(wire.reply(JobEnded, JobStream(100)), JobEnded)


@pytest.mark.parametrize(
    "stream",
    [
        b"Y\xff\xff\xff\xff",
        frames.pack(frames.MESSAGE, b"[" * 200_000),
        frames.pack(0, b"9" * 9999),
    ],
    ids=["huge length", "deep nesting", "huge number"],
)
def test_a_frame_built_to_exhaust_the_host_is_refused(stream: bytes) -> None:
    with pytest.raises(Lost, match="frame"):
        wire_from([stream]).reply(JobEnded, JobStream(100))
