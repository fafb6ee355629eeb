"""Every call that is one plain edit away from a call. Chance would take long to try them all."""

from collections.abc import Iterator, Sequence

from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import Node, Recipe
from optimizer.inputs.shapes import Shape

# A longer collection has too many neighbours, and they differ too little.
_LONGEST = 12


def neighbours(domain: Domain, call: Node, texts: Sequence[str]) -> list[Node]:
    """An item is dropped or repeated, a truth is flipped, one of the `texts` takes the place of
    another, or an item is followed by itself with such an edit."""
    return [*_edited(domain, domain.shape, call, texts)]


def _near(domain: Domain, shape: Shape, recipe: Recipe, texts: Sequence[str]) -> Iterator[Recipe]:
    found = domain.resolve(shape, recipe)
    if found and isinstance(recipe, Node):
        yield from _edited(domain, found, recipe, texts)
    elif isinstance(recipe, bool):
        yield not recipe
    elif found and found.kind == "str" and recipe in texts:
        yield from (text for text in texts if text != recipe)


def _edited(domain: Domain, shape: Shape, node: Node, texts: Sequence[str]) -> Iterator[Node]:
    parts = node.parts
    may_resize = shape.is_collection and shape.text != "rectangular"
    for place, (inner, part) in enumerate(domain.parts(shape, node)):
        if place == _LONGEST:
            return
        before, after = parts[:place], parts[place + 1 :]
        others = [*_near(domain, inner, part, texts)] if shape.text != "rectangular" else []
        yield from (node.replacing(place, other) for other in others)
        if may_resize:
            yield node.holding([*before, *after])
            # Edits within edits would multiply, so only a flat item is followed by its like.
            is_flat = not isinstance(part, Node) or Node not in map(type, part.parts)
            for other in (part, *others * is_flat):
                yield node.holding([*before, part, other, *after])
