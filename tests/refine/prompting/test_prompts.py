from dataclasses import replace
from pathlib import Path

import pytest

from optimizer.judge.types import Counterexample
from optimizer.refine.history import History
from optimizer.refine.policy import Step
from optimizer.refine.prompting.listing import header, without_docstring
from optimizer.refine.prompting.prompts import Prompts, length
from optimizer.refine.types import Claim, Move, Role
from optimizer.timing.figures import Curve, HotLine, Profile
from tests.refine.histories import DIFFERENT, RIGHT, SLOW, WRONG, add, faster, new_history

ROOMY = 100_000


def text(history: History, step: Step, role: Role = "propose", *, small: bool = False) -> str:
    messages = Prompts(history, small=small).build(role, step, ROOMY)
    return "\n".join(message.content for message in messages)


def profile(line: int, code: str) -> Profile:
    curve = Curve("hardest", (), 2.0, "quadratic")
    return Profile((HotLine(line, code, 4096, 0.97),), (curve,), "2,048 ints", 0.02, 1e-5)


def test_the_first_prompt_names_the_costly_line_its_growth_and_the_remedy(history: History) -> None:
    history.profiles[0] = profile(3, SLOW.split("\n")[2])
    prompt = text(history, Step(1, Move.FRESH))
    for fact in ("4,096 times", "97%", "quadratic", "Build a set from `right`"):
        assert fact in prompt
    assert "What both hold" not in prompt


@pytest.mark.parametrize("small", [False, True])
def test_a_repair_sees_the_counterexample_the_critique_and_the_misplaced_confidence(
    history: History, small: bool
) -> None:
    add(history, DIFFERENT, code=WRONG, claim=Claim(confidence=0.95))
    step = Step(2, Move.REPAIR, 1)
    assert "shared([0, 0], [0])" in text(history, step, "critique", small=small)
    history.add_critique(1, "The set drops repeats.")
    prompt = text(history, step, small=small)
    for fact in (WRONG, "shared([0, 0], [0])", "original: [0, 0]", "drops repeats", "95% sure"):
        assert fact in prompt


def test_a_push_sees_the_speedup_and_what_is_slow_now(history: History) -> None:
    add(history, faster(4), claim=Claim(speedup=100))
    history.profiles[1] = profile(3, "known = set(right)")
    prompt = text(history, Step(2, Move.PUSH, 1), "critique")
    assert "You expected 100x, and 4.00x was measured" in prompt
    assert "`known = set(right)` runs 4,096 times" in prompt


def test_a_small_model_starts_afresh_without_the_failed_code(history: History) -> None:
    add(history, DIFFERENT, code=WRONG)
    prompt = text(history, Step(2, Move.FRESH), small=True)
    assert "set(left)" not in prompt
    assert "shared([0, 0], [0])" in prompt


def test_a_small_model_pushes_with_only_its_own_version_in_view(history: History) -> None:
    add(history, faster(4))
    prompt = text(history, Step(2, Move.PUSH, 1), "critique", small=True)
    assert RIGHT in prompt
    assert "in right" not in prompt


def test_a_later_prompt_begins_as_the_earlier_one_did_up_to_its_question(history: History) -> None:
    add(history, DIFFERENT, code=WRONG)
    history.add_critique(1, "The set drops repeats.")
    earlier = text(history, Step(2, Move.REPAIR, 1))
    add(history, faster(4), Move.REPAIR, 1)
    later = text(history, Step(3, Move.PUSH, 2), "critique")
    assert later.startswith(earlier[: earlier.index("Correct attempt 1")])


def test_a_long_counterexample_is_cut(history: History) -> None:
    huge = Counterexample(f"shared({list(range(50_000))}, [7])", "[7]", "[]")
    add(history, replace(DIFFERENT, counterexample=huge), code=WRONG)
    prompt = text(history, Step(2, Move.REPAIR, 1))
    assert "49999], [7])" in prompt
    assert len(prompt) < 4000


def test_the_oldest_attempts_give_way_to_the_window_but_never_the_parent(history: History) -> None:
    for _ in range(6):
        add(history, DIFFERENT, code=RIGHT)
    prompts, step = Prompts(history, small=False), Step(7, Move.REPAIR, 1)
    room = length(prompts.build("propose", step, ROOMY)) - 400
    fitted = prompts.build("propose", step, room)
    assert length(fitted) <= room
    shown = [n for n in range(1, 7) if f"Attempt {n}:" in fitted[-1].content]
    assert shown == [1, 4, 5, 6]


def test_the_code_that_the_function_uses_is_shown(tmp_path: Path) -> None:
    history = new_history(tmp_path, "LIMIT = 77\n" + SLOW.replace("in left", "in left[:LIMIT]"))
    assert "LIMIT = 77" in text(history, Step(1, Move.FRESH), small=True)


@pytest.mark.parametrize(
    "code", ['def f():\n    """Only this."""', 'def f(): "doc"; return 1', "def f(:"]
)
def test_a_docstring_stays_where_taking_it_out_would_break_the_code(code: str) -> None:
    assert without_docstring(code) == code


def test_the_header_spans_the_decorators_and_the_whole_signature() -> None:
    head = "@wraps(g)\ndef f(\n    x: int,\n) -> int:"
    assert header(f"{head}\n    return x") == head
    assert header("def f(x): return x") == ""


def test_a_cut_counterexample_shows_where_it_differs(history: History) -> None:
    sides = (str([0] * 500 + [middle] + [0] * 500) for middle in (123, 456))
    add(history, replace(DIFFERENT, counterexample=Counterexample("shared([], [])", *sides)))
    prompt = text(history, Step(2, Move.REPAIR, 1))
    assert "0, 123, 0" in prompt
    assert "0, 456, 0" in prompt


def test_a_hot_line_names_its_function(tmp_path: Path) -> None:
    history = new_history(tmp_path, f"{SLOW}class Row:\n    def total(self):\n        return 1\n")
    history.profiles[0] = profile(6, "return 1")
    assert "In `Row.total`, `return 1` runs" in text(history, Step(1, Move.FRESH))
