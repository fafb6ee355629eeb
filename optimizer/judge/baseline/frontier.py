"""Learns which inputs are too much for the original, so that few of them are tried."""

import math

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


class Frontier:
    def __init__(self) -> None:
        self._tried: list[tuple[Node, bool]] = []
        self._measured: list[tuple[Measures, bool]] = []
        self._caps: dict[int, float] = {}

    def admits(self, call: Node) -> bool:
        return not self._caps or self._below_caps(measures(call))

    def _below_caps(self, found: Measures) -> bool:
        return all(found[place] < cap for place, cap in self._caps.items())

    def note(self, call: Node, too_much: bool) -> None:
        self._tried.append((call, too_much))

    def learn(self) -> None:
        """Cap the one measure that best explains the inputs that were too much."""
        fresh = [(measures(call), too_much) for call, too_much in self._tried]
        self._measured = [pair for pair in self._measured + fresh if self._below_caps(pair[0])]
        self._tried = []
        best = (0.0, 0, math.inf)
        for place in range(len(self._measured[0][0]) if self._measured else 0):
            ranked = sorted(
                ((found[place], not bad) for found, bad in self._measured), reverse=True
            )
            strikes = 0
            for count, (value, fine) in enumerate(ranked, 1):
                strikes += not fine
                if (
                    not fine
                    and value
                    and strikes >= _FEWEST_STRIKES
                    and strikes >= _CERTAINTY * count
                ):
                    best = max(best, (strikes * strikes / count, place, value))
        if best[0]:
            self._caps[best[1]] = best[2]
