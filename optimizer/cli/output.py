"""Sends events, results and failures to the streams, in the form that the user chose."""

import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TextIO, TypeVar

from optimizer.api.run import failure_of
from optimizer.errors import OptimizeError
from optimizer.events import (
    Ended,
    Event,
    Failed,
    Fixed,
    Optimization,
    Review,
    Selected,
    Started,
    Verification,
    overall,
)
from optimizer.privacy.mask import APPLIED, Mask
from optimizer.record.encoding import document, event_line
from optimizer.refine.types import Baselined, Failure
from optimizer.report.scan.formats import RENDERERS
from optimizer.report.terminal.batches import fixed_lines
from optimizer.report.terminal.progress import open_progress
from optimizer.report.terminal.review import review_lines
from optimizer.report.terminal.summary import print_failure, print_result
from optimizer.report.text import open_console
from optimizer.scan.types import Examined, Scan

T = TypeVar("T")


class Output:
    """Results go to standard output, and progress to standard error."""

    def __init__(self, *, as_json: bool, events: bool = False, scan_format: str = "text") -> None:
        self._scan_format = scan_format
        # While a scan is under way, each function's result is only a step towards its own.
        self._in_scan = False
        self._as_json, self._events = as_json, events
        self._stdout = claim_stdout() if as_json or events else sys.stdout
        self.console = open_console(self._stdout)
        self._errors = open_console(sys.stderr)
        self._progress = open_progress(self._errors)
        self._codes = {0}
        self._mask = Mask()
        self._mask.learn("\n".join([*sys.argv, " ".join(sys.argv)]))

    @property
    def exit_code(self) -> int:
        return overall(self._codes)

    def attempt(self, job: Callable[[], int], target: str | None = None) -> None:
        """Run a job that gives its exit code, and report it if it fails."""
        try:
            self._codes.add(job())
        except (OptimizeError, KeyboardInterrupt) as error:
            self.fail(failure_of(error), target)
        finally:
            self._progress.clear()

    def fail(self, failure: Failure, target: str | None = None) -> None:
        self._codes.add(failure.exit_code)
        self.show(Failed(failure, target))

    def show(self, event: Event) -> None:
        self._in_scan |= isinstance(event, Selected)
        event = self.masked(event)
        if self._events:
            self._write(event_line(event))
        elif isinstance(event, Ended) and isinstance(event.result, Scan | Review):
            self._progress.clear()
            self._conclude_many(event.result)
        elif isinstance(event, Ended) and self._in_scan:
            self._progress.clear()
        elif isinstance(event, Ended | Failed):
            self._progress.clear()
            self._conclude(event)
        else:
            self._progress.show(event)

    def masked(self, value: T) -> T:
        """As it may be printed or written to a file."""
        if isinstance(value, Started):
            self._mask.recorded = bool(value.criteria.tests or value.criteria.workload)
        self._mask.recorded |= isinstance(value, Baselined) and value.baseline.is_recorded
        for file in _files_behind(value):
            self._mask.read_near(file)
        return self._mask.shown(value, APPLIED if self._as_json or self._events else ())

    def print_json(self, value: object) -> None:
        self._write(document(self.masked(value)))

    def _conclude(self, event: Ended | Failed) -> None:
        if self._as_json:
            self.print_json(event.result if isinstance(event, Ended) else event)
        elif isinstance(event, Failed):
            print_failure(self._errors, event.error)
        elif isinstance(event.result, Optimization | Verification):
            print_result(self.console, event.result)

    def _conclude_many(self, result: Scan | Review) -> None:
        self._in_scan = False
        match result:
            case _ if self._as_json:
                self.print_json(result)
            case Review():
                self.console.print(*review_lines(result), sep="\n")
            case Fixed():
                self.console.print(*fixed_lines(result), sep="\n")
            case _:
                self._write(RENDERERS[self._scan_format](result))

    def _write(self, line: str) -> None:
        self._stdout.write(line)
        self._stdout.flush()


def _files_behind(value: object) -> list[Path]:
    """Those whose credentials this event or result, or a later one, could quote."""
    match value:
        case Started(path=path):
            return [path]
        case Examined(target=target, obstacle=obstacle) if obstacle:
            return [Path(target.partition("::")[0])]
        case Ended() | Failed():
            # Errors and changes come from anywhere in the project.
            return [Path("__init__.py")]
    return []


@cache
def claim_stdout() -> TextIO:
    """Keep standard output for JSON. What a library prints, native code too, goes to the other."""
    claimed = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8", newline="\n")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return claimed
