"""Measures the functions for which no input could be made, where a command really calls them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.scan.blame import blame
from optimizer.scan.findings import growth_finding
from optimizer.scan.steepness import (
    CLEARLY_STEEP,
    STEEP,
    TELLING_SECONDS,
    TELLING_SIZE,
    output_accounts_for,
    rises_steadily,
)
from optimizer.scan.types import Examined
from optimizer.source.types import Change, Target
from optimizer.timing.figures import HotLine, Rung
from optimizer.timing.scaling import fitted
from sandbox.guest.protocol.in_place import TimedInPlace, TimeInPlace

# Twice what is telling, so that the least of several rounds still is.
_LONG_ENOUGH = 2 * TELLING_SECONDS
_LARGEST_SIZE = 2**14
# Where time rises less than this with a collection, the suspect lines go through something else.
_IN_USE = 0.5
# Among fewer, which items were left out may matter more than how many.
_FEW_ITEMS = 256


@dataclass(frozen=True)
class InPlace:
    command: Command
    option: str  # that gave the command
    targets: Sequence[Target]
    seconds: float  # for the whole run
    version: Change


def measure_in_place(order: InPlace, pool: Pool) -> list[Examined]:
    """One run for all. Those that it never calls with a collection are left out."""
    functions: dict[str, list[int]] = {}
    for target in order.targets:
        functions.setdefault(target.file, []).append(target.first_line)
    # Half of the time is left to the command, so that it ends and its probes are heard.
    probes = {
        "live.resizing": TimeInPlace(functions, _LONG_ENOUGH, _LARGEST_SIZE, order.seconds / 2)
    }
    with pool.quiet():
        execution = order.command.execute(pool, order.version, probes=probes, seconds=order.seconds)
    timings = sorted(execution.found(TimedInPlace), key=lambda each: each.given)
    if not timings and execution.ending.status != 0:
        raise execution.failure()
    largest = {(each.path, each.line): each for each in timings if _is_telling(each)}
    return [
        _examined(target, timed, order)
        for target in order.targets
        if (timed := largest.get((target.file, target.first_line)))
    ]


def _is_telling(timed: TimedInPlace) -> bool:
    columns = timed.sizes, timed.seconds, timed.outputs
    if any(len(each) != 3 or min(each) <= 0 for each in columns) or len(set(timed.sizes)) != 3:
        return False
    if timed.seconds[-1] < timed.seconds[0] * (timed.sizes[-1] / timed.sizes[0]) ** _IN_USE:
        return False
    return timed.seconds[-1] >= TELLING_SECONDS or timed.sizes[-1] >= TELLING_SIZE


def _examined(target: Target, timed: TimedInPlace, order: InPlace) -> Examined:
    curve = fitted("typical", tuple(map(Rung, timed.sizes, timed.seconds)))
    exponent = curve.exponent or 0.0
    output = math.log(timed.outputs[-1] / timed.outputs[0], timed.sizes[-1] / timed.sizes[0])
    least = STEEP if timed.sizes[-1] >= _FEW_ITEMS else CLEARLY_STEEP
    if exponent < least or timed.seconds[-1] < TELLING_SECONDS or not rises_steadily(curve.rungs):
        return Examined(target.label)
    # With no profile, the patterns alone choose the line.
    lines = range(target.first_line, target.last_line + 1)
    cause = blame(target, [HotLine(line, "", 1, 0.5) for line in lines])
    is_a_product = len(timed.resized) > 1 and not cause.searches
    if cause.inherent or is_a_product or output_accounts_for(exponent, output):
        return Examined(target.label)
    inputs = f"{timed.sizes[-1]:,} items in {' and '.join(timed.resized)}, resized from a real call"
    options = order.option, order.command.text
    return Examined(target.label, (growth_finding(target, curve, inputs, cause, options),))
