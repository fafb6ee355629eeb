"""Results for a model: the command's document and a text, both short, with what to do next."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from optimizer.cutting import shortened, where_it_differs
from optimizer.events import Review, Verification
from optimizer.judge.types import Assessment, Counterexample, Verdict
from optimizer.privacy.mask import APPLIED
from optimizer.record.encoding import document
from optimizer.report.evidence import findings
from optimizer.report.scan.findings import tally
from optimizer.report.text import visible
from optimizer.scan.types import Scan
from optimizer.timing.command_profile import CommandProfile, profile_lines
from optimizer.units import counted

# With these, an answer stays within a few thousand tokens.
_MOST_ITEMS, _MOST_CHARACTERS = 20, 1000
# It is there to be run again, so it gets more room.
_CALL_CHARACTERS = 4000
# A tree with its end cut off would hide whole branches. Each path has 1% of the time or more.
_NEVER_CUT = (*APPLIED, "paths", "counterexample")

_UNJUDGED = (
    "Nothing is shown yet, so do not report this edit as safe. Where no input ran a line or turned"
    " a condition, verify again with an `example` that does (one call of a changed public function,"
    " with literal arguments), or with a new test in `tests/` if it needs files or settings. Where"
    " no outcome depends on a value, give `tests` or a `workload` whose results do. A branch for"
    " odd input needs neither if it is the original's own code: keep that as it was, below one"
    " `if <the usual case>: return <the fast way>`."
)
_NO_INPUTS = (
    "Nothing is shown yet, so do not report this edit as safe. Mend the cause, and verify again. A"
    " function that gets no usable input needs an `example`, `tests` or a `workload`; an import"
    " that needs preparing needs `setup`."
)
_LABELS = {"mutants": "mutants (tried on generated inputs alone, and not by the tests)"}
_STRAY = " If an unjudged file is no part of your edit, delete it or have git ignore it."
_NEXT = {
    Verdict.FASTER: "Accepted. Profile again for more, or report the speedup with its interval and"
    " what it was measured on.",
    Verdict.SAME: "No difference was found, and nothing was timed. Verify with timing before you"
    " claim a gain.",
    Verdict.NOT_FASTER: "It behaves the same, but no gain is shown. Profile, and edit where the"
    " time is, or else undo the edit.",
    Verdict.DIFFERENT: "Change your edit so that it does what the original does in the"
    " counterexample, however odd that is, and verify again.",
    Verdict.INVALID: "Mend what the reason names, and verify again.",
}


class ToolAnswer(NamedTuple):
    text: str
    document: dict[str, Any]


def of_review(review: Review) -> ToolAnswer:
    review, step = replace(review, counterexample=_short(review.counterexample)), _next(review)
    if review.verdict is Verdict.SAME and not review.evidence.inputs:
        step = (
            f"Nothing was compared with {review.since}. If your edit is committed, give the commit"
            " before it as `since`."
        )
    return _answer(review, [*verdict_lines(review), *_notes(review.notes)], step)


def of_verification(result: Verification) -> ToolAnswer:
    [judged] = result.candidates
    judged = replace(judged, counterexample=_short(judged.counterexample))
    step = _next(judged) + " The file is unchanged: make the edit in `diff`." * bool(result.diff)
    lines = [*verdict_lines(judged), *_notes(result.notes), *result.diff.splitlines()]
    return _answer(replace(result, candidates=(judged,)), lines, step)


def of_profile(profile: CommandProfile) -> ToolAnswer:
    step = "Give the workload more of the work that is slow, so that the project's code shows."
    if profile.paths:
        step = (
            "Read the functions on the costliest path, and make them do less: the cure often lies"
            " in the caller of a costly line. Then verify with this same workload. If imports and"
            " the start of Python take most of the time, little is left to gain."
        )
    return _answer(profile, list(profile_lines(profile)), step)


def of_scan(scan: Scan) -> ToolAnswer:
    found = [f"{f.path.as_posix()}:{f.line}: {f.target}: {f.message}" for f in scan.findings]
    skipped = [f"not measured: {each.target}: {each.reason}" for each in scan.skipped]
    step = "Nothing was flagged. To see where a real run spends its time, call profile."
    if skipped:
        step = (
            "Some code was not measured. Give an `example` for it, or call profile on a real run."
        )
    if found:
        step = "Edit the first of these, which has the most time at stake, and call verify."
    return _answer(scan, [*_first(found), *_first(skipped), tally(scan), *_notes(scan.notes)], step)


def _next(judged: Assessment) -> str:
    if judged.verdict is Verdict.UNVERIFIED:
        step = _UNJUDGED if judged.unjudged and judged.evidence.inputs else _NO_INPUTS
        return step + _STRAY * any(not each.path.endswith(".py") for each in judged.unjudged)
    if judged.near_miss:
        kinds = json.dumps(judged.near_miss)
        return f"{_NEXT[judged.verdict]} Only if the user accepts it, give `allow`: {kinds}."
    return _NEXT[judged.verdict]


def verdict_lines(judged: Assessment) -> Iterator[str]:
    yield f"{judged.verdict}: {shortened(judged.reason, _MOST_CHARACTERS)}"
    if example := judged.counterexample:
        yield from (f"{name}: {text}" for name, text in vars(example).items())
        return
    yield from _first([f"unjudged: {u.path}:{u.line}: {u.reason}" for u in judged.unjudged])
    yield from _first(
        [f"no generated inputs: {e.target}: {e.reason}" for e in judged.entry_points if e.reason]
    )
    if judged.added:
        yield shortened(f"added: {', '.join(judged.added)}", _MOST_CHARACTERS)
    if judged.evidence.inputs:
        labelled = ((_LABELS.get(label, label), text) for label, text in findings(judged))
        yield from _first([f"{label}: {text}" if label else text for label, text in labelled])
    else:
        yield from _notes(judged.evidence.notes)


def _notes(notes: tuple[str, ...]) -> list[str]:
    return _first([f"note: {note}" for note in notes])


def _first(lines: list[str]) -> list[str]:
    rest = [f"and {counted(len(lines) - _MOST_ITEMS, 'other')}"] * (len(lines) > _MOST_ITEMS)
    return [shortened(line, _MOST_CHARACTERS) for line in lines[:_MOST_ITEMS]] + rest


def _short(example: Counterexample | None) -> Counterexample | None:
    return example and Counterexample(
        shortened(example.call, _CALL_CHARACTERS),
        where_it_differs(example.original, example.candidate, _MOST_CHARACTERS),
        where_it_differs(example.candidate, example.original, _MOST_CHARACTERS),
    )


def _answer(result: object, lines: list[str], step: str) -> ToolAnswer:
    omitted: dict[str, int] = {}

    def cut(name: str, value: Any) -> Any:
        match value:
            case _ if name in _NEVER_CUT:
                return value
            case dict():
                return {key: cut(key, item) for key, item in value.items()}
            case list():
                if len(value) > _MOST_ITEMS:
                    omitted[name] = len(value) - _MOST_ITEMS
                return [cut(name, item) for item in value[:_MOST_ITEMS]]
            case str():
                return shortened(value, _MOST_CHARACTERS)
        return value

    # Some clients show a model only the text, and others only the document.
    short = cut("", json.loads(document(result))) | {"omitted": omitted, "next": step}
    return ToolAnswer(visible("\n".join([*lines, f"next: {step}"])), short)
