"""Draws a scalar of any kind, and edits one."""

from collections.abc import Callable
from functools import partial
from typing import Any

from optimizer.inputs.generate import moments, numbers, texts
from optimizer.inputs.generate.palette import Palette
from optimizer.inputs.recipes import Scalar
from optimizer.inputs.shapes import Shape, samples

# Of the values that come of an earlier one, this share is edited. The others are ties.
_EDITED = 0.4
# The share of bounded numbers that lie on a bound.
_ON_A_BOUND = 0.03


def as_bytes(text: str) -> bytes:
    return bytes(ord(char) % 256 for char in text)


def _with_another_zero(palette: Palette, text: str) -> str:
    """An equal decimal that is written otherwise."""
    return text + ("" if "E" in text or not text[-1].isdigit() else "0" if "." in text else ".0")


DRAWS: dict[str, Callable[[Palette], Scalar]] = {
    "none": lambda palette: None,
    "bool": lambda palette: palette.chance(0.5),
    "int": numbers.integer,
    "float": numbers.real,
    "complex": lambda palette: complex(numbers.real(palette), numbers.real(palette)),
    "decimal": numbers.decimal,
    "date": partial(moments.drawn, kind="date"),
    "datetime": partial(moments.drawn, kind="datetime"),
    "str": texts.text,
    "bytes": lambda palette: as_bytes(texts.text(palette)),
}
_EDITS: dict[str, Callable[[Palette, Any], Scalar]] = {
    "bool": lambda palette, old: not old,
    "int": numbers.edited,
    "float": numbers.edited,
    "decimal": _with_another_zero,
    "date": partial(moments.edited, kind="date"),
    "datetime": partial(moments.edited, kind="datetime"),
    "str": texts.edited,
    "bytes": lambda palette, old: as_bytes(texts.edited(palette, old.decode("latin-1"))),
}


def drawn(palette: Palette, shape: Shape) -> Scalar:
    used = palette.used.get(shape.kind)
    if shape.text and palette.chance(palette.usual):
        value: Scalar = palette.pick(samples(shape))
    elif used and palette.chance(palette.reuse):
        value = palette.pick(used)
        value = edited(palette, shape, value) if palette.chance(_EDITED) else value
    elif shape.high is not None and palette.chance(_ON_A_BOUND):
        value = palette.pick([shape.low, shape.high])
    else:
        value = DRAWS[shape.kind](palette)
    palette.used.setdefault(shape.kind, []).append(value)
    return _within(shape, value)


def edited(palette: Palette, shape: Shape, value: Scalar) -> Scalar:
    return _within(shape, _EDITS[shape.kind](palette, value)) if shape.kind in _EDITS else value


def _within(shape: Shape, value: Scalar) -> Scalar:
    return shape.clamp(value) if type(value) is int else value
