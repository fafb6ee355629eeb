"""Learns which inputs are too much for the original, so that few of them are tried."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from optimizer.inputs.recipes import Node, scalars

_FEWEST_STRIKES = 2
# The share of the inputs from a threshold up that must have been too much.
_CERTAINTY = 0.6

Measures = tuple[float, ...]


def measures(call: Node) -> Measures:
    """For each argument: its largest number, the size of its most negative one, and its length."""
    found: list[float] = []
    for part in call.parts:
        high = low = length = 0.0
        for value in scalars(part):
            length += len(value) if isinstance(value, str | bytes) else 1
            if isinstance(value, int | float):
                number = min(abs(value), 1e308) if value == value else 1e308
                high, low = (high, max(low, number)) if value < 0 else (max(high, number), low)
        found += [high, low, length if length > 1 else 0.0]
    return tuple(found)


@dataclass(frozen=True)
class Frontier:
    caps: Mapping[int, float] = field(default_factory=dict)  # by place among the measures
    tried: tuple[tuple[Node, bool], ...] = ()  # each with whether it was too much

    def admits(self, call: Node) -> bool:
        found = measures(call) if self.caps else ()
        return all(found[place] < cap for place, cap in self.caps.items())

    def knowing(self, tried: Sequence[tuple[Node, bool]]) -> "Frontier":
        """With a cap on the one measure that best explains the inputs that were too much."""
        known = (*self.tried, *tried)
        if not any(too_much for _, too_much in tried):
            return Frontier(self.caps, known)
        known = tuple(pair for pair in known if self.admits(pair[0]))
        measured = [(measures(call), not too_much) for call, too_much in known]
        best = (0.0, 0, math.inf)
        for place in range(len(measured[0][0]) if measured else 0):
            ranked = sorted(((found[place], fine) for found, fine in measured), reverse=True)
            strikes = 0
            for count, (value, fine) in enumerate(ranked, 1):
                strikes += not fine
                if not fine and value and strikes >= max(_FEWEST_STRIKES, _CERTAINTY * count):
                    best = max(best, (strikes * strikes / count, place, value))
        return Frontier({**self.caps, best[1]: best[2]} if best[0] else self.caps, known)
