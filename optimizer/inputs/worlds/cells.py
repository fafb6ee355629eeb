"""Other values for one cell, of the kind that its column holds."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from optimizer.inputs.infer.literals import Literals

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d{1,17})?")
_DIGITS = re.compile(r"\d{1,17}")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?:([T ])(\d\d:\d\d:\d\d)(\.\d+)?(Z|[-+]\d\d:?\d\d)?)?")
_SPELLINGS = ("%Y/%m/%d", "%d %B %Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%Y-%m-%dT%H:%M:%S")
_OFFSETS = ("Z", "+00:00", "+02:00", "-08:00", "+05:30", "+0100", "")
# The ends of a year and of a leap month, a week that belongs to the last year, and summer time.
_EDGES = (
    "2023-12-31T23:59:59",
    "2024-02-29T00:00:00",
    "2021-01-03T12:00:00",
    "2024-03-10T02:30:00",
)


@dataclass(frozen=True)
class Cell:
    value: Any
    others: Sequence[Any]  # the values of its column
    near: Sequence[Any]  # the other values in the world, which it may be compared with
    is_typed: bool
    literals: Literals


def is_date(value: Any) -> bool:
    return isinstance(value, str) and bool(_DATE.search(value))


def is_number(value: Any) -> bool:
    return type(value) in (int, float, str) and bool(_NUMBER.fullmatch(str(value)))


def is_text(value: Any) -> bool:
    return isinstance(value, str) and not is_number(value) and not _DATE.fullmatch(value)


def is_nested(value: Any) -> bool:
    return isinstance(value, list | dict) and bool(value)


def from_another_row(cell: Cell, random: Random) -> Any:
    return random.choice(cell.others)


def on_a_boundary(cell: Cell, random: Random) -> Any:
    """It keeps the cell's type and its number of decimals."""
    old = Decimal(str(cell.value))
    unit = Decimal(1).scaleb(int(old.as_tuple().exponent))
    named = [Decimal(str(number)) for number in cell.literals.numbers if abs(number) < 1e9]
    near = [Decimal(str(value)) for value in cell.near if is_number(value)]
    start = random.choice(
        random.choice([[old], [Decimal(0), Decimal(1)], named or [old], near or [old]])
    )
    step = random.choice([Decimal(0), Decimal(0), unit, random.choice(named or [unit])])
    new = start + step * random.choice((-1, 1))
    text = f"{new:.{-int(old.as_tuple().exponent)}f}"
    return type(cell.value)(text if Decimal(text) else text.lstrip("-"))


def in_another_case(cell: Cell, random: Random) -> Any:
    text = cell.value
    return random.choice([text.upper(), text.lower(), text.title(), f" {text}", f"{text} "])


def with_a_literal(cell: Cell, random: Random) -> Any:
    piece = random.choice([*cell.literals.texts, "é"])
    piece = piece if piece.isprintable() else "é"
    return random.choice([piece, piece, cell.value + piece, piece + cell.value])


def with_other_digits(cell: Cell, random: Random) -> Any:
    """For a number inside a text, as in `12ms`."""
    runs = list(_DIGITS.finditer(cell.value))
    if not runs:
        return cell.value
    run = random.choice(runs)
    number = on_a_boundary(Cell(int(run[0]), (), (), False, cell.literals), random)
    return f"{cell.value[: run.start()]}{abs(number)}{cell.value[run.end() :]}"


def at_another_time(cell: Cell, random: Random) -> Any:
    def moved(found: re.Match[str]) -> str:
        step = timedelta(**{random.choice(("seconds", "hours", "days")): random.choice((-1, 1))})
        when = random.choice([datetime.fromisoformat(random.choice(_EDGES)), _moment(found) + step])
        clock = f"{found[2]}{when:%H:%M:%S}{found[4] or ''}{found[5] or ''}" if found[2] else ""
        return f"{when:%Y-%m-%d}{clock}"

    return _DATE.sub(moved, cell.value, count=1)


def in_another_spelling(cell: Cell, random: Random) -> Any:
    def spelt(found: re.Match[str]) -> str:
        if not found[2]:
            return _moment(found).strftime(random.choice(_SPELLINGS))
        joint = random.choice([found[2]] * 5 + ["T", " "])
        fraction = random.choice([found[4] or ""] * 5 + ["", ".250"])
        return f"{found[1]}{joint}{found[3]}{fraction}{random.choice(_OFFSETS)}"

    return cell.value if cell.is_typed else _DATE.sub(spelt, cell.value, count=1)


def with_another_part(cell: Cell, random: Random) -> Any:
    whole = cell.value
    key = random.choice(list(whole) if isinstance(whole, dict) else range(len(whole)))
    applicable = [vary for fits, vary, _ in VARIATIONS if fits(whole[key])]
    part = Cell(whole[key], [whole[key]], cell.near, cell.is_typed, cell.literals)
    new = random.choice(applicable)(part, random)
    if isinstance(whole, dict):
        return {**whole, key: new}
    before, after = whole[:key], whole[key + 1 :]
    return random.choice([[*before, new, *after], [*whole, new], before + after, whole[::-1], []])


def _moment(found: re.Match[str]) -> datetime:
    try:
        when = datetime.fromisoformat(f"{found[1]}T{found[3] or '00:00:00'}")
    except ValueError:
        when = datetime.min
    # A date that stands for "never" has no day beside it.
    return when if 1000 < when.year < 9999 else datetime.fromisoformat(_EDGES[0])


# Which cells each applies to, and its weight.
VARIATIONS: Sequence[tuple[Callable[[Any], bool], Callable[[Cell, Random], Any], int]] = (
    (lambda value: True, from_another_row, 4),
    (is_number, on_a_boundary, 4),
    (is_text, in_another_case, 2),
    (is_text, with_a_literal, 2),
    (is_text, with_other_digits, 1),
    (is_date, at_another_time, 1),
    (is_date, in_another_spelling, 2),
    (is_nested, with_another_part, 4),
)
