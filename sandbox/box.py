"""A sandbox and the versions in it, kept usable whatever happens to their processes."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from sandbox.errors import LoadFailed, Lost, SandboxError
from sandbox.guest.protocol import codec, frames
from sandbox.startup import Startup
from sandbox.types import End, JobResult, Options
from sandbox.wire import Output, Wire, read_ending

# An import emits nothing, so this only bounds what one writes to the pipe by mistake.
_IMPORT_OUTPUT = 1 << 20
# Sandlock goes on counting a process that was killed young against its limit. After a job that
# left this many, a new guest is the only way to get the room back.
_MANY_STRAYS = 16


def open_sandbox(root: Path, options: Options) -> "Sandbox":
    """Start a sandbox for the project in `root`, in the background. Its first use waits for it."""
    return Sandbox(Startup(root, options))


class Sandbox:
    """One guest. Any thread may use it, and their jobs take turns."""

    def __init__(self, startup: Startup) -> None:
        self._startup = startup
        self._turn = threading.RLock()
        self._numbers = itertools.count()

    @property
    def name(self) -> str:
        return self._startup.result().engine.name

    @property
    def notes(self) -> tuple[str, ...]:
        return self._startup.result().notes

    @property
    def python_version(self) -> str:
        return self._startup.result().python_version

    def load(self, spec: object, *, hash_seed: int = 0, timeout: float = 60) -> "Version":
        """Import the project afresh. Raises LoadFailed."""
        return Version(self, next(self._numbers), spec, hash_seed, timeout)

    def close(self) -> None:
        self._startup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _exchange(self) -> Iterator[Wire]:
        with self._turn:
            wire = self._startup.wire()
            try:
                yield wire
            except LoadFailed:
                raise
            except BaseException:
                # After Ctrl-C the wire may be in mid-frame. Hanging up also ends the job.
                self._startup.hang_up()
                raise


class Version:
    """One imported copy of the project. Each job runs in a fork of it."""

    def __init__(
        self, sandbox: Sandbox, number: int, spec: object, hash_seed: int, timeout: float
    ) -> None:
        self._sandbox = sandbox
        self._number = number
        self._spec = frames.pack(frames.PAYLOAD, codec.encode(spec))
        self._hash_seed = hash_seed
        self._timeout = timeout
        self._alive_on: Wire | None = None
        self._forkable = True
        self._closed = False
        # What the guest's `jobs.load` answered, for `codec.decode`.
        self.answer = self._first_load()

    @property
    def info(self) -> Any:
        return codec.decode(self.answer, Any)

    def run(
        self, job: object, *, stall: float, memory: int = 1 << 30, output: int = 256 << 20
    ) -> JobResult:
        """Do one job. `stall` is the wall time allowed since its start or its last item."""
        if self._closed:
            raise ValueError("this version is closed")
        order = {"id": self._number, "stall": stall, "memory": memory, "output": output}
        payload = codec.encode(job)
        request = frames.pack_json(frames.RUN, order) + frames.pack(frames.PAYLOAD, payload)
        began = time.monotonic()
        # One loss says nothing about the job: somebody may have stopped the container.
        with suppress(Lost, LoadFailed):
            return self._attempt(request, Output(output), stall)
        emitted = Output(output)
        try:
            return self._attempt(request, emitted, stall)
        except LoadFailed as error:
            detail = f"it could not be imported again: {error.message}"
        except Lost as error:
            detail = f"it brought down the sandbox: {error}"
        return JobResult(emitted.items, End.CRASHED, detail, time.monotonic() - began, 0.0)

    def close(self) -> None:
        self._closed = True
        with self._sandbox._turn:
            wire, self._alive_on = self._alive_on, None
            if wire and self._sandbox._startup.is_current(wire):
                with suppress(Lost, SandboxError), self._sandbox._exchange():
                    wire.send(frames.pack_json(frames.DROP, {"id": self._number}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _first_load(self) -> bytes:
        with suppress(Lost), self._sandbox._exchange() as wire:
            return self._load(wire, run_follows=False)
        try:
            with self._sandbox._exchange() as wire:
                return self._load(wire, run_follows=False)
        except Lost as error:
            raise LoadFailed(f"the import brought down the sandbox: {error}") from error

    def _load(self, wire: Wire, *, run_follows: bool) -> bytes:
        order = {
            "id": self._number,
            "hash_seed": self._hash_seed,
            "stall": self._timeout,
            "output": _IMPORT_OUTPUT,
            "run_follows": run_follows,
        }
        wire.send(frames.pack_json(frames.LOAD, order) + self._spec)
        reply = wire.reply(Output(0))
        info = reply.get("info")
        if isinstance(info, str):
            self._alive_on = wire if reply.get("alive") else None
            self._forkable = bool(reply.get("forkable"))
            return info.encode(errors="replace")
        if reply.get("error"):
            raise LoadFailed(str(reply["error"]))
        raise LoadFailed(f"the import did not finish: {read_ending(reply, self._timeout)[1]}")

    def _attempt(self, request: bytes, output: Output, stall: float) -> JobResult:
        with self._sandbox._exchange() as wire:
            if self._alive_on is not wire:
                self._load(wire, run_follows=True)
            wire.send(request)
            reply = wire.reply(output)
            if not reply.get("alive"):
                self._alive_on = None
                if self._forkable and not reply.get("forked") and not reply.get("stopped"):
                    raise Lost("no process could be started for the job")
            if reply.get("strays", 0) > _MANY_STRAYS:
                self._sandbox._startup.hang_up()
            return output.finish(reply, stall)
