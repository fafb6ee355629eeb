"""The styles in which numbers are drawn, and the edits that are made to one."""

import math
from collections.abc import Callable
from typing import Any

from optimizer.inputs.generate.palette import Palette
from optimizer.inputs.generate.table import Table

_EXTREME = (
    math.nan,
    math.nan,
    math.inf,
    -math.inf,
    0.0,
    -0.0,
    5e-324,
    1e308,
    -1e308,
    1e-9,
    1e16,
    0.1,
)
_ODD_DECIMALS = ("NaN", "Infinity", "-Infinity", "0", "-0", "0.00", "1", "1.0", "1.00", "1E+1")
_DECIMAL_ENDINGS = ("", ".0", ".00", ".5", ".50", ".005", ".99")
# Halves and quarters are exact and tie when rounded. Tenths and hundredths are not exact.
_DENOMINATORS = (1, 1, 2, 4, 10, 100)


def integer(palette: Palette) -> int:
    return palette.style(_INTEGERS)(palette)


def real(palette: Palette) -> float:
    return palette.style(_FLOATS)(palette)


def decimal(palette: Palette) -> str:
    return palette.style(_DECIMALS)(palette)


def edited(palette: Palette, number: Any) -> Any:
    return _EDITS.draw(palette.random)(palette, number)


def _within_span(palette: Palette) -> int:
    return palette.between(*palette.span)


def near_literal(palette: Palette) -> int:
    if not palette.literals.numbers:
        return _within_span(palette)
    number = int(palette.pick(palette.literals.numbers))
    return palette.pick([number, number, number - 1, number + 1, -number, number * 2])


def _near_length(palette: Palette) -> int:
    return palette.pick([*palette.lengths, 2]) + palette.pick([-2, -1, -1, 0, 0, 1])


def _near_landmark(palette: Palette) -> int:
    return palette.landmark + palette.pick([0, 0, -1, 1, -2, 2, 3])


def _fraction(palette: Palette) -> float:
    return integer(palette) / _DENOMINATORS[palette.span[1] * palette.longest % len(_DENOMINATORS)]


def _beside_literal(palette: Palette) -> float:
    number = float(palette.pick(palette.literals.numbers or [0]))
    beside = math.nextafter(number, palette.pick([-math.inf, math.inf]))
    return palette.pick([number, number, beside, number + 0.5, -number])


def _extreme(palette: Palette) -> float:
    return palette.pick(_EXTREME)


def _any_scale(palette: Palette) -> float:
    return palette.random.uniform(-1, 1) * math.pow(
        abs(palette.landmark), palette.pick([-0.5, 0.5])
    )


def _amount(palette: Palette) -> str:
    return f"{integer(palette)}{palette.pick(_DECIMAL_ENDINGS)}"


def _odd_decimal(palette: Palette) -> str:
    return palette.pick(_ODD_DECIMALS)


def _by_one(palette: Palette, number: Any) -> Any:
    return number + palette.pick([-1, 1])


def _by_a_few(palette: Palette, number: Any) -> Any:
    return number + palette.between(-9, 9)


def _negated(palette: Palette, number: Any) -> Any:
    return -number


def _doubled_or_halved(palette: Palette, number: Any) -> Any:
    return palette.pick([number * 2, number // 2])


def _with_another(palette: Palette, number: Any) -> Any:
    other = palette.pick(palette.used.get(type(number).__name__, [number]))
    return palette.pick([number + other, abs(number - other)])


_INTEGERS = Table({_within_span: 57, near_literal: 25, _near_length: 8, _near_landmark: 10})
_FLOATS = Table({_fraction: 45, _beside_literal: 15, _extreme: 20, _any_scale: 11})
_DECIMALS = Table({_amount: 7, _odd_decimal: 3})
_EDITS: Table[Callable[[Palette, Any], Any]] = Table(
    {_by_one: 4, _by_a_few: 1, _negated: 2, _doubled_or_halved: 2, _with_another: 2}
)
