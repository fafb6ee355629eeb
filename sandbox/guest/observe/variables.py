"""Notes which variables of the environment the project's own code reads."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

# `os.getenv` asks `environ.get`, which asks for the item.
_FRAMES = 3


class Variables:
    """Takes over the reading of the environment for good: make one in a fork."""

    def __init__(self, owns: Callable[[str], bool]) -> None:
        self._known: set[str] = set()
        self._new: list[str] = []
        read = type(os.environ).__getitem__

        def noting(environ: Any, name: Any) -> Any:
            if type(name) is str and name not in self._known and _is_asked_by(owns):
                self._known.add(name)
                self._new.append(name)
            return read(environ, name)

        type(os.environ).__getitem__ = noting  # type: ignore[method-assign]

    def take(self) -> list[str]:
        """Those that were first read since the last time."""
        new, self._new = self._new, []
        return new


def _is_asked_by(owns: Callable[[str], bool]) -> bool:
    frame = sys._getframe(1)
    for _ in range(_FRAMES):
        frame = frame.f_back or frame
        if owns(frame.f_code.co_filename):
            return True
    return False
