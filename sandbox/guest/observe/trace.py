"""The one line tracer: arcs for coverage, and hits and time for the profile."""

from __future__ import annotations

import sys
from time import perf_counter
from types import FrameType
from typing import Any

# Stands for the caller in an arc: (OUTSIDE, first line) and (last line, OUTSIDE).
OUTSIDE = 0
# Following instructions is slow, so it stops after this many lines of a call.
_FINE_LINES = 40


class Tracer:
    """Follows the lines of one file. After `budget` lines it lets the call run on untraced."""

    def __init__(self, filename: str, budget: int, timed: bool = False, fine: bool = False) -> None:
        """`fine` also notes each instruction, as an arc between negative numbers."""
        self._fine = fine
        self.arcs: set[tuple[int, int]] = set()
        self.hits: dict[int, int] = {}
        self.seconds: dict[int, float] = {}
        self._filename = filename
        self._budget = budget
        self._fine_until = budget - _FINE_LINES if fine else 0
        self._timed = timed
        self._line = OUTSIDE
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
        last, caller, add = OUTSIDE, self._line, self.arcs.add
        place, fine_until = -frame.f_code.co_firstlineno, self._fine_until
        frame.f_trace_opcodes = self._fine and self._budget >= fine_until

        def step(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if event == "line":
                line = frame.f_lineno
                add((last, line))
                last = line
                if self._timed:
                    self._move_to(line)
                    self.hits[line] = self.hits.get(line, 0) + 1
                self._budget -= 1
                if self._budget <= 0:
                    sys.settrace(None)
                elif self._budget < fine_until:
                    frame.f_trace_opcodes = False
            elif event == "opcode":
                add((place, -1 - frame.f_lasti))
            elif event == "return":
                add((last, OUTSIDE))
                if self._timed:
                    self._move_to(caller)
            return step

        return step

    def _move_to(self, line: int) -> None:
        spent = perf_counter() - self._since
        if self._line != OUTSIDE:
            self.seconds[self._line] = self.seconds.get(self._line, 0.0) + spent
        self._line = line
        self._since = perf_counter()
