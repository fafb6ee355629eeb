"""What runs on the cluster: a copy of the project and a sandbox on each worker."""

import asyncio
import io
import os
import tarfile
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from distributed import Reschedule, Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker

from optimizer.errors import Unavailable
from optimizer.execution.environment import environment
from optimizer.execution.pool import Cancelled, Pool
from sandbox import Options, SandboxError

T = TypeVar("T")
R = TypeVar("R")

_LISTED_DIFFERENCES = 5


class ProjectCopy(WorkerPlugin):
    """The scheduler gives it once to each worker, also to one that joins or restarts later."""

    def __init__(self, archive: bytes, options: Options, expected: Mapping[str, str]) -> None:
        self._archive, self._options, self._expected = archive, options, expected

    def setup(self, worker: Worker) -> None:
        self._scratch = worker.local_directory
        self._lock = threading.Lock()
        self._stack = ExitStack()
        self._pool: Pool | None = None
        self._closed = False

    async def teardown(self, worker: Worker) -> None:
        await asyncio.to_thread(self._close)

    def pool(self) -> Pool:
        with self._lock:
            if self._closed:
                raise Cancelled
            self._pool = self._pool or self._open()
            return self._pool

    def _open(self) -> Pool:
        root = Path(self._stack.enter_context(tempfile.TemporaryDirectory(dir=self._scratch)))
        with tarfile.open(fileobj=io.BytesIO(self._archive)) as archive:
            archive.extractall(root, filter="data")
        options = replace(self._options, python=_interpreter(self._options.python))
        found = environment(root, options)
        if differences := [
            f"{name} is {found.get(name, 'missing')} there and {version} here"
            for name, version in self._expected.items()
            if found.get(name) != version
        ]:
            raise SandboxError(
                "; ".join(differences[:_LISTED_DIFFERENCES]),
                "Install the same versions. OPTIMIZE_PYTHON names the interpreter on a worker.",
            )
        return self._stack.enter_context(Pool(root.resolve(), options, 1))

    def _close(self) -> None:
        with self._lock:
            self._closed = True
            self._stack.close()


def _interpreter(users: Path | None) -> Path | None:
    """The worker's own choice, else the user's where this machine has it too."""
    if chosen := os.environ.get("OPTIMIZE_PYTHON"):
        return Path(chosen)
    return users if users and users.exists() else None


class RemoveWithClient(SchedulerPlugin):
    """Takes a copy off the workers once its client has gone, however that ended."""

    def __init__(self, client: str) -> None:
        self.name = client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self.name:
            scheduler.remove_plugin(client)
            if client in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, client)


def run_on_worker(client: str, work: Callable[[T, Pool], R], task: T) -> R:
    worker = get_worker()
    try:
        with _machine():
            if client not in worker.plugins:
                raise Cancelled
            return work(task, cast(ProjectCopy, worker.plugins[client]).pool())
    except Cancelled:
        # The worker is leaving, and another takes the task. Or the client is, and none does.
        raise Reschedule from None
    except SandboxError as error:
        message = f"The worker {worker.address} cannot measure: {error.message}"
        raise Unavailable(message, error.hint) from None


@contextmanager
def _machine() -> Iterator[None]:
    """Workers and threads that share a temporary folder take turns, so that timings are quiet."""
    import fcntl  # Only a worker needs it, and the user's machine may run Windows.

    folder = os.open(tempfile.gettempdir(), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
