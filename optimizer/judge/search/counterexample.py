"""Confirms a suspected difference in fresh processes, and makes it as small as it will go."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from optimizer.execution.outcome import Outcome, Status
from optimizer.execution.runner import Input, Limits
from optimizer.inputs.shrinking import complexity, shrinks
from optimizer.judge.baseline.original import Original
from optimizer.judge.baseline.runners import Runners
from optimizer.judge.compare import frames
from optimizer.judge.compare.display import display
from optimizer.judge.compare.walk import Difference
from optimizer.judge.search.sameness import Call, Sameness
from optimizer.judge.types import Counterexample, Objection

# A counterexample that is still long after this is shown as it is.
_SHRINK_ROUNDS, _SHRINK_SECONDS, _EARLIER_TRIES = 60, 4.0, 60
# So many smaller inputs cost about as much as the fork that tries them.
_TRIES_PER_ROUND, _CHARACTERS_PER_ROUND = 50, 60_000


@dataclass(frozen=True)
class Refutation:
    difference: Difference
    call: Call
    limits: Limits
    script: str
    original: Original  # whose inputs the call is one of

    @property
    def objection(self) -> Objection:
        outcomes = self.call.expected, self.call.actual
        shown = [display(outcome, self.difference.aspect) for outcome in outcomes]
        # Tables leave out the types, which may be all that differs.
        if len(set(tables := [*map(frames.returned, outcomes)]) - {""}) == len(shown):
            shown = tables
        script = "\n".join([self.script, *frames.given(self.call.input.call)])
        return Objection(self.difference.reason, Counterexample(script, *shown))


class Differs(Exception):
    """Ends a search."""

    def __init__(self, refutation: Refutation) -> None:
        self.refutation = refutation


@dataclass(frozen=True)
class Investigation:
    original: Original
    candidate: Runners
    sameness: Sameness
    shrinks: bool = True

    def is_steady(self, inputs: Sequence[Input], expected: Outcome, limits: Limits) -> bool:
        """Whether the last of these calls still has that outcome on the original."""
        run = self.original.runners.exact.observe(inputs, limits.roomier())
        return run.outcomes[-1].body == expected.body

    def confirm(self, inputs: Sequence[Input], limits: Limits) -> Refutation | None:
        """The last of these inputs seemed to differ, when run after the others."""
        *earlier, suspect = inputs
        limits = limits.roomier()
        if found := self._reproduce([suspect], limits):
            return self._shrunk(found, limits) if self.shrinks else found
        if earlier and (found := self._reproduce(inputs, limits)):
            return self._shortened(earlier, found, limits) if self.shrinks else found
        return None

    def _reproduce(self, inputs: Sequence[Input], limits: Limits) -> Refutation | None:
        original, survey = self.original.runners, self.original.survey
        expected = original.exact.observe(inputs, limits).outcomes
        if len(expected) < len(inputs) or not expected[-1].in_domain:
            return None
        call = Call(
            inputs[-1], expected[-1], self.candidate.exact.observe(inputs, limits).outcomes[-1]
        )
        for _, difference in self.sameness.differences([call], limits):
            if self.sameness.is_unsteady(
                call.input, call.expected, original.twin.observe(inputs, limits).outcomes[-1]
            ):
                return None
            if len(inputs) > 1:
                difference = replace(difference, reason=f"after earlier calls, {difference.reason}")
            return Refutation(
                difference,
                call,
                limits,
                _script([survey.show(each) for each in inputs], expected),
                self.original,
            )
        return None

    def _shortened(self, earlier: list[Input], found: Refutation, limits: Limits) -> Refutation:
        """Drop the earlier calls that the difference does not need."""
        cut, start = len(earlier) // 2, 0
        for _ in range(_EARLIER_TRIES):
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

    def _shrunk(self, found: Refutation, limits: Limits) -> Refutation:
        # The smallest input that is too slow would be one that only just is.
        if (
            found.call.actual.status is Status.TIMED_OUT
            or found.call.actual.facts.error == "MemoryError"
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
        for call in islice(shrinks(self.original.survey.domain, best.call), 8 * _TRIES_PER_ROUND):
            each = self.original.survey.input(call)
            if each.source not in tried:
                tried.add(each.source)
                inputs.append(each)
            if len(inputs) >= min(_TRIES_PER_ROUND, 4 + _CHARACTERS_PER_ROUND // len(best.source)):
                break
        return sorted(inputs, key=lambda each: complexity(each.call))

    def _smallest_differing(self, inputs: list[Input], limits: Limits) -> Input | None:
        original, survey = self.original.runners, self.original.survey
        outcomes = original.exact.observe(inputs, limits, survey.criteria.assume).outcomes
        kept: list[tuple[Input, Outcome]] = [
            p for p in zip(inputs, outcomes, strict=False) if p[1].in_domain
        ]
        if not kept:
            return None
        actual = self.candidate.exact.observe([each for each, _ in kept], limits).outcomes
        calls = [Call(*pair, outcome) for pair, outcome in zip(kept, actual, strict=False)]
        calls = [call for call in calls if call.actual.status is not Status.TIMED_OUT]
        return next(
            (calls[place].input for place, _ in self.sameness.differences(calls, limits)), None
        )


def _script(calls: list[str], outcomes: list[Outcome]) -> str:
    """An earlier call that raises must not end the script."""
    lines = []
    for text, outcome in zip(calls[:-1], outcomes, strict=False):
        lines.append(text if outcome.status is Status.RETURNED else _surviving(text))
    return "\n".join([*lines, calls[-1]])


def _surviving(statements: str) -> str:
    *setup, call = statements.split("\n")
    return "\n".join([*setup, f"try: {call}", "except Exception: pass"])
