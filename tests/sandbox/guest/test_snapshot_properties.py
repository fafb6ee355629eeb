"""The observer itself: the guest's snapshot, read by the host's comparison."""

import collections
import copy
import dataclasses
import math
import select

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optimizer.execution.outcome import Outcome, Status
from optimizer.judge.compare.display import display
from optimizer.judge.compare.walk import Walk
from sandbox.guest.observe.calls import outcome
from sandbox.guest.protocol.calls import Facts
from sandbox.guest.values.snapshot import Snapshot

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@dataclasses.dataclass
class Box:
    content: object

    def __eq__(self, other):
        return True


class Slotted:
    __slots__ = ("content",)

    def __init__(self, content):
        self.content = content


def observed(value):
    return Outcome.parse(outcome(Facts(), {"result": value}, Snapshot(drain=100)))


def difference(first, second):
    """By the whole walk, without the short cut for equal bytes."""
    return Walk(0.0).trees(observed(first).tree(), observed(second).tree(), Status.RETURNED)


keys = st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.fractions()
leaves = keys | st.floats() | st.complex_numbers() | st.decimals() | st.datetimes()
leaves |= st.just(20_000).map(lambda bits: 1 << bits)
values = st.recursive(
    leaves | st.sets(keys) | st.lists(st.floats()).map(np.array),
    lambda inner: st.one_of(
        st.lists(inner),
        st.lists(inner).map(tuple),
        st.lists(inner).map(collections.deque),
        st.dictionaries(keys, inner),
        inner.map(Box),
        inner.map(Slotted),
    ),
    max_leaves=15,
)


def changed(value, data):
    """A copy with one change, at a place that Hypothesis picks."""
    deeper = data.draw(st.booleans())
    if isinstance(value, Box | Slotted):
        return type(value)(changed(value.content, data)) if deeper else [value.content]
    if isinstance(value, list | tuple | collections.deque | dict):
        items = list(value.items() if isinstance(value, dict) else value)
        if not items:
            return [] if isinstance(value, tuple) else ()
        place = data.draw(st.integers(0, len(items) - 1))
        if not deeper:
            del items[place]
        elif isinstance(value, dict):
            items[place] = items[place][0], changed(items[place][1], data)
        else:
            items[place] = changed(items[place], data)
        return type(value)(items)
    if isinstance(value, set):
        return value | {("new",)} if deeper else frozenset(value)
    if isinstance(value, np.ndarray):
        return value.reshape(-1, 1) if deeper else value.astype(object)
    if isinstance(value, float) and math.isfinite(value):
        return math.nextafter(value, -value or 1) if deeper else -value
    if isinstance(value, int):
        return value + 1 if deeper or type(value) is not bool else int(value)
    if isinstance(value, str | bytes):
        return value + ("x" if isinstance(value, str) else b"x")
    return 0


@seeded
@given(values)
def test_a_value_equals_its_own_copy(value):
    assert difference(value, copy.deepcopy(value)) is None


@seeded
@given(values, st.data())
def test_any_single_change_is_seen(value, data):
    found = difference(value, changed(value, data))
    assert found is not None
    assert not found.incomparable


@seeded
@given(st.lists(keys, unique=True))
def test_the_order_of_filling_a_set_is_not_seen(members):
    assert difference(set(members), {*members[::-1]}) is None


def test_sharing_counts_for_mutable_objects_alone():
    row, pair = [1], (1, "a")
    assert difference([row, row], [row, [1]]).aspect == "aliasing"
    assert difference([pair, pair], [pair, (*pair,)]) is None


def test_frames_are_compared_by_index_columns_types_and_values():
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", None]})
    assert difference(frame, frame.copy()) is None
    others = [
        frame[["b", "a"]],
        frame.set_axis([1, 2]),
        frame.astype({"a": "int32"}),
        frame.assign(a=[1, 3]),
    ]
    assert all(difference(frame, other) for other in others)


def test_an_object_with_hidden_state_is_never_taken_as_equal():
    assert difference(select.poll(), select.poll()).incomparable


def cyclic(end):
    value = [end]
    value.append({"again": value, "box": Box(value)})
    return value


def deep(end):
    for _ in range(100_000):
        end = [end]
    return end


def doubling(end):
    for _ in range(200):
        end = (end, end)
    return end


def huge(end):
    return [*range(1_000_000), end]


@pytest.mark.parametrize("make", [cyclic, deep, doubling, huge])
def test_cyclic_deep_and_huge_values_are_compared_and_shown(make):
    assert difference(make(1), make(1)) is None
    assert difference(make(1), make(2))
    assert display(observed(make(1)), "result")[0] in "[("
