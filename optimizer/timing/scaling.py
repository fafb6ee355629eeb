"""How time grows with size, where it goes, and what memory a call needs."""

import math
import statistics
from collections.abc import Sequence
from itertools import combinations
from typing import Literal

from optimizer.execution.runner import Limits, Runner
from optimizer.timing.figures import Curve, HotLine, Memory, Profile, Rung, Scaling
from optimizer.timing.workloads import Workload, Workloads
from sandbox.guest.protocol.calls import LineTimes, MemoryUse, TraceLines, TraceMemory

# Growth is fitted to the last rungs, where fixed costs matter least.
_FITTED_RUNGS = 4
_OVERHEAD_SECONDS = 5e-6
_NAMED = {0: "constant", 1: "linear", 2: "quadratic", 3: "cubic"}
# No polynomial that people write by accident is steeper.
_STEEPEST = 4.5
# Rungs are timed roughly, so only a clear loss counts.
_CLEAR_LOSS = 1.25
_HOT_LINES = 8


def curve(workload: Workload, rungs: Sequence[Rung] | None = None) -> Curve:
    return fitted(workload.kind, tuple(workload.rungs if rungs is None else rungs))


def fitted(kind: Literal["typical", "hardest"], rungs: tuple[Rung, ...]) -> Curve:
    if len(rungs) < 2:
        return Curve(kind, rungs, None, "unknown")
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
    return Curve(kind, rungs, exponent, growth)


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
    workloads: Workloads, workload: Workload, size: int, runners: Sequence[Runner]
) -> Memory | None:
    """`runners` are the original and the candidate."""
    limits = Limits(_room(workload), drain=workloads.drain)
    order = TraceMemory(workloads.input(workload.plan, size).source, limits, workloads.lazy)
    match [each.ask(order, MemoryUse, limits) for each in runners]:
        case [[old], [new]]:
            return Memory(old.peak, new.peak, old.retained, new.retained)
    return None


def profile(
    workloads: Workloads, workload: Workload, runner: Runner, text: str, curves: Sequence[Curve]
) -> Profile | None:
    """`text` is that of the runner's file, and the last curve is this workload's."""
    lines = ["", *text.split("\n")]
    for found in _traced(workloads, workload, runner)[: bool(curves[-1].rungs)]:
        total = sum(seconds for _, _, seconds in found.lines) or 1.0
        hottest = sorted(found.lines, key=lambda line: -line[2])[:_HOT_LINES]
        hot = tuple(
            HotLine(n, "".join(lines[n : n + 1]).strip(), hits, s / total) for n, hits, s in hottest
        )
        description = workloads.describe(workload, workload.size)
        return Profile(hot, tuple(curves), description, curves[-1].rungs[-1].seconds, found.floor)
    return None


def line_seconds(workloads: Workloads, workload: Workload, runner: Runner) -> dict[int, float]:
    """Under the tracer, for each line of the runner's file."""
    found = _traced(workloads, workload, runner)
    return {line: seconds for each in found for line, _, seconds in each.lines}


def _traced(workloads: Workloads, workload: Workload, runner: Runner) -> list[LineTimes]:
    limits = Limits(_room(workload), drain=workloads.drain)
    order = TraceLines(workloads.input(workload.plan, workload.size).source, limits, workloads.lazy)
    return runner.ask(order, LineTimes, limits)
