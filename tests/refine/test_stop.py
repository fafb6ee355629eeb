import pytest

from optimizer.refine.history import History
from optimizer.refine.stop import batch_width, can_follow_up, stop_rule
from optimizer.refine.types import Budget, StopRule, Usage
from optimizer.timing.figures import Curve, Profile
from tests.refine.histories import DIFFERENT, add, faster


def rule(history: History, budget: Budget, seconds: float = 0.0) -> StopRule | None:
    stop = stop_rule(history, budget, seconds)
    return stop.rule if stop else None


def profile(times_floor: float, exponent: float = 1.0) -> Profile:
    return Profile((), (Curve("hardest", (), exponent, "n^k"),), "ints", times_floor, 1.0)


@pytest.mark.parametrize(
    ("budget", "usage", "expected"),
    [
        (Budget(), Usage(), None),
        (Budget(rounds=0), Usage(), StopRule.ROUNDS),
        (Budget(max_time=10), Usage(), StopRule.MAX_TIME),
        (Budget(max_calls=3), Usage(calls=2), None),
        (Budget(max_calls=3), Usage(calls=3), StopRule.MAX_CALLS),
        (Budget(max_cost=0), Usage(), StopRule.MAX_COST),
        (Budget(max_cost=1), Usage(calls=2, cost_usd=0.6), None),
        (Budget(max_cost=1), Usage(calls=2, cost_usd=0.8), StopRule.MAX_COST),
        (Budget(max_cost=1), Usage(calls=2, cost_usd=0.0), None),
        (Budget(max_cost=1), Usage(calls=1, cost_usd=None), StopRule.MAX_COST),
    ],
)
def test_a_limit_stops_the_run_before_the_call_that_would_pass_it(
    history: History, budget: Budget, usage: Usage, expected: StopRule | None
) -> None:
    history.usage = usage
    assert rule(history, budget, seconds=10) is expected


def test_failures_alone_use_all_five_default_rounds(history: History) -> None:
    for _ in range(5):
        assert rule(history, Budget()) is None
        add(history, DIFFERENT)
    assert rule(history, Budget()) is StopRule.ROUNDS


def test_an_original_at_its_floor_is_left_alone_unless_rounds_are_asked_for(
    history: History,
) -> None:
    history.profiles[0] = profile(1.1)
    assert rule(history, Budget()) is StopRule.AT_FLOOR
    assert rule(history, Budget(rounds=5)) is None


def test_two_rounds_without_gain_after_a_success_are_a_plateau(history: History) -> None:
    add(history, faster(5))
    add(history, faster(5))
    assert rule(history, Budget()) is None
    add(history, DIFFERENT)
    assert rule(history, Budget()) is StopRule.PLATEAU


def test_the_model_alone_cannot_say_that_nothing_is_left(history: History) -> None:
    add(history, faster(5))
    history.exhausted.add(1)
    history.profiles[1] = profile(50, exponent=2.0)
    assert rule(history, Budget()) is None
    history.profiles[1] = profile(50, exponent=1.0)
    assert rule(history, Budget()) is StopRule.NOTHING_MORE


def test_batches_and_critiques_stay_within_the_calls_that_are_left(history: History) -> None:
    history.usage = Usage(calls=2)
    assert batch_width(history, Budget(rounds=20), parallel=4) == 4
    assert batch_width(history, Budget(rounds=20, max_calls=4), parallel=4) == 2
    assert can_follow_up(history, Budget(max_calls=4))
    assert not can_follow_up(history, Budget(max_calls=3))
