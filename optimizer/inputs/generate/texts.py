"""The styles in which texts are drawn, and the edits that are made to one."""

import re
from collections.abc import Callable

from optimizer.inputs.generate.numbers import integer, near_literal
from optimizer.inputs.generate.palette import Palette
from optimizer.inputs.generate.table import Table
from optimizer.inputs.infer.literals import LOOK_ALIKES
from optimizer.inputs.recipes import HOLE

_WORDS = ("a", "b", "ab", "key", "Bob", "com", "x1")
# A constant in this range may be how many fields a text must have.
_FIELD_COUNTS = range(2, 9)
_NUMBER = re.compile(r"[0-9]{1,30}")
_WORD = re.compile(r"\w+")


def text(palette: Palette) -> str:
    return palette.style(_STYLES)(palette)


def edited(palette: Palette, old: str) -> str:
    """Most edits work on a short stretch, which they get with what is before and after it."""
    start = palette.between(0, len(old))
    end = start + palette.pick([0, 1, 1, 2, 4])
    return _EDITS.draw(palette.random)(palette, old[:start], old[start:end], old[end:])


def _of_pieces(palette: Palette) -> str:
    return "".join(palette.random.choices(palette.pieces, k=palette.length()))


def _literal(palette: Palette) -> str:
    return palette.pick(palette.literals.texts) if palette.literals.texts else _of_pieces(palette)


def _nearly_literal(palette: Palette) -> str:
    return _look_alike(palette, _literal(palette))


def _in_syntax(palette: Palette) -> str:
    return _with_syntax(palette, palette.pick([_literal, _literal, _of_pieces])(palette))


def _with_syntax(palette: Palette, *parts: str) -> str:
    """The text, or one word of it, written as a format that the code parses allows."""
    whole = "".join(parts)
    if not palette.literals.syntax:
        return whole + palette.pick(palette.pieces)
    words = [found.span() for found in _WORD.finditer(whole)]
    start, end = palette.pick(palette.pick([words, []]) or [(0, len(whole))])
    written = palette.pick(palette.literals.syntax).replace(HOLE, whole[start:end])
    return whole[:start] + written + whole[end:]


def _numeral(palette: Palette) -> str:
    return f"{integer(palette)}{palette.pick(['', '', '.5', '.0'])}"


def _words(palette: Palette) -> str:
    lengths = [palette.between(1, 4) for _ in range(palette.between(1, 6))]
    words = ("".join(palette.random.choices(palette.pieces, k=length)) for length in lengths)
    return palette.pick([" ", palette.separator]).join(words)


def _fields(palette: Palette) -> str:
    """Numbers and words between separators, as in an address, a version or a row."""
    counts = [int(number) for number in palette.literals.numbers if number in _FIELD_COUNTS]
    numeric = palette.pick([0.0, 0.5, 1.0, 1.0])
    # One field out of its range spoils the whole, so they are often all small.
    number = palette.pick([integer, _small_integer])
    fields = [
        str(abs(number(palette))) if palette.chance(numeric) else palette.pick(_WORDS)
        for _ in range(palette.pick([*counts, *counts, 2, 3]))
    ]
    if palette.literals.syntax and palette.chance(0.5):
        place = palette.between(0, len(fields) - 1)
        fields[place] = _with_syntax(palette, fields[place])
    return palette.separator.join(fields)


def _small_integer(palette: Palette) -> int:
    return palette.between(*palette.span)


def _piece_put_in(palette: Palette, before: str, part: str, after: str) -> str:
    return before + palette.pick(palette.pieces) + after


def _piece_at_an_end(palette: Palette, *parts: str) -> str:
    piece = palette.pick([palette.pick(palette.pieces), palette.pick("\n ")])
    return "".join(palette.pick([(*parts, piece), (piece, *parts)]))


def _part_repeated(palette: Palette, before: str, part: str, after: str) -> str:
    whole = before + part + after
    return before + palette.pick([part * 2, whole, palette.pick(whole or "a")]) + after


def _part_dropped(palette: Palette, before: str, part: str, after: str) -> str:
    return before + after


def _part_alone(palette: Palette, before: str, part: str, after: str) -> str:
    return palette.pick([before, part, part + after])


def _other_case(palette: Palette, before: str, part: str, after: str) -> str:
    return palette.pick([before + part.swapcase() + after, (before + part + after).swapcase()])


def _reversed(palette: Palette, *parts: str) -> str:
    whole = "".join(parts)
    return palette.pick(["", whole]) + whole[::-1]


def _other_number(palette: Palette, *parts: str) -> str:
    whole = "".join(parts)
    start, end = palette.pick([found.span() for found in _NUMBER.finditer(whole)] or [(0, 0)])
    return f"{whole[:start]}{palette.pick([integer, near_literal])(palette)}{whole[end:]}"


def _look_alike(palette: Palette, *parts: str) -> str:
    """An odd space, digit or letter, for an ordinary one or beside it."""
    whole = "".join(parts) or " "
    test, odd = palette.pick([p for p in LOOK_ALIKES if any(map(p[0], whole))] or LOOK_ALIKES)
    place = palette.pick([place for place, char in enumerate(whole) if test(char)] or [0])
    return whole[:place] + palette.pick(odd) + whole[place + palette.pick([0, 1, 1, 1]) :]


_STYLES = Table(
    {
        _of_pieces: 35,
        _in_syntax: 10,
        _literal: 15,
        _nearly_literal: 8,
        _numeral: 7,
        _words: 20,
        _fields: 20,
    }
)
_EDITS: Table[Callable[[Palette, str, str, str], str]] = Table(
    {
        _piece_put_in: 14,
        _piece_at_an_end: 7,
        _part_repeated: 18,
        _part_dropped: 12,
        _part_alone: 12,
        _other_case: 8,
        _reversed: 6,
        _other_number: 10,
        _look_alike: 13,
        _with_syntax: 14,
    }
)
