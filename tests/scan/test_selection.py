from pathlib import Path

import pytest

from optimizer.scan.selection import in_shard, select_suspects

SEEDED = Path(__file__).parents[2] / "benchmarks" / "seeded" / "slow.py"
SLOW = "def f(xs):\n    return [xs.count(x) for x in xs]\n"


def select(tmp_path, text):
    (tmp_path / "m.py").write_text(text)
    return select_suspects([tmp_path / "m.py"])


def test_every_seeded_kind_is_a_suspect():
    assert len(select_suspects([SEEDED]).tasks) == 30


@pytest.mark.parametrize(
    "body",
    [
        "return sorted(xs)",
        "return [y for x in xs for y in x]",
        "seen = set(xs)\n    return [x for x in xs if -x in seen]",
        "return [x for x in xs if x in (1, 2)]",
        "known = [x for x in xs if x in table]\n    return [table[y] for y in known]",
        "return [max(x, 0) + sum(x.parts) for x in xs]",
    ],
)
def test_work_that_is_not_repeated_is_no_suspect(tmp_path, body):
    selection = select(tmp_path, f"def f(xs):\n    {body}\n")
    assert (selection.functions, selection.tasks) == (1, [])


@pytest.mark.parametrize(
    "text", [f"# optimize: ignore\n{SLOW}", SLOW.replace(":\n", ":  # optimize: ignore (tiny)\n")]
)
def test_a_comment_silences_one_function(tmp_path, text):
    selection = select(tmp_path, text + SLOW.replace("def f", "def g"))
    assert selection.silenced == 1
    assert [each.target.qualname for each in selection.tasks] == ["g"]


def test_a_named_pattern_with_typed_inputs_is_the_most_promising(tmp_path):
    vague = "def vague(xs: list[int]):\n    return [x * y for x in xs for y in xs]\n"
    typed = SLOW.replace("f(xs)", "typed(xs: list[int])")
    tasks = select(tmp_path, vague + SLOW + typed).tasks
    tasks.sort(key=lambda task: -task.promise)
    assert [task.target.qualname for task in tasks] == ["typed", "f", "vague"]


def test_reading_stops_at_the_deadline():
    selection = select_suspects([SEEDED], deadline=0)
    assert (selection.tasks, len(selection.skipped)) == ([], 1)


def test_shards_divide_the_files():
    files = [Path(f"m{number}.py").absolute() for number in range(40)]
    shards = [in_shard(files, index, 3) for index in (1, 2, 3)]
    assert all(shards)
    assert sorted(file for shard in shards for file in shard) == sorted(files)
