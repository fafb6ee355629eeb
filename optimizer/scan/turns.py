"""Lets several workers prepare at once, while one that times has the machine to itself."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._working = 0
        self._wanting_quiet = 0
        self._quiet = threading.Lock()

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._wanting_quiet)
            self._working += 1
        try:
            yield
        finally:
            with self._changed:
                self._working -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._changed:
            self._wanting_quiet += 1
            self._changed.wait_for(lambda: not self._working)
        try:
            with self._quiet:
                yield
        finally:
            with self._changed:
                self._wanting_quiet -= 1
                self._changed.notify_all()
