"""A recipe is an input as plain data: a scalar, or a node with parts."""

import math
from collections.abc import Callable, Iterable, Iterator

from sandbox.guest.protocol.shapes import COLLECTIONS as COLLECTIONS
from sandbox.guest.protocol.shapes import HOLE as HOLE
from sandbox.guest.protocol.shapes import INNER as INNER
from sandbox.guest.protocol.shapes import Node as Node
from sandbox.guest.protocol.shapes import Recipe as Recipe
from sandbox.guest.protocol.shapes import Scalar as Scalar
from sandbox.guest.protocol.shapes import Shape

OMITTED = Node("omitted")


def node_for(shape: Shape, parts: Iterable[Recipe]) -> Node:
    is_sequence = shape.kind in COLLECTIONS  # whose shape's text is a remark
    return Node(shape.kind, "" if is_sequence else shape.text, tuple(parts))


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
        return max([own, *map(extent, recipe.parts)])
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
