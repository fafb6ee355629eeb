"""A shape says which recipes a parameter may take."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from optimizer.inputs.recipes import COLLECTIONS, Node, Recipe


class Shape(NamedTuple):
    """The kinds are those of scalars and of nodes, and:

    union    any of its parts, the most usual first
    ref      the entry `text` in the domain's table of classes
    decimal  the text of a decimal number
    any      whatever an annotation of `Any` allows
    unknown  not worked out yet
    """

    kind: str
    text: str = ""
    parts: tuple["Shape", ...] = ()
    low: int | None = None
    high: int | None = None

    def clamp(self, number: int) -> int:
        if self.low is None or self.high is None or self.low <= number <= self.high:
            return number
        return self.low + (number - self.low) % (self.high - self.low + 1)

    @property
    def is_collection(self) -> bool:
        """Whether its length may vary. A "record" is a tuple with a shape for each place."""
        return self.kind in COLLECTIONS and self.text != "record"

    @property
    def item(self) -> "Shape":
        """The shape of each part of a collection."""
        if self.kind == "dict":
            return Shape("pair", "", (hashable(self.parts[0]), self.parts[1]))
        return hashable(self.parts[0]) if self.kind.endswith("set") else self.parts[0]


NONE, BOOL, INT, FLOAT = Shape("none"), Shape("bool"), Shape("int"), Shape("float")
STR, BYTES, UNKNOWN = Shape("str"), Shape("bytes"), Shape("unknown")
RECORDED = "a recorded object"


def of(kind: str, *parts: Shape) -> Shape:
    return Shape(kind, "", parts)


def union(options: Iterable[Shape]) -> Shape:
    flat = [part for o in options for part in (o.parts if o.kind == "union" else (o,))]
    distinct = tuple(dict.fromkeys(flat))
    return distinct[0] if len(distinct) == 1 else Shape("union", "", distinct)


_HASHABLE = union([INT, STR, FLOAT, BOOL, NONE, of("tuple", INT)])
_ANY = Shape("any")
ANYTHING = union([_HASHABLE, of("list", INT), of("list", _ANY), of("dict", STR, _ANY)])


def hashable(shape: Shape) -> Shape:
    """The part of a shape that can be a key."""
    if shape.kind == "any":
        return _HASHABLE
    if shape.kind != "union":
        return shape
    options = [hashable(o) for o in shape.parts if o.kind not in ("list", "dict", "set")]
    return union(options or [INT])


def from_guest(data: Any) -> Shape:
    kind, text, parts, *bounds = data
    shapes = tuple(map(from_guest, parts))
    if kind == "union":
        return union(shapes or [UNKNOWN])
    return Shape(kind, text, shapes, *bounds)


def contains(shape: Shape, *kinds: str) -> bool:
    return shape.kind in kinds or any(contains(part, *kinds) for part in shape.parts)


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
    return union([_common(*key, group) for key, group in groups.items()] or [UNKNOWN])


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
