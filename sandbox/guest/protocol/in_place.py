"""The order to time functions where a command calls them, and the times."""

from __future__ import annotations

from dataclasses import dataclass

from .codec import message


@message
@dataclass(frozen=True)
class TimeInPlace:
    """The order for "live.resizing"."""

    functions: dict[str, list[int]]  # by file, the line on which each begins
    long_enough: float  # seconds of a call, at which its arguments grow no further
    largest: int  # items
    seconds: float  # for all of the timing in one process


@message
@dataclass(frozen=True)
class TimedInPlace:
    path: str
    line: int
    given: int  # the items in the real call's largest collection
    resized: list[str]  # the collections, such as "rows" or "self.items"
    sizes: list[int]  # of the largest of them, in rising order
    seconds: list[float]
    outputs: list[int]  # the items in each result
