"""The probe that reports the marks that a process has passed."""

from __future__ import annotations

from ..observe import marks
from ..protocol.commands import PassedMarks, ReportMarks
from . import spool


def start(order: ReportMarks) -> None:
    spool.at_end(lambda: spool.report(PassedMarks(list(marks.take()))))
