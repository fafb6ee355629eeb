"""Large inputs to check on, since a rewrite may be right only on small ones."""

import math
from collections.abc import Iterator, Sequence
from random import Random

from optimizer.execution.outcome import Outcome, Status
from optimizer.execution.runner import Input, Limits, Runner
from optimizer.inputs.generate import growth
from optimizer.inputs.generate.plans import Plan, checking_plans, grows_only_texts
from optimizer.inputs.infer.literals import MOST_ITEMS, Literals
from optimizer.inputs.recipes import Node
from optimizer.inputs.rendering import build_seconds
from optimizer.judge.baseline.exploring import Batch, Explored
from optimizer.judge.baseline.survey import Survey

DRAIN = 20_000
# One size gets this share of one call's limit, observing its inputs included.
_SIZE_SHARE = 0.12
_SECONDS_PER_INPUT, _SECONDS_PER_BYTE = 0.002, 4e-8
_MOST_AT_ONCE = 12
# A call that is quicker than this says nothing of how it grows.
_TELLING_SECONDS = 0.005


def batches(
    runner: Runner,
    survey: Survey,
    seeds: Sequence[Node],
    normal: Sequence[Input],
    sizes: Sequence[int],
    seconds: float,
    literals: Literals | None = None,
) -> Iterator[Batch]:
    """Inputs of each size in many styles, as far as the original keeps up. The `seeds` are grown
    first, and then any of the inputs that returned normally."""
    plans = checking_plans(
        survey.domain, seeds, [each.call for each in normal], Random(survey.criteria.seed)
    )
    if sizes and sizes[0] > MOST_ITEMS:
        plans = [plan for plan in plans if grows_only_texts(survey.domain, plan)]
    limits = Limits(max(seconds, survey.limits.seconds), drain=DRAIN)
    for size, following in zip(sizes, [*sizes[1:], 0], strict=False):
        # A plan that is slow already is likely quadratic, and not worth a time-out.
        too_slow = max(
            limits.seconds * (size / following) ** 2 if following else math.inf, _TELLING_SECONDS
        )
        explored, plans = _of_size(
            runner, survey, size, plans, literals or survey.literals, limits, too_slow
        )
        if not explored:
            return
        yield Batch.of(explored, limits)


def _of_size(
    runner: Runner,
    survey: Survey,
    size: int,
    plans: list[Plan],
    literals: Literals,
    limits: Limits,
    too_slow: float,
) -> tuple[Explored, list[Plan]]:
    """Also returns the plans that are worth trying on a larger size."""
    kept: dict[str, tuple[Input, Outcome]] = {}
    waiting = list(plans)
    working: list[Plan] = []
    slow: list[Plan] = []
    spent, budget = 0.0, limits.seconds * _SIZE_SHARE
    while waiting:
        if spent > (budget if kept else 2 * limits.seconds):
            break
        # As many at once as the budget allows, going by those so far.
        count = (
            int(min(_MOST_AT_ONCE, max(1, (budget - spent) * len(working) / spent / 2)))
            if spent
            else 1
        )
        inputs = [
            survey.input(growth.grow(survey.domain, literals, plan, size, survey.criteria.seed))
            for plan in waiting[:count]
        ]
        outcomes = runner.observe(inputs, limits, survey.criteria.assume).outcomes
        for each, outcome in zip(inputs, outcomes, strict=False):
            plan = waiting.pop(0)
            spent += limits.seconds if outcome.status is Status.TIMED_OUT else outcome.seconds
            spent += (
                _SECONDS_PER_INPUT
                + build_seconds(each.source)
                + len(outcome.body) * _SECONDS_PER_BYTE
            )
            if outcome.is_usable:
                kept[each.source] = each, outcome
                working.append(plan)
                if outcome.seconds > too_slow:
                    slow.append(plan)
    quick = [plan for plan in working if plan not in slow]
    return list(kept.values()), quick + ([] if slow else waiting)
