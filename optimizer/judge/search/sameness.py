"""Decides whether two outcomes count as the same, given what the user and the hash seed allow."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from optimizer.execution.outcome import Outcome, Status
from optimizer.execution.runner import Input, Limits
from optimizer.inputs.recipes import Node, Scalar, is_finite, map_scalars, scalars
from optimizer.judge.baseline.original import Original
from optimizer.judge.baseline.runners import depends_on_addresses, disagreement, may_use_sets
from optimizer.judge.compare.allowances import KINDS, STATE, Allowances
from optimizer.judge.compare.ordering import Arrangement
from optimizer.judge.compare.rounding import NUDGES, excuses, nudge, operations, within
from optimizer.judge.compare.walk import ULPS, Difference, Excuses, Walk, ending

# Two items that the hash seed orders stay in one order under all of these once in 16 million.
_HASH_SEEDS = 24


class Call(NamedTuple):
    """One input, with what each version did on it."""

    input: Input
    expected: Outcome
    actual: Outcome


class Sameness:
    """It belongs to one check of one candidate, and keeps what else that has shown."""

    def __init__(self, original: Original, allowances: Allowances, private: frozenset[str]) -> None:
        self._original, self._survey, self._runners = original, original.survey, original.runners
        self.allowances, self.private = allowances, private
        self.exact = True
        self.doubt = ""
        self.is_hopeless = False  # the original disagrees with itself
        self.moved_a_count = False  # what `--allow order` let through was no mere order

    def is_unsteady(self, each: Input, first: Outcome, second: Outcome) -> bool:
        """Whether two runs of the original differ."""
        found = disagreement(self._survey, each, first, second)
        if found and found.doubt:
            self.doubt, self.is_hopeless = found.doubt, True
        return found is not None

    def differences(
        self, calls: Sequence[Call], limits: Limits
    ) -> Iterator[tuple[int, Difference]]:
        """The places of the calls that differ. Those that differ only in order come last."""
        reordered = {}
        for place, call in enumerate(calls):
            found = self._difference(call, limits)
            if found and not self._is_left_to_chance(call):
                if self._only_in_order(call, found, nested=True):
                    moved = replace(found, reason="the order of the result differs")
                    reordered[place] = found if _holds_counts(call) else moved
                elif not self._is_up_to_the_hash_seed(call, limits):
                    yield place, found
        if reordered and self._original.varies_with_hash_seed:
            kept = self._unexplained({place: calls[place] for place in reordered}, limits)
            reordered = {place: reordered[place] for place in kept}
        yield from reordered.items()

    def near_miss(self, call: Call, found: Difference, limits: Limits) -> str | None:
        """A kind for `--allow` under which this call would not differ."""
        states = [STATE + name for name in found.names if name.isidentifier()]
        for kind in [*KINDS, *(states if found.aspect in ("arguments", "globals") else ())]:
            wider = Sameness(self._original, self.allowances.and_also(kind), self.private)
            if kind not in self.allowances and not wider._difference(call, limits):
                return kind
        return None

    def walk(self, ulps: float = ULPS, excused: Excuses | None = None) -> Walk:
        ignored = self.allowances.ignored_state | self.private
        return Walk(self._survey.criteria.float_tolerance, ignored, excused, ulps=ulps)

    def _difference(self, call: Call, limits: Limits) -> Difference | None:
        allowed, walk = self.allowances, self.walk()
        if "errors" in allowed and call.expected.status is not Status.RETURNED:
            return None
        if "non-finite" in allowed and not is_finite(call.input.call):
            return None
        found = walk.outcomes(call.expected, call.actual)
        if found and found.floats:
            walk = self.walk(operations(scalars(call.input.call)))
            found = walk.outcomes(call.expected, call.actual)
        if found and found.floats and (found.is_close or "rounding" in allowed):
            walk = self._forgiving_walk(call, limits)
            found = walk.outcomes(call.expected, call.actual)
        if found and "order" in allowed and self._only_in_order(call, found, nested=False):
            self.moved_a_count |= _holds_counts(call)
            return None
        self.exact &= walk.exact
        if found and found.incomparable:
            self.doubt = self.doubt or found.reason
            return None
        return found

    def _only_in_order(self, call: Call, found: Difference, nested: bool) -> bool:
        if found.aspect not in ("result", "items"):
            return False
        expected = Arrangement(call.expected.tree(), nested).sorted()
        actual = Arrangement(call.actual.tree(), nested).sorted()
        return self.walk().trees(expected, actual, call.expected.status) is None

    def _is_left_to_chance(self, call: Call) -> bool:
        ends_alike = not ending(call.expected, call.actual)
        return ends_alike and depends_on_addresses(self._runners, self._survey, call.input)

    def _is_up_to_the_hash_seed(self, call: Call, limits: Limits) -> bool:
        """Whether the original has other answers to this input, beyond their order."""
        if ending(call.expected, call.actual) or not may_use_sets(self._survey):
            return False
        if not self._original.varies_with_hash_seed:
            return False
        for hash_seed in range(_HASH_SEEDS):
            [other] = (
                self._runners.under_hash_seed(hash_seed)
                .observe([call.input], limits.roomier())
                .outcomes
            )
            found = other.in_domain and self.walk().outcomes(call.expected, other)
            if found and not self._only_in_order(call._replace(actual=other), found, nested=True):
                self.doubt = self.doubt or (
                    "the original's answer changes with the hash seed, as on "
                    f"{self._survey.show(call.input)[:200]}; make it take items in a fixed order"
                )
                return True
        return False

    def _unexplained(self, calls: dict[int, Call], limits: Limits) -> list[int]:
        """An order is the original's own if, under some hash seed, each item precedes the next."""
        pairs = {p: Arrangement(c.actual.tree(), True).neighbours() for p, c in calls.items()}
        for hash_seed in range(_HASH_SEEDS):
            inputs = [calls[place].input for place in pairs]
            runner = self._runners.under_hash_seed(hash_seed)
            outcomes = runner.observe(inputs, limits.roomier()).outcomes
            for place, outcome in zip(list(pairs), outcomes, strict=False):
                pairs[place] = Arrangement(outcome.tree(), True).never_in_order(pairs[place])
            if not (pairs := {place: left for place, left in pairs.items() if left}):
                break
        return list(pairs)

    def _forgiving_walk(self, call: Call, limits: Limits) -> Walk:
        random, expected = Random(0), call.expected
        nudged = [self._survey.input(_nudged(call.input.call, random)) for _ in range(NUDGES)]
        outcomes = self._runners.exact.observe(nudged, limits.roomier()).outcomes
        trees = (outcome.tree() for outcome in outcomes if not ending(expected, outcome))
        values, tolerance = [*scalars(call.input.call)], self._survey.criteria.float_tolerance
        excused = excuses(expected.tree(), trees, expected.status, values)
        if "rounding" in self.allowances:
            return self.walk(math.inf, excused)
        return self.walk(operations(values), within(tolerance, excused, values))


def _holds_counts(call: Call) -> bool:
    """Whether a place in the result means something: it repeats numbers more than the input."""
    tree = call.expected.tree()
    result = tree.aspects.get("result")
    part = tree.parts[result[0]] if isinstance(result, list) else None
    if (
        part is None
        or part.kind != "sequence"
        or not all(isinstance(i, int | float) for i in part.items)
    ):
        return False
    given = Counter(scalars(call.input.call))
    return any(count > max(1, given[item]) for item, count in Counter(part.items).items())


def _nudged(call: Node, random: Random) -> Node:
    def nudged(value: Scalar) -> Scalar:
        return nudge(value, random) if isinstance(value, float) else value

    return call.holding(map_scalars(part, nudged) for part in call.parts)
