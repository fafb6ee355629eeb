"""What the sandboxes of one project share: a snapshot, and an engine that starts guests on it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sandbox import engines
from sandbox.engines.base import Engine
from sandbox.errors import BadInterpreter, Lost, SandboxError
from sandbox.guest.protocol.supervision import SupervisorStarted
from sandbox.staging.interpreter import OLDEST_PYTHON, find_interpreter
from sandbox.staging.stage import Stage
from sandbox.types import Options
from sandbox.wire import JobStream, Wire


class Startup:
    """The first `connect` takes the snapshot and chooses the engine."""

    engine: Engine
    python_version: str

    def __init__(self, root: Path, options: Options) -> None:
        self.options = options
        # Rises whenever the snapshot changes, after which every version is imported again.
        self.revision = 0
        self._root = root.resolve()
        self._stage: Stage | None = None
        self._notes: list[str] = []
        self._choosing = threading.Lock()
        self._chosen = False
        self.failure: Exception | None = None
        self._users: set[object] = set()

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._notes, *(self._stage.notes if self._stage else ()))

    def join(self, user: object) -> None:
        self._users.add(user)

    def leave(self, user: object) -> None:
        """The last to leave removes the snapshot."""
        with self._choosing:
            self._users.discard(user)
            if self._stage and not self._users:
                self._stage.remove()

    def connect(self, is_closed: Callable[[], bool]) -> Wire:
        with self._choosing:
            if self.failure:
                raise self.failure
            if not self._chosen:
                try:
                    with _reporting_os_errors():
                        return self._choose_engine(is_closed)
                except Exception as error:
                    # Whatever it is, it belongs to the threads that are waiting.
                    self.failure = error
                    raise
        with _reporting_os_errors():
            return _greeted(self.engine, is_closed)[0]

    def refresh(self) -> set[Path]:
        """Bring the snapshot up to date, while no job runs. Gives what had changed."""
        with _reporting_os_errors():
            changed = self._stage.refresh() if self._stage else set()
        self.revision += bool(changed)
        return changed

    def _choose_engine(self, is_closed: Callable[[], bool]) -> Wire:
        names = engines.to_try(self.options)
        interpreter = find_interpreter(self._root, self.options.python)
        self._stage = stage = Stage()
        stage.fill(self._root, interpreter)
        failures: list[SandboxError] = []
        for name in names:
            engine = None
            try:
                engine = engines.create(name, stage, interpreter, self.options)
                wire, started = _greeted(engine, is_closed)
            except BadInterpreter:
                raise
            except SandboxError as error:
                failures.append(error)
                if engine:
                    self._notes.append(f"{name} was passed over: {error.message}")
            else:
                self.engine, self.python_version, self._chosen = engine, started.python, True
                self._notes += [*engine.notes, *started.notes]
                return wire
        raise SandboxError(
            "; ".join(failure.message for failure in failures),
            " ".join(failure.hint for failure in failures),
        )


def _greeted(engine: Engine, is_closed: Callable[[], bool]) -> tuple[Wire, SupervisorStarted]:
    if is_closed():
        raise SandboxError("the sandbox is closed")
    wire = Wire(engine.connect())
    try:
        started: SupervisorStarted = wire.reply(SupervisorStarted, JobStream(0))
        if tuple(map(int, started.python.split("."))) < OLDEST_PYTHON:
            raise BadInterpreter(f"Python {started.python} is too old", "Use Python 3.9 or later.")
    except BaseException as error:
        wire.connection.hang_up()
        wire.connection.close()
        if isinstance(error, Lost):
            raise engine.explain(str(error)) from error
        raise
    return wire, started


@contextmanager
def _reporting_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SandboxError(
            f"the sandbox could not be set up: {error}",
            "Check that the temporary folder (TMPDIR) is writable and has room.",
        ) from error
