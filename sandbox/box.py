"""A sandbox and the versions in it, kept usable whatever happens to their processes."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from sandbox import scheduling
from sandbox.errors import LoadFailed, Lost, SandboxError
from sandbox.guest.protocol import codec
from sandbox.guest.protocol.supervision import (
    DropOrder,
    JobEnded,
    JobOrder,
    LoadOrder,
    LoadReply,
    VersionFailed,
    VersionLoaded,
)
from sandbox.scheduling import Cancellation, SandboxTurn
from sandbox.startup import Startup
from sandbox.types import End, JobResult, Options
from sandbox.wire import JobStream, Wire, read_ending

# An import emits nothing, so this only bounds what one writes to the pipe by mistake.
_IMPORT_OUTPUT = 1 << 20
# Sandlock goes on counting a process that was killed young against its limit. After a job that
# left this many, a new guest is the only way to get the room back.
_MANY_STRAYS = 16
# An image may take minutes to build. Closing does not wait for that: the thread clears up when it
# ends, or the cleanup process does when the host exits.
_CLOSE_PATIENCE = 0.7


def open_sandbox(root: Path, options: Options) -> "Sandbox":
    """Start a sandbox for the project in `root`, in the background. Its first use waits for it."""
    return Sandbox(Startup(root, options))


class Sandbox:
    """One guest. Any thread may use it, and their jobs take turns."""

    def __init__(self, startup: Startup, cancellation: Cancellation | None = None) -> None:
        self._startup = startup
        self._cancellation = cancellation or Cancellation()
        self._numbers = itertools.count()
        self._wire: Wire | None = None
        self._revision = startup.revision
        self._hung_up: list[Wire] = []
        self._dropped: list[int] = []
        self._closed = False
        self._clearing = threading.Lock()
        self.is_starting = True
        startup.join(self)
        self._thread = threading.Thread(
            target=self._start, args=[SandboxTurn(self)], name="sandbox", daemon=True
        )
        self._thread.start()

    @property
    def name(self) -> str:
        return self._started().engine.name

    @property
    def notes(self) -> tuple[str, ...]:
        return self._started().notes

    @property
    def python_version(self) -> str:
        return self._started().python_version

    def load(self, spec: object, *, hash_seed: int = 0, timeout: float | None = None) -> "Version":
        """Import the project afresh. Raises LoadFailed."""
        options = self._startup.options
        environment = {name: v for name, v in options.env.items() if name != "PYTHONHASHSEED"}
        if hash_seed:
            environment["PYTHONHASHSEED"] = str(hash_seed)
        stall = timeout or options.import_seconds
        order = LoadOrder(next(self._numbers), stall, _IMPORT_OUTPUT, environment, False)
        return Version(self, order, codec.encode(spec))

    def close(self) -> None:
        self._closed = True
        self._thread.join(_CLOSE_PATIENCE)
        if not self.is_starting:
            self._clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(self, turn: SandboxTurn) -> None:
        # The first use reports it, or tries again where other guests did start.
        with suppress(Exception):
            self._wire = self._startup.connect(lambda: self._closed)
        self.is_starting = False
        turn.end()
        if self._closed:
            self._clear()

    def _started(self) -> Startup:
        self._cancellation.wait_for(lambda: not self.is_starting)
        if self._startup.failure:
            raise self._startup.failure
        return self._startup

    @contextmanager
    def _exchange(self) -> Iterator[tuple[Wire, SandboxTurn]]:
        with scheduling.turn(self, self._cancellation) as turn:
            wire = self._connected()
            try:
                self._send_drops(wire)
                yield wire, turn
            except LoadFailed:
                raise
            except BaseException:
                # After Ctrl-C the wire may be in mid-frame. Hanging up also ends the job.
                self._hang_up()
                raise

    def _connected(self) -> Wire:
        """The wire to a guest, which is started again if the last one was hung up on."""
        startup = self._started()
        if self._revision != startup.revision and startup.engine.uploads:
            self._hang_up()
        self._revision = startup.revision
        if self._wire is None and not self._closed:
            self._finish_hanging_up()
            self._wire = startup.connect(lambda: self._closed)
        if self._closed or self._wire is None:
            self._clear()
            raise SandboxError("the sandbox is closed")
        return self._wire

    def _drop(self, version: int) -> None:
        """Never waits: where a job is running, the order goes with the next one."""
        with scheduling.changed:
            self._dropped.append(version)
            if (wire := self._wire) and scheduling.is_idle(self):
                with suppress(Lost):
                    self._send_drops(wire)

    def _send_drops(self, wire: Wire) -> None:
        while self._dropped:
            wire.send(DropOrder(self._dropped.pop()))

    def _hang_up(self) -> None:
        """Tell the guest to go, without waiting for it."""
        wire, self._wire = self._wire, None
        if wire:
            self._hung_up.append(wire)
            wire.connection.hang_up()

    def _finish_hanging_up(self) -> None:
        with self._clearing:
            while self._hung_up:
                self._hung_up.pop().connection.close()

    def _clear(self) -> None:
        self._hang_up()
        self._finish_hanging_up()
        self._startup.leave(self)


class Version:
    """One imported copy of the project. Each job runs in a fork of it."""

    def __init__(self, sandbox: Sandbox, order: LoadOrder, spec: bytes) -> None:
        self._sandbox = sandbox
        self._order = order
        self._spec = spec
        # The guest that holds it, and the snapshot's revision that it was imported from.
        self._alive_on: tuple[Wire, int] | None = None
        self._closed = False
        try:
            loaded = self._first_load()
        except BaseException:
            self.close()
            raise
        self._forkable = loaded.forkable
        # What the guest's `jobs.load` answered, for `codec.decode`.
        self.answer = loaded.answer

    def run(
        self, job: object, *, stall: float, memory: int = 1 << 30, output: int = 256 << 20
    ) -> JobResult:
        """Do one job. `stall` is the wall time allowed since its start or its last item."""
        if self._closed:
            raise ValueError("this version is closed")
        order, payload = JobOrder(self._order.version, stall, output, memory), codec.encode(job)
        began = time.monotonic()
        # One loss says nothing about the job: somebody may have stopped the container.
        with suppress(Lost, LoadFailed):
            return self._attempt(order, payload, JobStream(output))
        emitted = JobStream(output)
        try:
            return self._attempt(order, payload, emitted)
        except LoadFailed as error:
            detail = f"it could not be imported again: {error.message}"
        except Lost as error:
            detail = f"it brought down the sandbox: {error}"
        return JobResult(emitted.items, End.CRASHED, detail, time.monotonic() - began, 0.0)

    def close(self) -> None:
        self._closed = True
        self._sandbox._drop(self._order.version)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _first_load(self) -> VersionLoaded:
        with suppress(Lost), self._sandbox._exchange() as (wire, turn):
            return self._load(wire, turn, job_follows=False)
        try:
            with self._sandbox._exchange() as (wire, turn):
                return self._load(wire, turn, job_follows=False)
        except Lost as error:
            raise LoadFailed(f"the import brought down the sandbox: {error}") from error

    def _load(self, wire: Wire, turn: SandboxTurn, *, job_follows: bool) -> VersionLoaded:
        self._alive_on = None
        wire.send(replace(self._order, job_follows=job_follows), self._spec)
        with turn.stopped_by(wire.stop):
            reply: LoadReply = wire.reply(LoadReply, JobStream(0))
        if isinstance(reply, VersionFailed):
            _, detail = read_ending(reply, self._order.stall)
            raise LoadFailed(reply.error or f"the import did not finish: {detail}")
        if reply.forkable:
            self._alive_on = wire, self._sandbox._revision
        self._forkable = reply.forkable
        return reply

    def _attempt(self, order: JobOrder, job: bytes, output: JobStream) -> JobResult:
        with self._sandbox._exchange() as (wire, turn):
            if self._alive_on != (wire, self._sandbox._revision):
                self._load(wire, turn, job_follows=True)
            wire.send(order, job)
            with turn.stopped_by(wire.stop):
                reply: JobEnded = wire.reply(JobEnded, output)
            if not reply.version_alive:
                self._alive_on = None
                if self._forkable and not reply.forked and not reply.stopped:
                    raise Lost("no process could be started for the job")
            if reply.strays > _MANY_STRAYS:
                self._sandbox._hang_up()
            return output.finish(reply, order.stall)
