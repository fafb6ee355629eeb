"""The domain: the target's parameters, and the shape of each."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from optimizer.inputs.recipes import OMITTED, Node, Recipe
from optimizer.inputs.shapes import ANYTHING, WRITTEN, Shape, describe, hashable, kind_of, of, union
from sandbox.guest.protocol.shapes import Parameter as Parameter

T = TypeVar("T")

_STAND_INS = frozenset({"union", "ref", "any", "unknown"})


def _by_identity(method: Callable[..., T]) -> Callable[..., T]:
    """Keeps a domain's answer for each shape. Hashing a shape would walk all of it, each time."""

    def remembering(domain: "Domain", shape: Shape, *more: object) -> T:
        known = domain._answers.get(key := (method.__name__, id(shape)))
        if known is None or known[0] is not shape:
            known = domain._answers[key] = shape, method(domain, shape, *more)
        answer: T = known[1]
        return answer

    return remembering


@dataclass(frozen=True)
class Domain:
    qualname: str
    target_kind: str
    parameters: tuple[Parameter, ...]
    classes: Mapping[str, Shape]
    has_matrices: bool = False  # whether the body takes rows of items for a matrix

    @cached_property
    def shape(self) -> Shape:
        """The shape of a whole call."""
        omitted = Shape("omitted")
        parts = [union([p.shape, omitted]) if p.optional else p.shape for p in self.parameters]
        return of("call", *parts)

    def call_of(self, given: Mapping[str, Recipe]) -> Node:
        """The call with these arguments, by name. The others are left out."""
        empty = {
            "VAR_POSITIONAL": Node("tuple"),
            "VAR_KEYWORD": Node("dict"),
            "LATER": Node("list"),
        }
        parts = (given.get(p.name, empty.get(p.kind, OMITTED)) for p in self.parameters)
        return Node("call", "", tuple(parts))

    def describe(self) -> str:
        parts = [
            f"also varying {p.name}"
            if p.kind in ("CLASS", "EARLIER", "LATER")
            else f"{p.name}: {describe(p.shape)} ({p.source})"
            for p in self.parameters
        ]
        return ", ".join(parts) or "no parameters"

    @cached_property
    def _answers(self) -> dict[tuple[str, int], tuple[Shape, Any]]:
        return {}

    @_by_identity
    def item(self, shape: Shape) -> Shape:
        """The shape of each part of a collection."""
        if shape.kind == "dict":
            return of("pair", hashable(shape.parts[0]), shape.parts[1])
        return hashable(shape.parts[0]) if shape.kind.endswith("set") else shape.parts[0]

    def options(self, shape: Shape) -> tuple[Shape, ...]:
        """The concrete shapes that this one stands for."""
        return self._options(shape) if shape.kind in _STAND_INS else (shape,)

    @_by_identity
    def _options(self, shape: Shape) -> tuple[Shape, ...]:
        match shape.kind:
            case "union":
                return tuple(option for part in shape.parts for option in self.options(part))
            case "ref":
                return self.options(self.classes[shape.text])
        return ANYTHING.parts

    def resolve(self, shape: Shape, recipe: Recipe) -> Shape | None:
        """The concrete shape that the recipe has."""
        kind = kind_of(recipe)
        found = [
            option
            for option in self.options(shape)
            if (option.kind == kind or _is_written(option, recipe))
            and (not isinstance(recipe, Node) or _same_frame(option, recipe))
        ]
        if len(found) > 1 and isinstance(recipe, Node):
            found = [option for option in found if self._parts_fit(option, recipe)]
        return found[0] if found else None

    def parts(self, shape: Shape, node: Node) -> Iterator[tuple[Shape, Recipe]]:
        """Each part of a node with its shape. `shape` is concrete."""
        if shape.is_collection or shape.kind == "callback":
            item = self.item(shape)
            return ((item, part) for part in node.parts)
        return zip(shape.parts, node.parts, strict=False)

    def fits(self, shape: Shape, recipe: Recipe) -> bool:
        if isinstance(recipe, Node) and recipe.kind == "shared":
            return self.fits(shape, recipe.parts[0])
        found = self.resolve(shape, recipe)
        return found is not None and (
            not isinstance(recipe, Node) or self._parts_fit(found, recipe)
        )

    def _parts_fit(self, shape: Shape, node: Node) -> bool:
        return all(self.fits(*pair) for pair in self.parts(shape, node))

    def is_recursive(self, shape: Shape) -> bool:
        """Whether values of this shape can nest without end."""
        return self._reaches_a_cycle(shape, frozenset())

    @_by_identity
    def _reaches_a_cycle(self, shape: Shape, above: frozenset[str]) -> bool:
        if shape.kind != "ref":
            return any(self._reaches_a_cycle(part, above) for part in shape.parts)
        name = shape.text
        return name in above or self._reaches_a_cycle(self.classes[name], above | {name})

    def count(self, shape: Shape | None = None) -> float:
        """How many values there are. Most shapes have infinitely many."""
        shape = shape or self.shape
        if self.is_recursive(shape):
            return math.inf
        total = 0.0
        for option in self.options(shape):
            if option.kind == "bool":
                total += 2
            elif option.kind in ("none", "omitted", "form", "call") or option.text == "record":
                total += math.prod(map(self.count, option.parts))
            else:
                return math.inf
        return total


def _is_written(shape: Shape, recipe: Recipe) -> bool:
    form = WRITTEN.get(shape.kind)
    return bool(form and isinstance(recipe, str) and form.fullmatch(recipe))


def _same_frame(shape: Shape, node: Node) -> bool:
    if shape.text == "record":
        return len(shape.parts) == len(node.parts)
    return shape.is_collection or shape.text == node.text
