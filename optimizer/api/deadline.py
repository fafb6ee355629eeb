"""Ends the work in the sandboxes when a job's time is up."""

from collections.abc import Iterator
from contextlib import contextmanager

from optimizer.model.types import OutOfTime
from sandbox import scheduling
from sandbox.errors import LimitReached


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Raises OutOfTime, and leaves the sandboxes ready for more."""
    try:
        with scheduling.limited(seconds):
            yield
    except LimitReached:
        raise OutOfTime from None
