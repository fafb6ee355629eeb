"""Could the inputs have shown a fault in the change? They are run on its mutants, and where one is
not told apart from the change itself, the search goes on."""

import time
from collections.abc import Sequence
from dataclasses import replace

from optimizer.execution.runner import Input
from optimizer.judge.baseline.exploring import Batch
from optimizer.judge.baseline.stock import Stock
from optimizer.judge.search.pursuit import Pursuit
from optimizer.judge.search.replay import limits_for
from optimizer.source.change.hunks.faults import Mutant, Mutants
from sandbox import LoadFailed

# The inputs that a mutant has not had by then do not tell it apart.
_SECONDS = 1.5
# Most that are left behave just as the change does, so the search for them is short.
_FURTHER_ROUNDS = 2


def try_mutants(
    pursuit: Pursuit, stock: Stock, mutants: Mutants, passed: frozenset[int]
) -> dict[Mutant, bool]:
    """For each in a statement that was `passed`, whether it is told apart. Raises Differs."""
    trials = _Trials(pursuit, mutants)
    left = [each for each in mutants.each if -each.mark in passed]
    try:
        for turn in range(1 + _FURTHER_ROUNDS):
            if turn:
                # What tells a mutant apart lies at a boundary of the change.
                # An input that also sets up a world has more parts, and another search varies it.
                width = len(pursuit.explorer.survey.domain.parameters)
                telling = [each for each in trials.telling if len(each.call.parts) == width]
                pioneers = *telling * bool(left), *stock.pioneers
                stock = pursuit.further(replace(stock, pioneers=pioneers))
            left = trials.survivors(left)
            if pursuit.must_stop or (stock.is_surrounded and (trials.is_late or not left)):
                break
    except LoadFailed:
        return {}
    return trials.told_apart


class _Trials:
    def __init__(self, pursuit: Pursuit, mutants: Mutants) -> None:
        self._replay, candidate = pursuit.replay, pursuit.replay.investigation.candidate
        self._runners = replace(candidate, change=mutants.change)
        self._deadline = time.monotonic() + _SECONDS
        self._replayed = 0
        self.told_apart: dict[Mutant, bool] = {}
        self.telling: list[Input] = []

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def survivors(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        """After the batches that the candidate has had since the last time, the smallest first."""
        batches = sorted(self._replay.batches[self._replayed :], key=_size)
        self._replayed = len(self._replay.batches)
        left = list(mutants)
        for batch in batches:
            if not left or self.is_late:
                break
            found = self._runners.versions.pool.map(lambda m, b=batch: self._telling(m, b), left)  # type: ignore[misc]
            for mutant, each in zip([*left], found, strict=True):
                if each:
                    self.told_apart[mutant] = True
                    self.telling.append(each)
                    left.remove(mutant)
        self.told_apart |= dict.fromkeys(left, False)
        return left

    def _telling(self, mutant: Mutant, batch: Batch) -> Input | None:
        sameness, runner = self._replay.investigation.sameness, self._runners.exact
        outcomes = runner.observe(batch.inputs, limits_for(batch), mutant=mutant.number).outcomes
        for each, expected, actual in zip(batch.inputs, batch.expected, outcomes, strict=False):
            found = sameness.walk().outcomes(expected, actual)
            if found and not found.incomparable:
                return each
        return None


def _size(batch: Batch) -> int:
    return sum(len(each.source) for each in batch.inputs)
