"""A result or a failure, for a person at a terminal."""

import shlex
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from optimizer.cutting import shortened, where_it_differs
from optimizer.events import Candidate, Optimization, Proposal, Review, Verification
from optimizer.judge.types import Assessment, Verdict
from optimizer.record.layout import PAGE, PULL_REQUEST, PYTEST_FILE
from optimizer.refine.types import Failure, Usage
from optimizer.report.evidence import COSTS, findings, gain
from optimizer.report.text import literal, one_line
from optimizer.units import counted, duration, ratio

# The record and the JSON hold each value whole.
VALUE_CHARACTERS = 600
LABEL_WIDTH = 12
NAME_WIDTH = 32

_STYLES = {
    "improved": "green",
    "unchanged": "yellow",
    Verdict.FASTER: "green",
    Verdict.SAME: "green",
    Verdict.NOT_FASTER: "yellow",
    Verdict.UNVERIFIED: "yellow",
    Verdict.DIFFERENT: "red",
    Verdict.INVALID: "red",
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def print_result(console: Console, result: Optimization | Verification) -> None:
    width = min(NAME_WIDTH, max((len(name_of(each)) for each in result.candidates), default=0))
    for candidate in result.candidates:
        for line in _candidate(candidate, width):
            console.print(line)
    sections = (_change(result), _evidence(result), _run(result), iter([_headline(result)]))
    printed = bool(result.candidates)
    for lines in filter(None, map(list, sections)):
        console.print(*([Text()] if printed else []), *lines, sep="\n")
        printed = True


def print_failure(console: Console, failure: Failure) -> None:
    console.print(Text.assemble(("error: ", "bold red"), literal(failure.message)))
    if failure.hint:
        console.print(Text.assemble(("hint: ", "bold"), literal(failure.hint)))


def verdict_row(name: str, assessment: Assessment) -> Text:
    verdict, speedup = assessment.verdict, assessment.speedup
    detail = gain(speedup) if speedup and verdict is Verdict.FASTER else assessment.reason
    return Text.assemble(
        literal(name, "bold"),
        "  ",
        (f"{verdict:<10}", _STYLES[verdict]),
        "  ",
        literal(shortened(detail, VALUE_CHARACTERS).replace("\n", "\n    ")),
    )


def diff_lines(diff: str) -> Iterator[Text]:
    for line in diff.removesuffix("\n").split("\n"):
        yield literal(line.removesuffix("\r"), _DIFF_STYLES.get(line[:1], ""))


def labelled(label: str, text: str, style: str = "", indent: int = 0) -> Text:
    margin = " " * (indent + LABEL_WIDTH)
    return Text.assemble(
        (f"{' ' * indent}{label:<{LABEL_WIDTH}}", style or "dim"),
        literal(text.replace("\n", f"\n{margin}"), style),
    )


def name_of(candidate: Candidate) -> str:
    return f"round {candidate.round}" if isinstance(candidate, Proposal) else str(candidate.path)


def _candidate(candidate: Candidate, width: int) -> Iterator[Text]:
    yield verdict_row(name_of(candidate).ljust(width), candidate)
    yield from counterexample_lines(candidate)
    if isinstance(candidate, Proposal) and (claim := claim_of(candidate)):
        yield labelled("claimed", claim, indent=4)
    if candidate.accept_command:
        kinds = " and ".join(candidate.near_miss)
        offer = f"It differs only by {kinds}. If that is fine, this takes it with no model call:"
        yield labelled("near miss", f"{offer}\n{candidate.accept_command}", "yellow", indent=4)


def counterexample_lines(assessment: Assessment) -> Iterator[Text]:
    if example := assessment.counterexample:
        values = {
            "call": shortened(example.call, VALUE_CHARACTERS),
            "original": where_it_differs(example.original, example.candidate, VALUE_CHARACTERS),
            "candidate": where_it_differs(example.candidate, example.original, VALUE_CHARACTERS),
        }
        for label, value in values.items():
            yield labelled(label, value, indent=4)


def claim_of(proposal: Proposal) -> str:
    claim = proposal.claim
    parts = [] if claim.speedup is None else [ratio(claim.speedup)]
    if claim.confidence is not None:
        parts.append(f"{claim.confidence:.0%} sure of the same behaviour")
    return ", ".join(parts)


def _change(result: Optimization | Verification) -> Iterator[Text]:
    if not isinstance(result, Optimization) or not result.diff:
        return
    if result.summary:
        words = shortened(" ".join(result.summary.split()), VALUE_CHARACTERS)
        yield Text.assemble(("In the model's words: ", "dim"), literal(words, "italic"))
        yield Text()
    yield from diff_lines(result.diff)


def detailed(result: Optimization | Verification) -> Candidate | None:
    """The candidate whose evidence is shown: the winner, or else the one that came closest."""
    timed = (each for each in result.candidates if each.scaling or each.memory)
    return result.best or next(timed, None)


def _evidence(result: Optimization | Verification) -> Iterator[Text]:
    shown = detailed(result)
    if shown is None:
        return
    if isinstance(result, Verification) and len(result.candidates) > 1:
        yield labelled("best", str(shown.path))
    for label, text in findings(shown):
        yield labelled(label, text, "yellow" if label in COSTS else "")
    if result.unused:
        yield labelled("now unused", ", ".join(result.unused))


def _run(result: Optimization | Verification) -> Iterator[Text]:
    if isinstance(result, Optimization):
        if result.outcome != "unverified":
            yield labelled("stopped", result.stop.reason)
        if result.usage.calls:
            yield labelled("model", f"{result.model}: {usage_of(result.usage)}")
    yield from setting_lines(result)
    yield labelled("record", f"{result.run_dir} ({result.sandbox}, {duration(result.seconds)})")
    for label, name in (("page", PAGE), ("summary", PULL_REQUEST), ("test", PYTEST_FILE)):
        if (result.run_dir / name).is_file():
            yield labelled(label, str(result.run_dir / name))
    if result.applied:
        yield labelled(
            "applied", f"to {', '.join(map(str, result.paths or [result.path]))}", "green"
        )
    elif result.diff:
        yield labelled("to apply", shlex.join(["optimize", "apply", str(result.run_dir)]))


def setting_lines(result: Optimization | Verification | Review) -> Iterator[Text]:
    for key, value in result.project_settings.items():
        shown = list(value) if isinstance(value, tuple) else value
        yield labelled("pyproject", f"{key} = {shown!r}")
    for note in result.notes:
        yield labelled("note", note, "yellow")


def usage_of(usage: Usage) -> str:
    cost = "" if usage.cost_usd is None else f", ${usage.cost_usd:.4f}"
    return (
        f"{counted(usage.calls, 'call')}, {usage.input_tokens:,} tokens in and "
        f"{usage.output_tokens:,} out, {duration(usage.seconds)}{cost}"
    )


def conclusion(result: Optimization | Verification) -> tuple[str, str]:
    """The run in one word, and the reason for it."""
    if isinstance(result, Optimization):
        word: str = result.outcome
        reason = gain(result.speedup) if result.speedup else result.reason
    elif result.best:
        word, speedup = result.best.verdict, result.best.speedup
        reason = f"{result.best.path}: {gain(speedup) if speedup else result.best.reason}"
    else:
        word = "unverified" if result.exit_code == 3 else "unchanged"
        reason = "no candidate was accepted"
    return word, reason


def _headline(result: Optimization | Verification) -> Text:
    """One line in the form `path:line:col: message`, which editors turn into a link."""
    name = result.target.rpartition("::")[2]
    word, reason = conclusion(result)
    return Text.assemble(
        literal(f"{result.path}:{result.line}:1: "),
        (word, f"bold {_STYLES[word]}"),
        literal(one_line(f": {name}: {reason}")),
        " (interrupted)" if result.interrupted else "",
    )
