"""What rounding explains: a unit in the last place for each operation, or as much as the original
moves when its inputs are nudged."""

import math
from collections.abc import Iterable
from random import Random

from optimizer.execution.outcome import Status, Tree
from optimizer.judge.compare.walk import ULPS, Excuses, Place, Walk

NUDGES = 12
_NUDGE_ULPS = 4
# A few nudges do not find the most that the original can move.
_MOVEMENT_MARGIN = 4
# Beyond this, the order of a sum or a product decides whether it overflows.
_HUGE = 1e150
# A number may be a count of steps, whose errors add up as its root. None counts beyond this.
_MOST_STEPS = 10**6


def operations(inputs: Iterable[object]) -> float:
    """The units in the last place that a call on these scalars may lose."""
    steps = (min(abs(each), _MOST_STEPS) if type(each) is int else 1 for each in inputs)
    return ULPS + sum(2 * max(1, math.sqrt(each)) for each in steps)


def within(tolerance: float, excused: Excuses, inputs: Iterable[object]) -> Excuses:
    """Never beyond the tolerance. An integer cannot be nudged, but rounds as it becomes a float."""
    whole = (abs(each) for each in inputs if type(each) is int and abs(each) < _HUGE)
    rounded = _NUDGE_ULPS * math.ulp(max(whole, default=0))
    return lambda place, expected, actual: (
        math.isclose(expected, actual, rel_tol=tolerance)
        and (abs(actual - expected) <= rounded or excused(place, expected, actual))
    )


def nudge(value: float, random: Random) -> float:
    moved = value + math.ulp(value) * random.randint(-_NUDGE_ULPS, _NUDGE_ULPS)
    return moved if value and math.isfinite(moved) else value


def excuses(
    expected: Tree, nudged: Iterable[Tree], status: Status, inputs: Iterable[object]
) -> Excuses:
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
