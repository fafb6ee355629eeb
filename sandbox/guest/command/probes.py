"""What watches a command from inside its Python processes: a profiler, and a tally of tests.

This module is also a pytest plugin, imported before pytest is: PYTEST_DONT_REWRITE.
"""

from __future__ import annotations

import atexit
import itertools
import os
import signal
import sys
from time import perf_counter, process_time
from types import FrameType
from typing import Any

from . import spool

_SAMPLE_SECONDS = 0.002
# Deeper frames are nearly always the same recursion again, and cost time at every sample.
_DEEPEST = 200
_BEGAN = perf_counter()
_places = itertools.count()


def start() -> None:
    if spool.orders.get("profile"):
        _Profiler(spool.orders["project"]).start()
    if spool.orders.get("tests"):
        _watch_unittest()
        os.environ["PYTEST_PLUGINS"] = __name__


class _Profiler:
    """Samples the stack, since a hook on every call would inflate the small functions."""

    def __init__(self, project: str) -> None:
        self._prefix = project + os.sep
        self._seconds: dict[tuple[tuple[str, int], ...], float] = {}
        self._last = process_time()

    def start(self) -> None:
        signal.signal(signal.SIGPROF, self._sample)
        signal.setitimer(signal.ITIMER_PROF, _SAMPLE_SECONDS, _SAMPLE_SECONDS)
        os.register_at_fork(after_in_child=self._seconds.clear)
        # The timer outlives an exec and the handler does not, which would end the new program.
        sys.addaudithook(lambda event, _: self._finish() if event == "os.exec" else None)
        atexit.register(self._finish)

    def _sample(self, number: int, frame: FrameType | None) -> None:
        # A long call into C delays the signal, so a sample stands for all the time since the last.
        spent = process_time() - self._last
        stack: dict[tuple[str, int], None] = {}
        for _ in range(_DEEPEST):
            if frame is None:
                break
            code = frame.f_code
            if code.co_filename.startswith(self._prefix) and code.co_name != "<module>":
                stack[code.co_filename[len(self._prefix) :], code.co_firstlineno] = None
            frame = frame.f_back
        key = tuple(stack)
        self._seconds[key] = self._seconds.get(key, 0.0) + spent
        self._last = process_time()

    def _finish(self) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)
        while self._seconds:
            spool.write("stack", self._seconds.popitem())


def _watch_unittest() -> None:
    from unittest import TestResult

    def noting(method: Any, passed: bool) -> Any:
        def add(result: TestResult, test: Any, *details: Any) -> Any:
            spool.write("test", [test.id(), passed])
            return method(result, test, *details)

        return add

    for name in ("addSuccess", "addFailure", "addError"):
        setattr(TestResult, name, noting(getattr(TestResult, name), name == "addSuccess"))


def pytest_configure(config: Any) -> None:
    # Tests that already fail must not keep the others from running.
    config.option.continue_on_collection_errors = True
    config.option.maxfail = 0


def pytest_runtest_protocol() -> bool | None:
    """Leaves out the tests past a count or a time, and interrupts one that overstays."""
    place, most, patience = next(_places), spool.orders.get("most"), spool.orders.get("patience")
    if most is not None and place >= most:
        return True
    if not patience:
        return None
    if (left := _BEGAN + patience - perf_counter()) < 0:
        signal.setitimer(signal.ITIMER_REAL, 0)
        spool.write("cut", place)
        return True

    def interrupt(*_: object) -> None:
        spool.write("cut", place)
        raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, left + patience / 2)
    return None


def pytest_sessionfinish() -> None:
    if spool.orders.get("patience"):
        signal.setitimer(signal.ITIMER_REAL, 0)


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed or (report.passed and report.when == "call"):
        spool.write("test", [report.nodeid, report.passed])
