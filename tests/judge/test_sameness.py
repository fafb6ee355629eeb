"""Each aspect of "the same": a rewrite that differs in it alone, and one that does not."""

import pytest


def differs(assessment, reason, call=None):
    assert assessment.verdict == "different", assessment
    assert reason in assessment.reason
    assert call in (None, assessment.counterexample.call)
    assert assessment.counterexample.original != assessment.counterexample.candidate
    return assessment


def same(assessment):
    assert assessment.verdict == "same", assessment
    return assessment


UNIQUE = """
def f(xs: list[int]) -> list[int]:
    kept = []
    for x in xs:
        if x not in kept:
            kept.append(x)
    return kept
"""


def test_values_are_compared_by_type_order_and_identity(bench):
    unique = bench(UNIQUE)
    evidence = same(unique.check("def f(xs): return list(dict.fromkeys(xs))")).evidence
    assert evidence.inputs >= 1000
    assert evidence.branch_coverage == 1
    assert evidence.largest_input > 1000
    assert evidence.domain == "xs: list[int] (annotation)"
    differs(
        unique.check("def f(xs): return tuple(dict.fromkeys(xs))"), "list became tuple", "f([])"
    )
    differs(
        unique.check("def f(xs): return [x + 0.0 for x in dict.fromkeys(xs)]"), "type", "f([0])"
    )
    ordered = differs(unique.check("def f(xs): return sorted(set(xs))"), "order")
    assert ordered.counterexample.call in ("f([1, 0])", "f([0, -1])")
    assert ordered.near_miss == ("order",)
    alias = "def f(xs): return xs if len(set(xs)) == len(xs) else list(dict.fromkeys(xs))"
    differs(unique.check(alias), "shared", "f([])")
    emptied = "def f(xs):\n kept = list(dict.fromkeys(xs)); xs.clear(); return kept"
    assert differs(unique.check(emptied), "arguments", "f([0])").near_miss == ()


def test_a_rewrite_that_is_right_only_on_small_or_plain_inputs_differs(bench):
    unique = bench(UNIQUE)
    differs(unique.check("def f(xs): return list(dict.fromkeys(xs[:2500]))"), "result")
    differs(
        unique.check("def f(xs): return [x for x in dict.fromkeys(xs) if x != 86_400]"),
        "result",
        "f([86400])",
    )
    recursive = (
        "def f(xs): return f(xs[:-1]) + [x for x in xs[-1:] if x not in xs[:-1]] if xs else []"
    )
    differs(unique.check(recursive), "stack")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("while xs == [0]: pass", "time"),
        ("_ = bytearray(len(xs) << 40)", "memory"),
        ("if xs: raise SystemExit", "SystemExit"),
    ],
)
def test_a_candidate_that_does_not_finish_differs(bench, body, reason):
    differs(bench(UNIQUE).check(f"def f(xs):\n {body}\n return list(dict.fromkeys(xs))"), reason)


def test_floats_are_close_but_zeros_and_nan_are_exact(bench):
    scale = bench("def f(x: float) -> float:\n return min(1e9, max(1.0, abs(x))) / 3 * 7")
    assert not same(
        scale.check("def f(x): return 7 * min(1e9, max(1.0, abs(x))) / 3")
    ).evidence.bit_identical
    differs(scale.check("def f(x): return min(1e9, max(1.0, abs(x))) * 2.3333333"), "result")
    nan = differs(
        scale.check("def f(x): return min(1e9, max(abs(x), 1.0)) / 3 * 7"),
        "result",
        "f(float('nan'))",
    )
    assert nan.near_miss == ("non-finite",)
    differs(
        bench("def f(x: float): return 0.0 - x").check("def f(x): return -x"),
        "sign of a zero",
        "f(0.0)",
    )


def test_rounding_admits_a_reordered_sum_but_not_an_unstable_formula(bench):
    total = "def f(xs: list[float]):\n t = 0.0\n for x in xs: t += x\n return t"
    backwards = "def f(xs): return sum(reversed(xs), 0.0)"
    assert "rounding" in differs(bench(total).check(backwards), "result").near_miss
    assert same(bench(total, allow=("rounding", "non-finite")).check(backwards)).evidence.allowed
    spread = """
    def f(xs: list[float]):
        mean = sum(xs) / len(xs)
        return sum((x - mean) * (x - mean) for x in xs)
    """
    unstable = "def f(xs): return sum(x * x for x in xs) - sum(xs) * sum(xs) / len(xs)"
    differs(bench(spread, allow=("rounding", "non-finite")).check(unstable), "result")


def test_an_order_that_the_hash_seed_decides_is_free_and_the_rest_is_not(bench):
    by_length = bench("def f(words: list[str]):\n return sorted(set(words), key=len)")
    same(by_length.check("def f(words): return sorted(dict.fromkeys(words), key=len)"))
    differs(by_length.check("def f(words): return list(dict.fromkeys(words))"), "order")


def test_a_message_counts_only_where_the_project_raised_it(bench):
    first = bench(
        "def f(xs: list[int]):\n if len(xs) > 3: raise ValueError('long')\n return list(xs).pop()"
    )
    same(first.check("def f(xs):\n if len(xs) > 3: raise ValueError('long')\n return xs[-1]"))
    other = first.check("def f(xs):\n if len(xs) > 3: raise ValueError('too long')\n return xs[-1]")
    assert differs(other, "message", "f([0, 0, 0, 0])").near_miss == ("errors",)
    lenient = (
        "def f(xs):\n if len(xs) > 3: raise ValueError('long')\n return xs[-1] if xs else None"
    )
    differs(first.check(lenient), "raises IndexError", "f([])")


def test_a_lazy_result_must_stay_lazy_whatever_its_class(bench):
    doubled = bench("""
    from collections.abc import Iterable
    def f(xs: Iterable[int]):
        return (x * 2 for x in xs)
    """)
    same(doubled.check("def f(xs): return map(lambda x: x + x, xs)"))
    differs(doubled.check("def f(xs): return iter([x * 2 for x in xs])"), "laziness")
    differs(doubled.check("def f(xs): return [x * 2 for x in xs]"), "lazy iterator")
    endless = bench("def f(step: int):\n n = 0\n while True:\n  yield n\n  n += step")
    same(endless.check("from itertools import count\ndef f(step): return count(0, step)"))


def test_a_callback_must_get_the_same_calls(bench):
    best = bench("""
    from typing import Callable
    def f(xs: list[str], key: Callable[[str], int]):
        return sorted(xs, key=key)[:1]
    """)
    same(best.check("def f(xs, key): return [min(xs, key=key)] if xs else []"))
    differs(best.check("def f(xs, key): return sorted(dict.fromkeys(xs), key=key)[:1]"), "callback")


EFFECTS = """
import logging, random, sys, warnings
calls = 0
def f(n: int):
    global calls
    calls += 1
    print(n)
    print(n, file=sys.stderr)
    warnings.warn("old", FutureWarning)
    logging.getLogger("app").debug("got %s", n)
    open("last.txt", "w").write(str(n))
    random.random()
    return n
"""


def test_every_effect_is_compared(bench):
    noisy = bench(EFFECTS)
    same(noisy.check(EFFECTS.replace('"got %s", n', 'f"got {n}"')))
    for old, new, reason in [
        ("calls += 1", "calls += 2", "globals"),
        ("print(n)", "print(n, end='')", "standard output"),
        ("print(n, file=sys.stderr)", "pass", "standard error"),
        ("FutureWarning", "UserWarning", "warnings"),
        (".debug(", ".info(", "log records"),
        ("str(n)", "hex(n)", "files"),
        ("random.random()", "pass", "random generator"),
    ]:
        differs(noisy.check(EFFECTS.replace(old, new)), reason, "f(0)")


def test_both_versions_read_one_clock_that_moves_between_calls(bench):
    stamp = bench("from datetime import datetime\ndef f(n: int): return n, datetime.now()")
    same(stamp.check("def f(n):\n now = datetime.now()\n return n, now"))
    differs(
        stamp.without_rules(
            "import datetime as d\nT = d.datetime.now()\ndef f(n: int): return n, T"
        ),
        "result",
    )


def test_a_history_shows_a_shared_or_stale_cache_and_can_be_pasted(bench):
    original = "def f(xs: list[int]) -> list[int]:\n return sorted(xs)"
    ordered = bench(original)
    cache = "from functools import lru_cache\n@lru_cache(9)\ndef _sorted(xs): return sorted(xs)\n"
    same(ordered.check(cache + "def f(xs): return list(_sorted(tuple(xs)))"))
    stale = """
_last = [None, None]
def f(xs):
    if _last[0] is not xs:
        _last[:] = xs, sorted(xs)
    return list(_last[1])
"""
    for candidate in (cache + "def f(xs): return _sorted(tuple(xs))", stale):
        shown = differs(ordered.check(candidate), "call").counterexample
        *setup, last = shown.call.split("\n")
        for text, expected in ((original, shown.original), (candidate, shown.candidate)):
            names = {}
            exec("\n".join([text, *setup]), names)
            assert repr(eval(last, names)) == expected


def test_a_method_is_tried_on_objects_that_its_other_methods_have_changed(bench):
    module = """
    class Graph:
        def __init__(self):
            self._edges = []
            self._cached = None
        def link(self, a: int, b: int):
            self._edges.append((a, b))
        def degree(self, node: int) -> int:
            return sum(node in edge for edge in self._edges)
    """
    graph = bench(module, "Graph.degree")
    same(graph.check("def degree(self, node): return len([e for e in self._edges if node in e])"))
    loops = graph.check("def degree(self, node): return sum(e.count(node) for e in self._edges)")
    assert ".link(" in differs(loops, "result").counterexample.call
    caching = """
    def degree(self, node):
        self._cached = sum(node in edge for edge in self._edges)
        return self._cached
    """
    same(graph.check(caching))  # nothing else reads the private attribute
    module, caching = (text.replace("_cached", "cached") for text in (module, caching))
    found = bench(module, "Graph.degree").check(caching)
    assert differs(found, "arguments").near_miss == ("state:cached",)
    same(bench(module, "Graph.degree", allow=("state:cached",)).check(caching))


def test_a_coroutine_is_awaited(bench):
    total = bench(
        "import asyncio\nasync def f(xs: list[int]):\n await asyncio.sleep(0)\n return sum(xs)"
    )
    same(total.check("async def f(xs): return sum(reversed(xs))"))
    differs(total.check("async def f(xs): return sum(set(xs))"), "result")


def test_arrays_are_compared_by_dtype_shape_values_and_memory(bench):
    flipped = bench("""
    import numpy as np
    from numpy.typing import NDArray
    def f(a: NDArray[np.int16]):
        return np.array([x for x in reversed(a.ravel())], dtype=a.dtype)
    """)
    same(flipped.check("def f(a): return a.ravel()[::-1].copy()"))
    differs(flipped.check("def f(a): return a.ravel()[::-1]"), "shared")
    differs(flipped.check("def f(a): return a.ravel()[::-1].astype(int)"), "result")
    differs(flipped.check("def f(a): return np.flip(a).copy()"), "result")


def test_texts_come_from_the_patterns_and_methods_in_the_code(bench):
    tagged = bench("import re\ndef f(text: str): return bool(re.search(r'id=\\d', text))")
    same(tagged.check("def f(text): return any(p[:1].isdecimal() for p in text.split('id=')[1:])"))
    differs(
        tagged.check("def f(text): return any(p[:1].isdigit() for p in text.split('id=')[1:])"),
        "result",
    )
    differs(tagged.check("def f(text): return text.partition('id=')[2][:1].isdecimal()"), "result")


def test_a_global_is_also_changed_through_the_modules_own_functions(bench):
    filtered = bench("""
    STOP = ["a"]
    def stop(word: str) -> None:
        STOP.append(word)
    def f(words: list[str]):
        return [word for word in words if word not in STOP]
    """)
    same(
        filtered.check(
            "def f(words):\n known = set(STOP)\n return [w for w in words if w not in known]"
        )
    )
    frozen = filtered.check(
        "_S = set(STOP)\ndef f(words): return [w for w in words if w not in _S]"
    )
    assert "stop(" in differs(frozen, "result").counterexample.call


def test_a_generator_is_watched_between_items_closed_early_and_sent_values(bench):
    original = """
    def f(xs: list[int], log: list[int]):
        try:
            for x in xs[:5]:
                log.append(x)
                yield x
        finally:
            log.append(-1)
    """
    logging = bench(original, assume=("xs is not log",))
    late = original.replace(
        "log.append(x)\n                yield x", "yield x\n                log.append(x)"
    )
    differs(logging.check(late), "between two items")
    unguarded = "def f(xs, log):\n for x in xs[:5]:\n  log.append(x)\n  yield x\n log.append(-1)"
    differs(logging.check(unguarded), "closed")
    counter = bench("def f(n: int):\n for _ in range(4):\n  n += (yield n) or 1")
    differs(counter.check("def f(n):\n for i in range(4): yield n + i"), "items")


def test_nested_and_linked_values_go_deep(bench):
    flat = "def f(xs): return [y for x in xs for y in (f(x) if isinstance(x, list) else [x])]"
    nested = bench(flat, examples=("f([1, [2, 3]])",))
    differs(nested.check(flat.replace("(f(x) if", "(x if")), "result")
    linked = bench("""
    from dataclasses import dataclass
    @dataclass
    class Link:
        value: int
        rest: "Link | None"
    def f(link: Link | None) -> int:
        total = 0
        while link:
            total, link = total + link.value, link.rest
        return total
    """)
    differs(linked.check("def f(link): return link.value + f(link.rest) if link else 0"), "stack")


def test_a_path_for_large_inputs_meets_huge_values(bench):
    total = bench("import numpy as np\ndef f(xs: list[int]): return sum(xs)")
    wrapping = "def f(xs): return int(np.sum(xs)) if len(xs) > 1000 else sum(xs)"
    assert total.check(wrapping).verdict == "different"


def test_a_class_method_is_also_called_on_subclasses(bench):
    made = bench(
        """
    class Base:
        @classmethod
        def many(cls, n: bool):
            return [cls()] * n
    class Derived(Base): pass
    """,
        "Base.many",
    )
    differs(
        made.check("@classmethod\ndef many(cls, n): return [Base()] * n"),
        "type",
        "Derived.many(True)",
    )


def test_a_validator_is_shown_texts_that_it_accepts(bench):
    module = """
    def f(text: str) -> bool:
        parts = text.split(".")
        return len(parts) == 4 and all(p.isdecimal() and int(p) <= 255 for p in parts)
    """
    subject = bench(module)
    assert not subject.judge.baseline.obstacle
    assert subject.check(module.replace("<= 255", "< 255")).verdict == "different"


def test_a_candidate_that_is_merely_slow_on_one_input_gets_more_room(bench):
    double = bench("def f(n: bool): return n * 2")
    same(double.check("def f(n): return n * 2 + 0 * sum(i for i in range(n * 8_000_000))"))


def test_where_a_nan_lands_in_a_set_is_not_held_against_a_rewrite(bench):
    distinct = bench("def f(xs: list[float]): return sorted(set(xs))")
    same(distinct.check("def f(xs):\n found = list({*xs})\n found.sort()\n return found"))
    differs(
        distinct.check("def f(xs): return sorted({x for x in xs if x == x})"),
        "result",
        "f([float('nan')])",
    )


def test_a_property_may_share_its_name_with_one_that_every_class_has(bench):
    module = """
    class Box:
        def __init__(self, n: int): self.n = n
        @property
        def __name__(self): return f"box {self.n}"
    """
    named = bench(module, "Box.__name__")
    same(named.check("@property\ndef __name__(self): return 'box ' + str(self.n)"))


def test_an_attribute_may_have_an_empty_name(bench):
    module = """
    class Bag: pass
    def f(flag: bool):
        bag = Bag()
        vars(bag)[""] = flag
        return bag
    """
    differs(bench(module).check(module.replace("= flag", "= not flag")), "result")
