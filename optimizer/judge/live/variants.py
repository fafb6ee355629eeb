"""Keeps the calls that are worth varying, and makes the next trials from them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer.literals import Literals, from_values
from optimizer.inputs.recipes import HOLE, Node, Recipe, scalars
from optimizer.inputs.shapes import Shape, shape_of, varies_whole
from optimizer.judge.findings import Marks
from optimizer.judge.live import texts
from optimizer.judge.live.runs import Report, Trial
from optimizer.judge.live.sources import (
    Path,
    domain_of,
    head_of,
    needs_its_site,
    parts_of,
    replaced,
)
from sandbox.guest.protocol.live import Defaults, Seen

# Calls in one fork. Those on the command's own objects may leave them spoilt for the next.
_CLOSED_BATCH, _OPEN_BATCH = 120, 12
_MOST_VARIANTS = 4000
# What building a call, looking at it and sending it takes, beside the call itself.
_OVERHEAD_SECONDS = 0.002
# Of a round's time, the most that goes on the tests that lead to its sites.
_REACHING_SHARE = 0.4
_MOST_FILES = 6
# Code that is changed is chosen so many times as often as the code around it.
_TOUCHING_WEIGHT = 4
_MOST_DONORS = 5000
# A program's integers are mostly sizes, and a much larger one only uses up the time.
_LARGE = 500


@dataclass(frozen=True)
class Seed:
    site: Seen
    call: Node
    seconds: float


class Variants:
    def __init__(self, literals: Literals, touching: Marks, random: Random) -> None:
        self._literals = literals
        self._touching = touching
        self._random = random
        self._seeds: dict[Hashable, list[Seed]] = defaultdict(list)  # by what they have shown
        self._choices: list[Hashable] = []
        self._sites: dict[str, list[Seen]] = defaultdict(list)  # by entry point
        self._donors: dict[str, list[str]] = defaultdict(list)  # likewise
        self._methods: dict[str, list[Node]] = defaultdict(list)  # calls, by their object's maker
        self._test_literals: list[str] = []
        self._defaults: dict[str, Defaults] = {}
        self._made: set[int] = set()
        self.test_seconds: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self._choices)

    def learn(self, report: Report, test_literals: Iterable[str]) -> None:
        self._defaults |= {each.head: each for each in report.defaults}
        self.test_seconds |= {test.name: test.seconds for test in report.tests}
        self._test_literals += test_literals

    def add_site(self, site: Seen, marks: Marks) -> None:
        if isinstance(site.call, Node):
            self._sites[site.entry_point].append(site)
            donors = self._donors[site.entry_point]
            if len(donors) < _MOST_DONORS:
                donors += (text for text in scalars(site.call) if isinstance(text, str) and text)
            if site.call.text.startswith(f"{HOLE}.") and (head := head_of(site.call)):
                self._methods[head].append(site.call)
            self.add(Seed(site, site.call, site.observed.seconds), marks, always=True)

    def add(self, seed: Seed, marks: Marks, always: bool = False) -> bool:
        """Whether it passed a new mark. Only then is it kept, unless `always`."""
        weights: dict[Hashable, int] = {}
        for side in ("original", "candidate"):
            touching = getattr(self._touching, side)
            for mark in getattr(marks, side):
                weights[side, mark] = _TOUCHING_WEIGHT if mark in touching else 1
        new = [feature for feature in weights if feature not in self._seeds]
        if always:
            weights[seed.site.entry_point, head_of(seed.call)] = 2 * _TOUCHING_WEIGHT
        for feature in weights if always else new:
            if feature not in self._seeds:
                self._choices += [feature] * weights[feature] * (1 if always else 2)
            self._seeds[feature].append(seed)
        return bool(new)

    def trials(self, seconds: float) -> list[Trial]:
        """About so many seconds' worth."""
        route = _Route(self.test_seconds, seconds * _REACHING_SHARE)
        hosts: dict[str, Seen | None] = {}
        calls: dict[str, list[tuple[Node, float]]] = defaultdict(list)
        sites: dict[str, Seen] = {}
        for _ in range(_MOST_VARIANTS):
            seed = self._chosen()
            site: Seen | None = seed.site
            if not needs_its_site(seed.call):
                entry_point = seed.site.entry_point
                if entry_point not in hosts:
                    hosts[entry_point] = route.nearest(self._sites[entry_point], self._random)
                site = hosts[entry_point]
            if not site or not route.admits(site):
                continue
            call = self._varied(seed)
            if (key := hash((site.site * needs_its_site(call), repr(call)))) in self._made:
                continue
            self._made.add(key)
            sites[site.site] = site
            share = min(1.0, _length(call) / _length(seed.call))
            calls[site.site].append((call, seed.seconds))
            seconds -= _OVERHEAD_SECONDS + seed.seconds * share
            if seconds < 0:
                break
        return [trial for name, each in calls.items() for trial in _batched(sites[name], each)]

    def _chosen(self) -> Seed:
        seeds = self._seeds[self._random.choice(self._choices)]
        return min(self._random.choices(seeds, k=2), key=lambda seed: seed.seconds)

    def _varied(self, seed: Seed) -> Node:
        call, random = seed.call, self._random
        while random.random() < 0.3:
            call = self._continued(call)
        for path, part in parts_of(call):
            if isinstance(part, str) and random.random() < 0.9:
                short = texts.cropped(part, random)
                call = call if short is part else replaced(call, path, short)
        if random.random() < 0.15:
            call = self._with_keyword(call)
        for _ in range(random.choice([1, 1, 1, 2, 2, 3])):
            call = self._changed(call, seed.site.entry_point)
        return call

    def _continued(self, call: Node) -> Node:
        """Another method is called on the same object, before this one or after it."""
        if not call.text.startswith(f"{HOLE}.") or head_of(call) not in self._methods:
            return call
        pair = [call, self._random.choice(self._methods[head_of(call)])]
        self._random.shuffle(pair)
        (first, last), made = pair, call.parts[0]
        steps: tuple[Recipe, ...] = ()
        match made:
            case Node("steps", _, (made, Node(parts=steps))):
                pass
        if not first.text.startswith(f"{HOLE}._"):
            steps = (*steps, Node("form", first.text[1:], first.parts[1:]))
        return last.replacing(0, Node("steps", "", (made, Node("list", "", steps))))

    def _changed(self, call: Node, entry_point: str) -> Node:
        random = self._random
        parts = [(path, part) for path, part in parts_of(call) if _weight(part)]
        if not parts:
            return self._with_keyword(call)
        weights = [_weight(part) / (1 + len(path)) for path, part in parts]
        [(path, part)] = random.choices(parts, weights)
        alike = [other for _, other in parts if type(other) is type(part) and other != part]
        if alike and not isinstance(part, Node) and random.random() < 0.25:
            return replaced(call, path, random.choice(alike))
        sources = [self._donors[entry_point], self._test_literals, self._literals.texts]
        donors = random.choice([each for each in sources if each] or [()])
        if isinstance(part, str) and random.random() < (0.65 if len(part) > 8 else 0.3):
            return replaced(call, path, texts.spliced(part, donors, random))
        near = from_values([*random.choices(donors, k=4 * bool(donors)), *scalars(call)][:40])
        literals = (
            self._literals if random.random() < 0.5 else self._literals.thinned(random) | near
        )
        return _changed_at(call, path, part, literals, random)

    def _with_keyword(self, call: Node) -> Node:
        """One more of a form's optional parameters is given, at first with its default value."""
        forms = [
            (path, part, self._defaults[head])
            for path, part in parts_of(call)
            if isinstance(part, Node) and (head := part.text.rpartition("(")[0]) in self._defaults
        ]
        if not forms:
            return call
        path, form, defaults = self._random.choice(forms)
        name, place, value = self._random.choice(defaults.parameters)
        if f"{name}=" in form.text or place < form.text.count(HOLE) - form.text.count(f"={HOLE}"):
            return call
        text = form.text[:-1] + ", " * (form.text[-2] != "(") + f"{name}={HOLE})"
        call = replaced(call, path, Node("form", text, (*form.parts, value)))
        return _changed_at(call, (*path, len(form.parts)), value, self._literals, self._random)


def _changed_at(call: Node, path: Path, part: Recipe, literals: Literals, random: Random) -> Node:
    variation = Variation(domain_of(_known(shape_of([part]))), literals, random)
    [new] = variation.varied(Node("call", "", (part,))).parts
    if isinstance(part, int) and isinstance(new, int):
        new = new if abs(new) <= 2 * max(_LARGE, abs(part), *literals.numbers) else part
    return replaced(call, path, new)


def _known(shape: Shape) -> Shape:
    """Nothing says what an empty collection may hold, so it stays as it is."""
    if any(part.kind == "unknown" for part in shape.parts):
        return Shape("form", "set()" if shape.kind == "set" else f"{shape.kind}()")
    return shape._replace(parts=tuple(map(_known, shape.parts)))


def _weight(part: Recipe) -> float:
    """How much there is to vary in the part itself."""
    if varies_whole(part):
        return 12
    if isinstance(part, Node):
        return 3 * (part.kind in ("list", "set", "frozenset", "dict") and bool(part.parts))
    if isinstance(part, str | bytes):
        return 2 + min(len(part), 100) / 10
    return 0 if part is None else 1 if isinstance(part, bool) else 3


def _length(call: Node) -> int:
    return 1 + sum(len(each) if isinstance(each, str | bytes) else 1 for each in scalars(call))


def _batched(site: Seen, calls: Sequence[tuple[Node, float]]) -> Iterable[Trial]:
    for is_open, size in ((True, _OPEN_BATCH), (False, _CLOSED_BATCH)):
        alike = [each for each in calls if needs_its_site(each[0]) == is_open]
        for start in range(0, len(alike), size):
            some, seconds = zip(*alike[start : start + size], strict=True)
            yield Trial(site, some, max(seconds))


class _Route:
    """The tests that one round runs to reach its sites."""

    def __init__(self, test_seconds: Mapping[str, float], seconds: float) -> None:
        self._test_seconds = test_seconds
        self._left = seconds
        self._tests: set[str] = set()
        self._files: set[str] = set()

    def nearest(self, sites: Sequence[Seen], random: Random) -> Seen | None:
        some = random.choices(sites, k=8)
        return next(filter(self.admits, sorted(some, key=self._cost)), None)

    def admits(self, site: Seen) -> bool:
        if site.test in self._tests:
            return True
        file = re.sub(r"::.*|\.\w+\.\w+$", "", site.test)
        is_far = self._cost(site) > self._left or len(self._files | {file}) > _MOST_FILES
        if self._tests and (is_far or "" in (site.test, *self._tests)):
            return False
        self._left -= self._cost(site)
        self._tests.add(site.test)
        self._files.add(file)
        return True

    def _cost(self, site: Seen) -> float:
        return 0.0 if site.test in self._tests else self._test_seconds.get(site.test, 0.0)
