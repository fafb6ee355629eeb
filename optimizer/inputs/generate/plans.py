"""A plan says in which style each argument of a small call grows."""

import math
from collections.abc import Sequence
from itertools import count
from random import Random
from typing import NamedTuple

from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import OMITTED, Node, Recipe
from optimizer.inputs.shapes import Shape, contains

# How one argument grows. The first of each kind is the typical one.
ITEM_STYLES = (
    "random",  # drawn from as many values as there are items, so some repeat
    "distinct",
    "ascending",
    "descending",
    "equal",
    "few",
    "scattered",  # from a wide range, negative too: shares nothing with other arguments
    "mirrored",
    "square",  # where items are collections themselves: as many, as long
    "repeated",  # the small input, over and over
    "stretched",  # each item of the small input, many times
    "literal",  # from the code's constants
    "awkward",  # zero, negative, tied, NaN, empty and non-ASCII
    "huge",  # each fits a machine word, and their sum does not
    "small",  # does not grow
)
TEXT_STYLES = (
    "words",
    "letters",
    "literal",
    "repeated",
    "stretched",
    "equal",
    "few",
    "mirrored",
    "digits",
    "awkward",
    "small",
)
NUMBER_STYLES = ("size", "half", "small", "two", "zero", "negative", "prime", "beyond")
TILED = ("repeated", "stretched")
# The last item spoils a pattern that all the others keep.
LATE_CHANGE = " but the last"
# A slow original affords only the first. That passes a limit on the result's size, and repeats an
# item across a block's edge.
_TELLING = (
    *("distinct" + LATE_CHANGE, "equal" + LATE_CHANGE, "random", "awkward", "huge", "scattered"),
    *("equal", "ascending" + LATE_CHANGE, "literal", "few" + LATE_CHANGE, "ascending", "words"),
    *("repeated", "literal", "stretched", "square", "descending", "mirrored" + LATE_CHANGE),
)
_ROUNDS = 3
# The share of arguments that stay small beside others: where the style does not suit, and does.
_LEFT_SMALL = (0.6, 0.25)


class Plan(NamedTuple):
    seed: Node  # a small call that returns normally
    styles: tuple[str, ...]  # one for each parameter


def styles_for(domain: Domain, shape: Shape, seed: Recipe) -> tuple[str, ...]:
    if seed == OMITTED or any(part.text.startswith("<") for part in shape.parts):
        return ("small",)
    found = growing_option(domain, shape, seed)
    if found.kind in ("str", "bytes"):
        return TEXT_STYLES
    if found.kind in ("int", "float"):
        return NUMBER_STYLES
    return ITEM_STYLES if can_grow(found) else ("small",)


def checking_plans(
    domain: Domain, seeds: Sequence[Node], others: Sequence[Node], random: Random
) -> list[Plan]:
    """Plans to look for a difference with, the most telling first. The `others` are grown last."""
    plans = []
    for turn, favourite in enumerate(_TELLING * _ROUNDS if seeds else ()):
        seed = seeds[turn % len(seeds)]
        if turn >= len(_TELLING) and others:
            seed = random.choice(others)
            favourite = random.choice(["awkward", "repeated", "repeated", favourite])
        options = [styles_for(domain, *pair) for pair in domain.parts(domain.shape, seed)]
        styles = []
        for known in options:
            is_wanted = favourite.removesuffix(LATE_CHANGE) in known
            style = favourite if is_wanted else random.choice(known) if turn else known[0]
            share = _LEFT_SMALL[is_wanted] if turn or not is_wanted else 0
            styles.append("small" if len(options) > 1 and random.random() < share else style)
        if set(styles) - {"small", "two", "zero"}:
            plans.append(Plan(seed, tuple(styles)))
    return plans


def grows_only_texts(domain: Domain, plan: Plan) -> bool:
    pairs = zip(plan.styles, domain.parts(domain.shape, plan.seed), strict=True)
    grown = [growing_option(domain, *pair) for style, pair in pairs if style != "small"]
    return all(contains(shape, "str", "bytes") and not holds_collection(shape) for shape in grown)


def holds_collection(shape: Shape) -> bool:
    if shape.kind == "callback":
        return False
    return shape.is_collection or shape.kind == "ref" or any(map(holds_collection, shape.parts))


def can_grow(shape: Shape) -> bool:
    """A number with narrow bounds, such as a month, cannot."""
    if shape.kind == "int":
        return shape.high is None or shape.high > 10**4
    if shape.kind == "callback":
        return False
    own = shape.kind in ("str", "bytes") or holds_collection(shape)
    return own or any(map(can_grow, shape.parts))


def growing_option(domain: Domain, shape: Shape, seed: Recipe) -> Shape:
    """The option that the seed has, unless it is an empty one such as None."""
    found = domain.resolve(shape, seed)
    if found and found.kind != "none":
        return found
    options = domain.options(shape)
    return next((option for option in options if option.kind != "none"), options[0])


def side(domain: Domain, plan: Plan, size: int) -> int | None:
    """Where the plan grows a matrix of that size, the length that all its collections get.

    Square matrices of one side conform to each other in every way, and to vectors of that length.
    """
    for style, pair in zip(plan.styles, domain.parts(domain.shape, plan.seed), strict=True):
        is_made_anew = domain.has_matrices and style not in ("small", *TILED)
        if (style == "square" or is_made_anew) and holds_rows(domain, *pair):
            return math.isqrt(size) + 1
    return None


def holds_rows(domain: Domain, shape: Shape, seed: Recipe) -> bool:
    found = growing_option(domain, shape, seed)
    if found.is_collection:
        item = domain.options(found.parts[-1])[0]
        return found.kind in ("list", "tuple") and item.is_collection
    parts = domain.parts(found, seed) if isinstance(seed, Node) else ()
    return any(holds_rows(domain, *pair) for pair in parts)


def describe(domain: Domain, plan: Plan, size: int) -> str:
    words, length = [], side(domain, plan, size)
    pairs = domain.parts(domain.shape, plan.seed)
    for parameter, style, (shape, seed) in zip(domain.parameters, plan.styles, pairs, strict=True):
        kinds = styles_for(domain, shape, seed)
        if kinds is NUMBER_STYLES and style != "small":
            words.append(f"{parameter.name} = {number_for(style, length or size):,}")
        elif length and style != "small" and holds_rows(domain, shape, seed):
            words.append(f"{parameter.name}: {length:,} by {length:,} ({style})")
        elif style != "small":
            unit = "characters" if kinds is TEXT_STYLES else "items"
            words.append(f"{parameter.name}: {length or size:,} {unit} ({style})")
    return ", ".join(words) or "a small input"


def number_for(style: str, size: int) -> int:
    if style == "prime":
        return next(
            n for n in count(size | 1) if n < 4 or pow(2, n - 1, n) == pow(3, n - 1, n) == 1
        )
    numbers = {"half": size // 2, "two": 2, "zero": 0, "negative": -size, "beyond": 3 * size + 1}
    return numbers.get(style, size)
