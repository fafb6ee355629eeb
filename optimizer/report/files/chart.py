"""Lays out time against size on logarithmic axes, in the units of an SVG view box."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from optimizer.timing.figures import Curve, Rung
from optimizer.units import duration

# About a phone's width, so that the labels stay legible there.
WIDTH, HEIGHT = 380, 250
LEFT, RIGHT, TOP, BOTTOM = 58, 356, 12, 208
_MOST_TICKS = 6


class Tick(NamedTuple):
    place: float
    label: str


class ChartPoint(NamedTuple):
    x: float
    y: float
    rung: Rung


@dataclass(frozen=True)
class Chart:
    curves: Mapping[str, Curve]
    points: Mapping[str, list[ChartPoint]]
    sizes: list[Tick]
    times: list[Tick]

    @property
    def workload(self) -> str:
        return self.curves["original"].workload

    @property
    def rows(self) -> list[tuple[int, list[float | None]]]:
        """Each size with each version's time, where that was measured."""
        times = [{r.size: r.seconds for r in curve.rungs} for curve in self.curves.values()]
        return [(size, [each.get(size) for each in times]) for size in sorted(set().union(*times))]


def chart(**curves: Curve) -> Chart | None:
    """None where nothing was measured that a logarithmic axis can hold."""
    rungs = {
        name: [rung for rung in curve.rungs if rung.size > 0 and rung.seconds > 0]
        for name, curve in curves.items()
    }
    every = [rung for some in rungs.values() for rung in some]
    if not every:
        return None
    x, sizes = _axis([rung.size for rung in every], LEFT, RIGHT, _size)
    y, times = _axis([rung.seconds for rung in every], BOTTOM, TOP, duration)
    points = {
        name: [ChartPoint(x(rung.size), y(rung.seconds), rung) for rung in some]
        for name, some in rungs.items()
    }
    return Chart(curves, points, sizes, times)


def _axis(
    values: list[float], start: int, end: int, label: Callable[[float], str]
) -> tuple[Callable[[float], float], list[Tick]]:
    low = math.floor(math.log10(min(values)))
    high = max(low + 1, math.ceil(math.log10(max(values))))

    def place(value: float) -> float:
        return round(start + (end - start) * (math.log10(value) - low) / (high - low), 1)

    powers = range(low, high + 1, (high - low) // _MOST_TICKS + 1)
    return place, [Tick(place(10.0**power), label(10.0**power)) for power in powers]


def _size(value: float) -> str:
    return f"{value:,.0f}" if value < 1e6 else f"1e{math.log10(value):.0f}"
