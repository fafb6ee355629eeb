"""The styles in which dates and times are drawn, and the edits that are made to one.

Those of one input lie whole units apart, since limits are set in minutes, hours, days and years.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from optimizer.inputs.generate.numbers import integer, near_literal
from optimizer.inputs.generate.palette import UNITS, Palette
from optimizer.inputs.generate.table import Table

# The eves of a leap day, of a year that begins in week 53, and of the days on which clocks go
# forward and back in Europe and in America.
_EVES = tuple(
    datetime.fromisoformat(f"{day}T22:00")
    for day in ("2024-02-28", "2020-12-31", "2024-03-30", "2024-10-26", "2024-03-09", "2024-11-02")
)
ORDINARY = datetime(2024, 1, 1)
# What pandas can hold in nanoseconds, and no platform's `timestamp` refuses.
_FIRST, _SPAN = datetime(1900, 1, 1), timedelta(days=73_000)
DAY = 86_400


def written(moment: datetime, kind: str) -> str:
    if kind == "date":
        return moment.date().isoformat()
    return moment.isoformat(timespec="auto" if moment.second or moment.microsecond else "minutes")


def parsed(text: object) -> datetime:
    """A text of the project's may look like a moment and be none."""
    try:
        return datetime.fromisoformat(str(text))
    except ValueError:
        return ORDINARY


def moved(moment: datetime, seconds: float) -> datetime:
    span = _SPAN.total_seconds()
    since = moment - _FIRST + timedelta(seconds=max(-span, min(span, seconds)))
    return _FIRST + since % _SPAN


def drawn(palette: Palette, kind: str) -> str:
    if not (earlier := palette.used.get("date") or palette.used.get("datetime")):
        return written(_STARTS.draw(palette.random)(palette), kind)
    return edited(palette, palette.pick(earlier), kind)


def edited(palette: Palette, text: str, kind: str) -> str:
    unit = DAY if kind == "date" else palette.pick([palette.unit] * 3 + [palette.pick(UNITS)])
    return written(palette.style(_EDITS)(palette, parsed(text), unit), kind)


def _an_eve(palette: Palette) -> datetime:
    return palette.pick(_EVES)


def _any_day(palette: Palette) -> datetime:
    return moved(ORDINARY, palette.between(-30_000, 5000) * DAY + palette.between(0, 23) * 3600)


def _any_instant(palette: Palette) -> datetime:
    return moved(_any_day(palette), palette.random.uniform(0, DAY))


def _next_unit(palette: Palette, moment: datetime, unit: int) -> datetime:
    return moved(moment, unit * palette.pick([0, 1, 1, -1, 2, 7]))


def _some_units_on(palette: Palette, moment: datetime, unit: int) -> datetime:
    """As many as the code names, or as a number of the input, which may be a duration."""
    counts = [integer(palette), near_literal(palette), palette.pick(palette.used.get("int", [1]))]
    return moved(moment, unit * palette.pick(counts))


def _unrelated(palette: Palette, moment: datetime, unit: int) -> datetime:
    return _STARTS.draw(palette.random)(palette)


_STARTS = Table({_an_eve: 5, _any_day: 3, _any_instant: 2})
_EDITS: Table[Callable[[Palette, datetime, int], datetime]] = Table(
    {_next_unit: 6, _some_units_on: 9, _unrelated: 3}
)
