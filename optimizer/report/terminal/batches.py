"""The end of a job that covered many functions, for a person at a terminal."""

import shlex
from collections.abc import Iterator

from rich.text import Text

from optimizer.events import Fixed
from optimizer.report.scan.findings import as_text
from optimizer.report.terminal.summary import diff_lines, labelled
from optimizer.report.text import literal, one_line


def fixed_lines(fixed: Fixed) -> Iterator[Text]:
    yield literal(as_text(fixed))
    if fixed.diff:
        yield from diff_lines(fixed.diff)
        yield Text()
    for result in fixed.fixes:
        yield labelled(result.outcome, one_line(f"{result.target}: {result.reason}"))
    for each in fixed.not_tried:
        yield labelled("not tried", one_line(f"{each.target}: {each.reason}"), "yellow")
    if fixed.error and all(each.reason != fixed.error.message for each in fixed.not_tried):
        yield labelled("error", one_line(fixed.error.message), "red")
    if fixed.error and fixed.error.hint:
        yield labelled("hint", fixed.error.hint)
    if fixed.applied:
        yield labelled("applied", "to the source", "green")
    elif fixed.patch:
        yield labelled("to apply", shlex.join(["git", "apply", str(fixed.patch)]))
