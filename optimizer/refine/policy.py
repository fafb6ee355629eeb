"""Chooses the next move: repair a wrong candidate, push a right one, or start afresh.

Each move starts with a prior chance of giving a new best, and the run's own results update it.
So a model that can repair is asked to, and one that cannot soon stops being asked.
"""

from dataclasses import dataclass

from optimizer.refine.history import CORRECT, History
from optimizer.refine.types import Attempt, Move

# Large models gain from feedback. Small ones tend to copy the code that they are shown, and gain
# more from another sample.
LARGE_PRIOR = {Move.REPAIR: 0.6, Move.PUSH: 0.5, Move.FRESH: 0.35}
SMALL_PRIOR = {Move.FRESH: 0.5, Move.PUSH: 0.4, Move.REPAIR: 0.3}
PRIOR_WEIGHT = 2  # in attempts: a run is short, so a few results must be able to outweigh it
# After a success, a fresh start mostly finds the same idea again, however well it did before.
SECOND_IDEA = 0.5

# A line of attempts that has failed this often in a row is stuck.
STUCK_AFTER = 3


@dataclass(frozen=True)
class Step:
    round: int
    move: Move
    parent: int | None = None


def plan(history: History, *, small: bool, width: int = 1) -> list[Step]:
    """The next proposals, to be asked for together. Only fresh starts come more than one at once.

    They go singly at first and after a success, when one more is often all that is needed.
    """
    if history.reopened and history.reopened_after == len(history.attempts):
        return [Step(history.next_round, Move.REPAIR, history.reopened)]
    parents: dict[Move, int | None] = {Move.FRESH: None}
    if failure := _repairable(history):
        parents[Move.REPAIR] = failure.round
    if correct := _pushable(history):
        parents[Move.PUSH] = correct.round
    move = max(parents, key=lambda move: chance(history, move, small=small))
    count = width if move is Move.FRESH and history.attempts and not history.best else 1
    return [Step(history.next_round + n, move, parents[move]) for n in range(count)]


def chance(history: History, move: Move, *, small: bool) -> float:
    """The estimated chance that this move gives a new best."""
    prior = (SMALL_PRIOR if small else LARGE_PRIOR)[move]
    tried = [attempt for attempt in history.attempts if attempt.move is move]
    if move is Move.FRESH and history.best:
        prior *= SECOND_IDEA
        tried = [attempt for attempt in tried if attempt.round > history.best_round]
    return (prior * PRIOR_WEIGHT + sum(a.best for a in tried)) / (PRIOR_WEIGHT + len(tried))


def _repairable(history: History) -> Attempt | None:
    failures = (
        attempt
        for attempt in _open_ends(history)
        if attempt.assessment.verdict not in CORRECT and attempt.code
    )
    return next(failures, None)


def _pushable(history: History) -> Attempt | None:
    if best := history.best:
        return None if best.round in history.exhausted else best
    ends = (attempt for attempt in _open_ends(history) if attempt.round in history.patches)
    return next((attempt for attempt in ends if attempt.assessment.verdict in CORRECT), None)


def _open_ends(history: History) -> list[Attempt]:
    """New code since the best that nothing has built on and that is not stuck, the latest first."""
    built_on = {attempt.parent for attempt in history.attempts} | history.exhausted
    return [
        attempt
        for attempt in reversed(history.attempts[history.best_round :])
        if attempt.repeat_of is None
        and attempt.round not in built_on
        and _failures_in_line(history, attempt) < STUCK_AFTER
    ]


def _failures_in_line(history: History, attempt: Attempt) -> int:
    if attempt.best:
        return 0
    return 1 + (_failures_in_line(history, history[attempt.parent]) if attempt.parent else 0)
