"""Moves one quantity of a call, so that a value which is computed from it lands on a limit."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import reduce
from itertools import cycle, islice
from typing import Any, NamedTuple

from optimizer.inputs.domain import Domain
from optimizer.inputs.generate.moments import ORDINARY, moved, parsed, written
from optimizer.inputs.recipes import Node, Recipe
from optimizer.inputs.shapes import WRITTEN, Shape

# A longer text or list is no small input any more, and is left to growth.
_LONGEST = 5000
# An operand is often a share or a multiple of what was passed, or in another unit of time.
_SCALES = (1, 2, 1 / 2, 1 / 10, 10, 1 / 100, 100, 1 / 60, 60, 1 / 3600, 3600)
_MOMENTS = {"date": timedelta(days=1), "datetime": timedelta(seconds=1)}  # and their units
_NUMBER = re.compile(r"[0-9]{1,15}")  # as long as a float holds exactly
_NUMBERS_IN_A_TEXT = 8
_COUNTED = 2  # as many as there are truths


class Quantity(NamedTuple):
    """A number, a moment, or anything that has a length."""

    path: tuple[int, ...]
    shape: Shape
    recipe: Recipe
    digits: slice | None = None  # where it is a number within a text
    item: int | None = None  # where it is how often a list holds its item at this place

    @property
    def place(self) -> object:
        return self.path, self.digits and self.digits.start

    @property
    def amount(self) -> float:
        recipe = self.recipe
        if isinstance(recipe, Node):
            return len(recipe.parts)
        if self.shape.kind == "decimal":
            return float(str(recipe))
        if self.shape.kind in _MOMENTS:
            return (parsed(recipe) - ORDINARY) / _MOMENTS[self.shape.kind]
        if self.digits:
            return int(str(recipe)[self.digits])
        return recipe if isinstance(recipe, int | float) else len(recipe)  # type: ignore[arg-type]

    def moved(self, step: float) -> Recipe:
        shape, recipe = self.shape, self.recipe
        if shape.kind == "decimal":
            return str(Decimal(str(recipe)) + Decimal(f"{step:.12g}".removesuffix(".0")))
        if isinstance(recipe, float):
            return recipe + step
        whole = round(step) or int(math.copysign(1, step))
        if shape.kind in _MOMENTS:
            seconds = whole * _MOMENTS[shape.kind].total_seconds()
            return written(moved(parsed(recipe), seconds), shape.kind)
        if self.digits and isinstance(recipe, str):
            before, after = recipe[: self.digits.start], recipe[self.digits.stop :]
            return f"{before}{int(self.amount) + whole}{after}"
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

    def put(self, call: Node, step: float) -> Node:
        """The call with this quantity moved. Another may have been moved in it already."""
        if self.item is None or not isinstance(self.recipe, Node):
            return _put(call, self.path, self.moved(step)) if step else call
        now: Any = reduce(lambda node, place: node.parts[place], self.path, call)  # type: ignore[arg-type,return-value]
        parts, item, count = [*now.parts], self.recipe.parts[self.item], round(step)
        for _ in range(min(-count, parts.count(item))):
            parts.remove(item)
        return _put(call, self.path, now.holding([*parts, *[item] * min(count, _LONGEST)]))


def independent(domain: Domain, call: Node) -> Iterator[Quantity]:
    """Those whose steps add up: no list's length, but how often it holds each of a few items."""
    for each in quantities(domain, call):
        if not isinstance(each.recipe, Node):
            yield each
        elif each.recipe.kind == "list":
            places = {item: place for place, item in enumerate(each.recipe.parts)}
            yield from (each._replace(item=place) for place in [*places.values()][:_COUNTED])


def quantities(domain: Domain, call: Node) -> Iterator[Quantity]:
    return _quantities(domain, domain.shape, call, ())


def stepped(domain: Domain, call: Node, gap: float) -> Iterator[Node]:
    """Each quantity is moved both ways by the gap, then by one, then by multiples of the gap."""
    movable = list(quantities(domain, call))
    sizes = [abs(gap), 1, *(abs(gap) * scale for scale in _SCALES)]
    for size in dict.fromkeys(size for size in sizes if 0 < size < math.inf):
        for quantity in movable:
            for step in (size, -size):
                yield from _with_moved(call, quantity, step)


def onward(domain: Domain, before: Node, after: Node, times: float) -> Iterator[Node]:
    """The step that led from one call to the other, so many times more. None if it cannot be."""
    earlier = {q.place: q for q in quantities(domain, before)}
    for quantity in quantities(domain, after):
        if step := quantity.amount - earlier.get(quantity.place, quantity).amount:
            if math.isfinite(step * times):
                yield from _with_moved(after, quantity, step * times)
            return


def _with_moved(call: Node, quantity: Quantity, step: float) -> Iterator[Node]:
    if (moved := quantity.moved(step)) != quantity.recipe:
        yield _put(call, quantity.path, moved)


def _put(node: Node, path: Sequence[int], recipe: Recipe) -> Node:
    inner = node.parts[path[0]]
    is_above = len(path) > 1 and isinstance(inner, Node)
    return node.replacing(path[0], _put(inner, path[1:], recipe) if is_above else recipe)  # type: ignore[arg-type]


def _quantities(
    domain: Domain, shape: Shape, recipe: Recipe, path: tuple[int, ...]
) -> Iterator[Quantity]:
    found = domain.resolve(shape, recipe)
    if found is None:
        return
    if isinstance(recipe, Node):
        for place, (inner, part) in enumerate(domain.parts(found, recipe)):
            yield from _quantities(domain, inner, part, (*path, place))
    if found.kind == "str":
        for digits in islice(_NUMBER.finditer(str(recipe)), _NUMBERS_IN_A_TEXT):
            yield Quantity(path, found, recipe, slice(*digits.span()))
    if found.is_collection or found.kind in ("int", "float", "str", "bytes", *WRITTEN):
        quantity = Quantity(path, found, recipe)
        # Past this, a float cannot say how far it moved.
        if abs(quantity.amount) < 1e300:
            yield quantity
