"""The rules that end a run. They are checked before every call of the model, the first included."""

import math

from optimizer.refine.bottleneck import find_bottleneck
from optimizer.refine.history import ORIGINAL, History
from optimizer.refine.types import DEFAULT_ROUNDS, Budget, Stopped, StopRule, Usage

# No rewrite does less than read its input and build its output, and hardly any reaches that.
NEAR_FLOOR = 1.5
PLATEAU_ROUNDS = 2
# For a best that failed its confirmation, since all the rounds so far may be lost with it.
REPAIR_ROUNDS = 2


def stop_rule(history: History, budget: Budget, seconds: float) -> Stopped | None:
    """Why the run should end now, `seconds` into it."""
    if history.nothing_more:
        return Stopped(StopRule.NOTHING_MORE, "the model finds nothing more to gain")
    if history.reopened and history.best_round > history.reopened_after:
        return Stopped(StopRule.PLATEAU, f"round {history.reopened} is repaired")
    guess = _nothing_to_gain(history) if budget.rounds is None and not history.reopened else None
    return guess or _spent(history, budget, seconds)


def batch_width(history: History, budget: Budget, parallel: int) -> int:
    """How many proposals may go at once. Half the rounds are held back, to learn from these."""
    if not history.target.is_function:
        # Each builds on the one before.
        return 1
    half = math.ceil(_rounds_left(history, budget) / 2)
    return int(max(1, min(parallel, half, _calls_left(history, budget))))


def can_follow_up(history: History, budget: Budget) -> bool:
    """Whether a call now leaves room for another. A critique is useless without one."""
    return _calls_left(history, budget) >= 2


def _rounds_left(history: History, budget: Budget) -> int:
    default = history.reopened_after + REPAIR_ROUNDS if history.reopened else DEFAULT_ROUNDS
    rounds = default if budget.rounds is None else budget.rounds
    return rounds - len(history.attempts)


def _calls_left(history: History, budget: Budget) -> float:
    allowed = math.inf if budget.max_calls is None else budget.max_calls - history.usage.calls
    return min(allowed, _affordable(history.usage, budget.max_cost))


def _affordable(usage: Usage, max_cost: float | None) -> float:
    """How many more calls the money covers, at the mean cost so far."""
    if max_cost is None or (usage.calls and usage.cost_usd == 0):
        return math.inf
    if not usage.calls:
        return 1 if max_cost > 0 else 0
    if usage.cost_usd is None:
        return 0
    return (max_cost - usage.cost_usd) / (usage.cost_usd / usage.calls)


def _spent(history: History, budget: Budget, seconds: float) -> Stopped | None:
    usage = history.usage
    if _rounds_left(history, budget) <= 0:
        return Stopped(StopRule.ROUNDS, f"the limit on rounds ({len(history.attempts)}) is reached")
    if seconds >= budget.max_time:
        return out_of_time(budget)
    if budget.max_calls is not None and usage.calls >= budget.max_calls:
        return Stopped(StopRule.MAX_CALLS, f"the limit on calls ({budget.max_calls}) is reached")
    if _affordable(usage, budget.max_cost) < 1:
        reason = f"another call would probably pass the limit of ${budget.max_cost:g}"
        if usage.calls and usage.cost_usd is None:
            reason = "the model has no known price, so --max-cost cannot be kept; use --max-calls"
        return Stopped(StopRule.MAX_COST, reason)
    return None


def out_of_time(budget: Budget) -> Stopped:
    return Stopped(StopRule.MAX_TIME, f"the limit on time ({budget.max_time:g} s) is reached")


def _nothing_to_gain(history: History) -> Stopped | None:
    best = history.best_round
    profile = history.profiles.get(best)
    if profile and profile.seconds <= NEAR_FLOOR * profile.floor_seconds:
        who = "the original" if best == ORIGINAL else "the best candidate"
        reason = f"{who} already costs about as much as reading its input and building its output"
        return Stopped(StopRule.AT_FLOOR, reason)
    if best == ORIGINAL:
        return None
    if best in history.exhausted and not (
        history.target.is_function and find_bottleneck(history, best).suggests_more
    ):
        return Stopped(
            StopRule.NOTHING_MORE, "a push gained nothing, and the profile shows no more"
        )
    # A wider change often needs a second repair.
    if (idle := len(history.attempts) - best) >= PLATEAU_ROUNDS and history.target.is_function:
        return Stopped(StopRule.PLATEAU, f"the last {idle} rounds gained nothing")
    return None
