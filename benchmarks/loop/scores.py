"""From one row for each function and arm to the published figures."""

import math
from collections.abc import Callable, Sequence
from random import Random
from statistics import fmean, geometric_mean, quantiles
from typing import Any

Row = dict[str, Any]

_RESAMPLES = 10_000
_CORRECT = ("faster", "not_faster", "same")


def _optimized(row: Row) -> bool:
    return bool(row["verdict"] == "faster" and row["passes_own_test"])


def _broken(row: Row) -> bool:
    return row["verdict"] == "different" or not row["passes_own_test"]


def _speedup(row: Row) -> float:
    return row["speedup"] if _optimized(row) else 1.0


def optimized(rows: Sequence[Row]) -> int:
    return sum(map(_optimized, rows))


def summary(rows: Sequence[Row]) -> Row:
    rounds = range(max(len(row["rounds"]) for row in rows))
    return {
        "functions": len(rows),
        "optimized": optimized(rows),
        "broken": sum(map(_broken, rows)),
        "failing_their_own_test": sum(not row["passes_own_test"] for row in rows),
        "speedup": round(geometric_mean(map(_speedup, rows)), 2),
        **{
            key: sum(row[key] for row in rows) for key in ("calls", "input_tokens", "output_tokens")
        },
        "by_round": [_round(rows, place) for place in rounds],
    }


def _round(rows: Sequence[Row], place: int) -> Row:
    """The gain so far counts each function's best proposal, whether or not the arm returns it."""
    so_far = [
        max(
            (each["speedup"] for each in row["rounds"][: place + 1] if each["verdict"] == "faster"),
            default=1.0,
        )
        for row in rows
    ]
    made = [row["rounds"][place] for row in rows if place < len(row["rounds"])]
    claims = [
        (each["confidence"], each["verdict"] in _CORRECT)
        for each in made
        if each["confidence"] is not None
    ]
    guesses = [
        abs(math.log(each["expected"] / each["speedup"]))
        for each in made
        if each["expected"] and each["speedup"]
    ]
    figures: Row = {
        "proposals": len(made),
        "correct": sum(each["verdict"] in _CORRECT for each in made),
        "faster_so_far": sum(gain > 1 for gain in so_far),
        "speedup_so_far": round(geometric_mean(so_far), 2),
        "with_a_confidence": len(claims),
    }
    if claims:
        figures["confidence"] = round(fmean(stated for stated, _ in claims), 2)
        figures["overconfidence"] = round(fmean(stated - right for stated, right in claims), 2)
        figures["brier"] = round(fmean((stated - right) ** 2 for stated, right in claims), 2)
    if guesses:
        figures["speedup_missed_by_factor"] = round(math.exp(fmean(guesses)), 1)
    return figures


def lead(ours: Sequence[Row], theirs: Sequence[Row]) -> Row:
    """Ours less theirs on the functions that both ran, with 95% paired bootstrap intervals."""
    own = {row["function"]: row for row in ours}
    paired = [(own[row["function"]], row) for row in theirs if row["function"] in own]
    shares = [float(_optimized(a) - _optimized(b)) for a, b in paired]
    logs = [math.log(_speedup(a) / _speedup(b)) for a, b in paired]
    return {
        "ours_optimized": optimized([a for a, _ in paired]),
        "share_optimized": _interval(shares, float),
        "speedup_ratio": _interval(logs, math.exp),
    }


def _interval(values: Sequence[float], scale: Callable[[float], float]) -> Row:
    random = Random(0)
    means = [fmean(random.choices(values, k=len(values))) for _ in range(_RESAMPLES)]
    low, *_, high = quantiles(means, n=40)
    named = {"estimate": fmean(values), "low": low, "high": high}
    return {name: round(scale(value), 2) for name, value in named.items()}
