"""The loop on a class, with a judge that answers from a list: its moves need no sandbox."""

from contextlib import contextmanager

import pytest

from optimizer.judge.types import BaselineReport, Evidence, Verdict
from optimizer.model.command import CommandModel
from optimizer.model.types import OutOfTime, Reply
from optimizer.refine.clock import Clock
from optimizer.refine.loop import refine
from optimizer.refine.types import Budget, Move, StopRule
from optimizer.source.target import find_any_target
from tests.refine.histories import DIFFERENT, faster

BOX = "class Box:\n    def a(self):\n        return 1\n\n    def b(self):\n        return 2\n"


class ListedModel(CommandModel):
    def __init__(self, *replies):
        super().__init__("unused", lambda _: None)
        self.replies, self.prompts = list(replies), []

    def complete(self, requests):
        self.prompts.append(requests[0].messages[-1].content)
        return [Reply(self.replies.pop(0), False, 0, 0, None, 0.0)]


class ListedJudge:
    baseline = BaselineReport(Evidence(), "3.11")

    def __init__(self, *assessments):
        self.assessments = list(assessments)

    def assess(self, change):
        return self.assessments.pop(0)

    confirm = assess

    def profile(self, change=None):
        return None


@pytest.fixture
def box(tmp_path):
    (tmp_path / "box.py").write_text(BOX)
    (tmp_path / "other.py").write_text("def c():\n    return 3\n")
    return find_any_target(f"{tmp_path / 'box.py'}::Box")


def edit(method, value):
    return f"```python\nclass Box:\n    def {method}(self):\n        return {value}\n```"


def test_a_best_that_fails_its_confirmation_is_repaired(box):
    model = ListedModel(edit("a", 10), "NOTHING MORE", "It is off.", edit("a", 11))
    judge = ListedJudge(faster(2), DIFFERENT, faster(2), faster(2))
    *_, finished = refine(box, model, judge, Budget(), seed=0)
    assert [(a.move, a.assessment.verdict) for a in finished.attempts] == [
        (Move.FRESH, Verdict.DIFFERENT),
        (Move.REPAIR, Verdict.FASTER),
    ]
    assert "Call: shared([0, 0], [0])" in model.prompts[-1]
    assert finished.winner.patch.text == BOX.replace("1", "11")


def test_a_resumed_run_gets_each_attempt_whole_from_its_code(box):
    model = ListedModel(edit("a", 10), "And b.", edit("b", 20))
    judge = ListedJudge(*[faster(2), faster(4), faster(4)] * 2)
    *_, first = refine(box, model, judge, Budget(rounds=2), seed=0)
    *_, resumed = refine(box, model, judge, Budget(rounds=2), seed=0, earlier=first.attempts)
    assert resumed.winner.patch.text == BOX.replace("1", "10").replace("2", "20")


def test_with_one_file_an_edit_to_another_is_invalid(box):
    model = ListedModel("```python\n# file: other.py\ndef c():\n    return 4\n```")
    *_, finished = refine(box, model, ListedJudge(), Budget(rounds=1), seed=0, one_file=True)
    assert finished.attempts[0].assessment.reason == "it changes other.py; change only box.py"


def test_a_functions_rewrite_may_not_change_other_public_code(box, tmp_path):
    target = find_any_target(f"{tmp_path / 'box.py'}::Box.a")
    reply = edit("a", 10).replace("\n```", "\n# file: other.py\ndef c():\n    return 4\n```")
    *_, finished = refine(target, ListedModel(reply), ListedJudge(), Budget(rounds=1), seed=0)
    assert "line 1 of other.py; change only Box.a" in finished.attempts[0].assessment.reason


@pytest.mark.parametrize("deferred", [0, 45])
def test_time_that_runs_out_leaves_the_best_unconfirmed_or_after_a_brief_search_no_best(
    box, deferred
):
    judge = ListedJudge(faster(2))
    judge.deferred_seconds = deferred

    @contextmanager
    def within(seconds):
        if not judge.assessments:
            raise OutOfTime
        yield

    model = ListedModel(edit("a", 10))
    *_, finished = refine(box, model, judge, Budget(), seed=0, clock=Clock(600, within))
    assert finished.stop.rule is StopRule.MAX_TIME
    assert finished.winner is None if deferred else not finished.winner.confirmed


def test_a_scripts_loop_over_rows_gets_its_pattern_and_a_worked_example(tmp_path):
    (tmp_path / "job.py").write_text("for _, row in frame.iterrows():\n    print(row)\n")
    model, script = ListedModel("NOTHING MORE"), find_any_target(str(tmp_path / "job.py"))
    list(refine(script, model, ListedJudge(), Budget(), seed=0))
    assert "runs Python code for every row" in model.prompts[0]
    assert "Whole columns take the place" in model.prompts[0]


def test_a_masked_value_goes_back_only_into_the_file_that_holds_it(box):
    key = "sk-live-4f9a8b7c6d5e4f3a2b1c"
    box.path.with_name("other.py").write_text(f"def c():\n    api_key = '{key}'\n    return 3\n")
    keeps = "```\n# file: other.py\ndef c():\n    api_key = '<masked-1>'\n    return 4\n```"
    model = ListedModel("Show: c", edit("a", "'<masked-1>'"), "It is hidden.", keeps)
    *_, finished = refine(box, model, ListedJudge(faster(2), faster(2)), Budget(rounds=2), seed=0)
    assert "api_key = '<masked-1>'" in model.prompts[1]
    assert key not in "".join(model.prompts)
    assert "stands for a hidden value" in finished.attempts[0].assessment.reason
    assert key.encode() in finished.winner.patch.others.files["other.py"]
