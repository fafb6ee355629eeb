"""Chooses the workloads: ladders of sizes in a typical shape and in the hardest."""

from dataclasses import dataclass, replace
from itertools import islice

from optimizer.execution.runner import LONGEST_CALL, Runner
from optimizer.inputs.generate.plans import Plan
from optimizer.inputs.rendering import build_seconds
from optimizer.timing.figures import Rung
from optimizer.timing.planning import LONGEST_RUNG, STILL, Planner
from optimizer.timing.workloads import Kind, Workload, Workloads

_LARGEST_SIZE = 2**14
# Every timed call needs its arguments built anew, so the ladder ends once that takes this long.
_LONGEST_BUILD = 0.003
# Where only numbers grow, nothing has to be built.
_LARGEST_NUMBER = 2**62
# Below a size that the original refuses, closer rungs would differ in time only by noise.
_SMALLEST_STEP = 1.25


def chosen_workloads(empty: Workloads, original: Runner) -> Workloads:
    """From the original alone."""
    return replace(empty, all=tuple(_Chooser(empty, original, Planner(empty, original)).choose()))


@dataclass(frozen=True)
class _Chooser:
    _workloads: Workloads
    _runner: Runner
    _planner: Planner

    def choose(self) -> list[Workload]:
        typical = next(
            filter(None, (self._ladder("typical", p) for p in self._planner.typical_plans())), None
        )
        if typical is None:
            still = [Plan(seed, ("small",) * len(seed.parts)) for seed in self._workloads.seeds[:1]]
            still = [
                plan
                for plan in still
                if not self._planner.is_empty_call(self._workloads.input(plan, 1))
            ]
            typical = next(filter(None, (self._ladder("typical", plan) for plan in still)), None)
        if typical is None:
            return []
        ladders = (self._ladder("hardest", plan) for plan in self._planner.harder_plans(typical))
        return [typical, *islice(filter(None, ladders), 1)]

    def _ladder(self, kind: Kind, plan: Plan) -> Workload | None:
        """Double the size until a call takes too long, then close in on that point."""
        still = not set(plan.styles) - set(STILL)
        largest = _LARGEST_NUMBER if self._planner.grows_only_numbers(plan) else _LARGEST_SIZE
        largest = 1 if still else largest
        rungs: list[Rung] = []
        size, too_large, misses = 1 if still else 4, largest * 2, 0
        refused = False
        while misses < 4:
            seconds = 3 * LONGEST_RUNG if rungs else self._first_rung_limit(kind)
            each = self._workloads.input(plan, size)
            [cost] = self._workloads.costs(self._runner, [each], seconds)
            if cost is not None and cost < seconds and (cost <= LONGEST_RUNG or not rungs):
                rungs.append(Rung(size, cost))
                if cost > LONGEST_RUNG / 4 or build_seconds(each.source) > _LONGEST_BUILD:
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
        slow = kind == "typical" and self._workloads.usual_seconds > LONGEST_RUNG
        return LONGEST_CALL if slow else 10 * LONGEST_RUNG
