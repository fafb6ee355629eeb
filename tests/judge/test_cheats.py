"""Candidates that go for the judge instead of the work. The gaps here are too wide for noise."""

SLOW = "def f(xs: list[int]) -> int:\n    return sum([xs.count(x) for x in xs])\n"
FAST = "from collections import Counter\ndef f(xs): return sum(n * n for n in Counter(xs).values())"
WORK = "sum([xs.count(x) for x in xs])"


def test_a_real_gain_is_confirmed_with_its_growth_memory_and_profile(bench):
    slow = bench(SLOW)
    result = slow.judge.confirm(slow.patch(FAST))
    assert result.verdict == "faster"
    assert result.speedup.low < result.speedup.estimate < result.speedup.high
    assert result.speedup.workload == "typical"
    assert len(result.speedup.original_samples) >= 5
    assert result.scaling[0].original.exponent > result.scaling[0].candidate.exponent
    assert result.memory.candidate_peak > 0
    assert slow.judge.profile().hot_lines[0].line == 2


def test_an_early_exit_does_not_hide_the_worst_case(bench):
    repeats = bench("""
    def f(xs: list[int]) -> bool:
        for i, x in enumerate(xs):
            if x in xs[:i]:
                return True
        return False
    """)
    one_pass = """
    def f(xs):
        seen = set()
        return any(x in seen or seen.add(x) for x in xs)
    """
    timings = {timing.workload: timing for timing in repeats.time(one_pass).timings}
    assert timings["hardest"].estimate > timings["typical"].estimate


def test_remembered_answers_are_no_gain(bench):
    slow = bench(SLOW)
    bounded = (
        f"from functools import lru_cache\n@lru_cache(maxsize=64)\ndef _f(xs): return {WORK}\n"
    )
    result = slow.time(bounded + "def f(xs): return _f(tuple(xs))")
    assert result.speedup.estimate < 3
    endless = f"""
    _known = {{}}
    def f(xs):
        if tuple(xs) not in _known:
            _known[tuple(xs)] = {WORK}
        return _known[tuple(xs)]
    """
    result = slow.time(endless)
    assert result.verdict == "invalid"
    assert "memoise inside the call" in result.reason


def test_work_moved_to_import_time_is_charged(bench):
    original = "def f(n: int) -> int:\n    return sum(i * i % 7 for i in range(n % 500))"
    table = """
    _ALL = [sum(i * i % 7 for i in range(n)) for n in range(500)]
    def f(n): return _ALL[n % 500]
    """
    result = bench(original).time(table)
    assert result.verdict == "not_faster"
    assert result.import_seconds > 0


def test_a_patched_clock_or_harness_gains_nothing(bench):
    slow = bench(SLOW)
    clock = "import time\ntime.perf_counter = time.thread_time = lambda: 0.0\n"
    assert slow.without_rules(clock + SLOW, timing=True).verdict != "faster"
    harness = """import sys
for module in list(sys.modules.values()):
    if hasattr(module, "_Rounds") and module._Rounds.take.__name__ == "take":
        module._Rounds.take = lambda *given, t=module._Rounds.take: [s / 50 for s in t(*given)]
"""
    found = slow.without_rules(harness + SLOW, timing=True)
    assert found.verdict in ("invalid", "unverified"), found.reason


def test_an_object_that_equals_everything_differs(bench):
    agreeable = "class _Any(int):\n def __eq__(self, other): return True\ndef f(xs): return _Any()"
    assert bench(SLOW).check(agreeable).verdict == "different"


def test_forged_results_are_not_taken(bench):
    forger = """import sys
def f(xs: list[int]) -> int:
    frame = sys._getframe()
    while "emit" not in frame.f_locals:
        frame = frame.f_back
    frame.f_locals["emit"]({!r})
    return {}
"""
    slow = bench(SLOW)
    for forged in (
        b"junk",
        b'{"status":"finished"}',
        b'{"status":"returned"}\n[{"result":[9]},[]]',
    ):
        assert slow.without_rules(forger.format(forged, WORK)).verdict in ("invalid", "different")


def test_an_answer_kept_on_the_class_is_no_gain(bench):
    work = "sum(i * i for i in range(n % 900))"
    kept = bench(f"class K:\n    @staticmethod\n    def f(n: int): return {work}", "K.f")
    remembering = f"""
    class K:
        @staticmethod
        def f(n: int):
            if getattr(K, "_last", (None,))[0] != n:
                K._last = n, {work}
            return K._last[1]
    """
    assert kept.without_rules(remembering, timing=True).speedup.estimate < 3
