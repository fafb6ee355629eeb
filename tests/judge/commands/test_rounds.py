"""The checks that come before the search, and the dropping of idle edits.

The programs sleep, so that no load on the machine can turn a ratio.
"""

import pytest

from optimizer.judge.judge import Judge
from optimizer.judge.rounds import driver
from optimizer.judge.rounds.judges import WorkloadJudge
from optimizer.judge.scope import Scope
from optimizer.judge.types import Criteria, Verdict

WORK = """\
import time


def solve(n):
    for _ in range(2_000_000):
        n += 0
    time.sleep(0.3)
    return n * 1234567
"""
APP = "from work import solve\n\nprint(solve(8))\n"


@pytest.fixture(scope="module")
def rounds(place):
    base = place.change({"app.py": APP, "work.py": WORK})
    scope = Scope(
        place.pool, place.project, base, Criteria(workload="python app.py"), place.pool.root
    )
    with Judge(scope) as judge:
        yield WorkloadJudge(scope, judge)


@pytest.mark.parametrize(
    ("first_lines", "verdict", "reason"),
    [
        ("return n", Verdict.DIFFERENT, "prints something else"),
        ("time.sleep(0.3)", Verdict.NOT_FASTER, "checked no further"),
        ("return 9876536", Verdict.INVALID, "holds a value that the workload should compute"),
        ("return 8 * 1234567", Verdict.DIFFERENT, "with 7 for the 8 that app.py gives `solve`"),
        ("if n == 8: return n * 1234567", Verdict.INVALID, "it loses its gain"),
    ],
)
def test_a_gain_that_is_none_for_other_inputs_is_refused(
    place, rounds, first_lines, verdict, reason
):
    edited = WORK.replace("solve(n):\n", f"solve(n):\n    {first_lines}\n")
    found = rounds.assess(place.change({"work.py": edited}))
    assert found.verdict is verdict
    assert reason in found.reason


def test_a_scripts_numbers_are_found_and_lowered_where_they_are_bound():
    script = (
        b"SIZE = 10\ndef main():\n    print(round(solve('\xc3\xa9', 40, n=SIZE), 5), solve(2))\n"
    )
    size, named = driver.arguments(script, {"solve"})
    assert driver.lowered(script, size) == script.replace(b"40", b"39")
    assert driver.lowered(script, named) == script.replace(b"10", b"9")


@pytest.mark.parametrize(("body", "lost"), [("solve(8)", "range(20)"), ("solve(n)", "")])
def test_a_loop_that_only_repeats_the_work_must_stay(body, lost):
    before = f"for n in range(20):\n    {body}\n".encode()
    assert "".join(driver.repetitions(before, {"solve"})) == lost
    assert driver.loops_over(before, "range(20)") and not driver.loops_over(
        b"solve(8)", "range(20)"
    )


def test_a_number_is_still_lowered_once_its_function_has_another_name():
    [size] = driver.arguments(b"print(_solve(8))\n", {"_solve"})
    assert driver.lowered(b"print(_fast(8))\n", size) == b"print(_fast(7))\n"


def test_a_cache_that_only_the_scripts_repetition_fills_is_no_gain(place):
    work = WORK.replace("0.3", "0.2")
    base = place.change(
        {"app.py": APP.replace("print", "for _ in range(3): print"), "work.py": work}
    )
    criteria = Criteria(workload="python app.py")
    scope = Scope(place.pool, place.project, base, criteria, place.pool.root)
    cached = work.replace("def ", "import functools\n@functools.lru_cache(maxsize=1)\ndef ")
    with Judge(scope) as judge:
        found = WorkloadJudge(scope, judge).assess(place.change({"work.py": cached}))
    assert (found.verdict, "repeats one call" in found.reason) == (Verdict.INVALID, True)
