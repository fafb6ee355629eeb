"""What counts as the same output, given other runs of the original."""

from dataclasses import replace

import pytest

from optimizer.judge.commands.outputs import CommandResult, difference, shows_something
from optimizer.judge.types import Criteria
from sandbox.guest.protocol.commands import OUTPUT, Ending, Written

MIDDLES = "4f7b-96d8", "437e-9983", "4aaa-8bbb"


def wrote(content):
    files = content if isinstance(content, dict) else {OUTPUT: content}
    written = {path: Written(path, f"#{text}", text.encode()) for path, text in files.items()}
    return CommandResult(Ending(0, 1, 1, ""), written)


def compared(expected, actual, *again, **criteria):
    others = [wrote(each) for each in again or [expected]]
    return difference(wrote(expected), wrote(actual), others, Criteria(**criteria))


@pytest.mark.parametrize(
    "runs",
    [
        ("took 12 ms\n", "took 3 ms\n", "took 9000 ms\n"),
        ("took 1.2 s\n", "took 85 ms\n", "took 12 ms\n"),
        ("t=  0.50 n=7\n", "t=  0.05 n=7\n", "t=450.00 n=7\n"),
        ("2027-01-02 10:59:59 ok\n", "2027-01-02 11:00:04 ok\n", "2027-01-02 11:00:07 ok\n"),
        ("<A at 0x7f01>\n", "<A at 0x7f99>\n", "<A at 0x7fa3>\n"),
        tuple(f"17d5255f-84a8-{middle}-df14f4f6c742,7\n" for middle in MIDDLES),
        ("step 1\nstep 2\nsum 5\n", "sum 5\n", "step 3\nsum 5\n"),
        ("go\na 1\nb 2\nc 3\n", "go\nb 2\na 1\nc 3\n", "go\nc 3\nb 2\na 1\n"),
        ("0.30000000000000004\n", "0.3\n"),
        ("a.py:3: UserWarning: old\n  f()\n", "a.py:9: UserWarning: old\n  _g(1)\n"),
        ({"run-17.csv": "1\n"}, {"run-25.csv": "1\n"}, {"run-31.csv": "1\n"}),
    ],
)
def test_what_varies_between_runs_of_the_original_is_excused(runs):
    assert compared(*runs) is None


@pytest.mark.parametrize(
    "runs",
    [
        ("Customer lifetime value: 8997000\n", "Customer lifetime value: 4498500\n"),
        ("took 12 ms\n", "took 3 ms\n"),
        ("sum 5 in 12 ms\n", "sum 6 in 3 ms\n", "sum 5 in 9000 ms\n"),
        ("id a1f\nsum 5\n", "id 07c\nsum 6\n", "id e29\nsum 5\n"),
        ("1\n2\n99\n", "1\n98\n", "1\n3\n4\n99\n"),
        ("step 1\nsum 5\n", "sum 5\nextra\n", "step 1\nstep 2\nsum 5\n"),
        ("a 1\nb 2\n", "b 2\na 7\n", "b 2\na 1\n"),
        ("a\nb\n", "b\na\n"),
        ("1700000000.001\n", "1700000000.0\n"),
        ("12.35\n", "12.34\n"),
        ("1.0\n", "1\n"),
        ("0.0\n", "-0.0\n"),
        ("a\r\n", "a\n"),
        ("a\n", "a\nb\n"),
        ({"run-17.csv": "1\n"}, {"run-25.csv": "2\n"}, {"run-31.csv": "1\n"}),
        ({"a.csv": "1\n"}, {"b.csv": "1\n"}),
    ],
)
def test_nothing_else_is_excused(runs):
    assert compared(*runs).is_sure


@pytest.mark.parametrize(
    "runs",
    [
        ("due 2027-01-02 10:00:01\n", "due 2027-01-03 10:00:02\n", "due 2027-01-02 10:00:03\n"),
        ("value 8997000.51\n", "value 4498500.25\n", "value 8996999.02\n"),
        ("took 1.5\n", "took nan\n", "took 900.5\n"),
    ],
)
def test_a_value_far_from_those_among_which_it_varies_is_a_doubt(runs):
    assert compared(*runs).is_sure is False


def test_the_options_for_floats_hold_for_printed_ones():
    assert compared("12.35\n", "12.34\n", allow=("rounding",)) is None
    assert compared("12.35\n", "12.31\n", allow=("rounding",))
    assert compared("0.30000000000000004\n", "0.3\n", float_tolerance=0)


def test_a_binary_file_that_varies_is_a_doubt_and_hides_no_other_difference():
    runs = [{"a.bin": f"\0{run}", "b.txt": "1"} for run in range(3)]
    assert not compared(*runs).is_sure
    assert "b.txt" in compared(runs[0], runs[1] | {"b.txt": "2"}, runs[2]).where


def test_a_counterexample_holds_only_the_field_that_differs():
    found = compared("id\nann@example.org,12,Oslo\n", "id\nann@example.org,13,Oslo\n")
    assert (found.original, found.candidate, found.line) == ("...12...", "...13...", 2)


def test_a_duration_alone_shows_nothing():
    assert not shows_something(wrote("took 1.5 s\n"), [wrote("took 1.7 s\n")])
    assert shows_something(wrote("42 in 1.5 s\n"), [wrote("42 in 1.7 s\n")])


def test_the_two_sides_of_a_counterexample_never_look_alike():
    found = compared('[{"id": 7, "room": "b"}, {"id": 7, "room": "a"}]', '[{"id": 7, "room": "a"}]')
    assert found.original != found.candidate


@pytest.mark.parametrize(("edited", "is_excused"), [("src/lint.py", True), ("lint.py", False)])
def test_a_line_number_is_free_only_in_a_file_that_was_edited(edited, is_excused):
    before, after = (wrote(f"src/lint.py:{line} too long\n") for line in (3, 4))
    found = difference(before, replace(after, edited=frozenset({edited})), [before], Criteria())
    assert (found is None) == is_excused
