"""Inputs that somebody suggests on seeing the change. They are tried like any others."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from optimizer.judge.baseline.preparation import Prepared
from optimizer.judge.entry_points import EntryPoints
from optimizer.judge.findings import Findings, Sides
from optimizer.source.types import Change, Target
from optimizer.units import counted

_ROUNDS, _SECONDS = 3, 5.0


@dataclass(frozen=True)
class Question:
    """Which calls of this entry point would tell the two versions apart?"""

    target: Target
    original: Change
    candidate: Change
    lacks: Sequence[str]  # what the inputs so far have not done
    earlier: Sequence[tuple[str, str]]  # each answer, and what came of it


# Gives the code of a generator, as `Recorder.record_generator` takes it, or nothing to end.
Ask = Callable[[Question], str]


def with_suggestions(
    findings: Findings,
    ask: Ask,
    entry_points: EntryPoints,
    sides: Sides,
    lacks: Callable[[Findings], Sequence[str]],
) -> Findings:
    """The entry points take turns, those first that could not be called."""
    ready = [
        t for t in sides.entry_points if isinstance(entry_points.prepared.get(t.label), Prepared)
    ]
    ready.sort(key=lambda target: target.label in findings.entry_points)
    earlier: dict[str, list[tuple[str, str]]] = {target.label: [] for target in ready}
    for target in (ready * _ROUNDS)[:_ROUNDS]:
        versions, own = (sides.original, sides.candidate), earlier[target.label]
        if not (code := ask(Question(target, *versions, lacks(findings), [*own]))):
            break
        wanted = replace(sides, wanted=sides.wanted - findings.passed)
        found, returned = entry_points.examine_generated(target, code, wanted, _SECONDS)
        findings |= found
        if findings.objection:
            break
        own.append((code, _outcome(returned)))
    return findings


def _outcome(returned: Sequence[bool]) -> str:
    """With no value in it, since a call may read the user's data."""
    if not returned:
        return "It made no call that could be used: it failed, or broke an annotation."
    ways = Counter(returned)
    return (
        f"Of {counted(len(returned), 'call')}, the original returned on {ways[True]} and raised on "
        f"{ways[False]}. The candidate did the same on each, and on variations of them."
    )
