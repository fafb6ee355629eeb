"""Shapes for the statements that change, between two calls, what the target reads."""

from __future__ import annotations

import contextvars
import functools
import inspect
import sys
from contextlib import suppress
from typing import Any

from ..load.subject import Subject
from ..protocol.shapes import (
    HOLE,
    INT,
    MAY_FAIL,
    RECEIVER,
    STR,
    DescribeWorld,
    Description,
    Shape,
    form,
    union,
)
from ..values.anatomy import is_plain
from .signature import Describer, calls_of

_SCALARS = (bool, int, float, str, bytes)
_MOST_KEYS = 6


def describe(subject: Subject, order: DescribeWorld) -> Description:
    """Its one parameter is the list of such statements."""
    describer = Describer(subject, order.changing)
    functions, settings = set(map(tuple, order.functions)), set(map(tuple, order.settings))
    steps: list[Shape] = []
    for module, dotted in [*order.functions, *order.settings, *order.objects]:
        # A name may be unbound until some call, and a callable may have no signature.
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            value = functools.reduce(getattr, dotted.split("."), sys.modules[module])
            text = f"__import__('sys').modules[{module!r}].{dotted}"
            is_here = module == subject.module.__name__
            short = dotted if is_here else text
            if (module, dotted) in functions:
                steps += calls_of(short, describer.parameters(value))
            elif isinstance(value, contextvars.ContextVar):
                steps.append(form(f"{short}.set({HOLE})", _like(value.get(None))))
            elif "._" in f".{dotted}":
                continue
            elif (module, dotted) in settings:
                steps += _assignments(short if "." in dotted else text, short, value)
            elif is_plain(type(value)) and not inspect.isclass(value):
                steps += _changes(describer, short, type(value))
    if order.of_receiver:
        changes = _changes(describer, RECEIVER, subject.owner)
        steps += [each._replace(text=MAY_FAIL.format(each.text)) for each in changes]
    return Description(describer.earlier(steps, "the world"), describer.classes, [], [])


def _changes(describer: Describer, text: str, kind: type) -> list[Shape]:
    steps = [step for method in describer.mutators(kind) for step in describer.steps(method)]
    return [step._replace(text=text + step.text) for step in steps]


def _assignments(target: str, text: str, value: Any) -> list[Shape]:
    if type(value) in _SCALARS or value is None:
        return [form(f"{target} = {HOLE}", _like(value))]
    if isinstance(value, dict):
        plain = [(k, v) for k, v in value.items() if type(k) in _SCALARS and type(v) in _SCALARS]
        known = [form(f"{text}[{key!r}] = {HOLE}", _like(v)) for key, v in plain[:_MOST_KEYS]]
        return known + [form(f"{text}[{HOLE}] = {HOLE}", *map(_like, pair)) for pair in plain[:1]]
    if isinstance(value, (list, set)) and all(type(item) in _SCALARS for item in value):
        method = "append" if isinstance(value, list) else "add"
        return [form(f"{text}.{method}({HOLE})", _like(min(value, key=repr, default=None)))]
    if type(value).__name__ == "Decimal":
        decimal = f"__import__('decimal').Decimal({HOLE})"
        return [form(f"{target} = {decimal}", Shape("decimal"))]
    return []


def _like(value: Any) -> Shape:
    return Shape(type(value).__name__) if type(value) in _SCALARS else union([STR, INT])
