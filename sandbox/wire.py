"""The host's end of the wire. Nothing that arrives on it is trusted."""

import math
import signal
from contextlib import suppress
from typing import Any

from sandbox.engines.base import Connection
from sandbox.errors import Lost
from sandbox.guest.protocol import codec, frames
from sandbox.guest.protocol.supervision import JobEnded, StopOrder, VersionFailed
from sandbox.types import End, JobResult

_LARGEST_FRAME = 64 << 20
# The guest is always Linux or macOS, whatever the host is, and both number it so.
_SIGPROF = 27
_SIGKILL = 9


class Wire:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._reader = frames.Reader(_LARGEST_FRAME)

    def send(self, order: object, payload: bytes | None = None) -> None:
        data = frames.pack_message(order)
        if payload is not None:
            data += frames.pack(frames.PAYLOAD, payload)
        try:
            self.connection.send(data)
        except OSError as error:
            raise Lost(str(error)) from error

    def stop(self) -> None:
        """From another thread than the one that waits for the reply."""
        with suppress(Lost):
            self.send(StopOrder())

    def reply(self, kind: object, output: "JobStream") -> Any:
        """The supervisor's next message. What a job emits meanwhile goes to `output`."""
        try:
            while True:
                frame = self._reader.take()
                if frame is None:
                    self._reader.feed(self._receive())
                elif frame[0] == frames.OUTPUT:
                    output.feed(frame[1])
                else:
                    return codec.decode(frame[1], kind)
        except codec.Garbled as error:
            raise Lost("a frame does not hold the message that was due") from error
        except (OSError, frames.BadFrame) as error:
            raise Lost(str(error)) from error

    def _receive(self) -> bytes:
        if data := self.connection.receive():
            return data
        raise Lost(self.connection.last_words() or "the guest exited")


class JobStream:
    """A job's own stream, which user code can write anything to."""

    def __init__(self, limit: int) -> None:
        self.items: list[bytes] = []
        self._limit = self._room = limit
        self._reader = frames.Reader(limit)
        self._ending: tuple[End, str] | None = None

    def feed(self, data: bytes) -> None:
        if self._ending:
            return
        self._reader.feed(data[: self._room])
        flooded = len(data) > self._room
        self._room -= len(data)
        try:
            while not self._ending and (frame := self._reader.take()):
                self._accept(*frame)
        except frames.BadFrame:
            flooded = True
        if flooded and not self._ending:
            self._ending = End.FLOODED, f"it emitted more than {self._limit:,} bytes"

    def _accept(self, kind: int, body: bytes) -> None:
        if kind == frames.ITEM:
            self.items.append(body)
        elif kind == frames.FINISHED:
            self._ending = End.DONE, ""
        elif kind == frames.EXHAUSTED:
            self._ending = End.OUT_OF_MEMORY, "it ran out of memory"
        elif kind == frames.RAISED:
            self._ending = End.CRASHED, body.decode(errors="replace")
        else:
            self._ending = End.CRASHED, "it wrote to the sandbox's own pipe"

    def finish(self, reply: JobEnded, stall: float) -> JobResult:
        end, detail = read_ending(reply, stall)
        if self._ending and not (self._ending[0] is End.DONE and reply.stopped):
            end, detail = self._ending
        return JobResult(self.items, end, detail, _seconds(reply.wall), _seconds(reply.cpu))


def read_ending(reply: JobEnded | VersionFailed, stall: float) -> tuple[End, str]:
    """Why a process ended that did not say so itself."""
    stopped, status = reply.stopped, reply.status
    if stopped == "stall":
        return End.TIMED_OUT, f"it made no progress for {stall:g} s"
    if stopped == "scratch":
        return End.FLOODED, "it filled the scratch folder"
    if stopped == "output":
        return End.FLOODED, "it emitted too much"
    number = status & 0x7F
    if number == 0:
        return End.CRASHED, f"it exited the interpreter with status {status >> 8 & 0xFF}"
    if number == _SIGPROF:
        return End.TIMED_OUT, "it used up its processor time"
    if number == _SIGKILL:
        return End.CRASHED, "it was killed by SIGKILL, by itself or for want of memory"
    names = {member.value: member.name for member in signal.Signals}
    return End.CRASHED, f"it was killed by {names.get(number, f'signal {number}')}"


def _seconds(value: float) -> float:
    return value if isinstance(value, float) and math.isfinite(value) and value > 0 else 0.0
