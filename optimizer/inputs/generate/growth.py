"""Grows a small input to any size, in a chosen style. Hypothesis cannot make large values."""

import math
from collections.abc import Iterator
from itertools import cycle, islice
from random import Random

from optimizer.inputs.domain import Domain
from optimizer.inputs.generate import moments
from optimizer.inputs.generate.plans import (
    LATE_CHANGE,
    TILED,
    Plan,
    can_grow,
    growing_option,
    holds_collection,
    holds_rows,
    number_for,
    side,
)
from optimizer.inputs.generate.scalars import as_bytes
from optimizer.inputs.infer.literals import AWKWARD_CHARACTERS, Literals
from optimizer.inputs.recipes import HOLE, INNER, Node, Recipe, extent, node_for, scalars
from optimizer.inputs.shapes import Shape, contains, of, samples
from sandbox.guest.protocol.shapes import READING

# Nested recipes deeper than this would exhaust the stack of whatever walks them.
_DEEPEST = 120
# From this depth on, a collection holds one item, or none if it could nest without end.
_WIDE_LEVELS = 3
# Deeper ones are empty, since classes that hold collections of other classes multiply.
_FILLED_LEVELS = 7
# Only a class that cannot be built without one of its own kind goes deeper.
_BUILT_LEVELS = 12
# Of an inner collection, where the small input shows none.
_WIDTH = 3
# Between moments: a prime, so that they fall on every second of a minute and hour of a day.
_SECONDS_APART = 601
# What is one thing in two characters, or in two bytes.
_INSEPARABLE = ("\r\n", "\xc3\xa9")
_LONGEST_PIECE = 16  # a longer literal is a message, and no marker
_VOCABULARY = 20_000  # words, as in a long book
_ORDERED = ("ascending", "descending", "equal")
_AWKWARD: dict[str, list[Recipe]] = {
    "int": [0, 1, -1, 2, -2, 3, -3, 2**31, -(2**31) - 1, 2**53 + 1, 2**63, -(2**64)],
    "float": [0.0, -0.0, 1.5, -1.5, 0.1, 1e16, -1e16, 1e-9, math.inf, math.nan],
    "str": ["", " ", "a", "A", "a ", "\xdf", "\u0130", "\xb2", "\n", "a\x00", "\U0001f600"],
}
_MILD, _AWKWARD_AT_ONCE = 7, 4  # the first so many of each kind are no extremes
_FEW = 3  # values, so that every one has ties, and there is a middle one
_LETTERS = "etaoinshrdlucmfwypvbgkjqxz"
_PAIRS = sorted(first + second for first in _LETTERS for second in _LETTERS)


def grow(domain: Domain, literals: Literals, plan: Plan, size: int, random_seed: int) -> Node:
    parts, length = [], side(domain, plan, size)
    for place, (shape, seed) in enumerate(domain.parts(domain.shape, plan.seed)):
        style = plan.styles[place]
        if length and style == "small" and holds_rows(domain, shape, seed):
            # An empty matrix beside a large one would leave nothing to do.
            style = style if any(True for _ in scalars(seed)) else "random"
        random = Random(f"{random_seed} {place} {plan.styles} {extent(plan.seed)}")
        grower = _Grower(domain, literals, style, length or size, random, is_side=bool(length))
        parts.append(grower.argument(shape, _unread(seed)))
    return plan.seed.holding(parts)


def _unread(recipe: Recipe) -> Recipe:
    """Without the steps that would leave a cache warm for a call that is timed."""
    if not isinstance(recipe, Node):
        return recipe
    return recipe.holding(
        _unread(p) for p in recipe.parts if not getattr(p, "text", "").endswith(READING)
    )


def _word(key: int) -> str:
    """A word of four letters or more. Words sort as their keys do, up to 26**4."""
    high, low = divmod(abs(key), len(_PAIRS))
    tail = _LETTERS[: abs(key) % 3] + (str(key) if not 0 <= key < len(_PAIRS) ** 2 else "")
    return _PAIRS[high % len(_PAIRS)] + _PAIRS[low] + tail


class _Grower:
    def __init__(
        self,
        domain: Domain,
        literals: Literals,
        style: str,
        size: int,
        random: Random,
        *,
        is_side: bool,
    ) -> None:
        self._domain = domain
        self._literals = literals
        self._late = style.endswith(LATE_CHANGE)
        self._style = style.removesuffix(LATE_CHANGE)
        self._size = size
        self._random = random
        # Not all at once, since the oddest value would decide the outcome alone.
        end = random.choice([_MILD, None])
        self._awkward = {k: random.sample(v[:end], _AWKWARD_AT_ONCE) for k, v in _AWKWARD.items()}
        self._is_side = is_side
        self._in_table = False
        self._width = (
            size if is_side else math.isqrt(size) + 1 if self._style == "square" else _WIDTH
        )

    def argument(self, shape: Shape, seed: Recipe) -> Recipe:
        if self._style == "small":
            return seed
        found = growing_option(self._domain, shape, seed)
        if found.kind in ("int", "float"):
            number = number_for(self._style, self._size)
            return float(number) if found.kind == "float" else found.clamp(number)
        return self._grow(shape, seed, self._size, 0)

    def _grow(self, shape: Shape, seed: Recipe, size: int, depth: int) -> Recipe:
        domain = self._domain
        if isinstance(seed, Node) and seed.kind == "shared":
            seed = seed.parts[0]
        found = growing_option(domain, shape, seed)
        if domain.is_recursive(shape) and not found.is_collection:
            return self._tree(shape, size, depth)
        if found.kind in ("str", "bytes"):
            text = self._text(
                seed.decode("latin-1") if isinstance(seed, bytes) else str(seed or "")
            )
            return text if found.kind == "str" else as_bytes(text)
        if found.is_collection:
            return self._collection(found, seed, size)
        if found.kind == "int":
            return found.clamp(size)
        if not isinstance(seed, Node) or domain.resolve(shape, seed) is None:
            return self._item(shape, size, 0)
        pairs = list(domain.parts(found, seed))
        if found.kind == "table":
            self._in_table, places = True, [0]
        elif found.kind == "steps":
            # Grow what the constructor takes or, if that is nothing, the calls made afterwards.
            places = [0] if holds_collection(found.parts[0]) else [1]
        else:
            places = [place for place, (part, _) in enumerate(pairs) if holds_collection(part)]
            places = places or [place for place, (part, _) in enumerate(pairs) if can_grow(part)]
        return seed.holding(
            self._grow(part, old, size, depth + 1) if place in places else old
            for place, (part, old) in enumerate(pairs)
        )

    def _tree(self, shape: Shape, size: int, depth: int) -> Recipe:
        """A value of a recursive shape with about `size` objects in it."""
        domain = self._domain
        options = domain.options(shape)
        going = [option for option in options if domain.is_recursive(option)]
        ending = [option for option in options if option not in going]
        if ending and (size < 1 or depth > _DEEPEST or not going):
            return self._item(ending[0], self._random.randrange(self._size + 1), 0)
        if depth > _DEEPEST + _BUILT_LEVELS:
            return None
        found = going[0]
        if found.is_collection:
            fan = 0 if depth > _DEEPEST else min(size, _WIDTH)
            return node_for(
                found,
                [self._tree(self._domain.item(found), size // fan, depth + 1) for _ in range(fan)],
            )
        if found.kind == "steps":
            return node_for(found, [self._tree(found.parts[0], size, depth), Node("list")])
        if not depth and size > _DEEPEST and (chain := self._chain(found, size)):
            return chain
        share = (size - 1) // sum(map(domain.is_recursive, found.parts))
        return node_for(found, [self._tree(part, max(share, 0), depth + 1) for part in found.parts])

    def _chain(self, shape: Shape, size: int) -> Node | None:
        """A linked list or, in the ordered styles, a tree that is one long branch."""
        domain = self._domain
        places = [place for place, part in enumerate(shape.parts) if domain.is_recursive(part)]
        if shape.kind != "form" or (len(places) > 1 and self._style not in _ORDERED):
            return None
        inner = places[-1]
        if not any(
            o == shape or shape in domain.options(of("union", *o.parts[:1]))
            for o in domain.options(shape.parts[inner])
        ):
            return None
        pieces = shape.text.split(HOLE)
        text = HOLE.join(pieces[: inner + 1]) + INNER + HOLE.join(pieces[inner + 1 :])
        others = [part for place, part in enumerate(shape.parts) if place != inner]
        links = [
            Node(
                "tuple",
                "",
                tuple(
                    self._tree(p, 0, 1) if domain.is_recursive(p) else self._item(p, key, 1)
                    for p in others
                ),
            )
            for key in self._keys(size)
        ]
        return Node(
            "chain", text, (self._tree(shape.parts[inner], 0, 1), Node("list", "", tuple(links)))
        )

    def _keys(self, length: int) -> list[int]:
        random = self._random
        match self._style:
            case "ascending":
                keys = list(range(length))
            case "descending":
                keys = list(range(length, 0, -1))
            case "distinct":
                keys = random.sample(range(length), length)
            case "equal":
                keys = [1] * length
            case "few":
                keys = random.choices(range(_FEW), k=length)
            case "scattered":
                keys = random.sample(range(-(10**9), 10**9), length)
            case _:
                keys = random.choices(range(length), k=length)
        if self._style == "mirrored":
            keys[length // 2 :] = keys[: (length + 1) // 2][::-1]
        if self._late and keys and self._style == "distinct":
            keys.append(keys[0])
        elif self._late and keys:
            keys[-1] = keys[0] - 1
        return keys

    def _collection(self, shape: Shape, seed: Recipe, size: int) -> Node:
        old = seed.parts if isinstance(seed, Node) and self._domain.fits(shape, seed) else ()
        unique = shape.kind in ("dict", "set", "frozenset")
        if old and not unique and self._style in TILED and not self._is_side:
            return node_for(shape, list(self._tiled(old, size)))
        item = self._domain.item(shape)
        options = self._domain.options(item)
        if len(options) > 1 and not self._domain.is_recursive(item):
            item = (self._domain.resolve(item, old[0]) if old else None) or options[0]
        widths = {len(row.parts) for row in old if isinstance(row, Node)}
        if self._style == "square" and contains(item, "list", "tuple", "set", "dict", "str"):
            size = self._width
        elif item.is_collection and len(old) > 1 and len(widths) == 1 and not self._is_side:
            self._width = min(widths) or _WIDTH  # the body may unpack each row
        keys = self._keys(size)
        if unique and len(set(keys)) < len(keys):
            keys = self._random.sample(range(size), size)
        if item == Shape("int") and self._style not in ("literal", "awkward", "huge"):
            return node_for(shape, [*keys])
        made = {key: self._item(item, key, 1) for key in dict.fromkeys(keys)}
        return node_for(shape, [made[key] for key in keys])

    def _tiled(self, old: tuple[Recipe, ...] | str, size: int) -> Iterator[Recipe]:
        if self._style == "repeated":
            return islice(cycle(old), -(-size // len(old)) * len(old))
        return (part for part in old for _ in range(-(-size // len(old))))

    def _item(self, shape: Shape, key: int, depth: int) -> Recipe:
        """One item of a large collection. Equal keys give equal items."""
        random, literals = self._random, self._literals
        shape = self._usual(shape, depth)
        literal = self._style == "literal"
        if self._style == "awkward" and shape.kind in _AWKWARD:
            value = random.choice(self._awkward[shape.kind])
            return shape.clamp(value) if isinstance(value, int) else value
        if self._style == "huge" and shape.kind in ("int", "float"):
            return shape.clamp((shape.high or 2**62) - key) if shape.kind == "int" else 1e16 + key
        match shape.kind:
            case "int":
                return shape.clamp(
                    int(random.choice(literals.numbers)) if literal and literals.numbers else key
                )
            case "float":
                return key * 0.37
            case "decimal":
                return f"{key}.{abs(key) % 100:02}"
            case "date" | "datetime":
                seconds = key * (moments.DAY if shape.kind == "date" else _SECONDS_APART)
                return moments.written(moments.moved(moments.ORDINARY, seconds), shape.kind)
            case "str" if shape.text and (known := self._samples(shape)):
                return known[key % len(known)]
            case "bool":
                return key % 2 == 0
            case "complex":
                return complex(key, 1)
            case "str" | "bytes":
                text = _word(key)
                if literal and literals.texts:
                    text = _word(key % 7) + random.choice(literals.texts) + text
                elif self._style == "square":
                    text = " ".join(
                        _word(random.randrange(self._size)) for _ in range(self._width // 5 + 1)
                    )
                return text if shape.kind == "str" else text.encode(errors="replace")
            case "none":
                return None
        if depth > _BUILT_LEVELS:
            return None
        if shape.is_collection or shape.kind == "callback":
            filled = depth < _FILLED_LEVELS and not self._domain.is_recursive(shape)
            width = self._width if depth < _WIDE_LEVELS else int(filled or shape.kind == "callback")
            item = self._domain.item(shape)
            return node_for(
                shape, [self._item(item, self._other(key), depth + 1) for _ in range(width)]
            )
        if shape.kind == "steps":
            return node_for(shape, [self._item(shape.parts[0], key, depth), Node("list")])
        keys = [key if place == 0 else self._other(key) for place in range(len(shape.parts))]
        # A pair is no level of its own: a dict's values are as deep as a list's items.
        depth += shape.kind != "pair"
        return node_for(
            shape, [self._item(p, k, depth) for p, k in zip(shape.parts, keys, strict=True)]
        )

    def _samples(self, shape: Shape) -> list[str]:
        """A column whose values repeat has few, and other values might leave no row to work on."""
        known = samples(shape)
        is_category = self._in_table and self._style == "random" and len(set(known)) < len(known)
        return known if is_category or self._style in ("equal", "few", "literal") else []

    def _usual(self, shape: Shape, depth: int) -> Shape:
        options = self._domain.options(shape)
        if len(options) == 1:
            return options[0]
        if depth >= _WIDE_LEVELS:
            options = tuple(sorted(options, key=self._domain.is_recursive))
        return next((o for o in options if o.kind != "none" or depth > _WIDE_LEVELS), options[0])

    def _other(self, key: int) -> int:
        """The key for a further part of an item, such as the far end of an edge."""
        length = self._width if self._style == "square" else max(self._size, 1)
        if self._style in ("ascending", "descending"):
            return min(key + 1, length - 1)
        if self._style in ("equal", "few"):
            return key if self._style == "equal" else self._random.randrange(2)
        return int(self._random.random() * length)

    def _text(self, seed: str) -> str:
        random, size, style = self._random, self._size, self._style
        pieces = [text for text in self._literals.texts if len(text) < _LONGEST_PIECE]
        if seed and style in TILED:
            text = "".join(map(str, self._tiled(seed, size)))
        elif style == "literal" and pieces:
            pieces = [*random.sample(pieces, min(len(pieces), 6)), "a"]
            text = "".join(random.choices(pieces, k=size))[:size]
        elif style in ("equal", "few", "digits"):
            alphabet = "0123456789" if style == "digits" else "".join(dict.fromkeys(seed + "ab"))
            alphabet = alphabet[: {"equal": 1, "few": 2}.get(style)]
            text = "".join(random.choices(alphabet, k=size))
        elif style == "awkward":
            text = "".join(random.choices("ab " * 8 + AWKWARD_CHARACTERS, k=size))
        elif style in ("letters", "mirrored"):
            text = "".join(random.choices(_LETTERS, k=size))
            if style == "mirrored":
                text = text[: size // 2] + text[: (size + 1) // 2][::-1]
        else:
            vocabulary = [
                "".join(random.choices(_LETTERS, k=random.randint(2, 8)))
                for _ in range(min(size // 6 + 1, _VOCABULARY))
            ]
            text = " ".join(random.choices(vocabulary, k=size // 3 + 1))[:size]
        if not self._late:
            return text
        # At one more than a block's size, this ending lies across the block's edge.
        markers = sorted(pieces, key=len, reverse=True)[:1] if style == "equal" else pieces
        ending = random.choice([*markers, *_INSEPARABLE * (style != "equal" or not markers)])
        return text[: -len(ending)] + ending
