"""A shape says which recipes a parameter may take."""

from collections.abc import Iterable
from typing import Any

from optimizer.inputs.recipes import COLLECTIONS, Node, Recipe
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
from sandbox.guest.protocol.shapes import rebuilt_shape
from sandbox.guest.protocol.shapes import union as union

RECORDED = "a recorded object"
from_guest = rebuilt_shape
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
        return of(kind, *(shape_of(pair.parts[side] for pair in items) for side in (0, 1)))
    widths = {len(node.parts) for node in group}
    if kind == "tuple" and len(widths) == 1 and 2 <= min(widths) <= 4:
        return Shape("tuple", "record", _columns(group))
    if kind in COLLECTIONS:
        return of(kind, shape_of(items))
    if "Decimal(" in text and len(items) == len(group):
        return Shape(kind, text, (Shape("decimal"),))
    return Shape(kind, text, _columns(group))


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
    return tuple(map(shape_of, zip(*(node.parts for node in group), strict=False)))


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
        case "decimal":
            return "str"
        case "callback":
            return f"Callable[..., {inner[0]}]"
        case "tuple" if not shape.text:
            return f"tuple[{inner[0]}, ...]"
    return f"{shape.kind}[{', '.join(inner)}]" if inner else shape.kind
