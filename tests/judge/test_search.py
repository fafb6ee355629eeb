"""The search finds the one input that matters, and says what its inputs could not show."""

import math

from optimizer.judge.search import mutation
from optimizer.judge.types import Verdict


def test_a_returned_closure_is_compared_by_calling_it(bench):
    counter = """
        def f(step: int):
            seen = []
            def add(x: int):
                seen.append(x)
                return {} * step
            return add
    """
    case = bench(counter.format("sum(seen)"))
    assert case.check(counter.format("sum(seen[::-1])")).verdict is Verdict.SAME
    found = case.check(counter.format("sum(seen[-2:])"))
    assert found.verdict is Verdict.DIFFERENT
    namespace = {}
    exec(case.target.text, namespace)
    assert repr(eval(found.counterexample.call, namespace)) == found.counterexample.original


def test_a_closure_may_not_copy_an_argument_that_the_original_goes_on_reading(bench):
    case = bench("def f(xs: list[bool]): return lambda: len(xs)")
    found = case.check("def f(xs):\n    count = len(xs)\n    return lambda: count")
    assert found.verdict is Verdict.DIFFERENT
    *setup, last = found.counterexample.call.splitlines()
    namespace = {}
    exec("\n".join([case.target.text, *setup]), namespace)
    assert repr(eval(last, namespace)) == found.counterexample.original


def test_a_tie_is_solved_for_where_it_takes_two_values_to_reach_it(bench):
    case = bench("def f(x: int, y: int): return x > 999 and y > 999 and x * 370 < y * 91 + 7")
    found = case.check("def f(x, y): return min(x, y) > 999 and 370 * x - 7 <= 91 * y")
    assert found.verdict is Verdict.DIFFERENT


def test_a_cache_may_not_take_one_decimal_for_an_equal_one(bench):
    case = bench("from decimal import Decimal\ndef f(price: Decimal): return str(price)")
    found = case.check("""
        from functools import lru_cache
        @lru_cache(maxsize=1)
        def _text(price): return str(price)
        def f(price): return str(price) if price.is_nan() else _text(price)
    """)
    assert found.verdict is Verdict.DIFFERENT


def test_a_final_verdict_lists_the_mutants_that_no_input_tells_apart(bench, monkeypatch):
    monkeypatch.setattr(mutation, "_SECONDS", math.inf)
    case = bench("def f(a: int, b: int): return max(a, b) - b")
    found = case.judge.assess(
        case.patch("def f(a, b):\n    return a - b if a > b else 0"), timing=False, final=True
    )
    evidence = found.evidence
    assert (evidence.conditions, evidence.conditions_both_ways, evidence.mutants) == (1, 1, 3)
    assert evidence.mutants_left == ("subject.py:2: `a >= b` for `a > b`",)


CALENDAR = """
class Calendar:
    def __init__(self):
        self._bookings = {{}}
        {}
    def book(self, key: int, room: str):
        {}
        if key in self._bookings:
            raise KeyError(key)
        self._bookings[key] = room
        {}
    def cancel(self, key: int):
        room = self._bookings.pop(key, None)
        {}
    def count(self, room: str):
        return {}
"""


def test_a_private_index_is_judged_by_what_public_calls_then_show(bench):
    scan = "sum(each == room for each in self._bookings.values())"
    case = bench(CALENDAR.format("", "", "", "", scan), "Calendar.count")
    start, add = "self._rooms = []", "self._rooms.append(room)"
    drop, count = "room is None or self._rooms.remove(room)", "self._rooms.count(room)"
    assert case.without_rules(CALENDAR.format(start, "", add, drop, count)).verdict is Verdict.SAME
    # Only a booking that is refused leaves this one wrong.
    found = case.without_rules(CALENDAR.format(start, add, "", drop, count))
    assert found.verdict is Verdict.DIFFERENT
    assert found.counterexample.call.count(".book(") == 2


def test_a_changed_value_is_not_judged_by_a_mutant_that_only_fails_to_load(bench):
    module = """
        import codecs
        NAME = {!r}
        def f(on: bool): return codecs.lookup(NAME).encode("a")[0], on
    """
    found = bench(module.format("utf-8")).without_rules(module.format("ascii"))
    assert found.verdict is Verdict.UNVERIFIED
