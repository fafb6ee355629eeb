"""Moves one quantity of a call, so that a value which is computed from it lands on a limit."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import cycle, islice
from typing import NamedTuple

from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import Node, Recipe
from optimizer.inputs.shapes import Shape

# A longer text or list is no small input any more, and is left to growth.
_LONGEST = 5000
# An operand is often a share or a multiple of what was passed, or in another unit of time.
_SCALES = (1, 2, 1 / 2, 1 / 10, 10, 1 / 100, 100, 1 / 60, 60, 1 / 3600)


class _Quantity(NamedTuple):
    """A number, or anything that has a length."""

    path: tuple[int, ...]
    shape: Shape
    recipe: Recipe

    @property
    def amount(self) -> float:
        recipe = self.recipe
        if isinstance(recipe, Node):
            return len(recipe.parts)
        if self.shape.kind == "decimal":
            return float(str(recipe))
        return recipe if isinstance(recipe, int | float) else len(recipe)  # type: ignore[arg-type]

    def moved(self, step: float) -> Recipe:
        shape, recipe = self.shape, self.recipe
        if shape.kind == "decimal":
            return str(Decimal(str(recipe)) + Decimal(f"{step:.12g}".removesuffix(".0")))
        if isinstance(recipe, float):
            return recipe + step
        whole = round(step) or int(math.copysign(1, step))
        if isinstance(recipe, int):
            return shape.clamp(recipe + whole)
        length = int(self.amount) + whole
        if not 0 <= length <= _LONGEST:
            return recipe
        if isinstance(recipe, Node):
            return recipe.holding(islice(cycle(recipe.parts), length))
        if isinstance(recipe, bytes):
            return recipe[:length].ljust(length, recipe[-1:] or b"a")
        return str(recipe)[:length].ljust(length, str(recipe)[-1:] or "a")


def stepped(domain: Domain, call: Node, gap: float) -> Iterator[Node]:
    """Each quantity is moved both ways by the gap, then by one, then by multiples of the gap."""
    quantities = list(_quantities(domain, domain.shape, call, ()))
    sizes = [abs(gap), 1, *(abs(gap) * scale for scale in _SCALES)]
    for size in dict.fromkeys(size for size in sizes if 0 < size < math.inf):
        for quantity in quantities:
            for step in (size, -size):
                yield from _with_moved(call, quantity, step)


def onward(domain: Domain, before: Node, after: Node, times: float) -> Iterator[Node]:
    """The step that led from one call to the other, so many times more. None if it cannot be."""
    earlier = {q.path: q for q in _quantities(domain, domain.shape, before, ())}
    for quantity in _quantities(domain, domain.shape, after, ()):
        if step := quantity.amount - earlier.get(quantity.path, quantity).amount:
            if math.isfinite(step * times):
                yield from _with_moved(after, quantity, step * times)
            return


def _with_moved(call: Node, quantity: _Quantity, step: float) -> Iterator[Node]:
    if (moved := quantity.moved(step)) != quantity.recipe:
        yield _put(call, quantity.path, moved)


def _put(node: Node, path: Sequence[int], recipe: Recipe) -> Node:
    inner = node.parts[path[0]]
    is_above = len(path) > 1 and isinstance(inner, Node)
    return node.replacing(path[0], _put(inner, path[1:], recipe) if is_above else recipe)  # type: ignore[arg-type]


def _quantities(
    domain: Domain, shape: Shape, recipe: Recipe, path: tuple[int, ...]
) -> Iterator[_Quantity]:
    found = domain.resolve(shape, recipe)
    if found is None:
        return
    if isinstance(recipe, Node):
        for place, (inner, part) in enumerate(domain.parts(found, recipe)):
            yield from _quantities(domain, inner, part, (*path, place))
    if found.is_collection or found.kind in ("int", "float", "decimal", "str", "bytes"):
        quantity = _Quantity(path, found, recipe)
        # Past this, a float cannot say how far it moved.
        if abs(quantity.amount) < 1e300:
            yield quantity
