"""The probe that reports the marks that a process has passed, and in which test."""

from __future__ import annotations

import os

from ..observe import marks
from ..protocol.commands import PassedMarks, ReportMarks
from . import spool

# A variable, so that a process that a test starts knows the test too.
_TEST = "OPTIMIZE_TEST"
_test = os.environ.get(_TEST, "")
_started = False


def start(order: ReportMarks) -> None:
    global _started
    _started = True
    spool.at_end(_report)


def turn_to(test: str) -> None:
    """What is passed from now on belongs to this test."""
    global _test
    if _started:
        _report()
        _test = os.environ[_TEST] = test


def _report() -> None:
    if passed := marks.take():
        spool.report(PassedMarks(_test, list(passed)))
