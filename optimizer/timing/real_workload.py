"""The calls that `--workload` made, as the only workload that decides what is faster."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from optimizer.execution.runner import Input
from optimizer.inputs.generate.plans import Plan
from optimizer.judge.baseline.corpus import Corpus
from optimizer.judge.baseline.recording import RealCall, Recording
from optimizer.judge.types import Rung, Speedup
from optimizer.timing.race import Race, Timing
from optimizer.timing.workloads import Workload, Workloads

# The command's time in the target is cut into this many equal parts, and one call stands for each.
_PARTS = 7


class RealWorkload(Workloads):
    """`all` holds the call that stands for the most time, for the profile and the memory."""

    def __init__(self, corpus: Corpus, recording: Recording) -> None:
        self._recording = recording
        self._calls = _representatives([real for real in recording.calls if real.returned])
        self._timed = [
            Workload("typical", Plan(real.call, (str(place),)), (Rung(real.size, real.seconds),))
            for place, (real, _) in enumerate(self._calls)
        ]
        super().__init__(corpus, fixed=self._timed[:1])
        self.lazy |= any(real.taken is not None for real, _ in self._calls)

    def input(self, plan: Plan, size: int) -> Input:
        return self._original.input(plan.seed)

    def describe(self, plan: Plan, size: int) -> str:
        return f"a call that `{self._recording.execution.command}` makes"

    def race(self, race: Race) -> Timing | None:
        """One timing for all the calls, each counting as much as it does in the command."""
        timings: list[tuple[Timing, float]] = []
        drain = self.drain
        for workload, (real, share) in zip(self._timed, self._calls, strict=True):
            # The command pays only for the items that it takes.
            self.drain = real.taken + 1 if real.taken else drain
            if timing := race.run(workload, real.size, real.seconds):
                timings.append((timing, share))
        self.drain = drain
        if not timings:
            return None
        total = sum(share for _, share in timings)
        noisy = sum(share for timing, share in timings if timing.noise) > total / 2
        return replace(
            timings[0][0],
            speedup=self._combined([(timing.speedup, share / total) for timing, share in timings]),
            noise=max(timing.noise for timing, _ in timings) if noisy else "",
            tampered=any(timing.tampered for timing, _ in timings),
        )

    def _combined(self, parts: Sequence[tuple[Speedup, float]]) -> Speedup:
        """The ends of the intervals are combined as the estimates are, which only widens them."""
        estimate, low, high = (
            1 / sum(share / getattr(speedup, end) for speedup, share in parts)
            for end in ("estimate", "low", "high")
        )
        speedups = [speedup for speedup, _ in parts]
        counts = [share / speedup.original_seconds for speedup, share in parts]

        def per_call(times: Sequence[float]) -> float:
            return sum(n * time for n, time in zip(counts, times, strict=True)) / sum(counts)

        recording = self._recording
        return Speedup(
            estimate,
            low,
            high,
            "recorded",
            max(real.size for real, _ in self._calls),
            f"{len(parts)} of the {recording.count:,} call(s) in `{recording.execution.command}`",
            per_call([speedup.original_seconds for speedup in speedups]),
            per_call([speedup.candidate_seconds for speedup in speedups]),
            tuple(map(per_call, zip(*(s.original_samples for s in speedups), strict=False))),
            tuple(map(per_call, zip(*(s.candidate_samples for s in speedups), strict=False))),
        )


def _representatives(calls: Sequence[RealCall]) -> list[tuple[RealCall, float]]:
    """Calls at even steps through the time, each with the share of it that it stands for."""
    if not calls:
        return []
    ordered = sorted(calls, key=lambda real: -real.seconds)
    ends = list(accumulate(max(real.weight, 1e-12) for real in ordered))
    hits = Counter(bisect(ends, ends[-1] * (part + 0.5) / _PARTS) for part in range(_PARTS))
    return [(ordered[place], count / _PARTS) for place, count in hits.most_common()]
