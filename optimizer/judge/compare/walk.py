"""The one comparison: walks two outcomes side by side and names the first difference."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from optimizer.execution.outcome import Garbled, Outcome, Part, Status, Tree

TOLERANCE = 1e-9
# What a few operations in another order may lose.
ULPS = 16
# In the order in which a reader would want to hear of them.
_ASPECTS = {
    "exception": "the exception",
    "result": "the result",
    "items": "the sequence of items",
    "steps": "an item, at the moment that it is yielded,",
    "end": "the value that the generator returns",
    "message": "the exception's message",
    "arguments": "the state of the arguments after the call",
    "callbacks": "the sequence of calls that the callback receives",
    "progress": "the laziness (how much is read or done before each item)",
    "lazy": "the laziness (whether the input is read as items are asked for)",
    "meanwhile": "the state of the arguments and globals between two items",
    "held": "an object that the caller passed in and may still hold",
    "stdout": "the standard output",
    "stderr": "the standard error",
    "warnings": "the list of warnings",
    "logs": "the list of log records",
    "files": "what is left in files",
    "globals": "the state of the module's globals",
    "random": "the state of the random generator",
    "settings": "a setting of the interpreter",
}
# The share of a double's 53 bits that a narrower float has.
_PRECISIONS = {"float16": 11 / 53, "float32": 24 / 53, "complex64": 24 / 53}
# Marks the way into what a closure holds. Two that hold different things may still behave alike.
_CAPTURED = "<captured>"

Place = tuple[int, int | str]  # in the original's outcome: a node number, and an item or attribute
# May pass a pair of floats that is not close.
Excuses = Callable[[Place, float, float], bool]


@dataclass(frozen=True)
class Difference:
    aspect: str
    reason: str
    # The attributes and globals on the way to it, any of which `--allow state:` could name.
    names: tuple[str, ...] = ()
    floats: bool = False
    is_close: bool = False  # two floats within the tolerance, but further apart than rounding
    # Neither the same nor known to differ.
    incomparable: bool = False


class ValuePair(NamedTuple):
    expected: Any
    actual: Any
    place: Place
    tolerance: float
    names: tuple[str, ...]


class Walk:
    """One comparison of two outcomes. Floats are close within `ulps` units in the last place, and
    never beyond the tolerance. A tolerance above the default is the only limit.

    A subclass may set differences aside, in the `compare_` methods.
    """

    def __init__(
        self,
        tolerance: float,
        ignored: frozenset[str] = frozenset(),
        excuses: Excuses | None = None,
        ulps: float = ULPS,
    ) -> None:
        self._tolerance = tolerance
        self._ignored = ignored
        self._excuses = excuses
        self._ulps = ulps if tolerance <= TOLERANCE else math.inf
        self.exact = True
        self._seen: set[tuple[int, int]] = set()
        self._partners: tuple[dict[int, int], dict[int, int]] = ({}, {})
        self._skipped: set[int] = set()
        self._queue: deque[ValuePair] = deque()
        self._doubt: Difference | None = None

    def outcomes(self, expected: Outcome, actual: Outcome) -> Difference | None:
        if expected.body == actual.body and not expected.facts.opaque:
            return None
        return ending(expected, actual) or self.trees(
            expected.tree(), actual.tree(), expected.status
        )

    def trees(self, expected: Tree, actual: Tree, status: Status) -> Difference | None:
        self.compared = expected, actual
        try:
            for aspect, subject in _ASPECTS.items():
                if aspect == "message" and status is not Status.MEANT:
                    continue
                if found := self._aspect(aspect, subject):
                    return found
        except (TypeError, IndexError, KeyError, AttributeError, ValueError) as error:
            raise Garbled from error
        return self._doubt

    def _aspect(self, aspect: str, subject: str) -> Difference | None:
        self._current, self._subject = aspect, subject
        expected, actual = (tree.aspects for tree in self.compared)
        if aspect == "globals":
            return self._globals()
        if aspect not in expected and aspect not in actual:
            return None
        if aspect not in expected or aspect not in actual:
            if aspect in ("result", "items"):
                return Difference("result", "one result is a lazy iterator and the other is not")
            return self._differs(())
        self._queue.append(
            ValuePair(expected[aspect], actual[aspect], (-1, aspect), self._tolerance, ())
        )
        return self._drain()

    def _globals(self) -> Difference | None:
        """Each side lists the globals that its call changed."""
        changes = []
        for tree in self.compared:
            listed = (
                tree.parts[tree.aspects["globals"][0]].items if "globals" in tree.aspects else []
            )
            changes.append(dict(zip(listed[::2], listed[1::2], strict=True)))
        for name in changes[0] | changes[1]:
            short = name.rpartition(".")[2]
            if short in self._ignored:
                continue
            if name not in changes[0] or name not in changes[1]:
                return self._differs((short,))
            pair = ValuePair(
                changes[0][name], changes[1][name], (-2, name), self._tolerance, (short,)
            )
            self._queue.append(pair)
        return self._drain()

    def _drain(self) -> Difference | None:
        while self._queue:
            pair = self._queue.popleft()
            if type(pair.expected) is list and type(pair.actual) is list:
                found = self.compare_parts(pair)
            else:
                found = self.compare_scalars(pair)
            if found and _CAPTURED in pair.names:
                reason = f"{self._subject} holds a closure that cannot be compared"
                self._doubt = self._doubt or Difference(self._current, reason, incomparable=True)
            elif found:
                return found
        return None

    def _differs(self, names: tuple[str, ...], how: str = "") -> Difference:
        return Difference(self._current, f"{self._subject} differs{how}", names)

    def compare_scalars(self, pair: ValuePair) -> Difference | None:
        expected, actual = pair.expected, pair.actual
        if type(expected) is not type(actual):
            kinds = map(_type_of, (expected, actual), self.compared)
            return self._differs(pair.names, " in type ({} became {})".format(*kinds))
        if type(expected) is not float:
            return None if expected == actual else self._differs(pair.names)
        if repr(expected) == repr(actual):
            return None
        if expected == actual:
            return self._differs(pair.names, " in the sign of a zero")
        close = math.isclose(expected, actual, rel_tol=pair.tolerance)
        # A narrower float's own tolerance is already only some hundreds of its units.
        is_narrow = pair.tolerance > self._tolerance
        rounds = is_narrow or abs(expected - actual) <= self._ulps * math.ulp(expected)
        if not (close and rounds) and not (
            self._excuses and self._excuses(pair.place, expected, actual)
        ):
            return replace(self._differs(pair.names), floats=True, is_close=close)
        self.exact = False
        return None

    def compare_parts(self, pair: ValuePair) -> Difference | None:
        numbers = pair.expected[0], pair.actual[0]
        if numbers in self._seen or (self._current == "held" and numbers[0] in self._skipped):
            return None
        self._seen.add(numbers)
        expected, actual = self.compared[0].parts[numbers[0]], self.compared[1].parts[numbers[1]]
        # A class that has moved to another module is among the ignored names.
        names = {each.type.rpartition(".")[2] for each in (expected, actual)}
        has_moved = len(names) == 1 and names <= self._ignored
        if (expected.type != actual.type and not has_moved) or expected.kind != actual.kind:
            return self._differs(pair.names, f" in type ({expected.type} became {actual.type})")
        if expected.kind == "opaque" or (
            expected.kind == "code" and expected.items != actual.items
        ):
            reason = f"{self._subject} holds something that cannot be compared: {expected.type}"
            self._doubt = self._doubt or Difference(self._current, reason, incomparable=True)
            return None
        if expected.mutable and not self._pair_up(*numbers):
            reason = "the two differ in which mutable objects are shared and which are copies"
            return Difference("aliasing", reason, pair.names)
        return self.compare_content(numbers[0], expected, actual, pair)

    def _pair_up(self, expected: int, actual: int) -> bool:
        forward, backward = self._partners
        return (forward.setdefault(expected, actual), backward.setdefault(actual, expected)) == (
            actual,
            expected,
        )

    def compare_content(
        self, number: int, expected: Part, actual: Part, pair: ValuePair
    ) -> Difference | None:
        tolerance, names = pair.tolerance, pair.names
        if expected.kind == "code" or _CAPTURED in names:
            names = (_CAPTURED,)
        if precision := _PRECISIONS.get(
            str(expected.attributes.get("dtype")).removeprefix("dtype('").removesuffix("')")
        ):
            tolerance = self._tolerance**precision
        for name in expected.attributes | actual.attributes:
            if name in self._ignored:
                if isinstance(reference := expected.attributes.get(name), list):
                    self._skipped.add(reference[0])
            elif name not in expected.attributes or name not in actual.attributes:
                return self._differs((*names, name), f": only one side has the attribute {name}")
            else:
                values = expected.attributes[name], actual.attributes[name]
                self._queue.append(
                    ValuePair(*values, (number, name), tolerance, (*names[-8:], name))
                )
        if len(expected.items) != len(actual.items):
            return self._differs(names)
        for place, values in enumerate(zip(expected.items, actual.items, strict=True)):
            kind = type(values[0])
            if (kind is int or kind is str) and kind is type(values[1]) and values[0] == values[1]:
                continue
            # A key that is only nearly the same is not found.
            is_key = expected.kind == "set" or (expected.kind == "mapping" and place % 2 == 0)
            self._queue.append(
                ValuePair(*values, (number, place), 0.0 if is_key else tolerance, names)
            )
        return None


def _type_of(value: Any, tree: Tree) -> str:
    if isinstance(value, list):
        return tree.parts[value[0]].type
    return "None" if value is None else type(value).__name__


def ending(expected: Outcome, actual: Outcome) -> Difference | None:
    """A difference in how the call ended, if there is one."""
    before, after = expected.facts.error, actual.facts.error
    match actual.status:
        case Status.TIMED_OUT:
            return Difference(
                "ending", "the candidate runs out of time where the original finishes"
            )
        case Status.EXHAUSTED:
            what = "stack" if after == "RecursionError" else "memory"
            return Difference(
                "ending", f"the candidate runs out of {what} where the original finishes"
            )
        case Status.CRASHED:
            return Difference("ending", "the candidate crashes the interpreter")
        case Status.UNBUILT:
            return Difference("ending", f"with the candidate, setting up the call raises {after}")
    if before == after:
        return None
    if not before:
        return Difference("ending", f"the candidate raises {after} where the original returns")
    if not after:
        return Difference("ending", f"the candidate returns where the original raises {before}")
    return Difference("ending", f"the candidate raises {after} where the original raises {before}")
