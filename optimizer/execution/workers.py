"""Runs tasks for one project on an executor. Each is given the pool of the machine that runs it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import Protocol, TypeVar

from optimizer.execution.pool import Pool
from sandbox import Options

T = TypeVar("T")
R = TypeVar("R")


class WorkersDied(Exception):
    """Each that took the task did."""


class Workers(Protocol):
    @property
    def size(self) -> int:
        """How many tasks keep them busy."""

    def submit(self, work: Callable[[T, Pool], R], task: T) -> Future[R]: ...

    def close(self) -> None:
        """Stops what is running."""


class LocalWorkers:
    """The first task starts the sandboxes."""

    def __init__(self, root: Path, options: Options, size: int) -> None:
        self.size = size
        self._root, self._options = root, options
        self._executor = ThreadPoolExecutor(size, "worker")
        self._pool: Pool | None = None

    def submit(self, work: Callable[[T, Pool], R], task: T) -> Future[R]:
        self._pool = self._pool or Pool(self._root, self._options, self.size)
        # With the context goes what may cancel the caller's work.
        return self._executor.submit(copy_context().run, work, task, self._pool)

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        if self._pool:
            self._pool.close()
