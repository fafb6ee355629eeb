"""The loops that are compared, put together from the product's parts.

All have the same model, calls, sampling, reply parser and patcher. They differ in what the prompts
say, and in who picks the answer.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from optimizer.model.types import Message, Model
from optimizer.refine.assessor import Assessor
from optimizer.refine.author import Author
from optimizer.refine.clock import Clock
from optimizer.refine.history import History
from optimizer.refine.loop import refine
from optimizer.refine.policy import Step, plan
from optimizer.refine.prompting.examples import all_examples
from optimizer.refine.prompting.listing import without_docstring
from optimizer.refine.prompting.prompts import Prompts
from optimizer.refine.stop import batch_width
from optimizer.refine.types import Attempt, Budget, LoopFinished, LoopJudge, Move, Role
from optimizer.source.types import Patch, Target

CALLS = 5
_BUDGET = Budget(rounds=CALLS, max_calls=CALLS, max_time=86_400)


@dataclass(frozen=True)
class Answer:
    patch: Patch | None  # None for the original
    attempts: Sequence[Attempt]


class _Unmeasured(Prompts):
    """A conversation in which nothing that was measured is said. Earlier versions stay in it."""

    feedback = ""

    def build(self, role: Role, step: Step, room: int) -> tuple[Message, ...]:
        example = all_examples()[0]
        messages = [
            Message("system", self.render("system")),
            Message("user", _task(example.before)),
            Message("assistant", self.render("reply", example=example)),
            Message("user", _task(self.function)),
        ]
        for attempt in self.history.attempts[: step.parent or 0]:
            messages.append(Message("assistant", _as_replied(attempt)))
            if attempt.critique or (role == "critique" and attempt.round == step.parent):
                ask = "Criticise that version. Which line is slow or wrong, and what is better?"
                messages.append(Message("user", f"{ask} Answer briefly, with no code block."))
            if attempt.critique:
                messages.append(Message("assistant", attempt.critique))
                messages.append(Message("user", "Improve the function by that critique."))
            elif role == "propose":
                messages.append(Message("user", f"{self.feedback} Write it again.".strip()))
        return tuple(messages)


class _Generic(_Unmeasured):
    feedback = "That version can be made more efficient."


def _task(code: str) -> str:
    ask = "Make this function faster. It must give the same results."
    return f"{ask}\n\n```python\n{code.strip()}\n```"


def _as_replied(attempt: Attempt) -> str:
    lines = [f"```python\n{without_docstring(attempt.code)}\n```"]
    if attempt.summary:
        lines.append(f"Change: {attempt.summary}")
    if attempt.claim.speedup:
        lines.append(f"Speedup: {attempt.claim.speedup:g}x")
    if attempt.claim.confidence is not None:
        lines.append(f"Confidence: {attempt.claim.confidence:.0%}")
    return "\n".join(lines)


def _drain(events: Iterable[object]) -> Any:
    """Run a generator of events for the value that it returns."""
    iterator = iter(events)
    try:
        while True:
            next(iterator)
    except StopIteration as end:
        return end.value


class _Parts:
    def __init__(
        self, target: Target, model: Model, judge: LoopJudge, seed: int, wording: type[Prompts]
    ) -> None:
        self.history = History(target)
        clock = Clock(_BUDGET.max_time)
        self.author = Author(model, self.history, seed=seed, clock=clock, wording=wording)
        self.assessor = Assessor(judge, self.history, clock)
        _drain(self.author.prepare())

    def propose(self, *steps: Step) -> None:
        for draft in _drain(self.author.propose(steps)):
            _drain(self.assessor.assess(draft))

    def best(self) -> Answer:
        winner = _drain(self.assessor.confirm(self.history.finalists()))
        return Answer(winner and winner.patch, self.history.attempts)

    def last(self) -> Answer:
        """A reply that makes no patch is passed over, which is kind to this way of choosing."""
        round = max(self.history.patches)
        return Answer(self.history.patches[round] if round else None, self.history.attempts)


def _next(round: int) -> Step:
    return Step(round, Move.PUSH, round - 1) if round > 1 else Step(1, Move.FRESH)


def paper(target: Target, model: Model, judge: LoopJudge, seed: int) -> Answer:
    """Self-Refine. Its versions are judged for the record alone."""
    parts = _Parts(target, model, judge, seed, _Unmeasured)
    for round in range(1, math.ceil(CALLS / 2) + 1):
        if round > 1:
            _drain(parts.author.critique(_next(round)))
        parts.propose(_next(round))
    return parts.last()


def one_shot(target: Target, model: Model, judge: LoopJudge, seed: int) -> Answer:
    parts = _Parts(target, model, judge, seed, _Unmeasured)
    parts.propose(_next(1))
    return parts.last()


def best_of_five(target: Target, model: Model, judge: LoopJudge, seed: int) -> Answer:
    parts = _Parts(target, model, judge, seed, _Unmeasured)
    parts.propose(*(Step(round, Move.FRESH) for round in range(1, CALLS + 1)))
    return parts.best()


def ours(target: Target, model: Model, judge: LoopJudge, seed: int) -> Answer:
    *_, finished = refine(target, model, judge, _BUDGET, seed=seed)
    assert isinstance(finished, LoopFinished)
    if finished.error:
        raise RuntimeError(finished.error.message)
    return Answer(finished.winner.patch if finished.winner else None, finished.attempts)


def no_critique(target: Target, model: Model, judge: LoopJudge, seed: int) -> Answer:
    parts = _Parts(target, model, judge, seed, Prompts)
    while parts.history.next_round <= CALLS:
        _drain(parts.assessor.profile_best())
        width = batch_width(parts.history, _BUDGET, model.parallel)
        parts.propose(*plan(parts.history, small=model.small, width=width))
    return parts.best()


Arm = Callable[[Target, Model, LoopJudge, int], Answer]


def _chain(wording: type[Prompts]) -> Arm:
    def arm(target: Target, model: Model, judge: LoopJudge, seed: int) -> Answer:
        parts = _Parts(target, model, judge, seed, wording)
        for round in range(1, CALLS + 1):
            parts.propose(_next(round))
        return parts.best()

    return arm


ARMS: dict[str, Arm] = {
    "ours": ours,
    "paper": paper,
    "best of five": best_of_five,
    "one shot": one_shot,
}
# The judge picks the answer in each. The first is ours without its critiques. The others revise
# the last version, as the paper's ablations do.
ABLATIONS: dict[str, Arm] = {
    "measurements, no critique": no_critique,
    "generic feedback": _chain(_Generic),
    "no feedback": _chain(_Unmeasured),
}
