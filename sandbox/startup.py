"""Starting a guest in the background, starting it again when it is lost, and clearing it away."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sandbox import engines
from sandbox.engines.base import Engine
from sandbox.errors import BadInterpreter, Lost, SandboxError
from sandbox.staging.interpreter import OLDEST_PYTHON, find_interpreter
from sandbox.staging.stage import Stage
from sandbox.types import Options
from sandbox.wire import Output, Wire

# An image may take minutes to build. Closing does not wait for that: the thread clears up when it
# ends, or the cleanup process does when the host exits.
_CLOSE_PATIENCE = 0.7


@dataclass(frozen=True)
class Ready:
    engine: Engine
    python_version: str
    notes: tuple[str, ...]


class Startup:
    def __init__(self, root: Path, options: Options) -> None:
        self._started: Future[Ready] = Future()
        self._stage: Stage | None = None
        self._wire: Wire | None = None
        self._hung_up: list[Wire] = []
        self._closed = False
        self._clearing = threading.Lock()
        self._thread = threading.Thread(
            target=self._start, args=(root.resolve(), options), name="sandbox", daemon=True
        )
        self._thread.start()

    def result(self) -> Ready:
        return self._started.result()

    def wire(self) -> Wire:
        """The wire to a guest, which is started again if the last one was hung up on."""
        if not self._closed:
            engine = self.result().engine
            if self._wire is None:
                self._finish_hanging_up()
                with _reporting_os_errors():
                    self._connect(engine)
        if self._closed or self._wire is None:
            self._clear()
            raise SandboxError("the sandbox is closed")
        return self._wire

    def is_current(self, wire: Wire) -> bool:
        return wire is self._wire

    def hang_up(self) -> None:
        """Tell the guest to go, without waiting for it."""
        wire, self._wire = self._wire, None
        if wire:
            self._hung_up.append(wire)
            wire.connection.hang_up()

    def close(self) -> None:
        self._closed = True
        self._thread.join(_CLOSE_PATIENCE)
        if self._started.done():
            self._clear()

    def _start(self, root: Path, options: Options) -> None:
        try:
            with _reporting_os_errors():
                self._started.set_result(self._start_first_that_works(root, options))
        except BaseException as error:
            # Whatever it is, it belongs to the thread that is waiting.
            self._started.set_exception(error)
        if self._closed or self._started.exception():
            self._clear()

    def _start_first_that_works(self, root: Path, options: Options) -> Ready:
        names = engines.to_try(options)
        interpreter = find_interpreter(root, options.python)
        self._stage = stage = Stage()
        stage.fill(root, interpreter)
        failures: list[SandboxError] = []
        notes: list[str] = []
        for name in names:
            engine = None
            try:
                engine = engines.create(name, stage, interpreter, options)
                if self._closed:
                    raise SandboxError("the sandbox is closed")
                version, guest_notes = self._connect(engine)
            except BadInterpreter:
                raise
            except SandboxError as error:
                failures.append(error)
                if engine:
                    notes.append(f"{name} was passed over: {error.message}")
            else:
                return Ready(engine, version, (*notes, *engine.notes, *guest_notes, *stage.notes))
        raise SandboxError(
            "; ".join(failure.message for failure in failures),
            " ".join(failure.hint for failure in failures),
        )

    def _connect(self, engine: Engine) -> tuple[str, list[str]]:
        self._wire = wire = Wire(engine.connect())
        try:
            hello = wire.reply(Output(0))
        except Lost as error:
            self.hang_up()
            raise engine.explain(str(error)) from error
        except BaseException:
            self.hang_up()
            raise
        version = str(hello["python"])
        if tuple(map(int, version.split("."))) < OLDEST_PYTHON:
            raise BadInterpreter(f"Python {version} is too old", "Use Python 3.9 or later.")
        return version, hello["notes"]

    def _finish_hanging_up(self) -> None:
        while self._hung_up:
            self._hung_up.pop().connection.close()

    def _clear(self) -> None:
        with self._clearing:
            self.hang_up()
            self._finish_hanging_up()
            stage, self._stage = self._stage, None
            if stage:
                stage.remove()


@contextmanager
def _reporting_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SandboxError(
            f"the sandbox could not be set up: {error}",
            "Check that the temporary folder (TMPDIR) is writable and has room.",
        ) from error
