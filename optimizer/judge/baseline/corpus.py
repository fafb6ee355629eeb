"""The baseline of one entry point: inputs generated once, with what the original does on each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from random import Random

from optimizer.execution.outcome import Outcome, Status
from optimizer.execution.runner import LONGEST_CALL, Input, Limits
from optimizer.inputs.generate import strategies
from optimizer.inputs.recipes import Node
from optimizer.inputs.shrinking import complexity
from optimizer.judge.baseline import large
from optimizer.judge.baseline.exploring import Batch, Explored, Explorer
from optimizer.judge.baseline.frontier import Frontier
from optimizer.judge.baseline.runners import Runners
from optimizer.judge.baseline.stock import Stock, search
from optimizer.judge.baseline.survey import Survey

FEWEST_NORMAL = 20
# The inputs that are drawn before any is varied. Timing alone needs fewer.
_FRESH, _LIGHT, _GLANCED = 900, 120, 24
# Of those, Hypothesis draws so many. Its draws cost far more than the others.
_FROM_HYPOTHESIS = 100
_ROUND, _MOST_ROUNDS = 400, 7
# The search goes on until so many inputs have returned normally, and a round finds nothing new.
_WANTED = 1100
# A round of which less than this share is new has run out of inputs.
_DRY = 0.05
# The time to run and observe the original on all small inputs.
_SMALL_SECONDS = 4.0
# Where too few return, the last round has this many times the time for each.
_LAST_CHANCE = 10
# Past a byte's range, past the default recursion limit, and past a page-sized buffer.
_LARGE_SIZES, _LARGE_CALL = (40, 300, 1100, 5000), 0.4
# Most wrong candidates fail on the smallest few inputs. The rest are shared out among the cores.
_FIRST_BATCH, _BATCHES = 60, 4
_LONGEST_VARIED = 30_000
# What a test file gets to replay.
_EXCERPT_PER_BATCH, _EXCERPT_CHARACTERS = 50, 10_000
# The calls to grow: so many examples, and the furthest-running of a spread of the others.
_SEED_EXAMPLES, _SEEDS, _SEEDS_TRIED = 3, 6, 30


@dataclass(frozen=True)
class Baseline:
    """It holds no live process, and checking a candidate leaves it as it is."""

    survey: Survey
    stock: Stock
    frontier: Frontier
    small: tuple[Batch, ...] = ()
    large: tuple[Batch, ...] = ()
    seeds: tuple[Node, ...] = ()  # small calls to grow, the most telling first
    doubt: str = ""  # why the original cannot be judged, where that has shown
    refusals: tuple[Outcome, ...] = ()  # one of each way in which an input did not return

    @property
    def batches(self) -> tuple[Batch, ...]:
        return self.small + self.large

    @cached_property
    def explored(self) -> Explored:
        return [pair for b in self.batches for pair in zip(b.inputs, b.expected, strict=True)]

    @property
    def largest(self) -> int:
        return max((batch.largest for batch in self.batches), default=0)

    def excerpt(self) -> tuple[str, ...]:
        """Calls for a test to replay: those that took a new branch, and some of each batch."""
        chosen = [*self.stock.pioneers]
        for batch in self.batches:
            short = [each for each in batch.inputs if len(each.source) <= _EXCERPT_CHARACTERS]
            chosen += short[:: len(short) // (_EXCERPT_PER_BATCH if batch in self.small else 2) + 1]
        return tuple(dict.fromkeys(map(self.survey.show, chosen)))


def take_baseline(
    original: Runners, survey: Survey, unvaried: Sequence[Node] = (), *, light: bool = False
) -> Baseline:
    """The `unvaried` calls are only replayed. A `light` baseline is enough to grow workloads from,
    and too little to check on."""
    if survey.too_much:
        doubt = f"its simplest calls cannot be compared: {survey.too_much}; "
        doubt += "optimize a function that does a part of the work"
        return Baseline(survey, Stock(), Frontier(), doubt=doubt)
    explorer = Explorer(original, survey)
    kept: Explored = []
    stock, heavy = _examples(explorer, kept)
    stock = _small_inputs(explorer, stock, kept, light)
    stock = replace(stock, normal=tuple(sorted(stock.normal, key=lambda each: len(each.source))))
    heavy += explorer.explore(stock.unseen(survey, unvaried), Limits(LONGEST_CALL, large.DRAIN))
    seeds = _seeds(kept, stock, survey)
    kept.sort(key=lambda pair: len(pair[0].source))
    rest = [] if light else kept[_FIRST_BATCH:]
    parts = filter(None, [kept[:_FIRST_BATCH], *(rest[n::_BATCHES] for n in range(_BATCHES))])
    sizes = () if light else _LARGE_SIZES
    growing = large.batches(original.exact, survey, seeds, stock.normal, sizes, _LARGE_CALL)
    # Each job is an iterator, so that the pool's threads do its work.
    settle = (lambda part: Batch.of(part, survey.limits)) if light else explorer.settle
    jobs = [growing, *(map(settle, [part]) for part in parts)]
    grown, *settled = original.versions.pool.map(list, jobs)
    grown += [Batch.of(heavy, Limits(LONGEST_CALL, large.DRAIN))] if heavy else []
    return Baseline(
        explorer.survey,
        stock.guided(heavy, 1),
        explorer.frontier,
        tuple(batch for [batch] in settled),
        tuple(grown),
        tuple(seeds),
        min(explorer.doubts, key=len, default=""),
        tuple({outcome.status: outcome for outcome in reversed(explorer.refusals)}.values()),
    )


def glance(original: Runners, survey: Survey) -> Baseline:
    """In one job, on the examples and a few simple inputs. It is often enough to grow from."""
    variation, explorer = survey.variation(Random(survey.criteria.seed)), Explorer(original, survey)
    drawn = sorted((variation.fresh() for _ in range(2 * _GLANCED)), key=complexity)
    inputs = Stock().unseen(survey, [*survey.examples, *drawn[:_GLANCED]])
    kept = explorer.explore(inputs, survey.limits)
    stock = Stock(survey.examples).having(kept, inputs)
    return Baseline(
        survey,
        stock,
        Frontier(),
        (Batch.of(kept, survey.limits),),
        seeds=tuple(_seeds(kept, stock, survey)),
    )


def _examples(explorer: Explorer, kept: Explored) -> tuple[Stock, Explored]:
    """An example that is slow or long is replayed as it is, and not varied."""
    survey = explorer.survey
    inputs = Stock().unseen(survey, survey.examples)
    heavy: Explored = []
    for each, outcome in explorer.explore(inputs, Limits(LONGEST_CALL)):
        is_heavy = outcome.seconds > survey.limits.seconds or len(each.source) > _LONGEST_VARIED
        (heavy if is_heavy else kept).append((each, outcome))
    return Stock(tuple(each.call for each, _ in kept)).having(kept, inputs), heavy


def _small_inputs(explorer: Explorer, stock: Stock, kept: Explored, light: bool) -> Stock:
    survey = explorer.survey
    random = Random(survey.criteria.seed)
    variation = survey.variation(random)
    # A slow function gets fewer inputs, rather than minutes of them.
    affordable = len(kept) + max(2 * FEWEST_NORMAL, int(_SMALL_SECONDS / survey.usual_cost))

    def run(stock: Stock, inputs: list[Input], limits: Limits | None = None) -> Stock:
        inputs = inputs if limits else inputs[: max(0, affordable - len(kept))]
        kept.extend(explored := explorer.explore(inputs, limits))
        return stock.having(explored, inputs)

    fresh = [variation.fresh() for _ in range(_LIGHT if light else _FRESH)]
    if not light:
        last = slice(-_FROM_HYPOTHESIS, None)
        fresh[last] = strategies.redrawn(survey.domain, fresh[last], survey.criteria.seed)
    stock = run(stock, stock.unseen(survey, fresh))
    if light and not 0 < len(stock.normal) < FEWEST_NORMAL:
        return stock
    pursued = {mark for _, each in survey.code.statements(survey.code.files) for mark in each.marks}
    tried = len(stock.tried)
    rounds = search(stock, survey, random, pursued, _ROUND, run)
    for stock, has_gained in islice(rounds, _MOST_ROUNDS):
        is_dry, tried = len(stock.tried) - tried < _ROUND * _DRY, len(stock.tried)
        if not has_gained and len(stock.normal) >= (FEWEST_NORMAL if is_dry or light else _WANTED):
            break
    if len(stock.normal) < FEWEST_NORMAL:
        calls = sorted(islice(stock.proposals(variation, random, ()), _ROUND), key=complexity)
        limits = replace(survey.limits, seconds=survey.limits.seconds * _LAST_CHANCE)
        explorer.survey = replace(survey, limits=limits)
        stock = run(stock, stock.unseen(survey, calls), limits)
    return stock


def _seeds(kept: Explored, stock: Stock, survey: Survey) -> list[Node]:
    """Examples first, and then those of middling length that ran the most."""
    reach = {each.source: o.facts.reach for each, o in kept if o.status is Status.RETURNED}
    examples = [call for call in stock.examples if survey.input(call).source in reach]
    middling = stock.normal[len(stock.normal) // 4 : len(stock.normal) * 3 // 4 + 1]
    ranked = sorted(middling[:: len(middling) // _SEEDS_TRIED + 1], key=lambda i: -reach[i.source])
    examples.sort(key=complexity, reverse=True)
    return [*examples[:_SEED_EXAMPLES], *(each.call for each in ranked[:_SEEDS])]
