"""Turns the timings of a candidate that behaves the same into `faster` or `not_faster`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from optimizer.judge.types import Assessment, Verdict
from optimizer.timing.figures import CommandGain, Speedup
from optimizer.timing.race import Race, Timing
from optimizer.timing.workloads import Workload


def of_command(same: Assessment, gain: CommandGain, threshold: float) -> Assessment:
    assert gain.ratio and gain.low and gain.high
    times = gain.original_seconds, gain.candidate_seconds
    speedup = Speedup(gain.ratio, gain.low, gain.high, "command", 1, f"`{gain.command}`", *times)
    verdict, reason = Verdict.FASTER, _figure(speedup)
    if gain.low <= threshold:
        verdict, reason = Verdict.NOT_FASTER, f"no gain clearly above {threshold:.2f}x: {reason}"
        reason += f"; it spends only {gain.share:.0%} of its time in the changed code" * (
            gain.share < 1 - 1 / threshold
        )
    return replace(
        same, verdict=verdict, reason=reason, speedup=speedup, timings=(speedup,), command=gain
    )


def of_entry_points(
    same: Assessment, timed: Mapping[str, Assessment], *, is_named: bool
) -> Assessment:
    """The one that saves the most is the headline, unless another loses more than that."""

    def saved(label: str) -> float:
        speedup = timed[label].speedup
        return speedup.original_seconds - speedup.candidate_seconds if speedup else 0.0

    if not timed:
        reason = "the same, but nothing that could be timed runs the changed code; give --workload"
        return replace(same, verdict=Verdict.NOT_FASTER, reason=reason)
    order = (Verdict.DIFFERENT, Verdict.INVALID, Verdict.FASTER, Verdict.NOT_FASTER)
    label = min(
        timed,
        key=lambda each: (order.index(timed[each].verdict), not timed[each].speedup, -saved(each)),
    )
    worst = min(timed, key=saved)
    loss = timed[worst].speedup
    if (
        timed[label].verdict is Verdict.FASTER
        and loss
        and loss.high < 1
        and -saved(worst) > saved(label)
    ):
        label = worst
    verdicts = (
        replace(e, verdict=timed[e.target].verdict) if e.target in timed else e
        for e in same.entry_points
    )
    where = "" if is_named and len(timed) == 1 else f"{label}: "
    return replace(timed[label], reason=where + timed[label].reason, entry_points=tuple(verdicts))


def rule(same: Assessment, race: Race, switch: Sequence[Timing]) -> Assessment:
    """`switch` holds timings past a size at which the candidate changes path."""
    workloads, threshold = race.workloads.all, race.threshold
    runs = {w.kind: race.run(w, w.size, w.rungs[-1].seconds) for w in workloads}
    timed = rule_on(same, [timing for timing in [*runs.values(), *switch] if timing], threshold)
    if timed.verdict is Verdict.FASTER and (headline := timed.speedup):
        for loss in (speedup for speedup in timed.timings if speedup.high < 1 / threshold):
            if _outweighs(loss, headline, race, workloads):
                figures = f"{_figure(loss)}, against {_figure(headline)}"
                reason = f"it loses more than it saves: {figures}"
                return replace(timed, verdict=Verdict.NOT_FASTER, reason=reason, speedup=loss)
    elif timed.speedup and (small := race.gain_on_smaller(workloads[0])):
        # It explains the verdict and does not change it: the sizes that decide were fixed first.
        advice = f"it is {_figure(small)}, so give --workload if real calls are that small"
        return replace(timed, reason=f"{timed.reason}; {advice}")
    return timed


def rule_on(same: Assessment, timings: Sequence[Timing], threshold: float) -> Assessment:
    """The first timing with a significant gain is the headline."""
    if not timings:
        reason = "the same, but no input could be grown to time it on; give an --example"
        return replace(same, verdict=Verdict.NOT_FASTER, reason=reason)
    if any(timing.tampered for timing in timings):
        reason = "it takes time that its own process does not report; leave the clock alone"
        return replace(same, verdict=Verdict.INVALID, reason=reason)
    gains = [t.speedup for t in timings if t.is_gain(threshold)]
    headline = gains[0] if gains else timings[0].speedup
    timed = replace(
        same,
        speedup=headline,
        timings=tuple(timing.speedup for timing in timings),
        import_seconds=min(timing.import_seconds for timing in timings),
        first_call_seconds=min(timing.first_call_seconds for timing in timings),
    )
    if not gains:
        noise = next((timing.noise for timing in timings if timing.noise), "")
        reason = noise or f"no gain clearly above {threshold:.2f}x: {_figure(headline)}"
        return replace(timed, verdict=Verdict.NOT_FASTER, reason=reason)
    return replace(timed, verdict=Verdict.FASTER, reason=_figure(headline))


def _figure(speedup: Speedup) -> str:
    on = f"the {speedup.workload} workload of size {speedup.size:,}"
    on = speedup.description if speedup.workload == "command" else on
    return f"{speedup.estimate:,.2f}x ({speedup.low:,.2f} to {speedup.high:,.2f}) on {on}"


def _outweighs(loss: Speedup, gain: Speedup, race: Race, workloads: Sequence[Workload]) -> bool:
    """Whether, at one size, one shape loses more time than the other saves."""
    if loss.workload == gain.workload:
        return loss.size > gain.size
    size = min(loss.size, gain.size)
    saved = 0.0
    for speedup in (loss, gain):
        if speedup.size != size:
            workload = next(each for each in workloads if each.kind == speedup.workload)
            if not (timing := race.run(workload, size, speedup.original_seconds)):
                return True
            speedup = timing.speedup
        saved += speedup.original_seconds - speedup.candidate_seconds
    return saved < 0
