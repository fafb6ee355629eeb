"""Decides whether time grows faster than the input, steadily enough to fail a build on."""

import math
import re
from collections.abc import Collection, Mapping

from optimizer.execution.runner import Limits
from optimizer.judge.baseline.large import DRAIN
from optimizer.scan.functions.ladder import Ladder
from optimizer.scan.steepness import (
    CLEARLY_STEEP,
    FLAT,
    STEEP,
    TELLING_SECONDS,
    TELLING_SIZE,
    output_accounts_for,
)
from optimizer.timing import scaling
from optimizer.timing.figures import Curve, Rung
from optimizer.timing.planning import STILL
from optimizer.timing.workloads import Workload

# An output that is large at this size already is not made again at thousands of items.
_CHEAP_SIZE = 64
# A line is traced in calls of this size or more and of this time or less. It must have this share.
_FEWEST_TRACED, _LONGEST_TRACED, _LEAST_SHARE, _TRACED_ROUNDS = 16, 0.25, 0.1, 3
# Longer numbers and names alone make an outcome grow almost this fast.
_CATCHING_UP = 1.1
# How an outcome spells an integer so long that arithmetic on it no longer takes constant time.
_LONG_INTEGER = re.compile(rb'"-?0x[0-9a-f]{200}')


def is_steep(ladder: Ladder) -> bool:
    """Whether it is, and the output does not account for that."""
    is_telling = ladder.exponent >= STEEP and ladder.is_long
    return is_telling and not _output_accounts_for(ladder) and ladder.stays_steep()


def steep_line(ladder: Ladder, lines: Collection[int]) -> tuple[int, Curve] | None:
    """One whose own time grows steeply, where the other work for each item still hides that."""
    size = ladder.workload.size
    is_hidden = ladder.exponent < STEEP and ladder.is_long

    def traced(size: int) -> Mapping[int, float]:
        workload = Workload(ladder.kind, ladder.plan, (Rung(size, _LONGEST_TRACED),))
        return scaling.line_seconds(ladder.workloads, workload, ladder.runner)

    while lines and is_hidden and _FEWEST_TRACED <= size < TELLING_SIZE:
        sizes = size // 4, size
        rounds = [[*map(traced, sizes)]]
        line = max(lines, key=lambda each: rounds[0][1].get(each, 0.0))
        seconds, total = rounds[0][1].get(line, 0.0), sum(rounds[0][1].values())
        if is_costly := seconds >= max(TELLING_SECONDS, _LEAST_SHARE * total):
            rounds += ([*map(traced, sizes)] for _ in range(_TRACED_ROUNDS - 1))
        least = [min(each[place].get(line, 0.0) for each in rounds) for place in (0, 1)]
        if not all(least):
            break
        curve = scaling.fitted(ladder.kind, tuple(map(Rung, sizes, least)))
        if is_costly and (curve.exponent or 0.0) >= CLEARLY_STEEP:
            return line, curve
        if (curve.exponent or 0.0) < FLAT or total > _LONGEST_TRACED:
            break
        size *= 2
    return None


def is_only_a_product(ladder: Ladder, *, searches: bool) -> bool:
    """Whether it is steep only as several arguments grow together, like rows and their columns.

    Where it `searches` one for the items of another, an index would save that.
    """
    styles, parameters = ladder.plan.styles, ladder.workloads.domain.parameters
    growing = [place for place, style in enumerate(styles) if style not in STILL]
    # How often the function that it returns is called is no size of its input.
    if searches and all(parameters[place].kind != "LATER" for place in growing):
        return False
    alone = (
        ladder.plan._replace(
            styles=tuple(s if i == place else "small" for i, s in enumerate(styles))
        )
        for place in growing
    )
    return len(growing) > 1 and not any(ladder.is_steep_with(p, ladder.runner) for p in alone)


def _output_accounts_for(ladder: Ladder) -> bool:
    """An outcome holds the arguments too, so this also sees an input that outgrows its size."""
    sizes = [rung.size for rung in ladder.workload.rungs]
    # Writing an output down costs far more than making it.
    spans = [(_CHEAP_SIZE // 2, _CHEAP_SIZE)] if sizes[0] > _CHEAP_SIZE else []
    spans.append((sizes[0] // 2, sizes[0]) if sizes[0] >= 16 else (sizes[0], sizes[1]))
    for small, large in spans:
        exponent = _output_exponent(ladder, small, large)
        if output_accounts_for(ladder.exponent, exponent):
            return True
    # Long arguments may still hide an output that is catching up with them.
    return exponent > _CATCHING_UP and output_accounts_for(
        ladder.exponent, _output_exponent(ladder, *sizes[-2:])
    )


def _output_exponent(ladder: Ladder, small: int, large: int) -> float:
    """Infinite where it is too large to tell."""
    inputs = [ladder.workloads.input(ladder.plan, size) for size in (small, large)]
    outcomes = ladder.runner.observe(inputs, Limits(5.0, drain=50 * DRAIN)).outcomes
    if len(outcomes) < 2 or not outcomes[1].in_domain or _LONG_INTEGER.search(outcomes[1].body):
        return math.inf
    return math.log(len(outcomes[1].body) / len(outcomes[0].body), large / small)
