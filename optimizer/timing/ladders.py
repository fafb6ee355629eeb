"""Chooses the workloads: ladders of sizes in a typical shape and in the hardest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from optimizer.execution.runner import LONGEST_CALL, Input, Runner
from optimizer.inputs.generate.plans import NUMBER_STYLES, Plan, styles_for
from optimizer.inputs.rendering import build_seconds
from optimizer.timing.emptiness import is_empty
from optimizer.timing.figures import Rung
from optimizer.timing.workloads import Kind, Workload, Workloads

# A workload is judged at its largest rung under about this many seconds.
_LONGEST_RUNG = 0.02
LARGEST_SIZE = 2**14
# Every timed call needs its arguments built anew, so the ladder ends once that takes this long.
_LONGEST_BUILD = 0.003
# Where only numbers grow, nothing has to be built.
_LARGEST_NUMBER = 2**62
# Below a size that the original refuses, closer rungs would differ in time only by noise.
_SMALLEST_STEP = 1.25
# Plans are compared at a size where a quadratic one stands out and still costs little.
_PROBE_SIZE, _PROBE_SECONDS = 192, 0.0005
_RANDOM_PLANS = 10
# Below this, a plan is no harder than the typical one but for noise.
_HARDER = 1.5
# These are for finding differences. Nobody's data looks like them.
_ODD = ("awkward", "huge")
_STILL = ("small", "two", "zero")


def chosen_workloads(empty: Workloads, original: Runner) -> Workloads:
    """From the original alone."""
    return replace(empty, all=tuple(_Chooser(empty, original).choose()))


@dataclass(frozen=True)
class _Chooser:
    _workloads: Workloads
    _runner: Runner

    def choose(self) -> list[Workload]:
        typical = next(
            filter(None, (self._ladder("typical", p) for p in self._typical_plans())), None
        )
        if typical is None:
            still = [Plan(seed, ("small",) * len(seed.parts)) for seed in self._workloads.seeds[:1]]
            still = [plan for plan in still if not self._is_empty(self._workloads.input(plan, 1))]
            typical = next(filter(None, (self._ladder("typical", plan) for plan in still)), None)
        if typical is None:
            return []
        ladders = (self._ladder("hardest", plan) for plan in self._harder_plans(typical)[:3])
        return [typical, *islice(filter(None, ladders), 1)]

    def _options(self, plan: Plan) -> list[tuple[str, ...]]:
        pairs = self._workloads.domain.parts(self._workloads.domain.shape, plan.seed)
        return [styles_for(self._workloads.domain, *pair) for pair in pairs]

    def _typical_plans(self) -> list[Plan]:
        """The most ordinary plans under which the original returns normally."""
        plans = []
        for seed in self._workloads.seeds[:4]:
            options = self._options(Plan(seed, ()))
            grows = any(len(known) > 1 and known is not NUMBER_STYLES for known in options)
            numbers = ("small", "half", "two") if grows else ("size",)
            for rank in range(10 if grows else 1):
                for number in numbers:
                    styles = [
                        number if o is NUMBER_STYLES else o[min(rank, len(o) - 1)] for o in options
                    ]
                    plans.append(Plan(seed, tuple(styles)))
            plans += self._neighbours(Plan(seed, ("small",) * len(options)))
        plans = [plan for plan in plans if set(plan.styles) - set(_STILL)]
        for start in range(0, len(plans), 12):
            some = plans[start : start + 12]
            if usable := [
                p for p, cost in zip(some, self._probe(some, 16), strict=True) if cost is not None
            ]:
                return usable[:3]
        return []

    def _probe(self, plans: Sequence[Plan], size: int) -> list[float | None]:
        seconds = max(_LONGEST_RUNG, 4 * self._workloads.usual_seconds)
        inputs = [self._workloads.input(plan, size) for plan in plans]
        costs = self._workloads.costs(self._runner, inputs, seconds)
        return [None if self._is_empty(i) else cost for i, cost in zip(inputs, costs, strict=True)]

    def _is_empty(self, each: Input) -> bool:
        """A call with nothing in an argument that it needs may do no work at all."""
        pairs = zip(self._workloads.domain.parameters, each.call.parts, strict=True)
        return any(p.is_one_argument and not p.optional and is_empty(part) for p, part in pairs)

    def _neighbours(self, plan: Plan) -> list[Plan]:
        return [
            Plan(plan.seed, (*plan.styles[:place], style, *plan.styles[place + 1 :]))
            for place, known in enumerate(self._options(plan))
            for style in known
            if style not in (plan.styles[place], *_ODD)
        ]

    def _harder_plans(self, typical: Workload) -> list[Plan]:
        """Climb from the typical plan, one argument's style at a time. The hardest comes first."""
        if typical.rungs[0].seconds > _LONGEST_RUNG:
            return []
        cheap = [r.size for r in typical.rungs if r.seconds <= _PROBE_SECONDS] or [
            typical.rungs[0].size
        ]
        numbers_only = self._numbers_only(typical.plan)
        size = min(cheap[-1], 2**20 if numbers_only else _PROBE_SIZE)
        random = Random(self._workloads.seed)
        plans = [typical.plan, *self._neighbours(typical.plan)]
        for seed in self._workloads.seeds[:_RANDOM_PLANS]:
            options = self._options(Plan(seed, ()))
            plans.append(
                Plan(
                    seed,
                    tuple(random.choice([s for s in known if s not in _ODD]) for known in options),
                )
            )
            plans.append(
                Plan(seed, tuple("repeated" if "repeated" in o else o[0] for o in options))
            )
        tried: dict[str, tuple[float, Plan]] = {}
        for _ in range(1 + (len(typical.plan.styles) > 1)):
            plans = [p for p in plans if repr(p) not in tried and set(p.styles) - set(_STILL)]
            for plan, cost in zip(plans, self._probe(plans, size), strict=True):
                tried[repr(plan)] = (cost or 0.0, plan)
            plans = (
                self._neighbours(max(tried.values(), key=lambda pair: pair[0])[1]) if tried else []
            )
        usual = tried.get(repr(typical.plan), (0.0,))[0]
        ranked = sorted(tried.values(), key=lambda pair: -pair[0])
        return [plan for cost, plan in ranked if cost > _HARDER * usual]

    def _numbers_only(self, plan: Plan) -> bool:
        pairs = zip(self._options(plan), plan.styles, strict=True)
        return all(known is NUMBER_STYLES or style == "small" for known, style in pairs)

    def _ladder(self, kind: Kind, plan: Plan) -> Workload | None:
        """Double the size until a call takes too long, then close in on that point."""
        still = not set(plan.styles) - set(_STILL)
        largest = 1 if still else _LARGEST_NUMBER if self._numbers_only(plan) else LARGEST_SIZE
        rungs: list[Rung] = []
        size, too_large, misses = 1 if still else 4, largest * 2, 0
        refused = False
        while misses < 4:
            seconds = 3 * _LONGEST_RUNG if rungs else self._first_rung_limit(kind)
            each = self._workloads.input(plan, size)
            [cost] = self._workloads.costs(self._runner, [each], seconds)
            if cost is not None and cost < seconds and (cost <= _LONGEST_RUNG or not rungs):
                rungs.append(Rung(size, cost))
                if cost > _LONGEST_RUNG / 4 or build_seconds(each.source) > _LONGEST_BUILD:
                    break
            elif cost is None and not rungs and size < min(16, largest):
                size *= 2
                continue
            elif not rungs:
                return None
            else:
                too_large, misses, refused = size, misses + 1, cost is None
            last = rungs[-1]
            step = (
                16
                if last.size >= 2**16 and last.seconds < 1e-4
                else 4
                if last.seconds < 1e-4
                else 2
            )
            step = 2 if build_seconds(each.source) * step > 2 * _LONGEST_BUILD else step
            size = min(last.size * step, (last.size + too_large) // 2, largest)
            if size <= last.size * (_SMALLEST_STEP if refused else 1):
                break
        # Where the size of a number makes no difference, a huge one is no typical call.
        if largest == _LARGEST_NUMBER:
            enough = next(rung.size for rung in rungs if rung.seconds > rungs[-1].seconds / 2.5)
            if enough * 64 < rungs[-1].size:
                rungs = [rung for rung in rungs if rung.size <= max(enough, 1024)]
        return Workload(kind, plan, tuple(rungs))

    def _first_rung_limit(self, kind: Kind) -> float:
        slow = kind == "typical" and self._workloads.usual_seconds > _LONGEST_RUNG
        return LONGEST_CALL if slow else 10 * _LONGEST_RUNG
