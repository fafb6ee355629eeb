"""A recipe is an input as plain data: a scalar, or a node with parts."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

HOLE = "\0"
INNER = "\1"
COLLECTIONS = frozenset({"list", "tuple", "set", "frozenset", "dict"})


class Node(NamedTuple):
    """The kinds are those of COLLECTIONS, and:

    pair      a key and its value, in a dict
    form      the expression `text`, with a part in each HOLE
    steps     an object, and a list of forms that are method calls to make on it
    chain     an object, and a list of tuples: each fills the holes of `text`, which wraps what has
              been made so far as its INNER. Unlike nested forms, it can be thousands deep.
    function  the lambda `text`
    callback  a function that answers with one of its parts
    shared    one object, wherever an equal node stands in the call
    omitted   an argument that is left to its default
    call      one part for each parameter
    """

    kind: str
    text: str = ""
    parts: tuple["Recipe", ...] = ()

    def holding(self, parts: Iterable["Recipe"]) -> "Node":
        return Node(self.kind, self.text, tuple(parts))

    def replacing(self, place: int, part: "Recipe") -> "Node":
        return self.holding((*self.parts[:place], part, *self.parts[place + 1 :]))


Scalar: TypeAlias = bool | int | float | complex | str | bytes | None
Recipe: TypeAlias = Scalar | Node

OMITTED = Node("omitted")


def from_guest(data: Any) -> Recipe:
    if not isinstance(data, list):
        scalar: Scalar = data
        return scalar
    kind, text, parts = data
    return (
        bytes.fromhex(text) if kind == "bytes" else Node(kind, text, tuple(map(from_guest, parts)))
    )


def scalars(recipe: Recipe) -> Iterator[Scalar]:
    pending = [recipe]
    while pending:
        top = pending.pop()
        if isinstance(top, Node):
            pending += top.parts
        else:
            yield top


def map_scalars(recipe: Recipe, change: Callable[[Scalar], Scalar]) -> Recipe:
    if isinstance(recipe, Node):
        return recipe.holding(map_scalars(part, change) for part in recipe.parts)
    return change(recipe)


def extent(recipe: Recipe) -> int:
    """The length of the longest string or collection in it."""
    if isinstance(recipe, Node):
        own = len(recipe.parts) if recipe.kind in COLLECTIONS else 0
        return max(own, max(map(extent, recipe.parts), default=0))
    return len(recipe) if isinstance(recipe, str | bytes) else 0


def is_finite(recipe: Recipe) -> bool:
    """Whether it holds no NaN and no infinity."""
    if isinstance(recipe, Node):
        if "Decimal(" in recipe.text and isinstance(text := recipe.parts[0], str):
            return not any(word in text.lower() for word in ("nan", "inf"))
        return all(map(is_finite, recipe.parts))
    if isinstance(recipe, float | complex):
        return math.isfinite(recipe.real) and math.isfinite(recipe.imag)
    return True
