"""Makes small inputs whose parts are related, and varies inputs that reached something new."""

import re
from collections.abc import Iterator
from random import Random

from optimizer.inputs.domain import Domain
from optimizer.inputs.generate import stepping
from optimizer.inputs.generate.palette import Palette
from optimizer.inputs.infer.literals import LOOK_ALIKES, Literals
from optimizer.inputs.recipes import Node, Recipe, extent, scalars
from optimizer.inputs.shapes import INT, Shape, item_of, kind_of

_SCALARS = frozenset({"none", "bool", "int", "float", "complex", "str", "bytes", "decimal"})
_SHAREABLE = ("list", "dict", "set", "form", "steps")
_DEEPEST = 5


def node_for(shape: Shape, parts: list[Recipe]) -> Node:
    text = shape.text if shape.kind in ("form", "function") else ""
    return Node(shape.kind, text, tuple(parts))


class Variation:
    def __init__(self, domain: Domain, literals: Literals, random: Random) -> None:
        self._domain = domain
        self._literals = literals
        self._random = random
        self._palette = Palette(literals, random)

    def fresh(self) -> Node:
        self._palette = Palette(self._literals, self._random)
        shapes = self._domain.shape.parts
        # Collections come first, so that a scalar can be one of their items or an index.
        order = sorted(range(len(shapes)), key=lambda place: shapes[place].kind in _SCALARS)
        made = {place: self._make(shapes[place], 0) for place in order}
        return self._relate(Node("call", "", tuple(made[place] for place in sorted(made))), shapes)

    def varied(self, call: Node) -> Node:
        self._palette = Palette(self._literals, self._random)
        self._palette.lengths += [extent(part) for part in call.parts]
        for value in list(scalars(call))[:50]:
            self._palette.note(kind_of(value), value)
        for _ in range(self._random.choice([1, 1, 1, 2, 2, 4])):
            call = self._vary_part(self._domain.shape, call, 0)
        return call

    def stepped(self, call: Node, gap: float) -> Iterator[Node]:
        """Calls with one number, date or length changed, to move a computed value by `gap`."""
        return stepping.stepped(self._domain, call, gap)

    def onward(self, before: Node, after: Node, times: float) -> Iterator[Node]:
        """Where `after` came of `stepped(before)`: the same step from there, so many times more."""
        return stepping.onward(self._domain, before, after, times)

    def _make(self, shape: Shape, depth: int) -> Recipe:
        random, options = self._random, self._domain.options(shape)
        if depth > _DEEPEST:
            options = [o for o in options if not self._domain.is_recursive(o)] or options  # type: ignore[assignment]
        shape = options[0] if random.random() < 0.3 else random.choice(options)
        if shape.kind in _SCALARS:
            return self._palette.scalar(shape)
        if depth > 3 * _DEEPEST:  # a class that cannot be built without one of its own kind
            return None
        if shape.kind == "callback":
            count = random.choice([1, 2, 3, 5])
            return node_for(shape, [self._make(item_of(shape), depth + 1) for _ in range(count)])
        if shape.is_collection:
            return self._collection(shape, depth)
        return node_for(shape, [self._make(part, depth + 1) for part in shape.parts])

    def _collection(self, shape: Shape, depth: int) -> Node:
        random, item = self._random, item_of(shape)
        length = self._palette.length()
        if depth or not _SCALARS.issuperset([item.kind]):
            length = min(length, 0 if depth > _DEEPEST else max(2, 8 - 2 * depth))
        # Most lists of `Any` hold one type.
        if len(options := self._domain.options(item)) > 1 and random.random() < 0.5:
            item = random.choice(options[:3] if random.random() < 0.5 else options)
        if item.is_collection and (shape.text == "rectangular" or random.random() < 0.5):
            width = min(8, random.choice([length, self._palette.length()]))
            return node_for(shape, [self._row(item, width, depth) for _ in range(length)])
        parts = [self._make(item, depth + 1) for _ in range(length)]
        return (
            self._arranged(node_for(shape, parts))
            if random.random() < 0.3
            else node_for(shape, parts)
        )

    def _row(self, shape: Shape, width: int, depth: int) -> Node:
        item = item_of(shape)
        if shape.text == "rectangular":
            return node_for(shape, [self._row(item, 2, depth) for _ in range(width)])
        return node_for(shape, [self._make(item, depth + 2) for _ in range(width)])

    def _arranged(self, node: Node) -> Node:
        parts, roll = list(node.parts), self._random.random()
        if roll < 0.6:
            return node.holding(sorted(parts, key=_rank, reverse=roll < 0.15))
        if roll < 0.75:
            half = parts[: (len(parts) + 1) // 2]
            return node.holding(half + half[::-1][len(parts) % 2 :])
        if roll < 0.85 and parts and node.kind in ("list", "tuple") and _is_shareable(parts[0]):
            shared = Node("shared", "", (parts[0],))
            return node.holding([shared, *parts[1:-1], shared])
        return node.holding(self._random.choices(parts, k=len(parts)) if parts else [])

    def _relate(self, call: Node, shapes: tuple[Shape, ...]) -> Node:
        """Sometimes one argument is another, a copy of it, or nearly so."""
        random = self._random
        if len(shapes) < 2 or random.random() > 0.2:
            return call
        source, place = random.sample(range(len(shapes)), 2)
        value = call.parts[source]
        plain = all(self._domain.parameters[each].is_one_argument for each in (source, place))
        if not plain or not self._domain.fits(shapes[place], value):
            return call
        if random.random() < 0.2 and _is_shareable(value):
            shared = Node("shared", "", (value,))
            return call.replacing(source, shared).replacing(place, shared)
        if random.random() < 0.6:
            value = self._vary(shapes[place], value, 0)
        return call.replacing(place, value)

    def _vary(self, shape: Shape, recipe: Recipe, depth: int) -> Recipe:
        random, found = self._random, self._domain.resolve(shape, recipe)
        if found is None or random.random() < 0.1:
            return self._make(shape, depth)
        if isinstance(recipe, Node):
            if found.is_collection and (not recipe.parts or random.random() < 0.5):
                return self._vary_length(found, recipe, depth)
            return (
                self._vary_part(found, recipe, depth) if recipe.parts else self._make(shape, depth)
            )
        if found.kind == "decimal" and isinstance(recipe, str) and recipe[-1:].isdigit():
            return recipe + ("0" if "." in recipe else "" if "E" in recipe else ".0")
        if found.kind == "str" and isinstance(recipe, str):
            return self._vary_text(recipe)
        if isinstance(recipe, bytes):
            return bytes(ord(char) % 256 for char in self._vary_text(recipe.decode("latin-1")))
        if type(recipe) is int and random.random() < 0.6:
            steps = [
                recipe + 1,
                recipe - 1,
                recipe + random.randint(-9, 9),
                recipe * 2,
                recipe // 2,
            ]
            return found.clamp(random.choice([*steps, -recipe]))
        return self._palette.scalar(found)

    def _vary_part(self, shape: Shape, node: Node, depth: int) -> Node:
        if not node.parts:
            return node
        place = self._random.randrange(len(node.parts))
        repeats = shape.is_collection or shape.kind == "callback"
        inner = item_of(shape) if repeats else shape.parts[place]
        return node.replacing(place, self._vary(inner, node.parts[place], depth + 1))

    def _vary_length(self, shape: Shape, node: Node, depth: int) -> Node:
        random, parts = self._random, list(node.parts)
        place, roll = random.randint(0, len(parts)), random.random()
        if roll > 0.9 and len(parts) < 6 and self._nests(shape):
            last = parts.pop() if parts and shape.kind == "dict" else None
            parts.insert(place, last.replacing(1, node) if isinstance(last, Node) else node)
            return node.holding(parts) if self._domain.fits(shape, node.holding(parts)) else node
        if roll < 0.3 or not parts:
            parts.insert(place, self._make(item_of(shape), depth + 1))
        elif roll < 0.45:
            copy = random.choice(parts)
            parts.insert(
                place, self._vary(item_of(shape), copy, depth + 1) if roll < 0.38 else copy
            )
        elif roll < 0.65:
            del parts[place - 1]
        elif roll < 0.72:
            parts = parts[:place]
        elif roll < 0.85:
            random.shuffle(parts)
        else:
            return self._arranged(node)
        return node.holding(parts)

    def _nests(self, shape: Shape) -> bool:
        """Whether the collection can hold one of its own kind."""
        return any(option.kind == shape.kind for option in self._domain.options(shape.parts[-1]))

    def _vary_text(self, text: str) -> str:
        random = self._random
        start = random.randint(0, len(text))
        end = min(len(text), start + random.choice([0, 1, 1, 2, 4]))
        piece, roll = random.choice(self._palette.pieces()), random.random()
        if roll < 0.3 and text:
            piece = random.choice(
                [random.choice(text), text[start:end] * 2, text, text[start:end].swapcase()]
            )
        elif roll < 0.45:
            piece = ""
        elif roll < 0.55:
            piece = random.choice([piece, piece, "\n", " "])
            return random.choice([text + piece, piece + text, text[:start], text[start:]])
        elif roll < 0.6:
            return random.choice([text[::-1], text + text[::-1], "".join(sorted(text))])
        elif roll < 0.7:
            return "".join(_like(char, random) if random.random() < 0.4 else char for char in text)
        elif roll < 0.77 and (numbers := list(re.finditer(r"[0-9]{1,30}", text))):
            found = random.choice(numbers)
            return text[: found.start()] + str(self._palette.scalar(INT)) + text[found.end() :]
        elif roll < 0.88 and text:
            return _with_look_alike(text, random)
        return text[:start] + piece + text[end:]


def _with_look_alike(text: str, random: Random) -> str:
    """Swap a space, a digit or a letter for an odd one, or put one beside it."""
    swaps = [
        (places, odd)
        for test, odd in LOOK_ALIKES
        if (places := [place for place, char in enumerate(text[:200]) if test(char)])
    ]
    places, odd = random.choice(swaps or [(list(range(len(text))), LOOK_ALIKES[0][1])])
    place = random.choice(places)
    return text[:place] + random.choice(odd) + text[place + (random.random() < 0.75) :]


def _like(char: str, random: Random) -> str:
    """Another character of the same class, so that a date stays a date."""
    for first, last in ("09", "az", "AZ"):
        if first <= char <= last:
            return chr(random.randint(ord(first), ord(last)))
    return char


def _is_shareable(recipe: Recipe) -> bool:
    return (
        isinstance(recipe, Node)
        and recipe.kind in _SHAREABLE
        and bool(recipe.parts)
        and recipe.text[:1] != "."
    )


def _rank(recipe: Recipe) -> tuple[int, float | str]:
    if isinstance(recipe, Node):
        return _rank(recipe.parts[0]) if recipe.parts else (2, "")
    return (0, recipe) if isinstance(recipe, int | float) else (1, str(recipe))
