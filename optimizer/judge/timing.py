"""Times a candidate against the original in interleaved forks, and says whether it is faster."""

import math
import statistics
from dataclasses import dataclass, replace
from typing import NamedTuple

from optimizer.judge.counterexample import Finding
from optimizer.judge.interval import LOOKS, Interval, interval
from optimizer.judge.outcome import Garbled, Outcome
from optimizer.judge.runner import Input, Limits, Runner, cut_short
from optimizer.judge.sameness import Call, Sameness
from optimizer.judge.types import Speedup
from optimizer.judge.workloads import Workload, Workloads

# What a patch may spend at import for nothing, such as on compiling a pattern. The rest is
# charged to every call, so that work moved to import time is no gain.
_FREE_IMPORT_SECONDS = 0.001
# A gain this far above the threshold is beyond any noise that the control could show.
_BEYOND_NOISE = 1.5
# An interval this tight is good enough to report.
_PRECISE = 1.3
# No further look is taken once a workload has had this long.
_PATIENCE_SECONDS = 30.0


class Sample(NamedTuple):
    seconds: float
    # Processor time that the fork took, seen from outside, beyond what it reported.
    unreported: float
    reset: float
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
    # Why the figure cannot be believed, if it cannot.
    noise: str = ""
    tampered: bool = False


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

    def run(self, workload: Workload, size: int, seconds: float) -> Timing | None:
        """`seconds` is about what the original takes. None where it no longer returns normally."""
        self._input = self._workloads.input(workload.plan, size)
        self._warm = self._workloads.input(workload.plan, workload.rungs[0].size)
        if workload.rungs[0].seconds > 0.001:
            self._warm = self._input._replace(source="")
        self._limits = Limits(1 + 20 * seconds, drain=self._workloads.drain, trace=0)
        try:
            before, after, found = self._sequence(self._candidate)
            noise = self._control() if self._needs_control(found) else ""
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
        hidden = statistics.median(
            b.unreported - a.unreported for a, b in zip(before, after, strict=True)
        )
        saved = speedup.original_seconds - speedup.candidate_seconds
        return Timing(
            speedup, min(s.reset for s in after), noise, hidden > max(saved, 0) / 2 + 0.004
        )

    def _sequence(
        self, other: Runner, most: int = max(LOOKS)
    ) -> tuple[list[Sample], list[Sample], Interval]:
        before: list[Sample] = []
        after: list[Sample] = []
        for look in LOOKS:
            while len(before) < look:
                first = not before and other is self._candidate
                # Who goes first alternates, so that a drift in the machine favours neither.
                order = (self._original, other)[:: -1 if len(before) % 2 else 1]
                samples = {runner: self._sample(runner, first) for runner in order}
                before.append(samples[self._original])
                after.append(samples[other])
                if first or not after[-1].outcome.in_domain:
                    self._compare(before[-1].outcome, after[-1].outcome)
            found = interval(_times(before), _times(after))
            spent = sum(sample.seconds for sample in before + after)
            if look >= most or self._is_clear(found) or spent > _PATIENCE_SECONDS:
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

    def _control(self) -> str:
        """The original against a second import of itself should be a draw."""
        *_, found = self._sequence(self._twin, most=20)
        if found.high < self._threshold * 1.05 and found.low > 1 / (self._threshold * 1.05):
            return ""
        return f"the machine is too noisy: the original against itself read {found.low:.2f}x to {found.high:.2f}x"

    def _sample(self, runner: Runner, check: bool) -> Sample:
        details = {
            "input": self._input.source,
            "warm": self._warm.source,
            "lazy": self._workloads.lazy,
        }
        run = runner.run("time", self._limits, check=check, **details)
        if len(run.items) > 1:
            raise Garbled
        outcome = Outcome.parse(run.items[0]) if run.items else cut_short(run)
        if not outcome.in_domain:
            if runner is not self._candidate:
                raise _Unusable
            return Sample(self._limits.seconds, 0.0, 0.0, outcome)
        total, reset = outcome.facts.get("total"), outcome.facts.get("reset")
        if not all(
            isinstance(x, float) and 0 < x < math.inf for x in (outcome.seconds, total, reset)
        ):
            raise Garbled
        return Sample(
            outcome.seconds, run.cpu - outcome.facts["total"], outcome.facts["reset"], outcome
        )

    def _compare(self, expected: Outcome, actual: Outcome) -> None:
        call = Call(self._input, expected, actual)
        for _, difference in self._sameness.differences([call], self._limits):
            difference = replace(difference, reason=f"when it is timed, {difference.reason}")
            raise Mistimed(self._input, Finding(difference, call, self._limits, ""))


class _Unusable(Exception):
    pass


def _times(samples: list[Sample]) -> tuple[float, ...]:
    charge = max(0.0, min(sample.reset for sample in samples) - _FREE_IMPORT_SECONDS)
    return tuple(sample.seconds + charge for sample in samples)
