"""Times a candidate against the original in interleaved forks, and says whether it is faster."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from optimizer.execution.outcome import Garbled, Outcome
from optimizer.execution.runner import Input, Limits, Runner
from optimizer.timing.figures import Speedup
from optimizer.timing.interval import LOOKS, Interval, interval
from optimizer.timing.workloads import Workload, Workloads
from sandbox.guest.protocol.calls import Time

# What a change may spend at import for nothing, such as on compiling a pattern. The rest is
# charged to every call, so that work moved to import time is no gain.
_FREE_IMPORT_SECONDS = 0.001
# A gain this far above the threshold is beyond any noise that the control could show.
_BEYOND_NOISE = 1.5
# One rough time of each version can show a gain of this much.
_PLAIN_GAIN = 2
# An interval this tight is good enough to report.
_PRECISE = 1.3
# So is any interval above this.
_HUGE_GAIN = 20
# A smallest rung that takes longer is no way to warm up.
_WARMING_SECONDS = 0.001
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


@dataclass(frozen=True)
class Race:
    """The original against one candidate. The caller keeps the machine quiet."""

    workloads: Workloads
    original: Runner
    twin: Runner
    candidate: Runner
    threshold: float
    # Is shown what both did on a timed input, and may raise.
    compare: Callable[[Input, Outcome, Outcome, Limits], None] = lambda *_: None

    def run(self, workload: Workload, size: int, seconds: float) -> Timing | None:
        """`seconds` is about what the original takes. None where it no longer returns normally."""
        workloads, first = self.workloads, workload.rungs[0]
        each = workloads.input(workload.plan, size)
        warm = workloads.input(workload.plan, first.size).source * (
            first.seconds <= _WARMING_SECONDS
        )
        repeat_below = math.inf if seconds < _ONE_CALL_SECONDS else seconds / _REPEATED_GAIN
        limits = Limits(_room(seconds), drain=workload.drain or workloads.drain)
        order = Time(each.source, warm, limits, workloads.lazy, False, repeat_below)
        try:
            before, after, found = self._sequence(self.candidate, order, self._is_clear, each)
            noise = self._control(order, found) if self._needs_control(found) else ""
            times = _times(before), _times(after)
            old, new = map(statistics.median, times)
            tampered = found.low > self.threshold and not self._seen_from_outside(order, old - new)
        except _Unusable:
            return None
        speedup = Speedup(
            *found, workload.kind, size, workloads.describe(workload, size), old, new, *times
        )
        first_call = min(s.first_call for s in after) - min(s.first_call for s in before)
        return Timing(speedup, min(s.reset for s in after), max(first_call, 0.0), noise, tampered)

    def gain_on_smaller(self, workload: Workload) -> Speedup | None:
        """The gain on the largest earlier rung where the candidate is plainly quicker, if any."""
        rungs, limit = workload.rungs[:-1], _room(workload.rungs[-1].seconds)
        inputs = [self.workloads.input(workload.plan, rung.size) for rung in rungs]
        costs = [self.workloads.costs(r, inputs, limit) for r in (self.original, self.candidate)]
        quicker = [
            rung
            for rung, old, new in zip(rungs, *costs, strict=False)
            if old and isinstance(new, float) and old > _PLAIN_GAIN * new
        ]
        timing = self.run(workload, quicker[-1].size, quicker[-1].seconds) if quicker else None
        return timing.speedup if timing and timing.is_gain(self.threshold) else None

    def _seen_from_outside(self, order: Time, saved: float) -> bool:
        """Whether whole forks, of one call each, bear out the saving that they report."""
        if saved < _AUDITED_SECONDS or not order.warm:
            return True
        least = [math.inf] * 4
        orders = (replace(order, input=each, repeat_below=0) for each in (order.input, order.warm))
        runs = list(product((self.original, self.candidate), orders))
        for _ in range(_AUDITS):
            taken = [self._sample(*run) for run in runs]
            # A call that waits costs the fork no processor time.
            if taken[0].outside < taken[0].seconds:
                return True
            least = [min(old, new.outside) for old, new in zip(least, taken, strict=True)]
            if (least[0] - least[1]) - (least[2] - least[3]) > saved / 4:
                return True
        return False

    def _sequence(
        self,
        other: Runner,
        order: Time,
        is_clear: Callable[[Interval], bool],
        checked: Input | None = None,
    ) -> tuple[list[Sample], list[Sample], Interval]:
        before: list[Sample] = []
        after: list[Sample] = []
        for look in LOOKS:
            while len(before) < look:
                now = replace(order, check=bool(checked) and not before)
                # Who goes first alternates, so that a drift in the machine favours neither.
                for runner, samples in ((self.original, before), (other, after))[
                    :: -1 if len(before) % 2 else 1
                ]:
                    samples.append(self._sample(runner, now))
                if checked and (now.check or not after[-1].outcome.in_domain):
                    self.compare(checked, before[-1].outcome, after[-1].outcome, order.limits)
            if _gains_only_on_repeats(before, after):
                before, after = (
                    [s._replace(seconds=s.cold) for s in side] for side in (before, after)
                )
            found = interval(_times(before), _times(after))
            if (
                is_clear(found)
                or sum(sample.seconds for sample in before + after) > _PATIENCE_SECONDS
            ):
                break
        return before, after, found

    def _is_clear(self, found: Interval) -> bool:
        if found.low > self.threshold:
            return found.high / found.low < _PRECISE or found.low > _HUGE_GAIN
        return found.high < self.threshold

    def _needs_control(self, found: Interval) -> bool:
        if found.low > self.threshold:
            return found.low < self.threshold * _BEYOND_NOISE
        return found.estimate > self.threshold

    def _control(self, order: Time, gain: Interval) -> str:
        """The original against a second import of itself must be closer than the gain."""
        bound = max(gain.low, self.threshold)

        def is_draw(found: Interval) -> bool:
            return 1 / bound < found.low and found.high < bound

        *_, found = self._sequence(self.twin, order, is_draw)
        if is_draw(found):
            return ""
        read = f"{found.low:.2f}x to {found.high:.2f}x"
        return f"the machine is too noisy: the original against itself read {read}"

    def _sample(self, runner: Runner, order: Time) -> Sample:
        outcome, outside = runner.time(order)
        if not outcome.in_domain:
            if runner is not self.candidate:
                raise _Unusable
            return Sample(order.limits.seconds, outside, 0.0, 0.0, order.limits.seconds, outcome)
        if not 0 < outcome.seconds < math.inf or (times := outcome.facts.times) is None:
            raise Garbled
        return Sample(outcome.seconds, outside, times.reset, times.first_call, times.cold, outcome)


def _room(seconds: float) -> float:
    """A candidate that needs more is no faster in any case."""
    return 1 + 20 * seconds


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
