"""Every call that is one plain edit away from a call. Chance would take long to try them all."""

from collections.abc import Iterator, Sequence

from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import HOLE, Node, Recipe
from optimizer.inputs.shapes import Shape

# A longer collection has too many neighbours, and they differ too little.
_LONGEST = 12
# A zero, or a number that is missing, hides what is done with it.
_SOME = 3
# The same instant, far to the east.
_ELSEWHERE = HOLE + ".astimezone(__import__('zoneinfo').ZoneInfo('Asia/Tokyo'))"


def neighbours(domain: Domain, call: Node, texts: Sequence[str]) -> list[Node]:
    """An item is dropped or repeated, a truth is flipped, a zero goes, one of the `texts` takes the
    place of another or joins a dict, or an item is followed by itself with such an edit."""
    return [*_edited(domain, domain.shape, call, texts)]


def equal_to(call: Node) -> Node | None:
    """A call whose arguments are equal to these and yet not the same, if there is one."""
    twin = call.holding(map(_equal_to, call.parts))
    return None if twin == call else twin


def _equal_to(recipe: Recipe) -> Recipe:
    if not isinstance(recipe, Node) or recipe.kind not in ("form", "tuple", "list", "steps"):
        return recipe
    if "fromisoformat" in recipe.text and "tzinfo" in recipe.text:
        return Node("form", _ELSEWHERE, (recipe,))
    if "Decimal(" in recipe.text and isinstance(text := recipe.parts[0], str):
        return recipe.replacing(0, text + ("0" if "." in text else ".0") * text[-1].isdigit())
    return recipe.holding(map(_equal_to, recipe.parts))


def _near(domain: Domain, shape: Shape, recipe: Recipe, texts: Sequence[str]) -> Iterator[Recipe]:
    found = domain.resolve(shape, recipe)
    if found and isinstance(recipe, Node):
        yield from _edited(domain, found, recipe, texts)
    elif isinstance(recipe, bool):
        yield not recipe
    elif found and found.kind in ("int", "float") and not recipe:
        yield found.clamp(_SOME) if found.kind == "int" else float(_SOME)
    elif found and found.kind == "str":
        yield from (text for text in texts if text != recipe)


def _edited(domain: Domain, shape: Shape, node: Node, texts: Sequence[str]) -> Iterator[Node]:
    parts = node.parts
    may_resize = shape.is_collection and shape.text != "rectangular"
    if shape.kind == "dict" and may_resize:
        keys = {part.parts[0] for part in parts if isinstance(part, Node)}
        values: list[Recipe] = [_SOME, *texts]
        pairs = (Node("pair", "", (k, v)) for k in texts if k not in keys for v in values if v != k)
        yield from (node.holding([*parts, p]) for p in pairs if domain.fits(domain.item(shape), p))
    for place, (inner, part) in enumerate(domain.parts(shape, node)):
        if place == _LONGEST:
            return
        before, after = parts[:place], parts[place + 1 :]
        is_fixed = shape.text == "rectangular" or (node.kind, place) == ("pair", 0)
        others = [] if is_fixed else [*_near(domain, inner, part, texts)]
        yield from (node.replacing(place, other) for other in others)
        if may_resize:
            yield node.holding([*before, *after])
            # Edits within edits would multiply, so only a flat item is followed by its like.
            is_flat = not isinstance(part, Node) or Node not in map(type, part.parts)
            for other in (part, *others * is_flat) if shape.kind != "dict" else ():
                yield node.holding([*before, part, other, *after])
