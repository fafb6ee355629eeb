"""The one search: vary the inputs that showed something new, or that came near to it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from random import Random
from typing import NamedTuple

from optimizer.execution.outcome import Status
from optimizer.execution.runner import Input
from optimizer.inputs.generate.neighbours import neighbours
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.recipes import Node
from optimizer.judge.baseline.exploring import Explored
from optimizer.judge.baseline.survey import Survey

# How often each kind of input is the one to be varied. Each sort of result counts alike, however
# rarely it comes about.
_WEIGHTS = {
    "pioneer": 14,
    "latest pioneer": 14,
    "normal": 14,
    "sort": 28,
    "example": 15,
    "fresh": 14,
}
_LATEST = 3
# A round closes in on so many comparisons, with so many steps for each.
_PURSUED, _STEPS = 8, 25
# A long input makes a poor start, however near it came.
_LONGEST_PURSUED = 3000
# Up to this share of a round is the neighbours of at least so many inputs, each of them this short.
_NEIGHBOURS, _CENTRES, _SHORT, _MOST_TEXTS = 0.5, 3, 1000, 12


class Approach(NamedTuple):
    """The input on which a comparison's operands came nearest, and the one before it."""

    gap: float
    input: Input
    earlier: "Approach | None" = None


@dataclass(frozen=True)
class Stock:
    """What a search has found so far. A candidate's marks are held as negative numbers."""

    examples: tuple[Node, ...] = ()
    tried: frozenset[str] = frozenset()
    normal: tuple[Input, ...] = ()  # those that returned
    pioneers: tuple[Input, ...] = ()  # those that were the first to pass some mark
    by_sort: Mapping[str, tuple[Input, ...]] = field(default_factory=dict)
    passed: frozenset[int] = frozenset()
    approaches: Mapping[int, Approach] = field(default_factory=dict)
    surrounded: frozenset[str] = frozenset()  # the inputs whose neighbours have all been tried

    def unseen(self, survey: Survey, calls: Iterable[Node]) -> list[Input]:
        inputs = {each.source: each for each in map(survey.input, calls)}
        return [each for source, each in inputs.items() if source not in self.tried]

    def having(self, explored: Explored, tried: Iterable[Input] = ()) -> "Stock":
        """With what the original did on these."""
        returned = [(each, o.facts.sort) for each, o in explored if o.status is Status.RETURNED]
        by_sort = {sort: list(inputs) for sort, inputs in self.by_sort.items()}
        for each, sort in returned:
            by_sort.setdefault(sort, []).append(each)
        return replace(
            self.guided(explored, 1),
            tried=self.tried.union(each.source for each in tried),
            normal=(*self.normal, *(each for each, _ in returned)),
            by_sort={sort: tuple(inputs) for sort, inputs in by_sort.items()},
        )

    def guided(self, explored: Explored, sign: int) -> "Stock":
        """With the marks and the gaps of these calls. `sign` is -1 for the candidate's."""
        passed, pioneers, approaches = set(self.passed), [*self.pioneers], dict(self.approaches)
        for each, outcome in explored:
            is_short = len(each.source) <= _LONGEST_PURSUED
            if fresh := {sign * mark for mark in outcome.facts.marks} - passed:
                passed |= fresh
                pioneers += [each] * is_short
            for mark, gap in outcome.facts.gaps if is_short else ():
                known = approaches.get(sign * mark)
                if known is None or abs(gap) < abs(known.gap):
                    approaches[sign * mark] = Approach(
                        gap, each, known and known._replace(earlier=None)
                    )
        return replace(
            self, passed=frozenset(passed), pioneers=tuple(pioneers), approaches=approaches
        )

    def open_gaps(self, pursued: Collection[int]) -> dict[int, float]:
        """The comparisons among these marks whose operands have not yet met."""
        near = self.approaches.items()
        return {m: each.gap for m, each in near if m in pursued and m not in self.passed}

    @property
    def is_surrounded(self) -> bool:
        return all(each.source in self.surrounded for each in self.pioneers)

    def with_neighbours(
        self, survey: Survey, random: Random, most: int
    ) -> tuple["Stock", list[Input]]:
        """Of the pioneers and of the shortest input of each sort, the latest first."""
        shortest = (min(each, key=lambda i: len(i.source)) for each in self.by_sort.values())
        centres = {each.source: each for each in reversed([*shortest, *self.pioneers])}
        texts, calls, done = survey.code.literals.texts[:_MOST_TEXTS], list[Input](), set[str]()
        for source, each in centres.items():
            if len(calls) < most and source not in self.surrounded:
                near = neighbours(survey.domain, each.call, texts) if len(source) < _SHORT else []
                untried = self.unseen(survey, random.sample(near, min(len(near), 2 * most)))
                calls += untried[: most // _CENTRES]
                done.update([source] * (len(untried) <= most // _CENTRES))
        return replace(self, surrounded=self.surrounded | done), calls

    def proposals(
        self, variation: Variation, random: Random, pursued: Collection[int]
    ) -> Iterator[Node]:
        """An endless stream: steps towards a tie, and then changes to inputs of every kind."""
        gaps = sorted(self.open_gaps(pursued))
        for mark in random.sample(gaps, min(len(gaps), _PURSUED)):
            gap, each, earlier = self.approaches[mark]
            if earlier:
                yield from variation.onward(
                    earlier.input.call, each.call, gap / (earlier.gap - gap)
                )
            yield from islice(variation.stepped(each.call, gap), _STEPS)
        nearest = [self.approaches[mark].input for mark in gaps]
        sorts = [*self.by_sort.values()] or [()]
        while True:
            inputs = {
                "pioneer": (*self.pioneers, *nearest),
                "latest pioneer": self.pioneers[-_LATEST:],
                "normal": self.normal,
                "sort": random.choice(sorts),
            }
            [kind] = random.choices([*_WEIGHTS], [*_WEIGHTS.values()])
            if kind == "example" and self.examples:
                yield variation.varied(random.choice(self.examples))
            elif inputs.get(kind):
                yield variation.varied(random.choice(inputs[kind]).call)
            else:
                yield variation.fresh()


def search(
    stock: Stock,
    survey: Survey,
    random: Random,
    pursued: Collection[int],
    size: int,
    feedback: Callable[[Stock, list[Input]], Stock],
) -> Iterator[tuple[Stock, bool]]:
    """The stock after each round of `size` inputs, and whether the round brought it any nearer to
    the `pursued` marks. `feedback` runs the inputs. It is the caller that says when to stop."""
    variation = survey.variation(random)
    while True:
        stock, near = stock.with_neighbours(survey, random, int(size * _NEIGHBOURS))
        calls = islice(stock.proposals(variation, random, pursued), size - len(near))
        inputs = {each.source: each for each in (*near, *stock.unseen(survey, calls))}
        before, stock = stock, feedback(stock, [*inputs.values()])
        gaps = before.open_gaps(pursued)
        halved = any(
            abs(gap) < abs(gaps.get(m, gap)) / 2 for m, gap in stock.open_gaps(pursued).items()
        )
        yield stock, halved or any(mark in pursued for mark in stock.passed - before.passed)
