"""Solves for inputs on which the operands of a changed comparison meet.

One tie is not enough, since the rest of its input may hide what the comparison does with it.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, islice
from random import Random

from optimizer.execution.runner import Input, Runner
from optimizer.inputs.generate.stepping import Quantity, independent
from optimizer.inputs.recipes import Node
from optimizer.judge.baseline.survey import Survey

# A comparison that ties on so many inputs of a sample needs no help.
_COMMON = 4
# So many comparisons are solved, each from so many inputs, by moving one or two of so many values.
_COMPARISONS, _STARTS, _QUANTITIES = 4, 4, 8
# Whole numbers reach a limit only in some combinations. So many are looked through, and kept.
_COMBINATIONS, _SOLUTIONS = 200, 3
_MOST_TRIED, _MOST_FOUND = 240, 80


def solved(
    runner: Runner,
    survey: Survey,
    sample: Sequence[Input],
    marks: Collection[int],
    random: Random,
    retries: int = 0,
) -> list[Node]:
    """Calls on which some of these comparisons tie. The runner's version has their marks. Each
    retry starts from where the last one ended, since rounding makes a slope inexact."""

    def measured(calls: Sequence[Node]) -> Iterator[tuple[Node, dict[int, float]]]:
        inputs = [*map(survey.input, calls)]
        outcomes = runner.observe(inputs, survey.limits, measured=marks).outcomes
        gaps = ({m: gap for m, gap in each.facts.gaps if m in marks} for each in outcomes)
        return zip(calls, gaps, strict=False)

    seen = [*measured([each.call for each in sample] if marks else [])]
    rare = [m for m in sorted(marks) if sum(gaps.get(m) == 0 for _, gaps in seen) < _COMMON]
    starts = []
    for mark in random.sample(rare, min(len(rare), _COMPARISONS)):
        apart = [(mark, call, gaps[mark]) for call, gaps in seen if gaps.get(mark)]
        apart.sort(key=lambda start: abs(start[2]))
        # The nearest may be near only because all its values are small.
        starts += apart[:1] + random.sample(apart[1:], min(len(apart[1:]), _STARTS - 1))
    movable = {call: [*independent(survey.domain, call)] for _, call, _ in starts}
    movable = {c: random.sample(q, min(len(q), _QUANTITIES)) for c, q in movable.items()}
    nudged = dict(measured([q.put(call, 1) for call, some in movable.items() for q in some]))
    tries: list[Node] = []
    for mark, call, gap in starts:
        after = ((q, nudged.get(q.put(call, 1), {}).get(mark, gap)) for q in movable[call])
        slopes = [(each, gap - now) for each, now in after if now != gap]
        tries += islice(_closing(call, gap, slopes), _MOST_TRIED // len(starts))
    tied = [call for call, gaps in measured(tries) if any(gaps.get(m) == 0 for m in rare)]
    if tries and retries and not tied:
        return solved(runner, survey, [*map(survey.input, tries)], rare, random, retries - 1)
    return random.sample(tied, min(len(tied), _MOST_FOUND))


def _closing(call: Node, gap: float, slopes: Sequence[tuple[Quantity, float]]) -> Iterator[Node]:
    """Each slope is how much of the gap one more of its quantity closes."""
    slopes = [(each, slope) for each, slope in slopes if math.isfinite(gap / slope)]
    yield from (each.put(call, gap / slope) for each, slope in slopes)
    for (first, coarse), (second, fine) in combinations(sorted(slopes, key=_steepness), 2):
        steps = (sign * n for n in range(1, _COMBINATIONS) for sign in (1, -1))
        exact = [step for step in steps if ((gap - step * fine) / coarse).is_integer()]
        # The smallest, and a large one, since the code may pass over small values.
        for step in dict.fromkeys([*exact[:_SOLUTIONS], max(exact, default=0)] * bool(exact)):
            moves = [(first, (gap - step * fine) / coarse), (second, step)]
            # A part is moved before the collection that holds it.
            (inner, near), (outer, far) = sorted(moves, key=lambda move: -len(move[0].path))
            if inner.path != outer.path or inner.item is not None:
                yield outer.put(inner.put(call, near), far)


def _steepness(pair: tuple[Quantity, float]) -> float:
    return -abs(pair[1])
