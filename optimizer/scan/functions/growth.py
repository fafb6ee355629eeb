"""Measures whether time grows faster than the input, steadily enough to fail a build on."""

import math
import re
from dataclasses import dataclass, replace

from optimizer.execution.runner import Limits, Runner
from optimizer.judge.baseline.large import DRAIN
from optimizer.scan.steepness import (
    CLEARLY_STEEP,
    FLAT,
    STEEP,
    TELLING_SECONDS,
    TELLING_SIZE,
    output_accounts_for,
)
from optimizer.timing import scaling
from optimizer.timing.figures import Curve, Rung
from optimizer.timing.workloads import Workload, Workloads

_LARGEST_SIZE = 2**16
_LONGEST_SECONDS = 0.15
# Noise only adds time, so the least of a few rounds is close to the truth.
_ROUNDS, _CLOSE_ROUNDS = 2, 5
# One round this flat is not a steep one that noise has disturbed, and needs no second.
_PLAINLY_FLAT = 1.1
_SMALLEST_SIZE = 4
# An output that is large at this size already is not made again at thousands of items.
_CHEAP_SIZE = 64
# How an outcome spells an integer so long that arithmetic on it no longer takes constant time.
_LONG_INTEGER = re.compile(rb'"-?0x[0-9a-f]{200}')


@dataclass(frozen=True)
class Growth:
    workload: Workload  # with the rungs that were measured here
    curve: Curve

    @property
    def exponent(self) -> float:
        return self.curve.exponent or 0.0


def steep_growth(workloads: Workloads, workload: Workload, runner: Runner) -> Growth | None:
    """The growth on this workload, if it is steep and the output does not account for it."""
    size, found = workload.size, None
    while growth := _measure(workloads, workload, runner, size, _ROUNDS):
        found, seconds = growth, growth.workload.rungs[-1].seconds
        long = seconds >= TELLING_SECONDS
        if (
            (growth.exponent >= CLEARLY_STEEP and long)
            or (growth.exponent < FLAT and (long or size >= TELLING_SIZE))
            or size >= _LARGEST_SIZE
            or seconds * 2**growth.exponent > _LONGEST_SECONDS
        ):
            break
        hurry = growth.exponent < FLAT and size < TELLING_SIZE // 2
        size *= 4 if hurry else 2
    if found is None or found.exponent < FLAT:
        return None
    # It cannot be given more, as where it recurses once for each item.
    capped = growth is None or size >= _LARGEST_SIZE
    if capped and seconds < TELLING_SECONDS:
        return None
    if _output_accounts_for(found, workloads, runner):
        return None
    found = _measure(
        workloads, workload, runner, found.workload.size, _CLOSE_ROUNDS - _ROUNDS, found
    )
    return found if found and found.exponent >= STEEP else None


def is_only_a_product(workloads: Workloads, growth: Growth, runner: Runner) -> bool:
    """Whether it is steep only as several arguments grow together, like rows and their columns."""
    workload = growth.workload
    styles = workload.plan.styles
    growing = [place for place, style in enumerate(styles) if style not in ("small", "two", "zero")]
    alone = (
        workload.plan._replace(
            styles=tuple(s if i == place else "small" for i, s in enumerate(styles))
        )
        for place in growing
    )
    return len(growing) > 1 and not any(
        _is_steep(workloads, replace(workload, plan=plan), runner) for plan in alone
    )


def is_steep_too(workloads: Workloads, growth: Growth, runner: Runner) -> bool:
    """Whether another version grows steeply on the same inputs."""
    return _is_steep(workloads, growth.workload, runner)


def _is_steep(workloads: Workloads, workload: Workload, runner: Runner) -> bool:
    found = _measure(workloads, workload, runner, workload.size, _CLOSE_ROUNDS)
    return found is not None and found.exponent >= STEEP


def _sizes_up_to(size: int) -> tuple[int, int, int]:
    if size >= TELLING_SIZE:
        # Outgrowing the processor's cache can triple the cost of an item, but only once. Over a
        # short span that would look quadratic.
        return size // 16, size // 4, size
    return (size // 4, size // 2, size) if size >= 64 else (size // 2, size * 3 // 4, size)


def _measure(
    workloads: Workloads,
    workload: Workload,
    runner: Runner,
    size: int,
    rounds: int,
    earlier: Growth | None = None,
) -> Growth | None:
    sizes = [each for each in _sizes_up_to(size) if each >= _SMALLEST_SIZE]
    if len(sizes) < 2:
        return None
    inputs = [workloads.input(workload.plan, each) for each in sizes]
    limit = max(4 * _LONGEST_SECONDS, 8 * workload.rungs[-1].seconds)
    least = [r.seconds for r in earlier.workload.rungs] if earlier else [math.inf] * len(sizes)
    for _ in range(rounds):
        # A round has a fork of its own, so that no cache is warm from the last.
        for place, cost in enumerate(workloads.costs(runner, inputs, limit)):
            if not cost:
                return None
            least[place] = min(least[place], cost)
        if least[-1] / least[0] < (sizes[-1] / sizes[0]) ** _PLAINLY_FLAT:
            break
    measured = Workload(workload.kind, workload.plan, tuple(map(Rung, sizes, least)))
    return Growth(measured, scaling.curve(measured))


def _output_accounts_for(growth: Growth, workloads: Workloads, runner: Runner) -> bool:
    """An outcome holds the arguments too, so this also sees an input that outgrows its size."""
    sizes = [rung.size for rung in growth.workload.rungs]
    # Writing an output down costs far more than making it.
    spans = [(_CHEAP_SIZE // 2, _CHEAP_SIZE)] if sizes[0] > _CHEAP_SIZE else []
    spans.append((sizes[0] // 2, sizes[0]) if sizes[0] >= 16 else (sizes[0], sizes[1]))
    return any(_output_keeps_up(growth, workloads, runner, *span) for span in spans)


def _output_keeps_up(
    growth: Growth, workloads: Workloads, runner: Runner, small: int, large: int
) -> bool:
    inputs = [workloads.input(growth.workload.plan, size) for size in (small, large)]
    outcomes = runner.observe(inputs, Limits(5.0, drain=50 * DRAIN)).outcomes
    if len(outcomes) < 2 or not outcomes[1].in_domain or _LONG_INTEGER.search(outcomes[1].body):
        return True
    exponent = math.log(len(outcomes[1].body) / len(outcomes[0].body), large / small)
    return output_accounts_for(growth.exponent, exponent)
