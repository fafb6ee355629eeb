"""The search for what is particular to one candidate: its constants, conditions and sizes."""

import time
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from itertools import islice
from random import Random

from optimizer.execution.runner import Input
from optimizer.inputs.generate.neighbours import equal_to
from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.recipes import Node
from optimizer.judge.baseline import large
from optimizer.judge.baseline.exploring import Batch, Explorer
from optimizer.judge.baseline.stock import Stock, search
from optimizer.judge.baseline.survey import with_matches
from optimizer.judge.findings import Marks
from optimizer.judge.search.replay import Replayer
from optimizer.judge.search.ties import solved

# A round that has only ties to find needs fewer inputs.
_ROUND, _ROUND_FOR_TIES, _MOST_ROUNDS = 300, 60, 8
# A size that only one version names is worth more of the original's time than the usual ones.
_SWITCH_CALL, _MOST_SWITCHES = 3.0, 4
# Ties are solved for from so many inputs, or as many as fit into this time.
_SAMPLE, _SAMPLE_SECONDS = 80, 0.2
# For a tie without which the change is unjudged.
_TIE_RETRIES = 8
# Twice a size beyond this takes too long to build.
_LARGEST_DOUBLED = 2**17


def signed(marks: Marks) -> frozenset[int]:
    """As a Stock holds them."""
    return marks.original.union(-mark for mark in marks.candidate)


def unsigned(marks: frozenset[int]) -> Marks:
    return Marks(frozenset(m for m in marks if m > 0), frozenset(-m for m in marks if m < 0))


@dataclass(frozen=True)
class Pursuit:
    """Its methods raise Differs."""

    replay: Replayer
    explorer: Explorer  # of the original, with marks wherever the change touches
    seeds: tuple[Node, ...]
    wanted: frozenset[int]  # without these, the change is unjudged
    pursued: frozenset[int]  # these, and the others whose inputs may show a difference
    particular: Literals  # those that only one of the versions has
    deadline: float

    def of_conditions(self, stock: Stock) -> Stock:
        survey, random = self.explorer.survey, Random(self.explorer.survey.criteria.seed)
        own = with_matches(self.particular)
        is_wide = own != Literals() or not self.wanted <= stock.passed
        if not (is_wide or stock.open_gaps(self.pursued)):
            return stock
        size = min(_ROUND if is_wide else _ROUND_FOR_TIES, len(stock.tried))
        # The candidate's own constants are drawn often, since they stand beside only a few others.
        survey = replace(survey, literals=own | survey.literals.thinned(random))
        rounds = search(stock, survey, random, self.pursued, size, self._feedback)
        for stock, has_gained in islice(rounds, _MOST_ROUNDS):
            if self.must_stop or (self.wanted <= stock.passed and not has_gained):
                break
        return stock

    def further(self, stock: Stock) -> Stock:
        """One more round, whatever is left to pursue."""
        survey, random = self.explorer.survey, Random(len(stock.tried))
        size = min(_ROUND, len(stock.tried))
        return next(search(stock, survey, random, self.pursued, size, self._feedback))[0]

    def of_equals(self, stock: Stock) -> Stock:
        """Each input is followed by one that a cache would take for it."""
        survey = self.explorer.survey
        twins = ((each, twin) for each in stock.normal if (twin := equal_to(each.call)))
        inputs = [i for each, twin in islice(twins, _SAMPLE) for i in (each, survey.input(twin))]
        explored = self.explorer.explore(inputs)
        return self._replayed(stock, self.explorer.settle(explored)) if explored else stock

    def of_ties(self, stock: Stock, comparisons: Marks) -> Stock:
        survey, random = self.explorer.survey, Random(self.explorer.survey.criteria.seed)
        runners = self.explorer.original, self.replay.investigation.candidate
        count = min(_SAMPLE, len(stock.normal), int(_SAMPLE_SECONDS / survey.usual_cost))
        for sign, side, marks in zip((1, -1), runners, astuple(comparisons), strict=True):
            # Those whose operands are no quantities have no gap.
            near = {m: each.input for m in marks if (each := stock.approaches.get(sign * m))}
            if near and count and not self.must_stop:
                # A tie shows only where the rest of the input lets it, as in a text that is valid.
                sorts = random.choices([*stock.by_sort.values()], k=count // 2)
                sample = [*near.values(), *map(random.choice, sorts)]
                sample += random.sample(stock.normal, count - len(sorts))
                stock = self.of_calls(stock, solved(side.marked, survey, sample, {*near}, random))
                if needed := {m for m in near if sign * m in self.wanted - stock.passed}:
                    ties = solved(side.marked, survey, sample, needed, random, _TIE_RETRIES)
                    stock = self.of_calls(stock, ties)
        return stock

    def of_calls(self, stock: Stock, calls: Iterable[Node]) -> Stock:
        return self._feedback(stock, stock.unseen(self.explorer.survey, calls))

    def of_sizes(self, stock: Stock) -> Stock:
        survey, original = self.explorer.survey, self.explorer.original
        found = self.particular | survey.literals
        sizes = (self.particular if self.wanted <= stock.passed else found).sizes
        for size in sizes[-_MOST_SWITCHES:] + self.particular.text_sizes[:1]:
            near = [size, size + 1, 2 * size + 3][: 3 if size < _LARGEST_DOUBLED else 2]
            for batch in large.batches(
                original.exact, survey, self.seeds, stock.normal, near, _SWITCH_CALL, found
            ):
                if self.must_stop:
                    return stock
                stock = self.of_marks(self._replayed(stock, batch), [batch])
        return stock

    def of_marks(self, stock: Stock, batches: list[Batch]) -> Stock:
        """What the original passes on inputs that it has so far run without marks."""
        runner = self.explorer.original.marked
        for batch in batches:
            if any(mark > 0 for mark in self.wanted - stock.passed):
                outcomes = runner.observe(batch.inputs, batch.limits.roomier()).outcomes
                stock = stock.guided([*zip(batch.inputs, outcomes, strict=False)], 1)
        return stock

    @property
    def must_stop(self) -> bool:
        return bool(self.replay.doubt) or time.monotonic() > self.deadline

    def _feedback(self, stock: Stock, inputs: list[Input]) -> Stock:
        explored = self.explorer.explore(sorted(inputs, key=lambda each: len(each.source)))
        return self._replayed(stock.having(explored, inputs), self.explorer.settle(explored))

    def _replayed(self, stock: Stock, batch: Batch) -> Stock:
        return stock.guided(
            self.replay.run([(self.replay.investigation.candidate.marked, batch)]), -1
        )
