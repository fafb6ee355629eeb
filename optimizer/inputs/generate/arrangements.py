"""The orders that a new collection is put in, and the edits that are made to one."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from optimizer.inputs.generate.palette import Palette
from optimizer.inputs.generate.table import Table
from optimizer.inputs.recipes import Node, Recipe

_SHAREABLE = ("list", "dict", "set", "form", "steps")
# Nesting doubles a collection, so a longer one is left as it is.
_LONGEST_NESTED = 5
# A constant in this range may be the length of a streak.
_STREAKS = range(2, 13)
_WORD_BITS = 64  # no key is shifted further


class Items(NamedTuple):
    """A collection that is not empty, and what can be done with an item of it."""

    node: Node
    palette: Palette
    make: Callable[[], Recipe]
    vary: Callable[[Recipe], Recipe]
    fits: Callable[[Recipe], bool]

    def any(self) -> Recipe:
        return self.palette.pick(self.node.parts)

    def adding(self, *new: Recipe) -> list[Recipe]:
        parts, place = self.node.parts, self.palette.between(0, len(self.node.parts))
        return [*parts[:place], *new, *parts[place:]]


def shared(recipe: Recipe) -> Recipe:
    """As one object wherever it stands, if it is an object. A step is none."""
    is_object = isinstance(recipe, Node) and recipe.kind in _SHAREABLE and recipe.text[:1] != "."
    return Node("shared", "", (recipe,)) if is_object and recipe.parts else recipe  # type: ignore[union-attr]


def _rank(recipe: Recipe) -> tuple[int, float | str]:
    if isinstance(recipe, Node):
        return _rank(recipe.parts[0]) if recipe.parts else (2, "")
    return (0, recipe) if isinstance(recipe, int | float) else (1, str(recipe))


def _as_drawn(items: Items) -> list[Recipe]:
    return [*items.node.parts]


def _ascending(items: Items) -> list[Recipe]:
    return sorted(items.node.parts, key=_rank)


def _descending(items: Items) -> list[Recipe]:
    return _ascending(items)[::-1]


def _mirrored(items: Items) -> list[Recipe]:
    parts = items.node.parts
    return [*parts[: (len(parts) + 1) // 2], *parts[: len(parts) // 2][::-1]]


def _resampled(items: Items) -> list[Recipe]:
    return [items.any() for _ in items.node.parts]


def _one_item_twice(items: Items) -> list[Recipe]:
    first, *rest = items.node.parts
    return [shared(first), *rest[:-1], shared(first)]


def _new_item(items: Items) -> list[Recipe]:
    return items.adding(items.make())


def _nearly_copied_item(items: Items) -> list[Recipe]:
    return items.adding(items.vary(items.any()))


def _item_dropped(items: Items) -> list[Recipe]:
    parts = [*items.node.parts]
    del parts[items.palette.between(0, len(parts) - 1)]
    return parts


def _each_from_the_last(items: Items) -> list[Recipe]:
    """As days in a row are, or the states of one order."""
    return [*accumulate(items.node.parts, lambda last, _: items.vary(last))]


def _streak(items: Items) -> list[Recipe]:
    counts = [int(n) for n in items.palette.literals.numbers if n in _STREAKS]
    return items.adding(
        *[items.any()] * (items.palette.pick([*counts, 2]) - items.palette.between(0, 1))
    )


def _colliding_items(items: Items) -> list[Recipe]:
    """Two that are one key, once two of their fields are joined or packed."""
    item, palette = items.any(), items.palette
    if not isinstance(item, Node) or len(item.parts) < 2:
        return _streak(items)
    places = sorted(palette.random.sample(range(len(item.parts)), 2))
    pairs = _collisions(palette, *(item.parts[place] for place in places))
    made = [item.replacing(places[0], a).replacing(places[1], b) for a, b in pairs]
    return items.adding(*filter(items.fits, made))


def _collisions(palette: Palette, a: Recipe, b: Recipe) -> list[tuple[Recipe, Recipe]]:
    if isinstance(a, str) and isinstance(b, str):
        joint = palette.pick(["", palette.separator])
        return [(f"{a}{joint}a", b), (a, f"a{joint}{b}")]
    if isinstance(a, str) and type(b) is int:
        return [(f"{a}1", abs(b)), (a, int(f"1{abs(b) % 10**18}"))]
    if type(a) is not int or type(b) is not int:
        return [(b, a)]
    factors = [int(number) for number in palette.literals.numbers if number > 1]
    if not factors or palette.chance(0.25):
        return [(b, a), (a * 10 + 1, 1), (a, 11)]
    # One more of the first field weighs as much as a base more of the second.
    unit, some = palette.pick([1, *factors]), palette.random.choices(factors, k=3)
    bases = {*some, *(2**shift for shift in some if shift < _WORD_BITS)}
    return [(a + unit, b), *((a, b + unit * base) for base in sorted(bases))]


def _nested(items: Items) -> list[Recipe]:
    node, last = items.node, items.node.parts[-1]
    inner = last.replacing(1, node) if isinstance(last, Node) and last.kind == "pair" else node
    is_possible = len(node.parts) <= _LONGEST_NESTED and items.fits(inner)
    return items.adding(inner) if is_possible else _new_item(items)


ARRANGEMENTS: Table[Callable[[Items], list[Recipe]]] = Table(
    {
        _as_drawn: 62,
        _each_from_the_last: 8,
        _ascending: 14,
        _descending: 4,
        _mirrored: 4,
        _resampled: 5,
        _one_item_twice: 3,
    }
)
EDITS: Table[Callable[[Items], list[Recipe]]] = Table(
    {
        _new_item: 28,
        _nearly_copied_item: 14,
        _item_dropped: 20,
        _ascending: 5,
        _nested: 10,
        _streak: 10,
        _colliding_items: 10,
    }
)
