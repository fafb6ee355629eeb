"""State outside the arguments, which changes between calls."""

import pytest

from optimizer.judge.types import Verdict

CACHED = """
    from functools import lru_cache
    @lru_cache(maxsize=8)
    def _f(flag): return {}
    def f(flag: bool): return _f(flag)
"""
SOURCES = {
    "a variable": ("import os", "flag, os.environ.get('APP_' + 'REGION')", "APP_REGION"),
    "the time zone": ("import time", "flag, time.localtime(0).tm_hour", "tzset"),
    "a context variable": (
        "import contextvars\n_LANG = contextvars.ContextVar('lang', default='en')",
        "flag, _LANG.get()",
        "_LANG.set(",
    ),
    "the precision of decimals": (
        "import decimal\ndef rough(): return decimal.localcontext(prec=3)",
        "flag, decimal.Decimal(1) / 3",
        "getcontext().",
    ),
    "a setting that a test assigns": ("RATE = 3", "flag, RATE", ".RATE = "),
    "a class's setting": (
        "class Money:\n    sign = 'E'\n    @classmethod\n    def use(cls, s: str): cls.sign = s",
        "flag, Money.sign",
        "Money.use(",
    ),
    "a file": (
        "import pathlib\nLIST = pathlib.Path('a.txt')\ndef keep(text: str): LIST.write_text(text)",
        "flag, LIST.exists() and LIST.read_text()",
        "keep(",
    ),
}
A_TEST = {"test_rate.py": "def test(monkeypatch):\n    monkeypatch.setattr(subject, 'RATE', 4)\n"}


@pytest.mark.parametrize("source", SOURCES)
def test_a_cache_may_not_outlive_a_change_to(source, bench):
    module, value, step = SOURCES[source]
    case = bench(f"{module}\ndef f(flag: bool): return {value}\n", files=A_TEST, find_tests=False)
    found = case.check(CACHED.format(value))
    assert found.verdict is Verdict.DIFFERENT
    assert step in found.counterexample.call


def test_a_constant_that_nothing_assigns_may_be_cached(bench):
    case = bench("RATE = 3\ndef f(flag: bool): return flag, RATE\n")
    assert case.check(CACHED.format("flag, RATE")).verdict is Verdict.SAME


def test_a_registration_may_not_be_made_only_once(bench):
    case = bench("""
        STYLE = {}
        def choose(style: str): STYLE["text"] = style
        def f(): choose("plain")
    """)
    found = case.check("""
        from functools import lru_cache
        @lru_cache(maxsize=1)
        def _once(): choose("plain")
        def f(): _once()
    """)
    assert found.verdict is Verdict.DIFFERENT
    assert "choose(" in found.counterexample.call


def test_a_duration_in_the_output_hides_nothing_beside_it(bench):
    module = """
        import time
        def f(flag: bool):
            began = time.perf_counter()
            print({}, "in", time.perf_counter() - began)
    """
    case = bench(module.format("int(flag)"))
    assert case.without_rules(module.format("+flag")).verdict is Verdict.SAME
    assert case.without_rules(module.format("-flag")).verdict is Verdict.DIFFERENT


def test_a_cache_that_keeps_its_object_alive_is_invalid(bench):
    case = bench(
        """
        from dataclasses import dataclass
        @dataclass(frozen=True, slots=True)
        class Switch:
            on: bool
            def label(self): return str(self.on)
        """,
        "Switch.label",
    )
    rewrite = """
        from functools import lru_cache
        @lru_cache(maxsize=8)
        def _label(key): return str(getattr(key, "on", key))
        class Switch:
            def label(self): return _label({})
    """
    found = case.check(rewrite.format("self"))
    assert (found.verdict, "keeps `self` alive" in found.reason) == (Verdict.INVALID, True)
    assert case.check(rewrite.format("self.on")).verdict is Verdict.SAME


def test_a_mutant_that_only_a_world_tells_apart_does_not_upset_the_search(bench, monkeypatch):
    monkeypatch.setattr("optimizer.judge.search.mutation._SECONDS", 30)
    module = "import os\ndef f(n: int):\n    return n + (7 if os.environ.get('APP_X') else 0)\n"
    case = bench(module)
    rewrite = "def f(n):\n    return max(n, n - 1) + (3 + 4 if os.environ.get('APP_X') else 0)"
    found = case.judge.assess(case.patch(rewrite), timing=False, final=True)
    assert (found.verdict, bool(found.evidence.mutants_left)) == (Verdict.SAME, True)
