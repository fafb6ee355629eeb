"""Shapes for the value types of the standard library, NumPy and pandas."""

from __future__ import annotations

import datetime
import decimal
import fractions
import io
import os
import pathlib
import random
import re
import sys
import typing
import uuid
from typing import Any

from ..protocol.shapes import BYTES, HOLE, INNER, INT, STR, Shape, form, union
from ..values.naming import holes
from .moments import Namer, moment_shape
from .tables import is_table


def _between(low: int, high: int) -> Shape:
    return Shape("int", low=low, high=high)


def library_shape(kind: type, hints: tuple[Any, ...], name: Namer) -> Shape | None:
    if kind.__name__ == "ndarray":
        return _array(hints, name)
    if is_table(kind):
        # The host finds its schema, in examples or in the body.
        return Shape("unknown", kind.__name__, (form(name(sys.modules["pandas"])),))
    if kind in (datetime.date, datetime.datetime):
        return moment_shape(kind, name)
    time = [_between(0, 23), _between(0, 59), _between(0, 59), _between(0, 999_999)]
    arguments: dict[type, list[Shape]] = {
        decimal.Decimal: [Shape("decimal")],
        fractions.Fraction: [INT, _between(1, 1000)],
        datetime.time: time,
        datetime.timedelta: [_between(-4000, 4000), _between(0, 86_399), _between(0, 999_999)],
        range: [_between(-1000, 1000), _between(-1000, 100_000)],
        random.Random: [_between(0, 9999)],
        io.StringIO: [STR],
        io.BytesIO: [BYTES],
    }
    stand_ins: dict[Any, type] = {
        typing.TextIO: io.StringIO,
        typing.IO: io.BytesIO if hints == (bytes,) else io.StringIO,
        typing.BinaryIO: io.BytesIO,
        os.PathLike: pathlib.Path,
    }
    kind = stand_ins.get(kind, kind)
    if kind in arguments:
        parts = arguments[kind]
        # Times are most often whole hours or whole days, which random fields never are.
        counts = {datetime.time: (4, 1, 2), datetime.timedelta: (3, 1, 2)}
        options = [
            form(f"{name(kind)}({holes(n)})", *parts[:n]) for n in counts.get(kind, [len(parts)])
        ]
        return union(options)
    if kind.__name__ == "Generator" and kind.__module__.startswith("numpy"):
        return form(f"{name(sys.modules['numpy'])}.random.default_rng({HOLE})", _between(0, 9999))
    if issubclass(kind, pathlib.Path):
        file = Shape("file", f"{name(kind)}('{INNER}')", (STR,))
        return union([form(f"{name(kind)}({HOLE})", STR), file])
    if issubclass(kind, pathlib.PurePath):
        return form(f"{name(kind)}({HOLE})", STR)
    if kind is uuid.UUID:
        return form(f"{name(kind)}(int={HOLE})", _between(0, 2**128 - 1))
    if kind is re.Pattern:
        return form(f"{name(re)}.compile({HOLE})", STR)
    return None


def _array(hints: tuple[Any, ...], name: Namer) -> Shape:
    numpy = sys.modules["numpy"]
    scalar = (typing.get_args(hints[-1]) or hints[-1:])[0] if hints else None
    scalar = typing.get_origin(scalar) or scalar
    common = [numpy.float64, numpy.int64, numpy.float32, numpy.int32, numpy.uint8, numpy.bool_]
    kinds = common[:5]
    if isinstance(scalar, type) and issubclass(scalar, numpy.generic):
        kinds = [scalar] if scalar in numpy.sctypeDict.values() else common
        kinds = [kind for kind in kinds if issubclass(kind, scalar)]
    axes = typing.get_args(hints[0]) if len(hints) == 2 else ()
    ranks = [len(axes)] if axes and ... not in axes else [1, 2]
    options = []
    for kind in kinds:
        dtype = numpy.dtype(kind)
        if dtype.kind in "iu":
            item = _between(int(numpy.iinfo(dtype).min), int(numpy.iinfo(dtype).max))
        else:
            item = Shape({"b": "bool", "c": "complex", "U": "str"}.get(dtype.kind, "float"))
        for rank in ranks:
            items = item
            for _ in range(rank):
                items = Shape("list", "rectangular" if items is not item else "", (items,))
            options.append(form(f"{name(numpy)}.array({HOLE}, dtype={dtype.name!r})", items))
    return union(options)
