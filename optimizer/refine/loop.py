"""Propose, judge, critique and refine until a rule says stop. Then confirm the best."""

from collections.abc import Generator, Iterator, Sequence
from functools import partial

from optimizer.errors import Unavailable
from optimizer.model.types import Model, OutOfTime
from optimizer.privacy.mask import Mask
from optimizer.refine.assessor import Assessor
from optimizer.refine.author import Author, ModelLost
from optimizer.refine.clock import Clock
from optimizer.refine.history import History
from optimizer.refine.policy import plan
from optimizer.refine.stop import batch_width, can_follow_up, out_of_time, stop_rule
from optimizer.refine.types import (
    Attempt,
    Baselined,
    Budget,
    Failure,
    LoopEvent,
    LoopFinished,
    LoopJudge,
    StageChanged,
    Stopped,
    StopRule,
    TakesInputs,
)
from optimizer.source.types import Target


def refine(
    target: Target,
    model: Model,
    judge: LoopJudge,
    budget: Budget,
    *,
    seed: int,
    earlier: Sequence[Attempt] = (),
    mask: Mask | None = None,
    clock: Clock | None = None,
    one_file: bool = False,
) -> Generator[LoopEvent, None, None]:
    """The events of one run, of which the last is `LoopFinished`. Only the judge's errors escape.

    A reader that is interrupted between two events can `throw` the interrupt in to get that end.
    """
    history = History(target, mask or Mask(), one_file=one_file or model.small)
    clock = clock or Clock(budget.max_time)
    author = Author(model, history, seed=seed, clock=clock)
    assessor = Assessor(judge, history, clock)
    search = partial(_search, history, model, author, assessor, budget, clock)
    winner, error, interrupted = None, None, False
    try:
        try:
            # Without a generator, a function with an obstacle gets no call at all.
            worth_it = judge.baseline.obstacle and budget.max_cost != 0 and budget.max_calls != 1
            if judge.baseline.shortfall and (worth_it or can_follow_up(history, budget)):
                yield from _add_inputs(judge, author, clock)
            history.data = judge.baseline.evidence.domain
            stop = yield from _begin(judge, assessor, earlier)
            stop = stop or (yield from search())
            # Each win holds the earlier ones, so a fault that shows only now may be in them all.
            if not target.is_function and (best := history.best):
                winner = yield from assessor.confirm([best])
                if not winner and clock.left:
                    history.reopen(best.round)
                    stop = yield from search()
        except OutOfTime:
            stop = out_of_time(budget)
        except ModelLost as lost:
            error = Failure(lost.cause.message, lost.cause.hint, lost.cause.exit_code)
            stop = Stopped(StopRule.MODEL_LOST, error.message)
        if (
            stop.rule is StopRule.MAX_TIME
            and author.unanswered
            and not history.attempts[len(earlier) :]
        ):
            hint = "Check the model with `optimize doctor`, or raise --max-time."
            error = Failure(author.unanswered, hint, Unavailable.exit_code)
            stop = Stopped(StopRule.MODEL_LOST, error.message)
        yield stop
        winner = winner or (yield from assessor.confirm(history.finalists()))
    except KeyboardInterrupt:
        stop, interrupted = Stopped(StopRule.INTERRUPTED, "interrupted"), True
        winner = winner or assessor.unconfirmed()
    attempts = (*history.attempts, *earlier[len(history.attempts) :])
    yield LoopFinished(winner, stop, attempts, history.usage, interrupted, error)


def _add_inputs(judge: LoopJudge, author: Author, clock: Clock) -> Iterator[LoopEvent]:
    """A run goes on without a generator. If the fault lasts, the first proposal meets it again."""
    try:
        yield from author.prepare()
        generator = yield from author.write_generator(judge.baseline.shortfall)
    except OutOfTime:
        return
    except ModelLost:
        if judge.baseline.obstacle:
            raise
        return
    if generator and isinstance(judge, TakesInputs):
        yield StageChanged("baseline")
        with clock.limit():
            judge.add_inputs(generator)


def _begin(
    judge: LoopJudge, assessor: Assessor, earlier: Sequence[Attempt]
) -> Generator[LoopEvent, None, Stopped | None]:
    yield Baselined(judge.baseline)
    if judge.baseline.obstacle:
        return Stopped(StopRule.UNJUDGEABLE, judge.baseline.obstacle)
    yield from assessor.profile_best()
    for attempt in earlier:
        yield from assessor.restore(attempt)
    yield from assessor.profile_best()
    return None


def _search(
    history: History, model: Model, author: Author, assessor: Assessor, budget: Budget, clock: Clock
) -> Generator[LoopEvent, None, Stopped]:
    """A pass asks the model once, so that the stop rules come before every call."""
    while not (stop := stop_rule(history, budget, clock.seconds)):
        yield from author.prepare()
        steps = plan(history, small=model.small, width=batch_width(history, budget, model.parallel))
        if history.lacks_critique(steps[0].parent) and can_follow_up(history, budget):
            yield from author.critique(steps[0])
            continue
        for draft in (yield from author.propose(steps)):
            yield from assessor.assess(draft)
        yield from assessor.profile_best()
    return stop
