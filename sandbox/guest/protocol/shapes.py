"""Shapes and recipes, and the messages that carry them.

Both are named tuples, since the host makes and hashes very many. So they travel as lists, and the
message that holds one rebuilds it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Union

from .codec import message

# Marks the places in a form's text where its parts go. No Python source holds it.
HOLE = "\0"
INNER = "\1"
# Ends a step that only reads its object. No such step comes before a call that is timed.
READING = "  # may fill a cache"
# In a step that comes before the call: the call's own object. INNER there is the call itself.
RECEIVER = "\2"
# A step that fails may leave its object half changed, and a caller may go on with that.
MAY_FAIL = "try: {}\nexcept Exception: pass"
COLLECTIONS = frozenset({"list", "tuple", "set", "frozenset", "dict"})


class Node(NamedTuple):
    """A recipe with parts. The kinds are those of COLLECTIONS, and:

    pair      a key and its value, in a dict
    form      the expression `text`, with a part in each HOLE
    steps     an object, and a list of forms that are method calls to make on it
    chain     an object, and a list of tuples: each fills the holes of `text`, which wraps what has
              been made so far as its INNER. Unlike nested forms, it can be thousands deep.
    function  the lambda `text`
    callback  a function that answers with one of its parts
    raise     in place of an answer, raises the exception class `text`
    awaitable the turns of the event loop that it takes, and its result
    table     rows, and their labels or None. `text` is a schema, as in tables.py.
    file      the path `text`, named at its INNER. Its part is what it holds, or a folder's dict.
    shared    one object, wherever an equal node stands in the call
    omitted   an argument that is left to its default
    call      one part for each parameter
    """

    kind: str
    text: str = ""
    parts: tuple[Recipe, ...] = ()

    def holding(self, parts: Iterable[Recipe]) -> Node:
        return Node(self.kind, self.text, tuple(parts))

    def replacing(self, place: int, part: Recipe) -> Node:
        return self.holding((*self.parts[:place], part, *self.parts[place + 1 :]))


Scalar = Union[bool, int, float, complex, str, bytes, None]
Recipe = Union[Scalar, Node]


class Shape(NamedTuple):
    """Which recipes a parameter may take. The kinds are those of scalars and of nodes, and:

    union    any of its parts, the most usual first
    ref      the entry `text` in the table of classes, so that shapes can recurse
    decimal  the text of a decimal number; likewise `date` and `datetime`, in ISO form
    any      whatever an annotation of `Any` allows
    unknown  not worked out yet

    The `text` of a str holds samples of it, each after a HOLE.
    """

    kind: str
    text: str = ""
    parts: tuple[Shape, ...] = ()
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


NONE, BOOL, INT, FLOAT = Shape("none"), Shape("bool"), Shape("int"), Shape("float")
STR, BYTES, ANY, UNKNOWN = Shape("str"), Shape("bytes"), Shape("any"), Shape("unknown")


def of(kind: str, *parts: Shape) -> Shape:
    return Shape(kind, "", parts)


def form(text: str, *parts: Shape) -> Shape:
    return Shape("form", text, parts)


def union(options: Iterable[Shape]) -> Shape:
    flat = [part for o in options for part in (o.parts if o.kind == "union" else (o,))]
    distinct = tuple(dict.fromkeys(flat)) or (UNKNOWN,)
    return distinct[0] if len(distinct) == 1 else Shape("union", "", distinct)


def contains(shape: Shape, *kinds: str) -> bool:
    return shape.kind in kinds or any(contains(part, *kinds) for part in shape.parts)


def rebuilt_shape(data: Any) -> Shape:
    if isinstance(data, Shape):
        return data
    kind, text, parts, low, high = data
    return Shape(str(kind), str(text), tuple(map(rebuilt_shape, parts)), low, high)


def rebuilt_recipe(data: Any) -> Recipe:
    if not isinstance(data, list):
        recipe: Recipe = data
        return recipe
    kind, text, parts = data
    if kind == "bytes":
        return bytes.fromhex(text)
    return Node(str(kind), str(text), tuple(map(rebuilt_recipe, parts)))


@message
@dataclass(frozen=True)
class Parameter:
    name: str
    # As `inspect` names it; or CLASS, the subclass that a class method is called on; or EARLIER,
    # calls that change the module's globals first; or LATER, calls of the function that it returns.
    kind: str
    optional: bool
    shape: Shape
    source: str  # where the shape came from

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", rebuilt_shape(self.shape))

    @property
    def is_one_argument(self) -> bool:
        return self.kind in ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")


@message
@dataclass
class Describe:
    """Asks for a Description. It holds what the host has read in the target's source."""

    names: list[str] = field(default_factory=list)  # the globals and attributes that it mentions
    # By parameter: the attributes read from it, and the classes that `isinstance` tries on it.
    attributes: dict[str, list[str]] = field(default_factory=dict)
    tested: dict[str, list[str]] = field(default_factory=dict)
    mutators: list[str] = field(default_factory=list)  # functions that change a global it reads
    # The names of the project's methods that change their object. Objects are built with these.
    changing: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)  # further annotations, as source text


@message
@dataclass(frozen=True)
class DescribeWorld:
    """Asks for a Description of the steps that may come between two calls.

    Each pair is a module and a dotted name in it.
    """

    functions: list[tuple[str, str]]  # to call
    settings: list[tuple[str, str]]  # to assign
    objects: list[tuple[str, str]]  # to change through their own methods, where they have any
    changing: list[str]  # as in a Describe
    of_receiver: bool  # whether the target's own object is to be changed too


@message
@dataclass
class Description:
    parameters: list[Parameter]
    classes: dict[str, Shape]
    constants: list[Union[int, float, str]]  # noqa: UP007 - the codec evaluates it
    patterns: list[str]
    hinted: list[Shape] = field(default_factory=list)  # for each of the further annotations

    def __post_init__(self) -> None:
        self.hinted = [*map(rebuilt_shape, self.hinted)]
        self.classes = {name: rebuilt_shape(shape) for name, shape in dict(self.classes).items()}


@message
@dataclass
class Capture:
    """Asks for one Captured for each of these calls, which are source text."""

    calls: list[str]
    exact: bool = False  # a file keeps its very bytes, and is not taken apart to be varied


@message
@dataclass
class Captured:
    arguments: dict[str, Recipe]  # by parameter
    error: str = ""  # why there are none

    def __post_init__(self) -> None:
        self.arguments = {name: rebuilt_recipe(data) for name, data in dict(self.arguments).items()}
