"""Decides whether time grows faster than the input, steadily enough to fail a build on."""

import math
import re

from optimizer.execution.runner import Limits
from optimizer.judge.baseline.large import DRAIN
from optimizer.scan.functions.ladder import Ladder
from optimizer.scan.steepness import STEEP, TELLING_SECONDS, output_accounts_for
from optimizer.timing.planning import STILL

# An output that is large at this size already is not made again at thousands of items.
_CHEAP_SIZE = 64
# Seconds of the last call that ended, where one on a few more items took too long.
_BEFORE_A_LEAP = 0.001
# Longer numbers and names alone make an outcome grow almost this fast.
_CATCHING_UP = 1.1
# How an outcome spells an integer so long that arithmetic on it no longer takes constant time.
_LONG_INTEGER = re.compile(rb'"-?0x[0-9a-f]{200}')


def is_steep(ladder: Ladder) -> bool:
    """Whether it is, and the output does not account for that."""
    # A shorter call could not be given more, as where it recurses once for each item.
    least = _BEFORE_A_LEAP if ladder.ran_out_of_time else TELLING_SECONDS
    return (
        ladder.exponent >= STEEP
        and ladder.workload.rungs[-1].seconds >= least
        and not _output_accounts_for(ladder)
        and ladder.stays_steep()
    )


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
