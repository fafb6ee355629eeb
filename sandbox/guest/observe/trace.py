"""The line tracer: how often each line of one file runs, and for how long."""

from __future__ import annotations

import sys
from time import perf_counter
from types import FrameType
from typing import Any


class Tracer:
    """After `budget` lines it lets the call run on untraced."""

    def __init__(self, filename: str, budget: int) -> None:
        self.hits: dict[int, int] = {}
        self.seconds: dict[int, float] = {}
        self._filename = filename
        self._budget = budget
        self._line = 0  # none of the file's
        self._since = 0.0

    def __enter__(self) -> Tracer:
        if self._budget > 0:
            sys.settrace(self._enter_frame)
        return self

    def __exit__(self, *_: object) -> None:
        sys.settrace(None)

    def _enter_frame(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename != self._filename:
            return None
        caller = self._line

        def step(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "line":
                self._move_to(frame.f_lineno)
                self.hits[self._line] = self.hits.get(self._line, 0) + 1
                self._budget -= 1
                if self._budget <= 0:
                    sys.settrace(None)
            elif event == "return":
                self._move_to(caller)
            return step

        return step

    def _move_to(self, line: int) -> None:
        spent = perf_counter() - self._since
        if self._line:
            self.seconds[self._line] = self.seconds.get(self._line, 0.0) + spent
        self._line = line
        self._since = perf_counter()
