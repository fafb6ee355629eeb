"""The calls that `--workload` made, as the only workloads that decide what is faster."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from optimizer.inputs.generate.plans import Plan
from optimizer.inputs.recipes import Node
from optimizer.timing.figures import Rung, Speedup
from optimizer.timing.race import Timing
from optimizer.timing.workloads import Workload, Workloads

# The command's time in the target is cut into this many equal parts, and one call stands for each.
_PARTS = 7


@dataclass(frozen=True)
class RealCall:
    call: Node
    likeness: Node | None  # a small call much like it, where it is too large or opaque to vary
    size: int
    returned: bool
    seconds: float
    taken: int | None  # how many items the caller took of a generator
    weight: float  # the command's seconds that it stands for


def recorded_workloads(empty: Workloads, command: str, calls: Sequence[RealCall]) -> Workloads:
    """Calls at even steps through the time. The first stands for the most."""
    ordered = sorted((real for real in calls if real.returned), key=lambda real: -real.seconds)
    ends = list(accumulate(max(real.weight, 1e-12) for real in ordered))
    steps = (ends[-1] * (part + 0.5) / _PARTS for part in range(_PARTS * bool(ends)))
    chosen = [
        (ordered[n], count) for n, count in Counter(bisect(ends, s) for s in steps).most_common()
    ]
    workloads = tuple(
        Workload(
            "typical",
            Plan(real.call, ("small",) * len(real.call.parts)),
            (Rung(real.size, real.seconds),),
            f"a call that `{command}` makes",
            # The command pays only for the items that it takes.
            real.taken and real.taken + 1,
            count / _PARTS,
        )
        for real, count in chosen
    )
    return replace(
        empty, all=workloads, lazy=empty.lazy or any(r.taken is not None for r, _ in chosen)
    )


def combined(timings: Sequence[tuple[Timing, float]], description: str) -> Timing:
    """One timing for all, each counting by its share. The ends of the intervals are combined as
    the estimates are, which only widens them."""
    total = sum(share for _, share in timings)
    parts = [(timing.speedup, share / total) for timing, share in timings]
    estimate, low, high = (
        1 / sum(share / getattr(speedup, end) for speedup, share in parts)
        for end in ("estimate", "low", "high")
    )
    speedups = [speedup for speedup, _ in parts]
    counts = [share / speedup.original_seconds for speedup, share in parts]

    def per_call(times: Sequence[float]) -> float:
        return sum(n * time for n, time in zip(counts, times, strict=True)) / sum(counts)

    speedup = Speedup(
        estimate,
        low,
        high,
        "recorded",
        max(each.size for each in speedups),
        description,
        per_call([speedup.original_seconds for speedup in speedups]),
        per_call([speedup.candidate_seconds for speedup in speedups]),
        tuple(map(per_call, zip(*(s.original_samples for s in speedups), strict=False))),
        tuple(map(per_call, zip(*(s.candidate_samples for s in speedups), strict=False))),
    )
    noisy = sum(share for timing, share in timings if timing.noise) > total / 2
    return replace(
        timings[0][0],
        speedup=speedup,
        noise=max(timing.noise for timing, _ in timings) if noisy else "",
        tampered=any(timing.tampered for timing, _ in timings),
    )
