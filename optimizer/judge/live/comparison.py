"""Compares two live outcomes, less what the original does not repeat itself."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from optimizer.execution.outcome import Garbled, Outcome, Part, Status, Tree
from optimizer.judge.compare.allowances import Allowances
from optimizer.judge.compare.display import display
from optimizer.judge.compare.ordering import Arrangement
from optimizer.judge.compare.walk import Difference, Place, ValuePair, Walk, ending
from sandbox.guest.protocol.calls import Facts
from sandbox.guest.protocol.codec import encode
from sandbox.guest.protocol.live import CUT, LiveOutcome

_LARGEST_TABLE = 16 << 20
# Where the original took longer, a candidate that runs out of time may be only somewhat slower.
_QUICK_SECONDS = 0.2
_LONGEST_WHOLE = 300
_NO_TABLE = b"[{},[]]"
# The pieces in which a text may vary while the rest of it is compared, the finest first.
_PIECES = (re.compile(r"([^\w.]+)").split, str.splitlines)
RESULTS = ("result", "items")


@dataclass(frozen=True)
class Compared:
    # With no difference, whether the two are known to be the same.
    same: bool = False
    difference: Difference | None = None
    # The difference lies in the project's private attributes, and nothing public showed it.
    private: bool = False
    # The two parts that differ.
    values: tuple[Any, Any] | None = None

    def described(self, expected: LiveOutcome, actual: LiveOutcome) -> tuple[str, str]:
        """What each side did. Of large objects, only the attribute that differs."""
        assert self.difference
        outcomes, names = (outcome_of(expected), outcome_of(actual)), self.difference.names
        first, second = (display(outcome, self.difference.aspect) for outcome in outcomes)
        is_deep = names and self.difference.aspect in (*RESULTS, "arguments")
        if self.values and is_deep and len(first) > _LONGEST_WHOLE:
            where = "the arguments" if self.difference.aspect == "arguments" else "the result"
            first, second = (
                f"in {where}, .{'.'.join(names)} has {display(_only(outcome, value), 'result')}"
                for outcome, value in zip(outcomes, self.values, strict=True)
            )
        return first, second


def _only(outcome: Outcome, value: Any) -> Outcome:
    return Outcome(Facts(), encode([{"result": value}, outcome.tree().parts]))


def outcome_of(observed: LiveOutcome) -> Outcome:
    try:
        table = zlib.decompressobj().decompress(observed.table, _LARGEST_TABLE)
        return Outcome(Facts(Status(observed.status), observed.error), table or _NO_TABLE)
    except (zlib.error, ValueError) as error:
        raise Garbled from error


def is_usable(observed: LiveOutcome) -> bool:
    """Whether what the original did can be expected of a candidate."""
    in_domain = observed.status in (Status.RETURNED, Status.RAISED, Status.MEANT)
    return in_domain and not observed.reached


@dataclass(frozen=True)
class Comparer:
    tolerance: float
    allowed: Allowances
    private: frozenset[str]
    # Private attributes that are known to differ, as a stored hash does in the original itself.
    unsteady: set[str] = field(default_factory=set)

    def compare(
        self, expected: LiveOutcome, actual: LiveOutcome, again: Sequence[LiveOutcome] = ()
    ) -> Compared:
        """`again` is what the original did on other runs."""
        if not (is_usable(expected) and actual.status) or actual.status == Status.EXCLUDED:
            return Compared()
        if actual.reached or ("errors" in self.allowed and expected.status != Status.RETURNED):
            return Compared()
        if (expected.error, expected.table) == (actual.error, actual.table):
            return Compared(same=True)
        first, second = outcome_of(expected), outcome_of(actual)
        if any(not is_usable(each) or each.error != expected.error for each in again):
            return Compared()
        if second.status is Status.TIMED_OUT and expected.seconds > _QUICK_SECONDS:
            return Compared()
        if found := ending(first, second):
            return Compared(difference=found)
        trees = [outcome.tree() for outcome in (first, second, *map(outcome_of, again))]
        if not (expected.changed or actual.changed):
            for tree in trees:
                tree.aspects.pop("arguments", None)
        if "order" in self.allowed or self._varies_in_order(trees, first.status):
            nested = "order" not in self.allowed
            trees = [Arrangement(tree, nested).sorted() for tree in trees]
        return self._trees(trees, first.status)

    def _varies_in_order(self, trees: list[Tree], status: Status) -> bool:
        first = trees[0]
        return any(
            _Walk(0.0, self._ignored).trees(first, other, status)
            and not _Walk(0.0, self._ignored).trees(
                Arrangement(first, True).sorted(), Arrangement(other, True).sorted(), status
            )
            for other in trees[2:]
        )

    @property
    def _ignored(self) -> frozenset[str]:
        return self.private | self.allowed.ignored_state | self.unsteady

    def _trees(self, trees: list[Tree], status: Status) -> Compared:
        expected, actual, *again = trees
        for private in (False, True):
            noise: dict[Place, list[Any]] = {}
            reshaped: set[str] = set()
            for other in again:
                walk = _Walk(0.0, self._ignored, private, noise, learning=True)
                if (found := walk.trees(expected, other, status)) and not found.incomparable:
                    return Compared()
                self.unsteady.update(walk.unsteady)
                reshaped |= walk.reshaped
            walk = _Walk(self.tolerance, self._ignored, private, noise)
            found = walk.trees(expected, actual, status)
            # Where the original's own objects change places, the two walks met other parts.
            if found and not found.incomparable and reshaped & {found.aspect, "aliasing"}:
                return Compared()
            if found and not found.incomparable:
                # Only nudging the inputs could tell, and these may have no recipe.
                is_rounding = found.floats and (found.is_close or "rounding" in self.allowed)
                values = walk.values
                return Compared() if is_rounding else Compared(False, found, private, values)
            if walk.hid_the_result or (found and found.aspect in RESULTS):
                return Compared()
        return Compared(same=True)


class _Walk(Walk):
    """`noise` has the original's other values at each place. A learning walk fills it."""

    def __init__(
        self,
        tolerance: float,
        ignored: frozenset[str],
        private: bool = False,
        noise: dict[Place, list[Any]] | None = None,
        learning: bool = False,
    ) -> None:
        super().__init__(tolerance, ignored)
        self._with_private = private
        self._noise = {} if noise is None else noise
        self._learning = learning
        self.hid_the_result = False
        self.unsteady: set[str] = set()
        self.reshaped: set[str] = set()  # aspects in which more than plain values vary
        self.values: tuple[Any, Any] | None = None

    def compare_scalars(self, pair: ValuePair) -> Difference | None:
        return (
            None if self._is_cut(pair) else self._unless_noise(pair, super().compare_scalars(pair))
        )

    def compare_parts(self, pair: ValuePair) -> Difference | None:
        return None if self._is_cut(pair) else self._unless_noise(pair, super().compare_parts(pair))

    def compare_content(
        self, number: int, expected: Part, actual: Part, pair: ValuePair
    ) -> Difference | None:
        """An attribute may be added, and a private one dropped."""
        kept = {
            name: value
            for name, value in expected.attributes.items()
            if (name in actual.attributes or not name.startswith(("_", "<_")))
            and (self._with_private or not name.startswith("<_"))
        }
        shared = {name: value for name, value in actual.attributes.items() if name in kept}
        parts = expected._replace(attributes=kept), actual._replace(attributes=shared)
        return super().compare_content(number, *parts, pair)

    def _is_cut(self, pair: ValuePair) -> bool:
        return any(
            type(value) is list and tree.parts[value[0]].type == CUT
            for value, tree in zip((pair.expected, pair.actual), self.compared, strict=True)
        )

    def _unless_noise(self, pair: ValuePair, found: Difference | None) -> Difference | None:
        if found and self._learning:
            self._noise.setdefault(pair.place, []).append(pair.actual)
            if str(pair.place[1]).startswith("<_"):
                self.unsteady.add(str(pair.place[1]))
            elif (
                type(pair.expected) is list
                and self.compared[0].parts[pair.expected[0]].kind != "leaf"
            ):
                self.reshaped.add(found.aspect)
            return None
        if found:
            self.values = pair.expected, pair.actual
        if not found or pair.place not in self._noise:
            return found
        texts = [pair.expected, *self._noise[pair.place]]
        if all(type(text) is str for text in (*texts, pair.actual)):
            for split in _PIECES:
                if (agrees := _agrees(list(map(split, texts)), split(pair.actual))) is not None:
                    return None if agrees else found
        self.hid_the_result |= pair.place[1] in RESULTS
        return None


def _agrees(originals: list[list[str]], actual: list[str]) -> bool | None:
    """Whether it has every piece that all the originals have. None where they share none."""
    if len(set(map(len, originals))) > 1:
        return None
    steady = [place for place, each in enumerate(zip(*originals, strict=True)) if len({*each}) == 1]
    if not steady:
        return None
    return len(actual) == len(originals[0]) and all(actual[p] == originals[0][p] for p in steady)
