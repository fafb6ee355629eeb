"""The end of a job that covered many functions, for a person at a terminal."""

import shlex
from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from optimizer.events import Fixed, Review
from optimizer.report.scan.findings import as_text
from optimizer.report.terminal.summary import diff_lines, labelled
from optimizer.report.text import literal, one_line
from optimizer.units import counted


def review_lines(review: Review) -> Iterator[Text]:
    for each in review.skipped:
        word, style = ("error:", "red") if each.target in review.broken else ("skipped", "yellow")
        yield literal(one_line(f"{word} {each.target}: {each.reason}"), style)
    verdicts = Counter(result.candidates[0].verdict for result in review.results)
    counts = "".join(f", {count:,} {verdict}" for verdict, count in verdicts.items())
    yield literal(
        f"{counted(len(review.results), 'changed function')} judged against "
        f"{review.merge_base[:12]}{counts}{' (interrupted)' if review.interrupted else ''}.",
        "bold",
    )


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
