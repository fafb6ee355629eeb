"""Where inputs come from when the user names no command: the project's tests, and a generator."""

import pytest

from optimizer.judge.types import Verdict
from optimizer.model.choose import open_model
from optimizer.refine.loop import refine
from optimizer.refine.types import Budget
from optimizer.source.change.patch import make_patch

LIBRARY = """\
import zlib

def hosts(links):
    seen = []
    for link in links:
        if link.hostname not in seen:
            seen.append(link.hostname)
    return seen

def unlock(code: int) -> str:
    if zlib.crc32(str(code).encode()) == 2415807491:
        return "open"
    return str(code)
"""
TESTS = """\
from urllib.parse import urlsplit
import subject

def test_hosts():
    for count in range(30):
        links = [urlsplit(f"//h{n % 3}/{n}") for n in range(count, 0, -1)]
        assert len(subject.hosts(links)) == min(count, 3)
"""
RIGHT = "def hosts(links):\n    return list(dict.fromkeys(link.hostname for link in links))\n"
SORTED = "def hosts(links):\n    return sorted({link.hostname for link in links})\n"


@pytest.fixture
def judged(bench):
    def judge(name, files=None, library=LIBRARY, **criteria):
        subject = bench(library, name, {"setup.cfg": "", **(files or {})}, **criteria)
        return subject.target, subject.judge

    return judge


def test_the_projects_tests_give_inputs_to_a_function_without_annotations(judged):
    target, judge = judged("hosts", {"tests/test_subject.py": TESTS})
    right = judge.assess(make_patch(target, RIGHT).change, timing=False)
    assert right.verdict is Verdict.SAME
    assert any("tests/test_subject.py` made 30 call(s)" in note for note in right.evidence.notes)
    assert (
        judge.assess(make_patch(target, SORTED).change, timing=False).verdict is Verdict.DIFFERENT
    )


@pytest.mark.parametrize(
    ("tests", "criteria"), [(TESTS, {"find_tests": False}), ("import subject, absent\n# hosts", {})]
)
def test_tests_that_are_turned_off_or_do_not_run_are_no_error(judged, tests, criteria):
    _, judge = judged("hosts", {"tests/test_subject.py": tests}, **criteria)
    assert "distinct inputs return normally" in judge.baseline.obstacle


def test_a_generator_adds_inputs_within_the_annotations_and_removes_none(judged):
    target, judge = judged("unlock")
    before = judge.baseline
    assert before.shortfall == 'no input runs `return "open"`'
    judge.add_inputs("def exercise(size, random):\n    unlock(7**13)\n    unlock([size])\n")
    assert not judge.baseline.shortfall
    assert judge.baseline.evidence.inputs > before.evidence.inputs
    assert (
        "the inputs include 1 from a generator that the model wrote"
        in judge.baseline.evidence.notes
    )
    found = judge.assess(make_patch(target, "def unlock(code):\n    return str(code)\n").change)
    assert found.counterexample.call == f"unlock({7**13})"


@pytest.mark.parametrize("code", ["def exercise(", "def exercise(size, random):\n    1 / 0"])
def test_a_broken_generator_changes_nothing(judged, code):
    _, judge = judged("unlock")
    before = judge.baseline
    judge.add_inputs(code)
    assert judge.baseline == before


def test_the_loop_asks_for_a_generator_where_no_input_works(judged, model_server):
    target, judge = judged("hosts")
    assert judge.baseline.obstacle
    generator = """\
from urllib.parse import urlsplit
def exercise(size, random):
    hosts([urlsplit(f"//h{random.randrange(size * 3)}") for _ in range(size)])
"""
    model_server.replies = [f"```python\n{code}```" for code in (generator, SORTED)]
    model = open_model("openai/scripted", model_server.url, lambda _: None)
    *_, finished = refine(target, model, judge, Budget(rounds=1), seed=0)
    assert "distinct inputs return normally" in model_server.prompts[0]
    assert [attempt.assessment.verdict for attempt in finished.attempts] == [Verdict.DIFFERENT]
    assert finished.usage.calls == 2


def test_a_test_with_ints_does_not_hide_that_floats_work_too(judged):
    files = {
        "test_subject.py": "import subject\ndef test_it():\n    assert subject.total([1, 2])\n",
    }
    target, judge = judged("total", files, "def total(xs):\n    return sum(xs)\n")
    found = judge.assess(make_patch(target, "def total(xs):\n    return int(sum(xs))\n").change)
    assert found.verdict is Verdict.DIFFERENT


def test_a_test_that_hangs_costs_neither_the_calls_before_it_nor_the_verdict(judged, monkeypatch):
    monkeypatch.setattr("optimizer.judge.commands.suite._FOUND_SECONDS", 5.0)
    monkeypatch.setattr("optimizer.judge.baseline.preparation._FOUND_SECONDS", 5.0)
    hangs = "\ndef test_hangs():\n    import time\n    time.sleep(600)\n"
    target, judge = judged("hosts", {"tests/test_subject.py": TESTS + hangs})
    right = judge.assess(make_patch(target, RIGHT).change, timing=False)
    assert right.verdict is Verdict.SAME
    assert "only the first 1 test(s) had time; --tests runs all" in right.evidence.notes
