"""Varies what a program leaves to chance, by a number that both versions are given."""

from __future__ import annotations

import random

# Python keeps small objects in pools, one for each multiple of 16 bytes up to 512.
_LENGTHS, _OF_EACH = range(2, 480, 16), 128

_kept: list[bytes] = []


def reseed(chance: int) -> None:
    """The order of a set of objects follows their addresses, whose last digits two runs of one
    program share. So the next objects get holes to fill, in an order that the seed chooses."""
    random.seed(chance)
    if chance:
        _kept[:] = [bytes(length) for length in _LENGTHS for _ in range(_OF_EACH)]
        random.Random(chance).shuffle(_kept)
        del _kept[len(_kept) // 2 :]
