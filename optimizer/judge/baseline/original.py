"""A baseline together with the running original, and what is asked of that only on demand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from optimizer.execution.outcome import Outcome
from optimizer.execution.runner import Input, Limits
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.recipes import Node, Recipe
from optimizer.judge.baseline.corpus import Baseline
from optimizer.judge.baseline.exploring import Explorer
from optimizer.judge.baseline.runners import Runners
from optimizer.judge.baseline.survey import Survey
from optimizer.judge.compare.display import display
from optimizer.timing.ladders import chosen_workloads
from optimizer.timing.workloads import Workloads
from sandbox.guest.protocol.calls import SEQUENCE_STEPS

# The longest of the small inputs, on which an order has the most room to vary.
_HASH_SAMPLE = 400
# Sequences: so many, or as many as fit into this time. Each starts from one of a few relatives.
_PAIRS, _FEWEST_PAIRS, _PAIRS_SECONDS, _RELATIVES = 80, 4, 0.5, 4
# So many of the smallest inputs show whether a lazy result ever ends.
_SMALLEST = 20
_TIMED_DRAIN = 1_000_000

Pair = tuple[Input, Input]


@dataclass(frozen=True, eq=False)
class Original:
    runners: Runners
    baseline: Baseline

    @property
    def survey(self) -> Survey:
        return self.baseline.survey

    def explorer(self) -> Explorer:
        return Explorer(self.runners, self.survey, self.baseline.frontier)

    @cached_property
    def varies_with_hash_seed(self) -> bool:
        sample, limits = self.baseline.stock.normal[-_HASH_SAMPLE:], self.survey.limits.roomier()
        runners = self.runners.exact, self.runners.under_hash_seed(self.runners.hash_seed + 1)
        runs = self.runners.versions.pool.map(lambda r: r.observe(sample, limits).outcomes, runners)
        return any(a.body != b.body for a, b in zip(*runs, strict=False))

    @cached_property
    def workloads(self) -> Workloads:
        with self.runners.versions.pool.quiet():
            return chosen_workloads(self.no_workloads, self.runners.exact)

    @property
    def no_workloads(self) -> Workloads:
        """What it takes to grow and to time an input, with none chosen yet."""
        survey = self.survey
        facts = [outcome.facts for batch in self.baseline.small for outcome in batch.expected]
        # An endless iterator is timed for as many items as it was checked for.
        endless = any(each.endless for each in facts[:_SMALLEST])
        return Workloads(
            survey.domain,
            survey.literals,
            survey.criteria.seed,
            self.baseline.seeds,
            survey.criteria.assume,
            survey.usual_seconds,
            lazy=survey.code.is_async or any(each.lazy for each in facts),
            drain=survey.limits.drain if endless else _TIMED_DRAIN,
        )

    @property
    def sequence_limits(self) -> Limits:
        return replace(self.survey.limits, seconds=self.survey.limits.seconds * SEQUENCE_STEPS)

    @cached_property
    def pairs(self) -> Sequence[Pair]:
        """Inputs, each with a close relative that the arguments are later edited into."""
        survey, stock, random = self.survey, self.baseline.stock, Random(self.survey.criteria.seed)
        count = max(
            _FEWEST_PAIRS, min(_PAIRS, int(_PAIRS_SECONDS / SEQUENCE_STEPS / survey.usual_cost))
        )
        normal = stock.normal[: len(stock.normal) * 3 // 4 + 1]
        known = {each.source for each in stock.normal}
        firsts = [each for each in stock.pioneers if each.source in known][: count // 2]
        firsts += random.sample(normal, min(len(normal), count - len(firsts)))
        variation = survey.variation(random)
        families = [[each, *map(survey.input, _relatives(each.call, variation))] for each in firsts]
        explored = self.explorer().explore(each for family in families for each in family)
        results = {each.source: display(outcome, "result") for each, outcome in explored}
        pairs = []
        for first, *others in families:
            usable = [other for other in others if other.source in results]
            # A stale answer shows only where the right one has changed.
            telling = [o for o in usable if results[o.source] != results.get(first.source)]
            pairs.append((first, [*telling, *usable, first][0]))
        return sorted(pairs, key=lambda pair: len(pair[0].source))

    @cached_property
    def sequences(self) -> Sequence[Outcome]:
        return self.runners.exact.observe_sequences(self.pairs, self.sequence_limits, ())


def _relatives(call: Node, variation: Variation) -> list[Node]:
    """Calls that differ only inside their objects. Those that keep every length come first."""
    found = []
    for _ in range(_RELATIVES * 3):
        pairs = zip(call.parts, variation.varied(call).parts, strict=True)
        found.append(call.holding(new if isinstance(old, Node) else old for old, new in pairs))
    changed = [other for other in found if other != call]
    return sorted(changed, key=lambda other: _lengths(other) != _lengths(call))[:_RELATIVES]


def _lengths(recipe: Recipe) -> object:
    return [*map(_lengths, recipe.parts)] if isinstance(recipe, Node) else None
