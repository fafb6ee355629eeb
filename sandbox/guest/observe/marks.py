"""What marked code calls as it runs. The host writes those calls into a copy of the source.

A mark is a number. A statement has one. A condition has two: its own where it holds, and the next
where it does not. A comparison also has three for the gap between its operands: a tie, just below
and just above.
"""

from __future__ import annotations

import builtins
import datetime
import decimal
import fractions
import sys
from typing import Any

# The marks that were passed since it was last emptied. It is never replaced.
passed: set[int] = set()
# For each comparison, the right operand less the left where they came nearest without a tie.
gaps: dict[int, float] = {}

# Measuring a gap takes ten times as long as comparing, so a call gets only so many.
_MEASURED = 1000
_NUMBERS = frozenset({int, float, decimal.Decimal, fractions.Fraction})
_ORDERED = _NUMBERS | {datetime.date, datetime.datetime, datetime.timedelta}
_operands: dict[int, Any] = {}
_room = 0
# Answers with its second argument, at the speed of C.
_UNMEASURED = dict.fromkeys(("__left__", "__right__"), dict[int, Any]().get)


def install() -> None:
    """Call before marked code is imported."""
    vars(builtins).update(__ran__=passed.add, __truth__=_truth, __caught__=_caught)
    switch_on(0)
    take()


def switch_on(mutant: int) -> None:
    vars(builtins).update(__mutant__=mutant)


def take() -> set[int]:
    """The marks since the last time. Gaps are measured again from here."""
    global _room
    found, _room = set(passed), _MEASURED
    passed.clear()
    vars(builtins).update(__left__=_left, __right__=_right)
    return found


def _truth(mark: int, value: Any) -> Any:
    if value is True or value is False or type(value).__name__ in ("bool", "bool_"):
        passed.add(mark + (not value))
    elif type(value).__name__ in ("ndarray", "Series") and value.dtype == bool:
        passed.update([mark] * bool(value.any()), [mark + 1] * (not value.all()))
    else:
        # An expression of some library's, whose ways cannot be seen from here.
        passed.update((mark, mark + 1))
    return value


def _caught(mark: int, kind: Any) -> Any:
    """An `except` clause is evaluated while its exception is being handled."""
    if not isinstance(kind, type) or isinstance(sys.exc_info()[1], kind):
        passed.add(mark)
    return kind


def _left(mark: int, value: Any) -> Any:
    _operands[mark] = value if type(value) in _ORDERED else None
    return value


def _right(mark: int, value: Any) -> Any:
    global _room
    _room -= 1
    if _room < 0:
        vars(builtins).update(_UNMEASURED)
    left = _operands.get(mark)
    _operands[mark] = right = value if type(value) in _ORDERED else None
    if left is None or right is None:
        return value
    try:
        if type(left) is decimal.Decimal or type(right) is decimal.Decimal:
            gap = float(right) - float(left)  # their own arithmetic sets the context's flags
        else:
            apart = right - left
            gap = apart.total_seconds() if type(apart) is datetime.timedelta else float(apart)
    except (TypeError, ValueError, OverflowError):
        return value
    if not gap:
        # Rounding also takes a long integer for the float beside it.
        passed.update([mark] * (left == right))
    elif abs(gap) < abs(gaps.get(mark, float("inf"))):
        gaps[mark] = gap
    if 0 < abs(gap) <= 1:
        passed.add(mark + 1 + (gap < 0))
    return value
