"""Chooses which of a command's calls to keep: those that reach new lines, and those that take time.

Calls are grouped by the rough size of their arguments, which is known before a call is made. So
one huge call among a million small ones is neither missed nor outvoted.
"""

from __future__ import annotations

import base64
import math
from collections import Counter
from itertools import zip_longest
from random import Random
from typing import Any

from ..protocol.calls import RecordedCall, RecordedCalls

_MOST_GROUPS = 64
_PER_GROUP, _GROUP_BYTES = 48, 1 << 20
_PIONEERS = 40
_KEPT, _KEPT_BYTES = 100, 48 << 20
# A group's nth call is due with a chance of this over n, so its cost grows as the logarithm.
_DUE = 8
SIZED = (list, tuple, dict, set, frozenset, str, bytes)


class SampledCall:
    def __init__(self, group: _Group, is_due: bool) -> None:
        self.group = group
        self.is_due = is_due
        self.pickled = b""
        self.outcome: list[str] = []
        self.taken: int | None = None  # how many items the caller took of a generator
        self.is_random = False
        self.seconds = 0.0
        self.rank = 0.0


class _Group:
    def __init__(self) -> None:
        self.count = 0
        self.seconds = 0.0
        self.kept: dict[bytes, SampledCall] = {}


class CallSample:
    def __init__(self) -> None:
        self._random = Random(0)
        self.clear()

    def clear(self) -> None:
        self._groups: dict[int, _Group] = {}
        self._pioneers: list[SampledCall] = []
        self._lines: set[int] = set()
        self._skipped: Counter[str] = Counter()

    def count(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> SampledCall:
        key = hash(tuple(map(_size, (*args, *kwargs.values()))))
        if key not in self._groups:
            key = key if len(self._groups) < _MOST_GROUPS else 0
            self._groups.setdefault(key, _Group())
        group = self._groups[key]
        group.count += 1
        return SampledCall(group, self._random.random() * group.count < _DUE)

    def skip(self, cause: str) -> None:
        self._skipped[cause] += 1

    def offer(self, call: SampledCall, lines: set[int]) -> None:
        call.group.seconds += call.seconds
        kept = call.group.kept
        if not call.pickled or call.pickled in kept:
            return
        if not lines <= self._lines and len(self._pioneers) < _PIONEERS:
            self._lines |= lines
            self._pioneers.append(call)
        # Keeping the highest of these ranks draws calls in proportion to their time.
        call.rank = math.log(1 - self._random.random()) / max(call.seconds, 1e-9)
        kept[call.pickled] = call
        while len(kept) > _PER_GROUP or (len(kept) > 1 and sum(map(len, kept)) > _GROUP_BYTES):
            del kept[min(kept, key=lambda pickled: kept[pickled].rank)]

    def report(self) -> RecordedCalls:
        groups = sorted(self._groups.values(), key=lambda group: -group.seconds)
        ranked = [sorted(group.kept.values(), key=lambda call: -call.rank) for group in groups]
        in_turn = [call for turn in zip_longest(*ranked) for call in turn if call]
        chosen: dict[bytes, SampledCall] = {}
        room = _KEPT_BYTES
        for call in [*in_turn[:4], *self._pioneers, *in_turn]:
            if call.pickled not in chosen and len(chosen) < _KEPT and len(call.pickled) <= room:
                chosen[call.pickled] = call
                room -= len(call.pickled)
        calls = [_entry(call, list(chosen.values())) for call in chosen.values()]
        return RecordedCalls(sum(group.count for group in groups), self._skipped, calls)


def _size(value: Any) -> int:
    kind = type(value)
    if kind in SIZED:
        return len(value).bit_length()
    return min(value.bit_length(), 64) // 3 if kind is int else id(kind)


def _entry(call: SampledCall, chosen: list[SampledCall]) -> RecordedCall:
    alike = sum(other.seconds for other in chosen if other.group is call.group)
    weight = call.group.seconds * call.seconds / (alike or 1.0)
    outcome = None if call.is_random else call.outcome
    return RecordedCall(base64.b64encode(call.pickled).decode(), outcome, call.taken, weight)
