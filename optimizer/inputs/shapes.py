"""A shape says which recipes a parameter may take."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from optimizer.inputs.recipes import COLLECTIONS, HOLE, Node, Recipe
from optimizer.inputs.tables import rows_of, table_shape
from sandbox.guest.protocol.shapes import ANY as ANY
from sandbox.guest.protocol.shapes import BOOL as BOOL
from sandbox.guest.protocol.shapes import BYTES as BYTES
from sandbox.guest.protocol.shapes import FLOAT as FLOAT
from sandbox.guest.protocol.shapes import INT as INT
from sandbox.guest.protocol.shapes import NONE as NONE
from sandbox.guest.protocol.shapes import STR as STR
from sandbox.guest.protocol.shapes import UNKNOWN as UNKNOWN
from sandbox.guest.protocol.shapes import Shape as Shape
from sandbox.guest.protocol.shapes import contains as contains
from sandbox.guest.protocol.shapes import form as form
from sandbox.guest.protocol.shapes import of as of
from sandbox.guest.protocol.shapes import union as union
from sandbox.guest.protocol.tables import schema_of

RECORDED = "a recorded object"
# The kinds whose values are texts in a set form.
WRITTEN = {
    "decimal": re.compile(r"[-+]?(\d+\.?\d*(E[-+]?\d{1,3})?|NaN|Infinity)", re.ASCII),
    "date": re.compile(r"\d{4}-\d\d-\d\d", re.ASCII),
    "datetime": re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]+)?", re.ASCII),
}
_WRITTEN_FOR = {
    "Decimal(": "decimal",
    "datetime.fromisoformat(": "datetime",
    "date.fromisoformat(": "date",
}
# Enough to show a field's usual values. A longer text is no such value.
_MOST_SAMPLES, _LONGEST_SAMPLE = 16, 200
_HASHABLE = union([INT, STR, FLOAT, BOOL, NONE, of("tuple", INT)])
ANYTHING = union([_HASHABLE, of("list", INT), of("list", ANY), of("dict", STR, ANY)])


def hashable(shape: Shape) -> Shape:
    """The part of a shape that can be a key."""
    if shape.kind == "any":
        return _HASHABLE
    if shape.kind != "union":
        return shape
    options = [hashable(o) for o in shape.parts if o.kind not in ("list", "dict", "set")]
    return union(options or [INT])


def sampled(texts: Iterable[object]) -> Shape:
    """A text that is most often one of these."""
    usable = (
        t for t in texts if isinstance(t, str) and len(t) <= _LONGEST_SAMPLE and HOLE not in t
    )
    return Shape("str", "".join(HOLE + text for text in islice(usable, _MOST_SAMPLES)))


def samples(shape: Shape) -> list[str]:
    return shape.text.split(HOLE)[1:]


def varies_whole(recipe: Recipe) -> bool:
    """Whether its parts keep their form only if it is varied by its own shape."""
    return isinstance(recipe, Node) and (recipe.kind == "table" or bool(_written_kind(recipe.text)))


def _written_kind(text: str) -> str:
    return next((kind for head, kind in _WRITTEN_FOR.items() if head + HOLE in text), "")


def kind_of(recipe: Recipe) -> str:
    if isinstance(recipe, Node):
        return recipe.kind
    return "none" if recipe is None else type(recipe).__name__


def shape_of(recipes: Iterable[Recipe]) -> Shape:
    """The narrowest shape that these examples share. An empty list's items are unknown."""
    groups: dict[tuple[str, str], list[Any]] = {}
    for recipe in recipes:
        text = recipe.text if isinstance(recipe, Node) else ""
        groups.setdefault((kind_of(recipe), text), []).append(recipe)
    return union([_common(*key, group) for key, group in groups.items()])


def _common(kind: str, text: str, group: list[Any]) -> Shape:
    if not isinstance(group[0], Node):
        return Shape(kind)
    items = [part for node in group for part in node.parts]
    if kind == "dict":
        keys, values = ([pair.parts[side] for pair in items] for side in (0, 1))
        return of(kind, _field(keys), shape_of(values))
    widths = {len(node.parts) for node in group}
    if kind == "tuple" and len(widths) == 1 and 2 <= min(widths) <= 4:
        return Shape("tuple", "record", _columns(group))
    if kind in COLLECTIONS:
        return of(kind, shape_of(items))
    if kind == "table":
        return _table(text, [row for node in group for row in rows_of(node)])
    if (written := _written_kind(text)) and all(isinstance(n.parts[0], str) for n in group):
        return Shape(kind, text, (Shape(written), *_columns(group)[1:]))
    return Shape(kind, text, _columns(group))


def _table(text: str, rows: list[tuple[Recipe, ...]]) -> Shape:
    columns = [[c for c in cells if c is not None and c == c] for cells in zip(*rows, strict=True)]
    largest = max((abs(c) for cells in columns for c in cells if isinstance(c, int)), default=0)
    return table_shape(schema_of(text), [_field(cells or [""]) for cells in columns], largest)


def _field(values: Sequence[Recipe]) -> Shape:
    shape = shape_of(values)
    options = shape.parts if shape.kind == "union" else [shape]
    return union(sampled(values) if option == STR else option for option in options)


def deepened(shape: Shape) -> Shape:
    """Where a collection holds both plain values and its own kind, let it nest further."""
    if not shape.is_collection or shape.parts[-1].kind != "union":
        return shape._replace(parts=tuple(map(deepened, shape.parts)))
    inner = shape
    for _ in range(3):
        options = (inner if o.kind == shape.kind else o for o in shape.parts[-1].parts)
        inner = shape._replace(parts=(*shape.parts[:-1], union(options)))
    return inner


def _columns(group: list[Node]) -> tuple[Shape, ...]:
    return tuple(map(_field, zip(*(node.parts for node in group), strict=False)))


def describe(shape: Shape) -> str:
    """The shape, much as an annotation would give it."""
    inner = [describe(part) for part in shape.parts if part.kind != "omitted"]
    match shape.kind:
        case "form" | "function" if shape.text.startswith("__import__('pickle')"):
            return RECORDED
        case "shared":
            return inner[0]
        case "union":
            return " | ".join(list(dict.fromkeys(inner))[:8])
        case "form":
            return (
                shape.text.replace("{", "{{").replace("}", "}}").replace("\0", "{}").format(*inner)
            )
        case "ref" | "function":
            return shape.text.removeprefix("type ")
        case "none":
            return "None"
        case "decimal" | "date" | "datetime":
            return "str"
        case "table":
            schema = schema_of(shape.text)
            columns = (
                f"{c.name}: " * (c.name is not None) + (c.dtype or "str") for c in schema.columns
            )
            return f"{schema.kind}[{', '.join(columns)}]"
        case "file":
            return "a folder" if shape.parts[0].kind == "dict" else f"a file of {inner[0]}"
        case "raise":
            return f"raises {shape.text}"
        case "awaitable":
            return f"Awaitable[{inner[1]}]"
        case "callback":
            return f"Callable[..., {inner[0]}]"
        case "tuple" if not shape.text:
            return f"tuple[{inner[0]}, ...]"
    return f"{shape.kind}[{', '.join(inner)}]" if inner else shape.kind
