"""What `--allow rounding` admits: as much as the original moves when its inputs are nudged."""

import math
from collections.abc import Callable, Iterable
from random import Random

from optimizer.execution.outcome import Status, Tree
from optimizer.judge.compare.walk import Place, Walk

NUDGES = 12
_NUDGE_ULPS = 4
# A few nudges do not find the most that the original can move.
_MOVEMENT_MARGIN = 4
# Beyond this, the order of a sum or a product decides whether it overflows.
_HUGE = 1e150


def nudge(value: float, random: Random) -> float:
    moved = value + math.ulp(value) * random.randint(-_NUDGE_ULPS, _NUDGE_ULPS)
    return moved if value and math.isfinite(moved) else value


def excuses(
    expected: Tree, nudged: Iterable[Tree], status: Status, inputs: Iterable[object]
) -> Callable[[Place, float, float], bool]:
    """For a `Walk`, from the original's outcomes on nudged inputs and the inputs' own scalars."""
    movement: dict[Place, float] = {}

    def note(place: Place, expected: float, actual: float) -> bool:
        if math.isfinite(actual - expected):
            movement[place] = max(movement.get(place, 0.0), abs(actual - expected))
        return True

    for tree in nudged:
        Walk(0.0, excuses=note).trees(expected, tree, status)
    huge = any(isinstance(value, float) and _HUGE < abs(value) < math.inf for value in inputs)

    def is_excused(place: Place, expected: float, actual: float) -> bool:
        if not math.isfinite(actual - expected):
            return huge
        return abs(actual - expected) <= _MOVEMENT_MARGIN * movement.get(place, 0.0)

    return is_excused
