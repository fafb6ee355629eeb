"""Sandboxes for one project, one for each core. Checks share them, and a timing has them all."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from sandbox import Options, Sandbox, open_sandbox

T = TypeVar("T")
R = TypeVar("R")

# One thread of the host prepares and compares for all of them, and keeps no more than this busy.
_MOST_SANDBOXES = 8


class Cancelled(BaseException):
    """The job was called off. Like KeyboardInterrupt, it is nobody's failure."""


class Pool:
    def __init__(self, root: Path, options: Options, size: int | None = None) -> None:
        """The first sandbox starts now, in the background, and the others when they are needed."""
        self.size = size or min(_cores(), _MOST_SANDBOXES)
        self._root, self._options = root, options
        self._all = [open_sandbox(root, options)]
        self._busy: set[Sandbox] = set()
        self._changed = threading.Condition()
        self._timer: int | None = None  # the thread that has asked for quiet
        self._cancelled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def first(self) -> Sandbox:
        """For the engine's name, its notes and the interpreter's version."""
        return self._all[0]

    @contextmanager
    def sandbox(self, preferred: Collection[Sandbox] = ()) -> Iterator[Sandbox]:
        """One to the caller alone, and one of the `preferred` if any of them is free."""
        with self._changed:
            self._changed.wait_for(lambda: self._cancelled or self._has_room())
            self._raise_if_cancelled()
            free = [each for each in self._all if each not in self._busy]
            if not free:
                self._all.append(open_sandbox(self._root, self._options))
            chosen = next((each for each in free if each in preferred), (free or self._all[-1:])[0])
            self._busy.add(chosen)
        try:
            yield chosen
        finally:
            with self._changed:
                self._busy.remove(chosen)
                self._changed.notify_all()
            self._raise_if_cancelled()

    @contextmanager
    def quiet(self) -> Iterator[None]:
        """For a timing: only this thread's jobs run, once those under way have ended."""
        thread = threading.get_ident()
        with self._changed:
            outer = self._timer if self._timer == thread else None
            self._changed.wait_for(lambda: self._cancelled or self._timer in (None, thread))
            self._timer = thread
        try:
            with self._changed:
                self._changed.wait_for(lambda: self._cancelled or not self._busy)
            yield
        finally:
            with self._changed:
                self._timer = outer
                self._changed.notify_all()

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """The results in order, worked out side by side. Closing it drops the work not begun."""
        if self._timer == threading.get_ident() or self.size == 1:
            yield from map(work, items)
            return
        threads = ThreadPoolExecutor(self.size, "pool")
        try:
            yield from threads.map(work, items)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def cancel(self) -> None:
        """From any thread. What runs is stopped, and every job raises Cancelled until `resume`."""
        with self._changed:
            self._cancelled = True
            self._changed.notify_all()

    def resume(self) -> None:
        self._cancelled = False

    def close(self) -> None:
        self.cancel()
        with ThreadPoolExecutor(len(self._all)) as threads:
            list(threads.map(Sandbox.close, self._all))

    def _has_room(self) -> bool:
        return self._timer in (None, threading.get_ident()) and len(self._busy) < self.size

    def _raise_if_cancelled(self) -> None:
        if self._cancelled:
            raise Cancelled


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
