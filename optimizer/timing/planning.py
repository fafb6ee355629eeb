"""Chooses how the inputs are grown: in a typical shape, and in those that cost the most."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from optimizer.execution.runner import Input, Runner
from optimizer.inputs.generate.plans import NUMBER_STYLES, Plan, styles_for
from optimizer.timing.emptiness import is_empty
from optimizer.timing.workloads import Workload, Workloads

# A workload is judged at its largest rung under about this many seconds.
LONGEST_RUNG = 0.02
STILL = ("small", "two", "zero")
# Plans are compared at a size where a quadratic one stands out and still costs little.
_PROBE_SIZE, _PROBE_SECONDS = 192, 0.0005
_RANDOM_PLANS = 10
# Below this, a plan is no harder than the typical one but for noise.
_HARDER = 1.5
_MOST_PLANS = 3
# These are for finding differences. Nobody's data looks like them.
_ODD = ("awkward", "huge")


@dataclass(frozen=True)
class Planner:
    _workloads: Workloads
    _runner: Runner

    def _options(self, plan: Plan) -> list[tuple[str, ...]]:
        pairs = self._workloads.domain.parts(self._workloads.domain.shape, plan.seed)
        return [styles_for(self._workloads.domain, *pair) for pair in pairs]

    def typical_plans(self) -> list[Plan]:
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
        plans = [plan for plan in plans if set(plan.styles) - set(STILL)]
        for start in range(0, len(plans), 12):
            some = plans[start : start + 12]
            if usable := [
                p for p, cost in zip(some, self._probe(some, 16), strict=True) if cost is not None
            ]:
                return usable[:_MOST_PLANS]
        return []

    def _probe(self, plans: Sequence[Plan], size: int) -> list[float | None]:
        seconds = max(LONGEST_RUNG, 4 * self._workloads.usual_seconds)
        inputs = [self._workloads.input(plan, size) for plan in plans]
        costs = self._workloads.costs(self._runner, inputs, seconds)
        return [
            None if self.is_empty_call(i) else cost for i, cost in zip(inputs, costs, strict=True)
        ]

    def is_empty_call(self, each: Input) -> bool:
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

    def harder_plans(self, typical: Workload) -> list[Plan]:
        """Climb from the typical plan, one argument's style at a time. The hardest comes first."""
        if typical.rungs[0].seconds > LONGEST_RUNG:
            return []
        cheap = [r.size for r in typical.rungs if r.seconds <= _PROBE_SECONDS] or [
            typical.rungs[0].size
        ]
        numbers_only = self.grows_only_numbers(typical.plan)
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
            plans = [p for p in plans if repr(p) not in tried and set(p.styles) - set(STILL)]
            for plan, cost in zip(plans, self._probe(plans, size), strict=True):
                tried[repr(plan)] = (cost or 0.0, plan)
            plans = (
                self._neighbours(max(tried.values(), key=lambda pair: pair[0])[1]) if tried else []
            )
        usual = tried.get(repr(typical.plan), (0.0,))[0]
        ranked = sorted(tried.values(), key=lambda pair: -pair[0])
        return [plan for cost, plan in ranked if cost > _HARDER * usual][:_MOST_PLANS]

    def grows_only_numbers(self, plan: Plan) -> bool:
        pairs = zip(self._options(plan), plan.styles, strict=True)
        return all(known is NUMBER_STYLES or style == "small" for known, style in pairs)
