"""Times a candidate against the original in interleaved forks, and says whether it is faster."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, cast

from optimizer.execution.outcome import Garbled, Outcome
from optimizer.execution.runner import Input, Limits, Runner, cut_short
from optimizer.judge.compare.sameness import Call, Sameness
from optimizer.judge.search.counterexample import Finding
from optimizer.judge.types import Speedup
from optimizer.timing.interval import LOOKS, Interval, interval
from optimizer.timing.workloads import Workload, Workloads

# What a patch may spend at import for nothing, such as on compiling a pattern. The rest is
# charged to every call, so that work moved to import time is no gain.
_FREE_IMPORT_SECONDS = 0.001
# A gain this far above the threshold is beyond any noise that the control could show.
_BEYOND_NOISE = 1.5
# One rough time of each version can show a gain of this much.
_PLAIN_GAIN = 2
# An interval this tight is good enough to report.
_PRECISE = 1.3
# A fork's first call pays for page faults, which would shrink a ratio. From here up they are lost
# in the call. Both versions are timed alike unless the candidate is so many times quicker.
_ONE_CALL_SECONDS = 0.025
_REPEATED_GAIN = 16
# A smaller saving is lost in the cost of a fork.
_AUDITED_SECONDS = 0.003
_AUDITS = 6
_COLD_NOISE_SECONDS = 5e-5
# From here up, first calls are steady enough to bear out a small gain too.
_STEADY_COLD_SECONDS = 0.002
# No further look is taken once a workload has had this long.
_PATIENCE_SECONDS = 30.0


class Sample(NamedTuple):
    seconds: float
    outside: float  # the fork's whole processor time, by a clock that it cannot reach
    reset: float
    first_call: float
    cold: float  # the fork's first timed call, which nothing can have remembered
    outcome: Outcome


class Mistimed(Exception):
    """A timed call did not do what the original's did."""

    def __init__(self, each: Input, finding: Finding) -> None:
        self.input = each
        self.finding = finding


@dataclass(frozen=True)
class Timing:
    speedup: Speedup
    import_seconds: float
    first_call_seconds: float
    # Why the figure cannot be believed, if it cannot.
    noise: str = ""
    tampered: bool = False

    def is_gain(self, threshold: float) -> bool:
        return self.speedup.low > threshold and not self.noise and not self.tampered


class Race:
    """The original against one candidate."""

    def __init__(
        self,
        workloads: Workloads,
        original: Runner,
        twin: Runner,
        candidate: Runner,
        sameness: Sameness,
        threshold: float,
    ) -> None:
        self._workloads = workloads
        self._original = original
        self._twin = twin
        self._candidate = candidate
        self._sameness = sameness
        self._threshold = threshold
        self._audited = False

    def run(self, workload: Workload, size: int, seconds: float) -> Timing | None:
        """`seconds` is about what the original takes. None where it no longer returns normally."""
        self._input = self._workloads.input(workload.plan, size)
        self._warm = self._workloads.input(workload.plan, workload.rungs[0].size)
        if workload.rungs[0].seconds > 0.001:
            self._warm = self._input._replace(source="")
        self._limits = Limits(1 + 20 * seconds, drain=self._workloads.drain, trace=0)
        self._repeat_below = math.inf if seconds < _ONE_CALL_SECONDS else seconds / _REPEATED_GAIN
        try:
            before, after, found = self._sequence(self._candidate, self._is_clear)
            noise = self._control(found) if self._needs_control(found) else ""
        except _Unusable:
            return None
        times = _times(before), _times(after)
        speedup = Speedup(
            *found,
            workload.kind,
            size,
            self._workloads.describe(workload.plan, size),
            statistics.median(times[0]),
            statistics.median(times[1]),
            *times,
        )

        saved = speedup.original_seconds - speedup.candidate_seconds
        first_call = min(s.first_call for s in after) - min(s.first_call for s in before)
        tampered = found.low > self._threshold and not self._seen_from_outside(saved)
        return Timing(speedup, min(s.reset for s in after), max(first_call, 0.0), noise, tampered)

    def gain_on_smaller(self, workload: Workload) -> Speedup | None:
        """The gain on the largest earlier rung where the candidate is plainly quicker, if any."""
        rungs = workload.rungs[:-1]
        inputs = [self._workloads.input(workload.plan, rung.size) for rung in rungs]
        limit = 1 + 20 * workload.rungs[-1].seconds
        costs = [self._workloads.costs(r, inputs, limit) for r in (self._original, self._candidate)]
        quicker = [
            rung
            for rung, old, new in zip(rungs, *costs, strict=False)
            if old and isinstance(new, float) and old > _PLAIN_GAIN * new
        ]
        timing = self.run(workload, quicker[-1].size, quicker[-1].seconds) if quicker else None
        return timing.speedup if timing and timing.is_gain(self._threshold) else None

    def _seen_from_outside(self, saved: float) -> bool:
        """Whether whole forks, of one call each, bear out the saving that they report."""
        if self._audited or saved < _AUDITED_SECONDS or not self._warm.source:
            return True
        least = [math.inf] * 4
        runs = list(product((self._original, self._candidate), (self._input, self._warm)))
        for _ in range(_AUDITS):
            taken = [self._sample(runner, each, once=True) for runner, each in runs]
            # A call that waits costs the fork no processor time.
            if taken[0].outside < taken[0].seconds:
                return True
            least = [min(old, new.outside) for old, new in zip(least, taken, strict=True)]
            if (least[0] - least[1]) - (least[2] - least[3]) > saved / 4:
                self._audited = True
                return True
        return False

    def _sequence(
        self, other: Runner, is_clear: Callable[[Interval], bool]
    ) -> tuple[list[Sample], list[Sample], Interval]:
        before: list[Sample] = []
        after: list[Sample] = []
        for look in LOOKS:
            while len(before) < look:
                first = not before and other is self._candidate
                # Who goes first alternates, so that a drift in the machine favours neither.
                order = (self._original, other)[:: -1 if len(before) % 2 else 1]
                samples = {
                    runner: self._sample(runner, self._input, check=first) for runner in order
                }
                before.append(samples[self._original])
                after.append(samples[other])
                if first or not after[-1].outcome.in_domain:
                    self._compare(before[-1].outcome, after[-1].outcome)
            if _gains_only_on_repeats(before, after):
                before, after = (
                    [s._replace(seconds=s.cold) for s in side] for side in (before, after)
                )
            found = interval(_times(before), _times(after))
            spent = sum(sample.seconds for sample in before + after)
            if is_clear(found) or spent > _PATIENCE_SECONDS:
                break
        return before, after, found

    def _is_clear(self, found: Interval) -> bool:
        if found.low > self._threshold:
            return found.high / found.low < _PRECISE or found.low > 20
        return found.high < self._threshold

    def _needs_control(self, found: Interval) -> bool:
        if found.low > self._threshold:
            return found.low < self._threshold * _BEYOND_NOISE
        return found.estimate > self._threshold

    def _control(self, gain: Interval) -> str:
        """The original against a second import of itself must be closer than the gain."""
        bound = max(gain.low, self._threshold)

        def is_draw(found: Interval) -> bool:
            return 1 / bound < found.low and found.high < bound

        *_, found = self._sequence(self._twin, is_draw)
        if is_draw(found):
            return ""
        read = f"{found.low:.2f}x to {found.high:.2f}x"
        return f"the machine is too noisy: the original against itself read {read}"

    def _sample(
        self, runner: Runner, each: Input, *, check: bool = False, once: bool = False
    ) -> Sample:
        details = {
            "input": each.source,
            "warm": self._warm.source,
            "lazy": self._workloads.lazy,
        }
        run = runner.run(
            "time",
            self._limits,
            check=check,
            repeat_below=0 if once else self._repeat_below,
            **details,
        )
        if len(run.items) > 1:
            raise Garbled
        outcome = Outcome.parse(run.items[0]) if run.items else cut_short(run)
        if not outcome.in_domain:
            if runner is not self._candidate:
                raise _Unusable
            return Sample(self._limits.seconds, run.cpu, 0.0, 0.0, self._limits.seconds, outcome)
        costs = [outcome.facts.get(name) for name in ("reset", "first_call", "cold")]
        if not 0 < outcome.seconds < math.inf or not all(isinstance(x, float) for x in costs):
            raise Garbled
        return Sample(outcome.seconds, run.cpu, *cast(tuple[float, float, float], costs), outcome)

    def _compare(self, expected: Outcome, actual: Outcome) -> None:
        call = Call(self._input, expected, actual)
        for _, difference in self._sameness.differences([call], self._limits):
            difference = replace(difference, reason=f"when it is timed, {difference.reason}")
            raise Mistimed(self._input, Finding(difference, call, self._limits, ""))


class _Unusable(Exception):
    pass


def _gains_only_on_repeats(before: list[Sample], after: list[Sample]) -> bool:
    """A cache that no reset reaches shows as a gain that the first calls do not share."""
    old, new = (min(sample.seconds for sample in side) for side in (before, after))
    cold_saving = min(s.cold for s in before) - min(s.cold for s in after)
    telling = old > 2 * new or old > _STEADY_COLD_SECONDS
    return telling and old - new > _COLD_NOISE_SECONDS and cold_saving < (old - new) / 5


def _times(samples: list[Sample]) -> tuple[float, ...]:
    charge = max(0.0, min(sample.reset for sample in samples) - _FREE_IMPORT_SECONDS)
    return tuple(sample.seconds + charge for sample in samples)
