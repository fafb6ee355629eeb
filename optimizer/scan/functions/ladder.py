"""Times a function at as few sizes as it takes to tell how its time grows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from optimizer.execution.runner import Limits, Runner
from optimizer.inputs.generate.plans import Plan
from optimizer.scan.steepness import (
    CLEARLY_STEEP,
    FLAT,
    STEEP,
    TELLING_SECONDS,
    TELLING_SIZE,
    rises_steadily,
)
from optimizer.timing import scaling
from optimizer.timing.figures import Curve, Rung
from optimizer.timing.planning import Planner
from optimizer.timing.workloads import Kind, Workload, Workloads
from sandbox.guest.protocol.calls import Cost

_FIRST_SIZES = (4, 8, 16, 64, 256)
# From a call this long, the next size is worked out and no longer just tried.
_MEASURABLE_SECONDS = 0.0003
_LARGEST_SIZE, _LONGEST_SECONDS = 2**16, 0.15
_LONGEST_INPUT = 3_000_000  # characters
# A little past what is telling, so that the least of several rounds still is.
_AIM = 1.3
# Seconds of the last call that ended, where one on a few more items took too long.
_BEFORE_A_LEAP = 0.001
_SMALLEST_STEP = 1.1
# Noise only adds time, so the least of a few rounds is close to the truth, as are two that agree.
_MOST_ROUNDS, _AGREEMENT = 5, 1.15


@dataclass
class Ladder:
    """One way of growing the inputs, with what has been measured of it."""

    workloads: Workloads
    runner: Runner
    kind: Kind
    plan: Plan
    # Each round's seconds, by size. There are none where the call failed.
    _times: dict[int, list[float]] = field(default_factory=dict)
    ran_out_of_time: bool = False

    @property
    def workload(self) -> Workload:
        """With the three rungs up to the highest."""
        span = _span(self._rungs[-1].size)
        rungs = [rung for rung in self._rungs if rung.size in span]
        return Workload(self.kind, self.plan, tuple(rungs if rungs[1:] else self._rungs[-2:]))

    @property
    def curve(self) -> Curve:
        return scaling.curve(self.workload)

    @property
    def exponent(self) -> float:
        return self.curve.exponent or 0.0

    def climb(self) -> bool:
        """Until a size is telling, or none larger can be had. False where that is too few."""
        self._time(_FIRST_SIZES, _MEASURABLE_SECONDS)
        while self._rungs and (sizes := self._next_sizes()):
            self._time(sizes, self._long)
        return len(self._rungs) > 1 and (self._rungs[-1].size >= _FIRST_SIZES[-1] or self.is_long)

    @property
    def is_long(self) -> bool:
        """Else it cannot be given more, as where it recurses once for each item."""
        return self._rungs[-1].seconds >= (
            _BEFORE_A_LEAP if self.ran_out_of_time else TELLING_SECONDS
        )

    def stays_steep(self) -> bool:
        """Over further rounds, and from each rung to the next."""
        sizes = [rung.size for rung in self.workload.rungs]
        for _ in range(_MOST_ROUNDS - 1):
            if self.exponent < STEEP:
                break
            self._time(sizes)
            least, *others = sorted(self._times[sizes[-1]])
            if others and others[0] <= _AGREEMENT * least:
                break
        return self.exponent >= STEEP and rises_steadily(self.workload.rungs)

    def is_steep_with(self, plan: Plan, runner: Runner) -> bool:
        """At the same sizes."""
        other = Ladder(self.workloads, runner, self.kind, plan)
        other._time([rung.size for rung in self.workload.rungs], limit=self._limit)
        return other.ran_out_of_time or (len(other._rungs) > 1 and other.stays_steep())

    @property
    def whole(self) -> Workload:
        """With all of its rungs."""
        return Workload(self.kind, self.plan, tuple(self._rungs))

    @property
    def _rungs(self) -> list[Rung]:
        return [Rung(size, min(times)) for size, times in sorted(self._times.items()) if times]

    @property
    def _long(self) -> float:
        """Seconds, past what it costs however few the items are."""
        return max(
            TELLING_SECONDS,
            min(4 * self._rungs[0].seconds, _LONGEST_SECONDS + self._rungs[0].seconds),
        )

    @property
    def _limit(self) -> float:
        longest = max((rung.seconds for rung in self._rungs), default=0.0)
        return max(_LONGEST_SECONDS, 4 * self.workloads.usual_seconds, 8 * longest)

    def _next_sizes(self) -> list[int]:
        size, seconds = self._rungs[-1].size, self._rungs[-1].seconds
        exponent, long = self.exponent, seconds >= self._long
        is_telling = long or (size >= TELLING_SIZE and exponent < FLAT)
        if is_telling and (untried := self._untried(size)):
            return untried
        is_clear = exponent >= CLEARLY_STEEP or exponent < FLAT
        if is_telling and (is_clear or seconds * 2**exponent > _LONGEST_SECONDS):
            return []
        wanted = size * (2 if long else (_AIM * self._long / seconds) ** (1 / max(exponent, 1)))
        failed = (each for each, times in self._times.items() if each > size and not times)
        larger = _rounded(
            min(
                wanted,
                TELLING_SIZE if size < TELLING_SIZE and not long else _LARGEST_SIZE,
                size * _LONGEST_INPUT / len(self.workloads.input(self.plan, size).source),
                (size + min(failed, default=math.inf)) / 2,
            )
        )
        return self._untried(larger if larger >= size * _SMALLEST_STEP else size)

    def _untried(self, size: int) -> list[int]:
        return [each for each in _span(size) if each not in self._times]

    def _time(self, sizes: Sequence[int], enough: float | None = None, limit: float = 0.0) -> None:
        """In a fork of its own, so that no cache is warm from the last round. A small call goes
        first, to import what the function imports."""
        workloads, limits = self.workloads, Limits(limit or self._limit, drain=self.workloads.drain)
        inputs = [workloads.input(self.plan, size).source for size in (_FIRST_SIZES[0], *sizes)]
        order = Cost(inputs, limits, workloads.lazy, [*workloads.assume], enough)
        costs = self.runner.ask(order, float | None, limits)[1:]
        for size, cost in zip(sizes, costs, strict=False):
            self._times.setdefault(size, []).extend(filter(None, [cost]))
        if len(costs) < len(sizes) and not (costs and enough and (costs[-1] or 0.0) > enough):
            self._times.setdefault(sizes[len(costs)], [])
            self.ran_out_of_time = True


def ladders(workloads: Workloads, runner: Runner) -> Iterator[Ladder]:
    """Climbed: the typical one, and then one that is harder, if there is any."""
    planner = Planner(workloads, runner)

    def first(kind: Kind, plans: Sequence[Plan]) -> Ladder | None:
        return next(filter(Ladder.climb, (Ladder(workloads, runner, kind, p) for p in plans)), None)

    if typical := first("typical", planner.typical_plans()):
        yield typical
        if hardest := first("hardest", planner.harder_plans(typical.whole)):
            yield hardest


def _span(size: int) -> list[int]:
    if size >= TELLING_SIZE:
        # Outgrowing the processor's cache can triple the cost of an item, but only once. Over a
        # short span that would look quadratic.
        return [size // 16, size // 4, size]
    sizes = (size // 4, size // 2, size) if size >= 64 else (size // 2, size * 3 // 4, size)
    return [each for each in sizes if each >= _FIRST_SIZES[0]]


def _rounded(size: float) -> int:
    """To one that reads well."""
    return int(size if size in (TELLING_SIZE, _LARGEST_SIZE) else float(f"{size:.2g}"))
