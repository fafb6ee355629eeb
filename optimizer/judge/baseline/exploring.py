"""Runs inputs on the original, to learn which are in its domain and what it does on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from optimizer.execution.outcome import Outcome, Status
from optimizer.execution.runner import Input, Limits
from optimizer.inputs.recipes import extent
from optimizer.judge.baseline.frontier import Frontier
from optimizer.judge.baseline.runners import Runners, disagreement
from optimizer.judge.baseline.survey import Survey

# A small input is too much where it takes this long, or this many times the usual,
_SLOW_CALL, _SLOW_RATIO = 0.004, 5
# or where its outcome has this many bytes.
_LARGE_OUTCOME = 50_000
# One exploration gives up after this long in calls that were too much.
_WASTE_SECONDS = 0.8
# The frontier is learnt after each wave. Its parts are the same on any number of cores.
_WAVE, _PARTS = 400, 4
# Marks cost time, so the exact bytes never need more. A busy machine may.
_REPLAY_ROOM = 4
_SETTLINGS = 3

Explored = list[tuple[Input, Outcome]]


@dataclass(frozen=True)
class Batch:
    """Inputs in the domain, and the original's outcomes when it runs them in this order."""

    inputs: Sequence[Input]
    expected: Sequence[Outcome]
    limits: Limits

    @classmethod
    def of(cls, explored: Explored, limits: Limits) -> "Batch":
        return cls([each for each, _ in explored], [outcome for _, outcome in explored], limits)

    @cached_property
    def largest(self) -> int:
        return extent(self.inputs[-1].call) if self.inputs else 0


@dataclass
class Explorer:
    """It belongs to one search, and what it learns on the way is that search's alone."""

    original: Runners
    survey: Survey
    frontier: Frontier = field(default_factory=Frontier)
    doubts: list[str] = field(default_factory=list)  # why the original cannot be judged
    refusals: list[Outcome] = field(default_factory=list)  # of the inputs that did not return

    def explore(self, inputs: Iterable[Input], limits: Limits | None = None) -> Explored:
        """Run the inputs and keep those in the domain. Without `limits`, learn the frontier."""
        survey, runner = self.survey, self.original.marked
        learning, limits = limits is None, limits or survey.limits
        pending, kept, wasted = list(inputs), [], 0.0
        slow = max(_SLOW_CALL, _SLOW_RATIO * survey.usual_seconds)

        def observe(part: list[Input]) -> list[Outcome]:
            return runner.observe(part, limits, survey.criteria.assume).outcomes

        while pending and wasted < max(_WASTE_SECONDS, 3 * limits.seconds):
            wave = [
                each for each in pending[:_WAVE] if not learning or self.frontier.admits(each.call)
            ]
            size = max(_WAVE // _PARTS // 2, -(-len(wave) // _PARTS))
            parts = [wave[start : start + size] for start in range(0, len(wave), size)]
            pending, tried = pending[_WAVE:], []
            for part, outcomes in zip(
                parts, self.original.versions.pool.map(observe, parts), strict=True
            ):
                pending[:0] = part[len(outcomes) :]
                for each, outcome in zip(part, outcomes, strict=False):
                    cost = limits.seconds if outcome.status is Status.TIMED_OUT else outcome.seconds
                    too_much = (
                        cost > slow
                        or len(outcome.body) > _LARGE_OUTCOME
                        or outcome.status is Status.EXHAUSTED
                    )
                    if outcome.status not in (Status.EXCLUDED, Status.UNBUILT, Status.TRIPPED):
                        tried.append((each.call, too_much))
                    wasted += cost * (too_much and (learning or not outcome.in_domain))
                    kept += [(each, outcome)] * self._is_usable(outcome)
            if learning:
                self.frontier = self.frontier.knowing(tried)
        return kept

    def settle(self, explored: Explored, tries: int = _SETTLINGS) -> Batch:
        """Run the kept inputs again as a candidate will, since earlier calls may leave state."""
        inputs, limits = [each for each, _ in explored], self.survey.limits
        roomy = replace(limits, seconds=limits.seconds * _REPLAY_ROOM)
        expected = self.original.exact.observe(inputs, roomy).outcomes
        pairs = list(zip(inputs, expected, strict=False))
        if any(a.body != b.body for (_, a), b in zip(explored, expected, strict=False)):
            again = self.original.twin.observe(inputs, roomy).outcomes
            found = [
                disagreement(self.survey, *pair, other)
                for pair, other in zip(pairs, again, strict=False)
            ]
            self.doubts += (each.doubt for each in found if each and each.doubt)
            pairs = [pair for pair, each in zip(pairs, found, strict=False) if not each]
            # An input that is left out may have set something that the later ones read.
            has_steps = any(each.kind == "EARLIER" for each in self.survey.domain.parameters)
            if has_steps and any(found) and tries > 1:
                return self.settle(pairs, tries - 1)
        while pairs and not pairs[-1][1].in_domain:
            pairs.pop()
        return Batch.of(pairs, limits)

    def _is_usable(self, outcome: Outcome) -> bool:
        if attempts := outcome.facts.attempts:
            self.doubts.append(
                f"the original tries {attempts[0]}, which the sandbox refuses; "
                "move the computation into a function of its own, and optimize that"
            )
        elif outcome.status is not Status.RETURNED:
            self.refusals.append(outcome)
        return outcome.is_usable
