"""Sandboxes on one snapshot, one for each core. Checks share them, and a timing has them all."""

import contextvars
import os
import threading
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self, TypeVar

from sandbox import Cancelled, Options, Sandbox, SandboxError, scheduling
from sandbox.scheduling import Cancellation
from sandbox.startup import Startup

__all__ = ["Cancelled", "Pool"]

T = TypeVar("T")
R = TypeVar("R")

# One thread of the host prepares and compares for all of them, and keeps no more than this busy.
_MOST_SANDBOXES = 8
# Every run has use for two, and gains nothing from a second that starts only once it is wanted.
_STARTED_AT_ONCE = 2


class Pool:
    def __init__(self, root: Path, options: Options, size: int | None = None) -> None:
        """Two sandboxes start now, in the background, and the others when they are needed."""
        self.size = size or min(_cores(), _MOST_SANDBOXES)
        self.root, self.options = root, options
        self._startup = Startup(root, options)
        self._cancellation = Cancellation()
        self._closed = False
        # For what a thread keeps from one of its tasks to the next.
        self.kept = threading.local()
        # Each sandbox, with the threads that have it.
        self._holders: dict[Sandbox, list[int]] = {}
        for _ in range(min(self.size, _STARTED_AT_ONCE)):
            self._start_another()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def first(self) -> Sandbox:
        """For the engine's name, its notes and the interpreter's version."""
        return next(iter(self._holders))

    @contextmanager
    def sandbox(self, preferred: Collection[Sandbox] = ()) -> Iterator[Sandbox]:
        """One to the caller alone, and one of the `preferred` if any of them is free.

        A thread that is timing, or that has one already, shares one rather than wait.
        """
        thread = threading.get_ident()
        with scheduling.changed:
            self._cancellation.check()
            self._cancellation.wait_for(self._on_offer)
            offered = self._on_offer()
            chosen = next((each for each in offered if each in preferred), offered[0])
            self._holders[chosen].append(thread)
        try:
            yield chosen
        finally:
            with scheduling.changed:
                self._holders[chosen].remove(thread)
                scheduling.changed.notify_all()

    def quiet(self) -> AbstractContextManager[None]:
        """For a timing: only this thread's jobs run, in any pool, once those under way end."""
        return scheduling.quiet(self._cancellation)

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
        """The results in order, worked out side by side. Closing it stops the work that is left.

        The jobs of other threads wait during `quiet`, so a map begun outside it is read outside it.
        """
        if self.size == 1 or scheduling.is_timing() or self._held():
            yield from map(work, items)
            return
        abandoned = Cancellation()

        def covered(item: T) -> R:
            abandoned.cover()
            self._cancellation.check()
            return work(item)

        threads = ThreadPoolExecutor(self.size, "pool")
        try:
            # A copy of the context, so that the work of an inner map ends with the outer one.
            futures = [threads.submit(contextvars.copy_context().run, covered, i) for i in items]
            futures.reverse()
            while futures:
                yield futures.pop().result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            abandoned.set()

    def refresh(self) -> set[Path]:
        """Take in the edits since the snapshot, at the same paths. Gives what had changed.

        After any, each version is imported again before its next job.
        """
        with self.quiet():
            return self._startup.refresh()

    def cancel(self) -> None:
        """From any thread. What runs is stopped, and every job raises Cancelled until `resume`."""
        self._cancellation.set()

    def resume(self) -> None:
        if self._closed:
            raise SandboxError("the sandbox is closed")
        self._cancellation.clear()

    def close(self) -> None:
        self._closed = True
        self.cancel()
        others = [threading.Thread(target=each.close) for each in list(self._holders)[1:]]
        for thread in others:
            thread.start()
        self.first.close()
        for thread in others:
            thread.join()

    def _start_another(self) -> None:
        self._holders[Sandbox(self._startup, self._cancellation)] = []

    def _held(self) -> list[Sandbox]:
        thread = threading.get_ident()
        with scheduling.changed:
            return [each for each, holders in self._holders.items() if thread in holders]

    def _on_offer(self) -> list[Sandbox]:
        """What the calling thread may take now. If all are taken, this starts another."""
        if scheduling.is_timing():
            return list(self._holders)
        free = [each for each, holders in self._holders.items() if not holders]
        if not free and len(self._holders) < self.size and not self._closed:
            self._start_another()
        return [each for each in free if not each.is_starting] or self._held()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
