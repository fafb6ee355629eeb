"""Confirms a suspected difference in fresh processes, and makes it as small as it will go."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from optimizer.execution.outcome import Outcome, Status
from optimizer.execution.runner import Input, Limits, Runner
from optimizer.inputs.shrinking import complexity, shrinks
from optimizer.judge.baseline.original import Original
from optimizer.judge.compare.display import display
from optimizer.judge.compare.sameness import Call, Sameness
from optimizer.judge.compare.walk import Difference
from optimizer.judge.types import Counterexample

_SHRINK_ROUNDS = 60
_SHRINK_SECONDS = 4.0
_TRIES_PER_ROUND = 50
_CHARACTERS_PER_ROUND = 60_000
_HISTORY_TRIES = 60


@dataclass(frozen=True)
class Finding:
    difference: Difference
    call: Call
    limits: Limits
    script: str

    @property
    def counterexample(self) -> Counterexample:
        shown = (
            display(outcome, self.difference.aspect)
            for outcome in (self.call.expected, self.call.actual)
        )
        return Counterexample(self.script, *shown)


class Investigation:
    def __init__(self, original: Original, candidate: Runner, sameness: Sameness) -> None:
        self._original = original
        self._candidate = candidate
        self._sameness = sameness

    def confirm(self, inputs: Sequence[Input], limits: Limits) -> Finding | None:
        """The last of these inputs seemed to differ, when run after the others."""
        *earlier, suspect = inputs
        limits = limits.roomier()
        if found := self._reproduce([suspect], limits):
            return self._shrunk(found, limits)
        if earlier and (found := self._reproduce(inputs, limits)):
            return self._shortened(earlier, found, limits)
        return None

    def _reproduce(self, inputs: Sequence[Input], limits: Limits) -> Finding | None:
        original = self._original
        expected = original.runner.observe(inputs, limits).outcomes
        if len(expected) < len(inputs) or not expected[-1].in_domain:
            return None
        call = Call(inputs[-1], expected[-1], self._candidate.observe(inputs, limits).outcomes[-1])
        for _, difference in self._sameness.differences([call], limits):
            if original.disagrees(
                call.input, call.expected, original.twin.observe(inputs, limits).outcomes[-1]
            ):
                return None
            if len(inputs) > 1:
                difference = replace(difference, reason=f"after earlier calls, {difference.reason}")
            return Finding(
                difference,
                call,
                limits,
                _script([original.show(each) for each in inputs], expected),
            )
        return None

    def _shortened(self, earlier: list[Input], found: Finding, limits: Limits) -> Finding:
        """Drop the earlier calls that the difference does not need."""
        cut, start = len(earlier) // 2, 0
        for _ in range(_HISTORY_TRIES):
            if not cut:
                break
            rest = earlier[:start] + earlier[start + cut :]
            if rest and (shorter := self._reproduce([*rest, found.call.input], limits)):
                earlier, found = rest, shorter
            else:
                start += cut
            if start >= len(earlier) or cut >= len(earlier):
                cut, start = min(cut, len(earlier)) // 2, 0
        return found

    def _shrunk(self, found: Finding, limits: Limits) -> Finding:
        # The smallest input that is too slow would be one that only just is.
        if (
            found.call.actual.status is Status.TIMED_OUT
            or found.call.actual.facts.get("error") == "MemoryError"
        ):
            return found
        quick = replace(limits, seconds=0.05 + 3 * max(o.seconds for o in found.call[1:]))
        best, tried = found.call.input, {found.call.input.source}
        deadline = time.monotonic() + _SHRINK_SECONDS
        for _ in range(_SHRINK_ROUNDS):
            if time.monotonic() > deadline or not (inputs := self._untried(best, tried)):
                break
            best = self._smallest_differing(inputs, quick) or best
        return (best is not found.call.input and self._reproduce([best], limits)) or found

    def _untried(self, best: Input, tried: set[str]) -> list[Input]:
        inputs: list[Input] = []
        for call in islice(shrinks(self._original.survey.domain, best.call), 8 * _TRIES_PER_ROUND):
            each = self._original.input(call)
            if each.source not in tried:
                tried.add(each.source)
                inputs.append(each)
            if len(inputs) >= min(_TRIES_PER_ROUND, 4 + _CHARACTERS_PER_ROUND // len(best.source)):
                break
        return sorted(inputs, key=lambda each: complexity(each.call))

    def _smallest_differing(self, inputs: list[Input], limits: Limits) -> Input | None:
        original = self._original
        outcomes = original.runner.observe(inputs, limits, original.criteria.assume).outcomes
        kept: list[tuple[Input, Outcome]] = [
            p for p in zip(inputs, outcomes, strict=False) if p[1].in_domain
        ]
        if not kept:
            return None
        actual = self._candidate.observe([each for each, _ in kept], limits).outcomes
        calls = [Call(*pair, outcome) for pair, outcome in zip(kept, actual, strict=False)]
        calls = [call for call in calls if call.actual.status is not Status.TIMED_OUT]
        return next(
            (calls[place].input for place, _ in self._sameness.differences(calls, limits)), None
        )


def _script(calls: list[str], outcomes: list[Outcome]) -> str:
    """An earlier call that raises must not end the script."""
    lines = []
    for text, outcome in zip(calls[:-1], outcomes, strict=False):
        lines.append(text if outcome.status is Status.RETURNED else surviving(text))
    return "\n".join([*lines, calls[-1]])


def surviving(statements: str) -> str:
    *setup, call = statements.split("\n")
    return "\n".join([*setup, f"try: {call}", "except Exception: pass"])
