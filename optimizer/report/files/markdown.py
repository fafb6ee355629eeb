"""A run in a few lines of Markdown, for the body of a pull request."""

import re
from collections import Counter
from collections.abc import Iterator

from optimizer.cutting import shortened
from optimizer.events import Candidate, Optimization, Verification
from optimizer.record.layout import PYTEST_FILE
from optimizer.report.evidence import findings
from optimizer.report.limits import untested
from optimizer.report.terminal.summary import conclusion, name_of, usage_of
from optimizer.report.text import fence_for, visible

# Together these keep a summary under GitHub's 65,536 characters for a body.
_VALUE_CHARACTERS = 300
_DIFF_CHARACTERS = 6000
_MOST_LINES = 20
_MOST_REJECTED = 3
# Text that can start no list, markup, link, mention, reference or emoji.
_INERT = re.compile(
    r"(?=\w)(?!\d+[.)]( |$))"
    r"((?!www)[a-zA-Z0-9µ ,;%()]|[.:](?= |$)|(?<=\d)\.(?=\d)|->|(?<=[a-z])['-](?=[a-z]))*"
)


def pull_request(result: Optimization | Verification, *, has_test: bool) -> Iterator[str]:
    word, reason = conclusion(result)
    interrupted = " (interrupted)" if result.interrupted else ""
    yield f"## {_code(result.target)}: {word}{interrupted}\n\n**result:** {_text(reason)}\n"
    if isinstance(result, Optimization) and result.summary:
        yield f"\nIn the model's words: {_code(result.summary)}\n"
    if result.diff:
        yield f"\n{_block(result.diff)}"
    if result.best:
        yield from _section("Evidence", _evidence(result.best))
        limits = untested(result, result.best.evidence)
        yield from _section("Not tested", [_text(limit) for limit in limits])
    yield from _section("Candidates", list(_candidates(result)))
    yield from _section("Notes", [_text(note) for note in result.notes])
    yield "\nTesting is not proof."
    if has_test:
        yield f" To repeat the comparison, run `pytest {PYTEST_FILE}` on the file from this run."
    if isinstance(result, Optimization) and result.usage.calls:
        yield f" The model was {_code(result.model)}: {usage_of(result.usage)}."
    yield "\n"


def _section(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield f"\n### {title}\n\n"
        yield from (f"- {item}\n" for item in items[:_MOST_LINES])
    if len(items) > _MOST_LINES:
        yield f"- and {len(items) - _MOST_LINES} more\n"


def _evidence(best: Candidate) -> list[str]:
    return [f"**{label or 'time'}:** {_text(text)}" for label, text in findings(best)]


def _candidates(result: Optimization | Verification) -> Iterator[str]:
    if counts := Counter(each.verdict for each in result.candidates):
        yield ", ".join(f"{count} {_text(verdict)}" for verdict, count in counts.items())
    rejected = [(each, each.counterexample) for each in result.candidates if each.counterexample]
    for each, example in rejected[:_MOST_REJECTED]:
        yield f"Rejected {_text(name_of(each))} on {_code(example.call)}: {_text(each.reason)}"


def _text(text: str) -> str:
    """A backslash would not stop a forge from linking an address or notifying a name."""
    plain = len(text) <= _VALUE_CHARACTERS and _INERT.fullmatch(text)
    return text if plain else _code(text)


def _code(text: str) -> str:
    line = shortened(visible("; ".join(text.splitlines())), _VALUE_CHARACTERS)
    fence = fence_for(line, 1)
    padding = " " if "`" in line or not line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def _block(diff: str) -> str:
    text = shortened(visible(diff.replace("\r\n", "\n")), _DIFF_CHARACTERS).removesuffix("\n")
    fence = fence_for(text, 3)
    return f"{fence}diff\n{text}\n{fence}\n"
