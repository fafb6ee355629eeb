"""When a rise in time is large enough to be a finding, wherever the inputs came from."""

from collections.abc import Sequence
from itertools import pairwise

from optimizer.timing.figures import Rung

# Caches, the collector and a log factor lift a linear function to about 1.3, and a matrix product
# is 1.5 in its number of items. Between the outer two, a larger size has to decide.
FLAT, STEEP, CLEARLY_STEEP = 1.3, 1.62, 1.85
# Below this size, a quadratic term of memory moves can hide behind the linear one.
TELLING_SIZE = 2**13
# As can one of any kind in a call that is this short.
TELLING_SECONDS = 0.01
# Linear time stays under this from one size to the next.
_RISING = 1.2
# A smaller loss is the price of many an honest fix, and would flood a pull request.
LEAST_SLOWDOWN = 1.25
# An output that grows at least this fast, and keeps up this well with the time, accounts for it.
_LARGE_OUTPUT, _KEEPS_UP = 1.35, 0.6


def output_accounts_for(time_exponent: float, output_exponent: float) -> bool:
    return output_exponent >= max(_LARGE_OUTPUT, _KEEPS_UP * time_exponent)


def rises_steadily(rungs: Sequence[Rung]) -> bool:
    """Time that is linear on one step and leaps on the other has only taken another path."""
    return all(b.seconds >= a.seconds * (b.size / a.size) ** _RISING for a, b in pairwise(rungs))
