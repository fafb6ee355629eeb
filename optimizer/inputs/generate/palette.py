"""What the values of one input have in common, so that ties and matches among them are usual."""

import string
from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import Any, TypeVar

from optimizer.inputs.generate.table import Table
from optimizer.inputs.infer.literals import AWKWARD_CHARACTERS, Literals

T = TypeVar("T")
Sides = tuple[int, int]

# Each input draws one of each. Most faults show on short inputs, which are also the quickest.
_LONGEST = (2, 3, 4, 4, 6, 6, 8, 8, 12, 20, 40)
_REUSE = (0.0, 0.1, 0.3, 0.5, 0.8)  # the share of its values that come of earlier ones
_USUAL = (0.3, 0.3, 0.9, 1.0)  # the share that take a union's first option, or a sample
UNITS = (1, 60, 60, 3600, 3600, 3600, 86_400, 86_400)  # of its times, in seconds
_SPANS = ((0, 1), (0, 3), (-2, 2), (0, 9), (1, 9), (-9, 9), (0, 30), (1, 100), (-100, 100))
_WIDE_SPANS = ((0, 1000), (-1000, 1000), (1, 10**4), (0, 10**6))
_ALPHABETS = ("ab", "abc", "ab ", "aAbB", "aeiouybcY ", "01", string.digits, "a,b. !?\n")
_WIDE_ALPHABETS = (string.ascii_lowercase + "    ", string.ascii_letters, string.printable)
# Where tables end, machine words overflow and floats stop being exact.
_POWERS = (7, 8, 10, 15, 16, 20, 30, 31, 32, 40, 50, 53, 54, 60, 63, 64, 70, 100)
_LANDMARKS = (*(2**power for power in _POWERS), *(10**power for power in (2, 3, 6, 9, 12, 16, 20)))
# Sequences are often walked in step, so this share of lengths repeats an earlier one. Beside a
# matrix, most do.
_SAME_LENGTH, _CONFORMING = 0.3, 0.7
_SIDE_LENGTHS = (1, 2, 2, 3, 3, 4, 5, 8)
# Most values of an input share a style. This share stands out.
_OTHER_STYLE = 0.12
# More sources than this leave each piece too rare to meet another.
_MOST_SOURCES = 5


class Palette:
    def __init__(self, literals: Literals, random: Random) -> None:
        self.literals = literals
        self.random = random
        self.longest = self.pick(_LONGEST)
        self.reuse = self.pick(_REUSE)
        self.usual = self.pick(_USUAL)
        self.unit = self.pick(UNITS)
        self.lengths: list[int] = []
        self.used: dict[str, list[Any]] = {}  # by kind
        self.last_sides: Sides | None = None
        self._styles: dict[Table[Any], Any] = {}

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random.random() * len(options))]

    def between(self, low: int, high: int) -> int:
        return low + int(self.random.random() * (high - low + 1))

    def style(self, table: Table[T]) -> T:
        if table not in self._styles:
            self._styles[table] = table.draw(self.random)
        return table.draw(self.random) if self.chance(_OTHER_STYLE) else self._styles[table]

    def length(self) -> int:
        if self.lengths and self.chance(_CONFORMING if self.last_sides else _SAME_LENGTH):
            return self.pick(self.lengths)
        self.lengths.append(self.between(0, self.longest))
        return self.lengths[-1]

    def sides(self) -> Sides | None:
        """The rows and columns of a collection of collections. None leaves each row its own."""
        if sides := self.style(_SIDES)(self):
            self.lengths += sides
            self.last_sides = sides
        return sides

    @cached_property
    def span(self) -> tuple[int, int]:
        return self.pick(_SPANS + _WIDE_SPANS)

    @cached_property
    def landmark(self) -> int:
        return self.pick(_LANDMARKS) * self.pick((1, 1, 1, -1))

    @cached_property
    def separator(self) -> str:
        named = [text for text in self.literals.texts if len(text) <= 2 and not text.isalnum()]
        # A parser that the code calls has its separator in the library.
        named += (char for way in self.literals.syntax for char in way if char in ",&/ ")
        return self.pick(named or "  ,\n")

    @cached_property
    def pieces(self) -> list[str]:
        """What its texts are put together from."""
        sources = (_PIECES.draw(self.random) for _ in range(self.between(1, _MOST_SOURCES)))
        found = [piece for source in sources for piece in source(self)]
        if found and self.chance(0.5):
            return found
        alphabet = self.pick(_ALPHABETS + _WIDE_ALPHABETS)
        return found + self.random.choices(alphabet, k=len(found)) or list(alphabet)


def _ragged(palette: Palette) -> None:
    return None


def _any_sides(palette: Palette) -> Sides:
    return palette.pick((0, *_SIDE_LENGTHS)), palette.pick((0, *_SIDE_LENGTHS))


def _same_sides(palette: Palette) -> Sides:
    return palette.last_sides or (palette.pick(_SIDE_LENGTHS), palette.pick(_SIDE_LENGTHS))


def _square(palette: Palette) -> Sides:
    side = _same_sides(palette)[1]
    return side, side


def _chained(palette: Palette) -> Sides:
    """As many rows as the last one had columns, as for a product."""
    return _same_sides(palette)[1], palette.pick(_SIDE_LENGTHS)


def _no_piece(palette: Palette) -> list[str]:
    return []


def _whole_literal(palette: Palette) -> list[str]:
    return [palette.pick(palette.literals.texts)] if palette.literals.texts else []


def _cut_literal(palette: Palette) -> list[str]:
    """With one that overlaps itself, which a search must not skip."""
    cuts = [(text, palette.between(0, len(text))) for text in _whole_literal(palette)]
    return [part for text, at in cuts for part in (text, text[:at], text[at:], text[:at] + text)]


def _words_of_literal(palette: Palette) -> list[str]:
    return [part for text in _whole_literal(palette) for part in (*text.split(), text.swapcase())]


def _characters_of_literal(palette: Palette) -> list[str]:
    return [palette.pick(text) for text in _whole_literal(palette) for _ in text[:4]]


def _neighbours_of_character(palette: Palette) -> list[str]:
    codes = [ord(char) for char in _characters_of_literal(palette)[:1]]
    return [chr((code + step) % 0x110000) for code in codes for step in (-1, 0, 1)]


def _special_characters(palette: Palette) -> list[str]:
    characters = palette.literals.characters
    return palette.random.choices(characters, k=palette.between(1, 3)) if characters else []


def _awkward_characters(palette: Palette) -> list[str]:
    below_surrogates = palette.between(0, palette.pick([0xFF, 0xD7FF]))
    return [palette.pick(AWKWARD_CHARACTERS), chr(below_surrogates)]


_SIDES: Table[Callable[[Palette], Sides | None]] = Table(
    {_ragged: 7, _any_sides: 3, _same_sides: 2, _square: 4, _chained: 4}
)
_PIECES = Table(
    {
        _no_piece: 12,
        _whole_literal: 16,
        _cut_literal: 5,
        _words_of_literal: 3,
        _characters_of_literal: 7,
        _neighbours_of_character: 3,
        _special_characters: 9,
        _awkward_characters: 2,
    }
)
