"""The probe that samples the stack. A hook on every call would inflate the small functions."""

from __future__ import annotations

import os
import signal
from time import process_time
from types import FrameType

from ..protocol.commands import SampleStacks, StackSample
from . import spool

_SAMPLE_SECONDS = 0.002
# Deeper frames are nearly always the same recursion again, and cost time at every sample.
_DEEPEST = 200


def start(order: SampleStacks) -> None:
    sampler = _Sampler(spool.project + os.sep)
    signal.signal(signal.SIGPROF, sampler.sample)
    sampler.begin()
    os.register_at_fork(after_in_child=sampler.begin)
    spool.at_end(sampler.finish)


class _Sampler:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._seconds: dict[tuple[tuple[str, int], ...], float] = {}
        self._last = 0.0

    def begin(self) -> None:
        self._seconds.clear()
        self._last = process_time()
        signal.setitimer(signal.ITIMER_PROF, _SAMPLE_SECONDS, _SAMPLE_SECONDS)

    def sample(self, number: int, frame: FrameType | None) -> None:
        # A long call into C delays the signal, so a sample stands for all the time since the last.
        spent = process_time() - self._last
        stack: dict[tuple[str, int], None] = {}
        for _ in range(_DEEPEST):
            if frame is None:
                break
            code = frame.f_code
            if code.co_filename.startswith(self._prefix):
                line = frame.f_lineno or code.co_firstlineno
                stack[code.co_filename[len(self._prefix) :], line] = None
            frame = frame.f_back
        key = tuple(stack)
        self._seconds[key] = self._seconds.get(key, 0.0) + spent
        self._last = process_time()

    def finish(self) -> None:
        # The timer outlives an exec and the handler does not, which would end the new program.
        signal.setitimer(signal.ITIMER_PROF, 0)
        while self._seconds:
            frames, seconds = self._seconds.popitem()
            spool.report(StackSample(list(frames), seconds))
