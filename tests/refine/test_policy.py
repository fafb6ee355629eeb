from optimizer.judge.types import Assessment
from optimizer.refine.history import History
from optimizer.refine.policy import Step, plan
from optimizer.refine.types import Move
from tests.refine.histories import DIFFERENT, add, faster


def play(history: History, results: list[Assessment], *, small: bool) -> list[str]:
    for result in results:
        (step,) = plan(history, small=small)
        add(history, result, step.move, step.parent)
    return [attempt.move.value for attempt in history.attempts]


def test_a_large_model_repairs_until_the_line_is_stuck(history: History) -> None:
    moves = play(history, [DIFFERENT] * 4, small=False)
    assert moves == ["fresh", "repair", "repair", "fresh"]


def test_a_small_model_mostly_starts_afresh(history: History) -> None:
    moves = play(history, [DIFFERENT] * 5, small=True)
    assert moves == ["fresh", "fresh", "repair", "fresh", "fresh"]


def test_a_move_that_works_is_kept_to(history: History) -> None:
    moves = play(history, [faster(2), faster(4), faster(8), faster(16)], small=False)
    assert moves == ["fresh", "push", "push", "push"]
    assert history[4].parent == 3


def test_a_repair_that_worked_outweighs_the_prior_of_a_small_model(history: History) -> None:
    play(history, [DIFFERENT, DIFFERENT, faster(2), DIFFERENT], small=True)
    assert plan(history, small=True) == [Step(5, Move.REPAIR, 4)]


def test_a_best_that_a_push_could_not_improve_is_not_pushed_again(history: History) -> None:
    add(history, faster(2))
    add(history, faster(2), Move.PUSH, parent=1)
    assert plan(history, small=False, width=2) == [Step(3, Move.FRESH)]


def test_fresh_starts_go_together_once_the_first_has_failed(history: History) -> None:
    assert plan(history, small=True, width=2) == [Step(1, Move.FRESH)]
    add(history, DIFFERENT)
    assert plan(history, small=True, width=2) == [Step(2, Move.FRESH), Step(3, Move.FRESH)]
