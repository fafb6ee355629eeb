"""The probe that samples the stack. A hook on every call would inflate the small functions."""

from __future__ import annotations

import _thread
import os
import signal
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from time import thread_time
from types import FrameType

from ..protocol.commands import SampleStacks, StackSample
from . import spool

_SAMPLE_SECONDS = 0.002


def start(order: SampleStacks) -> None:
    sampler = _Sampler()
    signal.signal(signal.SIGPROF, sampler.sample_main_thread)
    sampler.begin()
    os.register_at_fork(after_in_child=sampler.begin)
    if hasattr(time, "pthread_getcpuclockid"):
        threading.setprofile(sampler.add_thread)
    spool.at_end(sampler.finish)


class _Sampler:
    def begin(self) -> None:
        self._seconds: dict[tuple[tuple[str, int], ...], float] = defaultdict(float)
        self._last = thread_time()
        self._clocks: dict[int, tuple[int, float]] = {}  # of other threads, and their last reading
        signal.setitimer(signal.ITIMER_PROF, _SAMPLE_SECONDS, _SAMPLE_SECONDS)

    def sample_main_thread(self, number: int, frame: FrameType | None) -> None:
        # A long call into C delays the signal, so a sample stands for all the time since the last.
        spent = thread_time() - self._last
        self._seconds[spool.own_frames(frame)] += spent
        self._last = thread_time()

    def add_thread(self, *_: object) -> None:
        """Runs in each new thread. Signals reach only the main one, so a thread samples these."""
        sys.setprofile(None)
        if not self._clocks:
            _thread.start_new_thread(self._sample_other_threads, ())
        thread = threading.get_ident()
        self._clocks[thread] = time.pthread_getcpuclockid(thread), 0.0

    def _sample_other_threads(self) -> None:
        while True:
            time.sleep(_SAMPLE_SECONDS)
            for thread, frame in sys._current_frames().items():
                # The thread may have ended meanwhile.
                with suppress(KeyError, OSError):
                    clock, last = self._clocks[thread]
                    self._clocks[thread] = clock, (now := time.clock_gettime(clock))
                    self._seconds[spool.own_frames(frame)] += now - last

    def finish(self) -> None:
        # The timer outlives an exec and the handler does not, which would end the new program.
        signal.setitimer(signal.ITIMER_PROF, 0)
        while self._seconds:
            frames, seconds = self._seconds.popitem()
            spool.report(StackSample(list(frames), seconds))
