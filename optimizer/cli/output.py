"""Sends events, results and failures to the streams, in the form that the user chose."""

import os
import sys
from collections.abc import Callable
from functools import cache
from typing import TextIO

from optimizer.api.run import failure_of
from optimizer.errors import OptimizeError
from optimizer.events import Ended, Event, Failed
from optimizer.refine.types import Failure
from optimizer.report.encoding import document, event_line
from optimizer.report.progress import open_progress
from optimizer.report.summary import print_failure, print_result
from optimizer.report.text import open_console

# With mixed results, the first of these that occurs is the exit code.
_PRECEDENCE = (130, 2, 3, 1, 0)


class Output:
    """Results go to standard output, and progress to standard error."""

    def __init__(self, *, as_json: bool, events: bool = False) -> None:
        self._as_json, self._events = as_json, events
        self._stdout = _claim_stdout() if as_json or events else sys.stdout
        self.console = open_console(self._stdout)
        self._errors = open_console(sys.stderr)
        self._progress = open_progress(self._errors)
        self._codes = {0}

    @property
    def exit_code(self) -> int:
        return min(self._codes, key=_PRECEDENCE.index)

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
        if self._events:
            self._write(event_line(event))
        elif isinstance(event, Ended | Failed):
            self._progress.clear()
            self._conclude(event)
        else:
            self._progress.show(event)

    def print_json(self, value: object) -> None:
        self._write(document(value))

    def _conclude(self, event: Ended | Failed) -> None:
        if self._as_json:
            self.print_json(event.result if isinstance(event, Ended) else event)
        elif isinstance(event, Ended):
            print_result(self.console, event.result)
        else:
            print_failure(self._errors, event.error)

    def _write(self, line: str) -> None:
        self._stdout.write(line)
        self._stdout.flush()


@cache
def _claim_stdout() -> TextIO:
    """Keep standard output for JSON. What a library prints, native code too, goes to the other."""
    claimed = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8", newline="\n")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return claimed
