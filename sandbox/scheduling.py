"""Whose job runs when, across all sandboxes of this process.

A sandbox does one job at a time, a timing excludes every other thread's jobs, and each wait can be
cancelled. Threads are held back between jobs, so none can hold what a timing waits for.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sandbox.errors import Cancelled, LimitReached

# Guards all state here, and that of whoever waits through `wait_for`.
changed = threading.Condition()

_turns: dict[object, "SandboxTurn"] = {}
_timing_thread: int | None = None
_covering: ContextVar[tuple["Cancellation", ...]] = ContextVar("cancellations", default=())


def check_cancelled() -> None:
    """For a long wait outside any sandbox. Raises Cancelled if what covers the caller is set."""
    if any(each.is_set for each in _covering.get()):
        raise Cancelled


class Cancellation:
    """While it is set, the jobs that it covers raise Cancelled. Any thread may set it."""

    def __init__(self) -> None:
        self.is_set = False

    def set(self) -> None:
        with changed:
            self.is_set = True
            for turn in _turns.values():
                if self in turn.cancellations:
                    turn.cancel()
            changed.notify_all()

    def clear(self) -> None:
        self.is_set = False

    def check(self) -> None:
        """Raise Cancelled if it is set, or another that covers the caller is."""
        if self.is_set:
            raise Cancelled
        check_cancelled()

    def cover(self) -> None:
        """Cover every job of the current context from now on, in whichever sandbox."""
        _covering.set((*_covering.get(), self))

    def wait_for(self, condition: Callable[[], object]) -> None:
        with changed:
            while not condition():
                self.check()
                changed.wait()


@contextmanager
def limited(seconds: float) -> Iterator[None]:
    """Stops the jobs of this context after so long, and then raises LimitReached."""
    limit = Cancellation()
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), limit.set)
    timer.daemon = True
    outer = _covering.set((*_covering.get(), limit))
    timer.start()
    try:
        yield
    except Cancelled:
        if not limit.is_set:
            raise
        raise LimitReached from None
    finally:
        timer.cancel()
        _covering.reset(outer)


class SandboxTurn:
    """One sandbox's time to start, or to do a job."""

    def __init__(self, sandbox: object, cancellations: tuple[Cancellation, ...] = ()) -> None:
        self.cancellations = cancellations
        self.cancelled = False
        self._sandbox = sandbox
        self._stop: Callable[[], None] | None = None
        with changed:
            _turns[sandbox] = self

    def cancel(self) -> None:
        self.cancelled = True
        if self._stop:
            self._stop()

    @contextmanager
    def stopped_by(self, stop: Callable[[], None]) -> Iterator[None]:
        """Within this, cancelling calls `stop`."""
        with changed:
            self._stop = stop
            if self.cancelled:
                stop()
        try:
            yield
        finally:
            with changed:
                self._stop = None

    def end(self) -> None:
        with changed:
            del _turns[self._sandbox]
            changed.notify_all()


@contextmanager
def turn(sandbox: object, cancellation: Cancellation) -> Iterator[SandboxTurn]:
    with changed:
        cancellation.wait_for(lambda: is_idle(sandbox) and (is_timing() or not _timing_thread))
        cancellation.check()
        taken = SandboxTurn(sandbox, (cancellation, *_covering.get()))
    try:
        yield taken
    finally:
        taken.end()
        # How a stopped job ended says nothing about its code.
        if taken.cancelled:
            raise Cancelled


@contextmanager
def quiet(cancellation: Cancellation) -> Iterator[None]:
    """Only this thread's jobs run, once those under way have ended. It may be nested."""
    global _timing_thread
    cancellation.check()
    if is_timing():
        yield
        return
    try:
        with changed:
            cancellation.wait_for(lambda: not _timing_thread)
            _timing_thread = threading.get_ident()
            cancellation.wait_for(lambda: not _turns)
        yield
    finally:
        with changed:
            if is_timing():
                _timing_thread = None
            changed.notify_all()


def is_timing() -> bool:
    return _timing_thread == threading.get_ident()


def is_idle(sandbox: object) -> bool:
    return sandbox not in _turns
