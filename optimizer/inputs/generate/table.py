"""Operators with weights. benchmarks/operators.py measures what each one earns."""

from collections.abc import Mapping
from random import Random
from typing import Generic, TypeVar

T = TypeVar("T")


class Table(Generic[T]):
    def __init__(self, weights: Mapping[T, int]) -> None:
        self._lots = [operator for operator, weight in weights.items() for _ in range(weight)]

    def draw(self, random: Random) -> T:
        return self._lots[int(random.random() * len(self._lots))]
