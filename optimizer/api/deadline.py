"""Ends the work in a workspace's sandboxes when its time is up."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from optimizer.api.workspace import Workspace
from optimizer.model.types import OutOfTime
from sandbox import Cancelled


@contextmanager
def within(workspace: Workspace, seconds: float) -> Iterator[None]:
    """Raises OutOfTime, and leaves the sandboxes ready for more."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        workspace.pool.cancel()

    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire)
    timer.daemon = True
    timer.start()
    try:
        yield
    except Cancelled:
        if not expired.is_set():
            raise
        raise OutOfTime from None
    finally:
        timer.cancel()
        timer.join()
        if expired.is_set():
            workspace.pool.resume()
