"""What was measured of a candidate, in words, as pairs of a label and a sentence."""

from collections.abc import Iterator

from optimizer.judge.types import Assessment, Evidence
from optimizer.timing.figures import CommandGain, Memory, Scaling, Speedup
from optimizer.units import byte_size, counted, duration, ratio

# A rise in peak memory is worth a warning when it is both a multiple and more than noise.
LARGE_RISE = 2.0
NOTICEABLE_BYTES = 64_000
# Less than this is lost in the noise of starting an interpreter.
NOTICEABLE_IMPORT_SECONDS = 1e-3

COSTS = frozenset({"slower", "memory rise", "import", "first call"})


def gain(speedup: Speedup) -> str:
    interval = f"95% interval {ratio(speedup.low)} to {ratio(speedup.high)}"
    on = (
        speedup.description if speedup.workload == "command" else f"the {speedup.workload} workload"
    )
    return f"{ratio(speedup.estimate)} on {on} ({interval})"


def findings(assessment: Assessment) -> Iterator[tuple[str, str]]:
    calls = (timing for timing in assessment.timings if timing.workload != "command")
    for timing in sorted(calls, key=lambda timing: timing != assessment.speedup):
        yield ("slower" if timing.high < 1 else "speedup"), gain(timing)
        yield "", _per_call(timing)
    if assessment.command:
        yield "command", _whole_command(assessment.command)
    for scaling in assessment.scaling:
        yield from _scaling(scaling)
    if assessment.memory:
        yield _memory(assessment.memory)
    if assessment.import_seconds >= NOTICEABLE_IMPORT_SECONDS:
        yield "import", f"takes {duration(assessment.import_seconds)} longer, once"
    if assessment.first_call_seconds >= NOTICEABLE_IMPORT_SECONDS:
        yield "first call", f"takes {duration(assessment.first_call_seconds)} longer, once"
    yield from _tested(assessment.evidence)


def _per_call(timing: Speedup) -> str:
    saved = timing.original_seconds - timing.candidate_seconds
    return (
        f"{duration(timing.original_seconds)} -> {duration(timing.candidate_seconds)}, "
        f"{duration(abs(saved))} {'saved' if saved >= 0 else 'lost'} per call "
        f"({timing.description})"
    )


def _whole_command(whole: CommandGain) -> str:
    before, after = whole.original_seconds, whole.candidate_seconds
    runs = counted(whole.runs, "run")
    if not (whole.ratio and whole.low and whole.high):
        return (
            f"`{whole.command}`: {duration(before)} -> {duration(after)}, {ratio(before / after)} "
            f"(medians of {runs}); the function was {whole.share:.0%} of its time"
        )
    gain = "no clear gain" if whole.low <= 1 <= whole.high else ratio(whole.ratio)
    share = f"; the changed code was {whole.share:.0%} of its time" if whole.share < 1 else ""
    share += ", and other code now has less to do too" * (whole.low * (1 - whole.share) > 1)
    return (
        f"`{whole.command}`: {gain} (95% interval {ratio(whole.low)} to {ratio(whole.high)}, "
        f"{runs} each), from {duration(before)}{share}"
    )


def _scaling(scaling: Scaling) -> Iterator[tuple[str, str]]:
    before, after = scaling.original, scaling.candidate
    if {before.growth, after.growth} != {"unknown"}:
        yield "growth", f"{before.growth} -> {after.growth} on the {before.workload} workload"
    if scaling.slower_at:
        sizes = ", ".join(f"{size:,}" for size in scaling.slower_at)
        noun = "size" if len(scaling.slower_at) == 1 else "sizes"
        wins = f"; faster from size {scaling.crossover:,}" if scaling.crossover else ""
        yield "slower", f"at {noun} {sizes} of the {before.workload} workload{wins}"


def _memory(memory: Memory) -> tuple[str, str]:
    before, after = memory.original_peak, memory.candidate_peak
    text = f"peak {byte_size(before)} -> {byte_size(after)}"
    keeps_more = memory.candidate_retained - memory.original_retained >= NOTICEABLE_BYTES
    if keeps_more:
        text += f"; {byte_size(memory.candidate_retained)} stays after a call"
    rises = after >= LARGE_RISE * before and after - before >= NOTICEABLE_BYTES
    return ("memory rise" if rises or keeps_more else "memory"), text


def _tested(evidence: Evidence) -> Iterator[tuple[str, str]]:
    largest = f" up to size {evidence.largest_input:,}" if evidence.largest_input else ""
    yield "tested", f"no difference on {counted(evidence.inputs, 'input')}{largest}"
    if evidence.conditions:
        both_ways, changed = evidence.conditions_both_ways, evidence.conditions
        yield "conditions", f"{both_ways} of the {changed} in the change went both ways"
    if evidence.mutants:
        told_apart = evidence.mutants - len(evidence.mutants_left)
        yield "mutants", f"the inputs tell {told_apart} of {evidence.mutants} from the change"
        yield from (("", f"but not {each}") for each in evidence.mutants_left)
    if evidence.domain:
        yield "domain", evidence.domain
    if evidence.allowed:
        yield "allowed", ", ".join(evidence.allowed)
    if not evidence.bit_identical:
        yield "floats", "the same but for rounding, and not bit-identical"
    for note in evidence.notes:
        yield "note", note
