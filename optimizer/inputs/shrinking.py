"""Smaller versions of a recipe. A whole batch of them is tried in one fork."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import OMITTED, Node, Recipe
from optimizer.inputs.shapes import WRITTEN, Shape

# A long collection is shrunk by its length and by making its items alike, not item by item.
_ITEM_BY_ITEM = 16
_UNUSUAL = re.compile(r"[^ -~]")


def complexity(recipe: Recipe) -> float:
    """How hard it is to read. The weights only order recipes: fewer parts, then plainer ones."""
    if isinstance(recipe, Node):
        return 4 * (recipe != OMITTED) + sum(map(complexity, recipe.parts))
    if isinstance(recipe, str | bytes):
        text = recipe.decode("latin-1") if isinstance(recipe, bytes) else recipe
        return 2 + 1.1 * len(text) - 0.1 * text.count("a") + 0.2 * len(_UNUSUAL.findall(text))
    if isinstance(recipe, int):
        return 2 + math.log2(1 + abs(recipe)) / 8 + 0.05 * (recipe < 0)
    if isinstance(recipe, float) and math.isfinite(recipe):
        return 2 + len(repr(recipe)) / 20 + math.log2(1 + abs(recipe)) / 400
    return 2 if recipe is None else 7


def smaller(domain: Domain, shape: Shape, recipe: Recipe) -> Iterator[Recipe]:
    """Recipes of the same shape, the boldest cuts first."""
    if isinstance(recipe, Node) and recipe.kind == "shared":
        yield recipe.parts[0]
        return
    if (
        isinstance(recipe, Node)
        and recipe.kind == "chain"
        and isinstance(links := recipe.parts[1], Node)
    ):
        fewer = (*_more_alike(links.parts), *_shorter(links.parts))
        yield from (recipe.replacing(1, links.holding(cut)) for cut in fewer)
    found = domain.resolve(shape, recipe)
    if shape.kind == "union" and Shape("omitted") in shape.parts and recipe != OMITTED:
        yield OMITTED
    if found is None:
        return
    if not isinstance(recipe, Node):
        yield from _smaller_scalar(found, recipe)
        return
    if found.kind == "table":
        yield recipe.replacing(1, None)
    if found.is_collection or found.kind == "callback":
        cuts = _shorter(recipe.parts)
        yield from (recipe.holding(cut) for cut in cuts if cut or found.is_collection)
        yield from map(recipe.holding, _more_alike(recipe.parts))
    if len(recipe.parts) <= _ITEM_BY_ITEM:
        streams = [
            map(recipe.replacing, [place] * 1000, smaller(domain, inner, part))
            for place, (inner, part) in enumerate(domain.parts(found, recipe))
        ]
        yield from _in_turn(streams)


def shrinks(domain: Domain, call: Node) -> Iterator[Node]:
    now = complexity(call)
    for recipe in _in_turn([smaller(domain, domain.shape, call), _shrunk_together(domain, call)]):
        if isinstance(recipe, Node) and complexity(recipe) < now:
            yield recipe


def _shrunk_together(domain: Domain, call: Node) -> Iterator[Recipe]:
    """Arguments that are one object, or of one length, have to shrink in step."""
    for shape, part in domain.parts(domain.shape, call):
        if isinstance(part, Node) and part.kind == "shared":
            for inner in smaller(domain, shape, part.parts[0]):
                yield call.holding(part.holding([inner]) if p == part else p for p in call.parts)
    lists = [p for p in call.parts if isinstance(p, Node) and p.kind == "list"]
    if len(lists) > 1:
        for kept in _shorter(range(len(lists[0].parts))):
            yield call.holding(
                p.holding(p.parts[i] for i in kept if i < len(p.parts))
                if isinstance(p, Node) and p.kind == "list"
                else p
                for p in call.parts
            )


def _in_turn(streams: Sequence[Iterator[Recipe]]) -> Iterator[Recipe]:
    while batch := [recipe for stream in streams for recipe in islice(stream, 1)]:
        yield from batch


def _shorter(items: Any) -> Iterator[Any]:
    items = tuple(items) if isinstance(items, range) else items
    length = cut = len(items)
    if length > _ITEM_BY_ITEM:
        yield from (items[:1], items[-1:], items[:4], items[-4:])
    while cut:
        starts = range(0, length, cut)
        for start in starts if len(starts) <= _ITEM_BY_ITEM else (0, length - cut):
            yield items[:start] + items[start + cut :]
        cut //= 2


def _more_alike(items: Any) -> Iterator[Any]:
    if len(items) > _ITEM_BY_ITEM:
        simplest = min((items[i : i + 1] for i in range(_ITEM_BY_ITEM)), key=_weight)
        for kept in (0, 1, 2, len(items) // 2):
            yield simplest * (len(items) - kept) + items[len(items) - kept :]


def _weight(items: Any) -> float:
    return complexity(items[0] if isinstance(items, tuple) else items)


def _smaller_scalar(shape: Shape, value: Recipe) -> Iterator[Recipe]:
    if shape.kind == "decimal":
        yield from ("0", "1", "1.0", "0.5")
    elif shape.kind in WRITTEN:
        yield from (str(value)[:length] for length in (len("2024-01-01"), len("2024-01-01T00:00")))
    elif isinstance(value, bool):
        yield False
    elif isinstance(value, int):
        steps = [value - (abs(value) >> shift) * (1 if value > 0 else -1) for shift in range(1, 7)]
        tries = [0, 1, 2, -1, abs(value), value >> value.bit_length() // 2, *steps]
        tries.append(value - (1 if value > 0 else -1))
        yield from (number for number in dict.fromkeys(tries) if shape.clamp(number) == number)
    elif isinstance(value, float):
        yield from (0.0, 1.0, 2.0, -1.0, 0.5, abs(value))
        if math.isfinite(value):
            yield from (float(f"{value:.{digits}g}") for digits in (1, 2, 6))
            yield from (float(round(value)), float(f"{math.sqrt(abs(value)):.1g}"))
    elif isinstance(value, str | bytes):
        yield from _more_alike(value)
        yield from _shorter(value)
        plain: Any = "a" if isinstance(value, str) else b"a"
        for place in range(min(len(value), _ITEM_BY_ITEM)):
            yield value[:place] + plain + value[place + 1 :]
