"""Sequences of calls with edits between them, which show a stale or a shared cache."""

from dataclasses import replace
from random import Random

from optimizer.execution.outcome import Outcome
from optimizer.execution.runner import HISTORY_STEPS, Input, Runner
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.recipes import Node, Recipe
from optimizer.inputs.rendering import with_variables
from optimizer.judge.baseline.corpus import Corpus
from optimizer.judge.compare.display import display
from optimizer.judge.compare.sameness import Call, Sameness
from optimizer.judge.search.counterexample import Finding

_PAIRS = 80
_RELATIVES = 4
_SECONDS = 0.5

Pair = tuple[Input, Input]


class Histories:
    def __init__(self, corpus: Corpus) -> None:
        self._original = original = corpus.original
        self._limits = replace(original.limits, seconds=original.limits.seconds * 4)
        count = max(4, min(_PAIRS, int(_SECONDS / HISTORY_STEPS / original.usual_cost)))
        # What the last candidate ran in them: a cache is hit only here.
        self.arcs: set[tuple[int, int]] = set()
        self.pairs = self._choose(corpus, count)
        self._expected = self._observe(original.runner, self.pairs)

    def _choose(self, corpus: Corpus, count: int) -> list[Pair]:
        """Inputs, each with a close relative that the arguments are later edited into."""
        original, random = self._original, Random(corpus.seed)
        normal = corpus.normal[: len(corpus.normal) * 3 // 4 + 1]
        known = {each.source for each in corpus.normal}
        firsts = [each for each in corpus.pioneers if each.source in known][: count // 2]
        firsts += random.sample(normal, min(len(normal), count - len(firsts)))
        variation = Variation(original.survey.domain, corpus.literals, random)
        families = [
            [each, *map(original.input, _relatives(each.call, variation))] for each in firsts
        ]
        explored = original.explore(each for family in families for each in family)
        results = {each.source: display(outcome, "result") for each, outcome in explored}
        pairs = []
        for first, *others in families:
            usable = [other for other in others if other.source in results]
            # A stale answer shows only where the right one has changed.
            telling = [o for o in usable if results[o.source] != results.get(first.source)]
            pairs.append((first, [*telling, *usable, first][0]))
        return sorted(pairs, key=lambda pair: len(pair[0].source))

    def _observe(self, runner: Runner, pairs: list[Pair]) -> list[Outcome]:
        # A suspect is run again alone, and that is its retry with more room.
        limits = self._limits.roomier() if len(pairs) == 1 else self._limits
        return runner.observe_histories(pairs, limits).outcomes if pairs else []

    def difference(self, candidate: Runner, sameness: Sameness) -> Finding | None:
        self.arcs = set()
        suspects = self._differing(self.pairs, self._expected, candidate, sameness)
        for place in list(dict.fromkeys(place // HISTORY_STEPS for place, _ in suspects))[:5]:
            pair = self.pairs[place]
            expected = self._observe(self._original.runner, [pair])
            for step, found in self._differing([pair], expected, candidate, sameness):
                again = self._observe(self._original.twin, [pair])
                if step < len(again) and not self._original.disagrees(
                    pair[0], expected[step], again[step]
                ):
                    return replace(found, script=self._script(pair, expected, step))
        return None

    def _differing(
        self, pairs: list[Pair], expected: list[Outcome], candidate: Runner, sameness: Sameness
    ) -> list[tuple[int, Finding]]:
        actual = self._observe(candidate, pairs)
        self.arcs |= {arc for outcome in actual for arc in outcome.arcs}
        calls = {
            place: Call(pairs[place // HISTORY_STEPS][place % HISTORY_STEPS == 2], *outcomes)
            for place, outcomes in enumerate(zip(expected, actual, strict=False))
            if outcomes[0].in_domain
        }
        places, found = list(calls), []
        for index, difference in sameness.differences(list(calls.values()), self._limits):
            place = places[index]
            difference = replace(
                difference, reason=_WHEN[place % HISTORY_STEPS] + difference.reason
            )
            found.append((place, Finding(difference, calls[place], self._limits, "")))
        return sorted(found, key=lambda pair: pair[0])

    def _script(self, pair: Pair, outcomes: list[Outcome], step: int) -> str:
        domain = self._original.survey.domain
        setup, call = with_variables(domain, pair[0].call, "a")
        if step == 0:
            return self._original.show(pair[0])
        if step == 4:
            arguments = ", ".join(line.partition(" = ")[0] for line in setup if line[1].isdigit())
            return "\n".join(
                [*setup, f"items = {call}", "next(items, None)", f"items.close(), {arguments}"]
            )
        if step == 3:
            emptying = [f"{line.partition(' = ')[0]}.clear()" for line in setup if " = [" in line]
            lines = [*setup, f"count = len(list({call}))", f"items = {call}", "next(items)"]
            return "\n".join([*lines, *emptying, "1 + len(list(items)) == count"])
        lines = [*setup, f"result = {call}", *outcomes[1].facts["edits"], *setup]
        if step == 2:
            others = with_variables(domain, pair[1].call, "b")[0]
            lines += [call, *others, *outcomes[2].facts["edits"]]
        return "\n".join([*lines, call])


_WHEN = (
    "",
    "on a second call, after the first result was changed, ",
    "on a later call, after the arguments were edited in place, ",
    "",
    "when the generator is closed after one item, ",
)


def _relatives(call: Node, variation: Variation) -> list[Node]:
    """Calls that differ only inside their objects. Those that keep every length come first."""
    found = []
    for _ in range(_RELATIVES * 3):
        pairs = zip(call.parts, variation.varied(call).parts, strict=True)
        found.append(call.holding(new if isinstance(old, Node) else old for old, new in pairs))
    changed = [other for other in found if other != call]
    return sorted(changed, key=lambda other: _lengths(other) != _lengths(call))[:_RELATIVES]


def _lengths(recipe: Recipe) -> object:
    return [*map(_lengths, recipe.parts)] if isinstance(recipe, Node) else None
