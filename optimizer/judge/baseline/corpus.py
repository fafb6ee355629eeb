"""The corpus: inputs generated once for a target, and replayed for each candidate."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

from optimizer.execution.outcome import Status
from optimizer.execution.runner import Input, Limits
from optimizer.inputs.generate import strategies
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.recipes import Node
from optimizer.inputs.shrinking import complexity
from optimizer.judge.baseline.large import LARGE_DRAIN, LargeInputs
from optimizer.judge.baseline.original import Batch, Explored, Original
from optimizer.judge.baseline.survey import LONGEST_CALL
from optimizer.judge.search.coverage import Arc

_FROM_HYPOTHESIS = 250
_FRESH = 650
_LIGHT = 120
_ROUND = 400
_MOST_ROUNDS = 7
# The search goes on until so many inputs have returned normally, and a round finds nothing new.
_WANTED = 1100
# Where inputs and outcomes are short, and so quick to replay, it goes on up to this much text.
_WANTED_BYTES = 500_000
# The time to run and observe the original on all small inputs.
_SMALL_SECONDS = 4.0
# Past a byte's range, past the default recursion limit, and past a page-sized buffer.
_LARGE_SIZES = (40, 300, 1100, 5000)
_LARGE_CALL = 0.4
# Most wrong candidates fail on the smallest few inputs, and most others on a third of the rest.
_FIRST_BATCH = 60
_LONGEST_VARIED = 30_000
FEWEST_NORMAL = 20
_EXCERPT_PER_BATCH = 80
_EXCERPT_CHARACTERS = 10_000


class Corpus:
    def __init__(self, original: Original, seed: int, *, light: bool = False) -> None:
        """A `light` corpus is enough to grow workloads from, and too little to check on."""
        self._light = light
        self.original = original
        self.seed = seed
        self.arcs: set[Arc] = set()
        # Inputs that returned normally, and those that were the first to take some branch.
        self.normal: list[Input] = []
        self.pioneers: list[Input] = []
        self.by_sort: dict[str, list[Input]] = {}
        self._sources: set[str] = set()
        self._domain, self._examples, found = original.survey
        self.literals = with_matches(found)
        self._random = Random(seed)
        self._heavy: Explored = []
        explored = sorted(self._small(), key=lambda pair: len(pair[0].source))
        self.normal.sort(key=lambda each: len(each.source))
        original.sample = self.normal[-400:]
        rest = [] if light else explored[_FIRST_BATCH:]
        parts = explored[:_FIRST_BATCH], rest[::3], [p for n, p in enumerate(rest) if n % 3]
        self.batches = [original.settle(part) for part in parts if part]
        if self._heavy:
            inputs, expected = zip(*self._heavy, strict=True)
            self.batches.append(Batch(inputs, expected, Limits(LONGEST_CALL)))
        self.seeds = self._seeds()
        self.large = LargeInputs(original, self.seeds, self.normal, seed)
        unrun = bool(original.code.unrun(self.arcs))
        sizes = sorted({*_LARGE_SIZES, *(size + 1 for size in found.sizes[-3:] if unrun)})
        for batch in self.large.batches([] if light else sizes, self.literals, _LARGE_CALL):
            self.batches.append(batch)
            self.arcs.update(arc for outcome in batch.expected for arc in outcome.arcs)

    @property
    def count(self) -> int:
        return sum(len(batch.inputs) for batch in self.batches)

    @property
    def returning(self) -> int:
        """How many distinct inputs return normally."""
        pairs = (p for b in self.batches for p in zip(b.inputs, b.expected, strict=True))
        return len({each.source for each, outcome in pairs if outcome.status is Status.RETURNED})

    @property
    def largest(self) -> int:
        return max((batch.largest for batch in self.batches), default=0)

    def include(self, batches: Sequence[Batch]) -> list[Batch]:
        """Add another corpus's batches, and give all."""
        self.batches += batches
        self.arcs.update(arc for b in batches for outcome in b.expected for arc in outcome.arcs)
        return self.batches

    def excerpt(self) -> tuple[str, ...]:
        """Calls for a test to replay: those that took a new branch, and some of each batch."""
        chosen = [*self.pioneers]
        for batch in self.batches:
            short = [each for each in batch.inputs if len(each.source) <= _EXCERPT_CHARACTERS]
            wanted = 2 if batch.limits.drain == LARGE_DRAIN else _EXCERPT_PER_BATCH
            chosen += short[:: len(short) // wanted + 1]
        return tuple(dict.fromkeys(map(self.original.show, chosen)))

    def unseen(self, calls: Iterable[Node]) -> list[Input]:
        inputs = {each.source: each for each in map(self.original.input, calls)}
        return [each for source, each in inputs.items() if source not in self._sources]

    def _small(self) -> Explored:
        original, random = self.original, self._random
        self._learn_patterns()
        variation = Variation(self._domain, self.literals, random)
        fresh = [variation.fresh() for _ in range(_LIGHT if self._light else _FRESH)]
        original.calibrate([*self._examples[:2], *(each.call for each in self._simplest(fresh))])
        if original.obstacle:
            return []
        # A slow function gets fewer inputs, rather than minutes of them.
        affordable = max(2 * FEWEST_NORMAL, int(_SMALL_SECONDS / original.usual_cost))
        kept = self._keep_examples()
        if self._light:
            kept += self._keep(fresh[:affordable])
            if len(self.normal) >= FEWEST_NORMAL:
                return kept
        drawn = strategies.generate(self._domain, min(_FROM_HYPOTHESIS, affordable), self.seed)
        calls = fresh + drawn
        random.shuffle(calls)
        kept += self._keep(calls[:affordable])
        for _ in range(_MOST_ROUNDS):
            known, before = len(self.arcs), len(kept)
            calls = list(islice(self.variations(variation, self.pioneers, random), _ROUND))
            kept += self._keep(calls[: max(0, affordable - len(kept))])
            volume = sum(len(each.source) + len(outcome.body) for each, outcome in kept)
            enough = len(self.normal) >= _WANTED and (volume > _WANTED_BYTES or self._light)
            enough |= len(kept) - before < _ROUND / 20
            if enough and len(self.arcs) == known and len(self.normal) >= FEWEST_NORMAL:
                break
        if len(self.normal) < FEWEST_NORMAL:
            calls = sorted(
                islice(self.variations(variation, self.pioneers, random), _ROUND), key=complexity
            )
            original.limits = replace(original.limits, seconds=original.limits.seconds * 10)
            kept += self._keep(calls, original.limits)
        return kept

    def _learn_patterns(self) -> None:
        """A pattern that is put together at run time shows only once the original has run."""
        if {"re", "match", "search", "compile"}.isdisjoint(self.original.code.names):
            return
        variation = Variation(self._domain, self.literals, Random(self.seed))
        inputs = self.unseen([*self._examples[:5], *(variation.fresh() for _ in range(60))])
        patterns = self.original.runner.observe(inputs, self.original.limits).patterns
        self.literals = with_matches(self.literals | Literals(patterns=tuple(patterns)))

    def _keep_examples(self) -> Explored:
        """An example that is slow or long is replayed as it is, and not varied."""
        explored = self._keep(self._examples, Limits(LONGEST_CALL))
        self._heavy = [
            (each, outcome)
            for each, outcome in explored
            if outcome.seconds > self.original.limits.seconds or len(each.source) > _LONGEST_VARIED
        ]
        heavy = {each.source for each, _ in self._heavy}
        self.normal = [each for each in self.normal if each.source not in heavy]
        self.pioneers = [each for each in self.pioneers if each.source not in heavy]
        for inputs in self.by_sort.values():
            inputs[:] = [each for each in inputs if each.source not in heavy]
        self._examples = [each.call for each, _ in explored if each.source not in heavy]
        return [pair for pair in explored if pair[0].source not in heavy]

    def _simplest(self, calls: list[Node]) -> list[Input]:
        ordered = self.unseen(sorted(calls, key=complexity))
        return ordered[: len(ordered) // 3 + 1 : len(ordered) // 15 + 1][:5]

    def variations(
        self, variation: Variation, pioneers: Sequence[Input], random: Random
    ) -> Iterator[Node]:
        """An endless stream, mostly of changes to inputs that work or reached something new."""
        while True:
            # Each sort of result is varied equally often, however rarely it comes about.
            alike = random.choice([*self.by_sort.values()] or [[]])
            stock = random.choice([pioneers, pioneers[-3:], self.normal, alike, alike, ()])
            if self._examples and random.random() < 0.15:
                yield variation.varied(random.choice(self._examples))
            else:
                yield variation.varied(random.choice(stock).call) if stock else variation.fresh()

    def _keep(self, calls: Iterable[Node], limits: Limits | None = None) -> Explored:
        inputs = self.unseen(calls)
        self._sources.update(each.source for each in inputs)
        explored = self.original.explore(inputs, limits, fine=not self._light)
        for each, outcome in explored:
            if outcome.status is Status.RETURNED:
                self.normal.append(each)
                self.by_sort.setdefault(outcome.facts.get("sort", ""), []).append(each)
            if not self.arcs.issuperset(outcome.arcs):
                self.arcs.update(outcome.arcs)
                self.pioneers.append(each)
        return explored

    def _seeds(self) -> list[Node]:
        """Small calls to grow, the most telling first: examples, then those that ran the most."""
        normal = {each.source for each in self.normal}
        examples = [call for call in self._examples if self.original.input(call).source in normal]
        middling = self.normal[len(self.normal) // 4 : len(self.normal) * 3 // 4 + 1]
        inputs = middling[:: len(middling) // 30 + 1]
        limits = replace(self.original.limits, seconds=self.original.limits.seconds * 4)
        outcomes = self.original.runner.observe(inputs, limits).outcomes if inputs else []
        ranked = sorted(
            zip(inputs, outcomes, strict=False), key=lambda pair: -pair[1].facts.get("reach", 0)
        )
        return [
            *sorted(examples, key=complexity, reverse=True)[:3],
            *(each.call for each, _ in ranked[:6]),
        ]


def with_matches(found: Literals) -> Literals:
    """Add texts that the code's regular expressions match."""
    texts = tuple(
        text for pattern in found.patterns[:8] for text in strategies.matching(pattern) if text
    )
    return Literals(texts=texts[:: len(texts) // 80 + 1]) | found
