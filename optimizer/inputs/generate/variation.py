"""Makes small inputs whose parts are related, and varies inputs that reached something new."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random

from optimizer.inputs import recipes
from optimizer.inputs.domain import Domain
from optimizer.inputs.generate import scalars, stepping
from optimizer.inputs.generate.arrangements import ARRANGEMENTS, EDITS, Items, shared
from optimizer.inputs.generate.palette import Palette
from optimizer.inputs.generate.scalars import DRAWS
from optimizer.inputs.generate.table import Table
from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.recipes import Node, Recipe, extent, node_for
from optimizer.inputs.shapes import WRITTEN, Shape, kind_of

# By depth, the most items in a collection of more than scalars, since their sizes multiply.
_WIDEST = (8, 6, 4, 2, 2, 2)
# Down to here, a collection of scalars may have any length.
_FLAT_LEVELS = 2
# Deeper than this, only a class that cannot be built without one of its own kind goes on.
_DEEPEST = 3 * len(_WIDEST)
# So many of a call's values are enough for an edit to draw on.
_NOTED = 50
_EDITS_AT_ONCE = (1, 1, 1, 2, 2, 4)
_ANSWERS = (1, 2, 3, 5)  # of a callback
# This share of edits goes straight to a value. Else a deep one would seldom be reached.
_TO_A_VALUE = 0.35
# The share of edits that draw a part anew: of most, and of a number or a sample.
_REDRAWN, _NUMBER_REDRAWN = 0.1, 0.45


class Variation:
    def __init__(self, domain: Domain, literals: Literals, random: Random) -> None:
        self.domain = domain
        self.palette = Palette(literals, random)

    def fresh(self) -> Node:
        self.palette = Palette(self.palette.literals, self.palette.random)
        shapes = self.domain.shape.parts
        # Collections come first, so that a scalar can be one of their items or an index.
        order = sorted(range(len(shapes)), key=lambda place: shapes[place].kind in DRAWS)
        made = {place: self.make(shapes[place], 0) for place in order}
        call = Node("call", "", tuple(made[place] for place in sorted(made)))
        return self._related(call) if len(shapes) > 1 else call

    def draw_on(self, call: Node) -> Palette:
        """What is made from here on takes after this call's values."""
        palette = self.palette = Palette(self.palette.literals, self.palette.random)
        palette.lengths += map(extent, call.parts)
        for value in islice(recipes.scalars(call), _NOTED):
            is_moment = isinstance(value, str) and WRITTEN["datetime"].fullmatch(value)
            palette.used.setdefault("datetime" if is_moment else kind_of(value), []).append(value)
        return palette

    def varied(self, call: Node) -> Node:
        palette = self.draw_on(call)
        for _ in range(palette.pick(_EDITS_AT_ONCE)):
            edit = self._vary_value if palette.chance(_TO_A_VALUE) else self._vary_part
            call = edit(self.domain.shape, call, 0)
        return call

    def stepped(self, call: Node, gap: float) -> Iterator[Node]:
        """Calls with one number, date or length changed, to move a computed value by `gap`."""
        return stepping.stepped(self.domain, call, gap)

    def onward(self, before: Node, after: Node, times: float) -> Iterator[Node]:
        """Where `after` came of `stepped(before)`: the same step from there, so many times more."""
        return stepping.onward(self.domain, before, after, times)

    def make(self, shape: Shape, depth: int) -> Recipe:
        palette = self.palette
        shape = self._option(shape, depth)
        if shape.kind in DRAWS:
            return scalars.drawn(palette, shape)
        if depth > _DEEPEST:
            return None
        if shape.is_collection:
            return self._collection(shape, depth)
        parts = shape.parts * (palette.pick(_ANSWERS) if shape.kind == "callback" else 1)
        return node_for(shape, [self.make(part, depth + 1) for part in parts])

    def vary(self, shape: Shape, recipe: Recipe, depth: int) -> Recipe:
        palette, found = self.palette, self.domain.resolve(shape, recipe)
        redrawn = (
            _NUMBER_REDRAWN
            if isinstance(recipe, int | float) or (found and found.kind == "str" and found.text)
            else _REDRAWN
        )
        if found is None or recipe is None or palette.chance(redrawn):
            return self.make(shape, depth)
        if not isinstance(recipe, Node):
            return scalars.edited(palette, found, recipe)
        if found.is_collection and (not recipe.parts or palette.chance(0.5)):
            new = self._rearranged(EDITS, found, recipe, depth)
        elif recipe.parts:
            new = self._vary_part(found, recipe, depth)
        else:
            return self.make(shape, depth)
        is_spoilt = found.text == "rectangular" and len(set(map(extent, new.parts))) > 1
        return recipe if is_spoilt else new

    def _option(self, shape: Shape, depth: int) -> Shape:
        options: Sequence[Shape] = self.domain.options(shape)
        if depth >= len(_WIDEST):
            options = [o for o in options if not self.domain.is_recursive(o)] or options
        is_first = len(options) == 1 or self.palette.chance(self.palette.usual)
        return options[0] if is_first else self.palette.pick(options)

    def _collection(self, shape: Shape, depth: int) -> Node:
        palette, item = self.palette, self.domain.item(shape)
        # Most lists of `Any` hold one type.
        if palette.chance(0.5):
            item = self._option(item, depth)
        widest = _WIDEST[depth] if depth < len(_WIDEST) else 0
        sides = palette.sides() if item.is_collection else None
        if sides or shape.text == "rectangular":
            rows, width = sides or (palette.length(), palette.length() % _WIDEST[0])
            return node_for(
                shape, [self._row(item, width, depth) for _ in range(min(rows, widest))]
            )
        is_flat = item.kind in DRAWS and depth <= _FLAT_LEVELS
        length = palette.length() if is_flat else min(palette.length(), widest)
        made = node_for(shape, [self.make(item, depth + 1) for _ in range(length)])
        return self._rearranged(ARRANGEMENTS, shape, made, depth) if length else made

    def _row(self, shape: Shape, width: int, depth: int) -> Node:
        item = self.domain.item(shape)
        if shape.text == "rectangular":
            return node_for(shape, [self._row(item, 2, depth) for _ in range(width)])
        return node_for(shape, [self.make(item, depth + 2) for _ in range(width)])

    def _rearranged(
        self, table: Table[Callable[[Items], list[Recipe]]], shape: Shape, node: Node, depth: int
    ) -> Node:
        item = self.domain.item(shape)
        if not node.parts:
            return node.holding([self.make(item, depth + 1)])
        items = Items(
            node,
            self.palette,
            make=lambda: self.make(item, depth + 1),
            vary=lambda part: self.vary(item, part, depth + 1),
            fits=lambda part: self.domain.fits(item, part),
        )
        return node.holding(table.draw(self.palette.random)(items))

    def _vary_part(self, shape: Shape, node: Node, depth: int) -> Node:
        if not node.parts:
            return node
        place = self.palette.between(0, len(node.parts) - 1)
        repeats = shape.is_collection or shape.kind == "callback"
        inner = self.domain.item(shape) if repeats else shape.parts[place]
        return node.replacing(place, self.vary(inner, node.parts[place], depth + 1))

    def _vary_value(self, shape: Shape, node: Node, depth: int) -> Node:
        parts = list(self.domain.parts(shape, node))
        if not parts:
            return node
        place = 1 if node.kind == "pair" else self.palette.between(0, len(parts) - 1)
        inner, part = parts[place]
        if isinstance(part, Node) and part.parts and (found := self.domain.resolve(inner, part)):
            return node.replacing(place, self._vary_value(found, part, depth + 1))
        return node.replacing(place, self.vary(inner, part, depth + 1))

    def _related(self, call: Node) -> Node:
        domain, random = self.domain, self.palette.random
        source, place = random.sample(range(len(call.parts)), 2)
        plain = all(domain.parameters[each].is_one_argument for each in (source, place))
        if plain and domain.fits(domain.shape.parts[place], call.parts[source]):
            return _RELATIONS.draw(random)(self, call, source, place)
        return call


def _unrelated(variation: Variation, call: Node, source: int, place: int) -> Node:
    return call


def _nearly_equal_arguments(variation: Variation, call: Node, source: int, place: int) -> Node:
    shape = variation.domain.shape.parts[place]
    return call.replacing(place, variation.vary(shape, call.parts[source], 0))


def _one_object_twice(variation: Variation, call: Node, source: int, place: int) -> Node:
    one = shared(call.parts[source])
    return call.replacing(source, one).replacing(place, one)


_RELATIONS = Table({_unrelated: 40, _nearly_equal_arguments: 7, _one_object_twice: 3})
