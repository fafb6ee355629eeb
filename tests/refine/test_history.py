from dataclasses import replace

from optimizer.refine.history import History, beats
from tests.refine.histories import DIFFERENT, add, faster, timing


def test_only_a_measured_gain_displaces_the_best(history: History) -> None:
    results = [
        DIFFERENT,
        faster(10),
        DIFFERENT,
        faster(4),
        faster(10.3),
        faster(13, 1.5),
        faster(13),
    ]
    marks = [add(history, result).best for result in results]
    assert marks == [False, True, False, False, False, False, True]


def test_a_gain_on_one_workload_does_not_excuse_a_loss_on_the_other() -> None:
    holder = replace(faster(10), timings=(timing(10), replace(timing(10), workload="hardest")))
    challenger = replace(faster(20), timings=(timing(20), replace(timing(2), workload="hardest")))
    assert not beats(challenger, holder)


def test_the_best_is_confirmed_first_and_then_the_fastest_of_the_rest(history: History) -> None:
    for result in (faster(3), faster(10), DIFFERENT, faster(10.2), faster(5)):
        add(history, result)
    assert [attempt.round for attempt in history.finalists()] == [2, 4, 5, 1]
