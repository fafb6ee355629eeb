"""The verdict on a whole branch, for a person at a terminal."""

from collections.abc import Iterator

from rich.text import Text

from optimizer.events import Review
from optimizer.judge.types import Verdict
from optimizer.report.evidence import COSTS, findings
from optimizer.report.terminal.summary import (
    counterexample_lines,
    labelled,
    setting_lines,
    verdict_row,
)
from optimizer.report.text import literal, one_line
from optimizer.units import duration

# The JSON lists them all.
_MOST_ROWS = 20


def review_lines(review: Review) -> Iterator[Text]:
    rows = [
        (e.verdict, f"{e.target}: {e.reason}" if e.reason else e.target)
        for e in review.entry_points
    ]
    rows.sort(key=lambda row: row[0] is Verdict.UNVERIFIED)
    yield from (labelled(verdict, one_line(text)) for verdict, text in rows[:_MOST_ROWS])
    yield from counterexample_lines(review)
    if review.near_miss:
        allowed = " ".join(f"--allow {kind}" for kind in review.near_miss)
        yield labelled("near miss", f"If that is fine, add {allowed}", "yellow")
    for hunk in review.unjudged[:_MOST_ROWS]:
        yield literal(one_line(f"{hunk.path}:{hunk.line}:1: unjudged: {hunk.reason}"), "yellow")
    if len(review.unjudged) > _MOST_ROWS:
        yield labelled("", f"and {len(review.unjudged) - _MOST_ROWS:,} more")
    for entry in review.entry_points:
        if entry.verdict is Verdict.DIFFERENT and entry.line:
            path, _, name = entry.target.partition("::")
            yield literal(one_line(f"{path}:{entry.line}:1: different: {name}: {review.reason}"))
    if review.added:
        yield labelled("added", one_line(", ".join(review.added)))
    if review.evidence.inputs and review.verdict is not Verdict.DIFFERENT:
        yield from (
            labelled(k, text, "yellow" if k in COSTS else "") for k, text in findings(review)
        )
    else:
        yield from (labelled("note", note) for note in review.evidence.notes)
    yield from setting_lines(review)
    yield labelled(
        "against", f"{review.merge_base[:12]} ({review.sandbox}, {duration(review.seconds)})"
    )
    yield verdict_row(f"since {review.since}", review)
