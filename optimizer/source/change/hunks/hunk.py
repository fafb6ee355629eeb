"""A piece of a change, with what would show that it was judged."""

from dataclasses import dataclass
from typing import Literal

from optimizer.source.types import Change, Location

Side = Literal["original", "candidate"]


@dataclass(frozen=True)
class Hunk:
    side: Side
    location: Location
    lack: str  # what is missing while it is unjudged
    # It is judged once a compared call passes any of these on its side,
    marks: frozenset[int] = frozenset()
    # or once any of these versions of that side alters an outcome. With neither, nothing judges it.
    mutants: tuple[Change, ...] = ()
    is_guard: bool = False  # inputs that --assume excludes may judge it too
    size: int = 0  # an input that is larger than this judges it too
    is_local: bool = False  # a value in a function, of which even a mutant that always fails tells
