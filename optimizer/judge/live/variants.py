"""Keeps the calls that are worth varying, and makes each round's trials from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from statistics import fmean

from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.recipes import Node, scalars
from optimizer.judge.findings import Marks
from optimizer.judge.live.editing import CallEditor
from optimizer.judge.live.runs import Report, Trial
from optimizer.judge.live.sources import head_of, needs_its_site
from optimizer.judge.live.texts import SHORT
from sandbox.guest.protocol.live import Seen

# Calls in one fork. Those on the command's own objects may leave them spoilt for the next.
_CLOSED_BATCH, _OPEN_BATCH = 250, 12
_BATCH_SECONDS = 0.6  # a round ends only between two forks
_MOST_VARIANTS = 5000
# What building a call, looking at it and sending it takes, beside the call itself.
_OVERHEAD_SECONDS = 0.002
# A slower call is varied less often, so that it gets no more of the time than others do.
_QUICK_SECONDS = 0.03
# Of a round's time, the most that goes on the tests that lead to its sites.
_REACHING_SHARE = 0.4
_MOST_FILES = 4
# Seeds for one round, by what they are drawn for: a mark beside a wanted one, a mark of the change,
# a way through the change, a mark of the code around it, or an entry point.
_DRAWS = {"wanted": 6000, "touching": 6000, "way": 4000, "other": 2000, "entry point": 2000}
_FASTEST_CHANGE = 10
# Marks are numbered in the order of the source, and these are about two statements.
_NEAR = 24
# A new interpreter starts much sooner than the command, which has at least this share of rounds.
_LEAST_AT_SITES = 0.2
# Calls of which fewer return in a new interpreter need what the command sets up.
_LEAST_RETURNING, _ENOUGH_TO_TELL = 0.1, 10

# What a seed has shown: a mark on one side, all its marks of the change together, or an entry point
# with the maker of its first argument.
_Feature = tuple[str, int | Marks | str]


@dataclass(frozen=True)
class Seed:
    site: Seen
    call: Node
    seconds: float

    @cached_property
    def is_open(self) -> bool:
        return needs_its_site(self.call)

    @cached_property
    def estimate(self) -> float:
        """The seconds that a variant takes. Most have only a piece of a long text."""
        texts = [len(each) for each in scalars(self.call) if isinstance(each, str)]
        return self.seconds * (1 + sum(min(n, SHORT) for n in texts)) / (1 + sum(texts))


class Variants:
    def __init__(self, literals: Literals, touching: Marks, random: Random) -> None:
        self._editor = CallEditor(literals, random)
        self._touching = touching
        self._random = random
        self._seeds: dict[_Feature, list[Seed]] = defaultdict(list)
        self._sites: dict[str, list[Seen]] = defaultdict(list)  # by entry point
        # By entry point, and whether it returned.
        self._alone: Counter[tuple[str, bool]] = Counter()
        self._owed_to_sites = 0.0
        self._has_touched = False  # where only a class has changed, no call need pass such a mark
        self._speeds = {True: 1.0, False: 1.0}  # alone and at sites, against the estimate
        self._made: set[int] = set()
        self.test_seconds: dict[str, float] = {}

    def learn(self, report: Report, test_literals: Iterable[str]) -> None:
        self._editor.learn(report.defaults, test_literals)
        self.test_seconds |= {test.name: test.seconds for test in report.tests}

    def add_site(self, site: Seen, marks: Marks) -> None:
        if isinstance(site.call, Node):
            self._sites[site.entry_point].append(site)
            self._editor.note(site.call, site.entry_point)
            self._has_touched |= marks - self._touching != marks
            seed = Seed(site, site.call, site.observed.seconds)
            for feature in (*self._features(marks), (site.entry_point, head_of(site.call))):
                self._seeds[feature].append(seed)

    def add(self, seed: Seed, marks: Marks) -> bool:
        """It is kept if it shows something new. Whether that is a mark."""
        if self._has_touched and marks - self._touching == marks:
            return False
        new = [feature for feature in self._features(marks) if feature not in self._seeds]
        self._seeds |= {feature: [seed] for feature in new}
        return any(isinstance(mark, int) for _, mark in new)

    def note_round(self, alone: bool, ratio: float) -> None:
        """`ratio` is how many times as many calls there would have been time for."""
        self._speeds[alone] *= min(max(ratio, 1 / _FASTEST_CHANGE), _FASTEST_CHANGE)

    def note_alone(self, site: Seen, returned: bool) -> None:
        self._alone[site.entry_point, returned] += 1

    def trials(self, seconds: float, wanted: Marks) -> list[Trial]:
        """About so many seconds' worth. Either all are made at their sites, or none is."""
        seeds = self._drawn(wanted)
        apart = [seed for seed in seeds if self._works_alone(seed)]
        self._owed_to_sites += max(_LEAST_AT_SITES, 1 - len(apart) / (len(seeds) or 1))
        if apart and self._owed_to_sites < 0.75:
            return self._made_from(((seed, seed.site) for seed in apart), seeds, seconds, True)
        self._owed_to_sites -= 1
        return self._made_from(self._placed(seeds, seconds), seeds, seconds, False)

    def _drawn(self, wanted: Marks) -> list[Seed]:
        """Each kind of feature has its share. Within one, the rare are drawn the most."""
        kinds: dict[str, list[_Feature]] = defaultdict(list)
        for feature in self._seeds:
            kinds[self._kind(feature, wanted)].append(feature)
        drawn = []
        for kind, features in kinds.items():
            weights = [len(self._seeds[feature]) ** -0.5 for feature in features]
            drawn += self._random.choices(features, weights, k=_DRAWS[kind])
        self._random.shuffle(drawn)
        return [self._random.choice(self._seeds[feature]) for feature in drawn]

    def _kind(self, feature: _Feature, wanted: Marks) -> str:
        side, mark = feature
        if not isinstance(mark, int):
            return "entry point" if isinstance(mark, str) else "way"
        if any(abs(mark - each) <= _NEAR for each in getattr(wanted, side)):
            return "wanted"
        return "touching" if mark in getattr(self._touching, side) else "other"

    def _features(self, marks: Marks) -> list[_Feature]:
        own = marks - (marks - self._touching)
        sides = [(side, m) for side in ("original", "candidate") for m in getattr(marks, side)]
        return [*sides, ("", own)]

    def _works_alone(self, seed: Seed) -> bool:
        returned, failed = (self._alone[seed.site.entry_point, way] for way in (True, False))
        return not seed.is_open and (
            failed < _ENOUGH_TO_TELL or returned > _LEAST_RETURNING * failed
        )

    def _placed(self, seeds: Sequence[Seed], seconds: float) -> Iterator[tuple[Seed, Seen]]:
        """A call that makes its own arguments can be made at any site of its entry point."""
        route = _Route(self.test_seconds, seconds * _REACHING_SHARE)
        hosts: dict[str, Seen | None] = {}
        for seed in seeds:
            entry_point = seed.site.entry_point
            if self._works_alone(seed) and self._random.random() > _LEAST_AT_SITES:
                continue
            if not seed.is_open and entry_point not in hosts:
                hosts[entry_point] = route.nearest(self._sites[entry_point], self._random)
            site = seed.site if seed.is_open else hosts[entry_point]
            if site and route.admits(site):
                yield seed, site

    def _made_from(
        self,
        placed: Iterable[tuple[Seed, Seen]],
        partners: Sequence[Seed],
        seconds: float,
        alone: bool,
    ) -> list[Trial]:
        groups: dict[object, list[Seed]] = defaultdict(list)
        count, seconds = 0, seconds * self._speeds[alone]
        for seed, site in placed:
            if count and self._random.random() * seed.estimate > _QUICK_SECONDS:
                continue
            partner = self._random.choice(partners).call
            call = self._editor.varied(seed.call, site.entry_point, partner)
            if (key := hash((site.site * seed.is_open, alone, repr(call)))) in self._made:
                continue
            self._made.add(key)
            group = (site.entry_point, repr(site.prelude)) if alone else (site.site, seed.is_open)
            groups[group].append(Seed(site, call, seed.seconds))
            seconds -= _OVERHEAD_SECONDS + seed.estimate
            if seconds < 0 or (count := count + 1) == _MOST_VARIANTS:
                break
        trials = [trial for group in groups.values() for trial in _batched(group, alone)]
        self._random.shuffle(trials)
        return trials


def _batched(seeds: Sequence[Seed], alone: bool) -> Iterator[Trial]:
    site, size = seeds[0].site, _OPEN_BATCH if seeds[0].is_open else _CLOSED_BATCH
    mean = fmean(seed.estimate for seed in seeds) + _OVERHEAD_SECONDS
    size = max(1, min(size, int(_BATCH_SECONDS / mean)))
    for start in range(0, len(seeds), size):
        some = seeds[start : start + size]
        calls = tuple(seed.call for seed in some)
        yield Trial(site, calls, max(seed.seconds for seed in some), alone=alone, prelude=alone)


class _Route:
    """The tests that one round runs to reach its sites."""

    def __init__(self, test_seconds: Mapping[str, float], seconds: float) -> None:
        self._test_seconds = test_seconds
        self._left = seconds
        self._tests: set[str] = set()
        self._files: set[str] = set()

    def nearest(self, sites: Sequence[Seen], random: Random) -> Seen | None:
        # Only an outermost call is sure to be the same moment in both versions.
        some = random.choices([site for site in sites if site.outer == site.site] or sites, k=8)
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
