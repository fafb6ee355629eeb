"""How time grows with size, where it goes, and what memory a call needs."""

import math
import statistics
from collections.abc import Sequence
from itertools import combinations

from optimizer.execution.runner import Limits, Runner
from optimizer.judge.search.coverage import Code
from optimizer.judge.types import Curve, HotLine, Memory, Profile, Rung, Scaling, Speedup
from optimizer.timing.workloads import Workload, Workloads

# Growth is fitted to the last rungs, where fixed costs matter least.
_FITTED_RUNGS = 4
_OVERHEAD_SECONDS = 5e-6
_NAMED = {0: "constant", 1: "linear", 2: "quadratic", 3: "cubic"}
# No polynomial that people write by accident is steeper.
_STEEPEST = 4.5
# Rungs are timed roughly, so only a clear loss counts.
_CLEAR_LOSS = 1.25
_PROFILED_LINES = 1_000_000
_HOT_LINES = 8


def curve(workload: Workload, rungs: Sequence[Rung] | None = None) -> Curve:
    rungs = tuple(workload.rungs if rungs is None else rungs)
    if len(rungs) < 2:
        return Curve(workload.kind, rungs, None, "unknown")
    last = rungs[-_FITTED_RUNGS:]
    telling = [rung for rung in last if rung.seconds > _OVERHEAD_SECONDS]
    points = [
        (math.log(rung.size), math.log(rung.seconds))
        for rung in (telling if len(telling) > 1 else last)
    ]
    # The median slope, so that one disturbed rung does not tilt it.
    slopes = [(b[1] - a[1]) / (b[0] - a[0]) for a, b in combinations(points, 2)]
    exponent = max(0.0, statistics.median(slopes))
    growth = f"n^{exponent:.1f}"
    if exponent > _STEEPEST:
        growth = "exponential"
    elif abs(exponent - round(exponent)) < 0.3:
        growth = _NAMED.get(round(exponent), growth)
    return Curve(workload.kind, rungs, exponent, growth)


def measured_curve(workloads: Workloads, workload: Workload, runner: Runner) -> Curve:
    inputs = [workloads.input(workload.plan, rung.size) for rung in workload.rungs]
    costs = workloads.costs(runner, inputs, _room(workload))
    pairs = zip(workload.rungs, costs, strict=True)
    return curve(
        workload,
        [Rung(rung.size, cost) for rung, cost in pairs if isinstance(cost, float) and cost > 0],
    )


def _room(workload: Workload) -> float:
    return 2 + 40 * workload.rungs[-1].seconds


def scaling(
    workloads: Workloads, workload: Workload, original: Runner, candidate: Runner
) -> Scaling:
    before, after = (measured_curve(workloads, workload, each) for each in (original, candidate))
    usual = {rung.size: rung.seconds for rung in before.rungs}
    slower = tuple(
        r.size for r in after.rungs if r.seconds > _CLEAR_LOSS * usual.get(r.size, math.inf)
    )
    wins = [
        r.size
        for r in after.rungs
        if slower and r.size > slower[-1] and r.seconds < usual.get(r.size, 0)
    ]
    return Scaling(before, after, slower, wins[0] if wins else None)


def memory(
    workloads: Workloads, headline: Speedup, original: Runner, candidate: Runner
) -> Memory | None:
    workload = next(each for each in workloads.all if each.kind == headline.workload)
    source = workloads.input(workload.plan, headline.size).source
    limits = Limits(2 + 40 * headline.original_seconds, drain=workloads.drain)
    answers = [
        each.ask("memory", limits, input=source, lazy=workloads.lazy)
        for each in (original, candidate)
    ]
    match answers:
        case [[[int(peak), int(kept)]], [[int(new_peak), int(new_kept)]]]:
            return Memory(peak, new_peak, kept, new_kept)
    return None


def profile(
    workloads: Workloads, runner: Runner, code: Code, curves: Sequence[Curve]
) -> Profile | None:
    workload = workloads.all[-1]
    source = workloads.input(workload.plan, workload.size).source
    limits = Limits(_room(workload), drain=workloads.drain, trace=_PROFILED_LINES)
    match runner.ask("profile", limits, input=source, lazy=workloads.lazy):
        case [{"lines": list(lines), "floor": float(floor)}] if curves[-1].rungs:
            total = sum(seconds for _, _, seconds in lines) or 1.0
            hot = [
                HotLine(line, code.line(line), hits, seconds / total)
                for line, hits, seconds in lines
            ]
            hot.sort(key=lambda line: -line.share)
            description = workloads.describe(workload.plan, workload.size)
            return Profile(
                tuple(hot[:_HOT_LINES]),
                tuple(curves),
                description,
                curves[-1].rungs[-1].seconds,
                floor,
            )
    return None
