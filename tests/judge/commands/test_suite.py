"""The project's tests, on both versions in a real sandbox."""

import pytest

from optimizer.errors import BadInput
from optimizer.judge.commands.suite import Suite

TESTS = """\
import unittest
import lib

class Cases(unittest.TestCase):
    def test_broken(self):
        self.assertEqual(lib.f(1), 0)

    def test_double(self):
        self.assertEqual(lib.f(2), 4)

    def test_private(self):
        self.assertEqual(lib._two(), 2)
"""
LIB = "def _two():\n    return 2\ndef f(n):\n    return n * _two()\n"
FILES = {"lib.py": LIB, "test_lib.py": TESTS}
UNITTEST = "python -m unittest"
HANGS = {"test_lib.py": TESTS.replace("self.assertEqual(lib._two(), 2)", "while True: pass")}


@pytest.mark.parametrize("command", ["uv run --frozen --with x pytest -x", UNITTEST])
def test_only_a_test_that_passed_with_the_original_can_object(place, command):
    suite = place.examiner(Suite, command)
    right, wrong = (
        suite.examine(place.sides(FILES, {"lib.py": LIB.replace("n * _two()", new)}), 0, print)
        for new in ("n + n", "0")
    )
    assert right.objection is None
    assert "1 test(s) fail with the original" in right.notes[1]
    assert "test_double passed" in wrong.objection.reason
    assert "0 != 4" in wrong.objection.counterexample.candidate


def test_a_change_cannot_pass_by_editing_the_tests(place):
    edits = {"lib.py": LIB.replace("n * _two()", "5"), "test_lib.py": TESTS.replace("4", "5")}
    assert "test_double" in place.examine(Suite, UNITTEST, FILES, edits).objection.reason


def test_a_private_name_may_go_where_the_change_updates_its_test(place):
    renamed = {path: text.replace("_two", "_pair") for path, text in FILES.items()}
    found = place.examine(Suite, UNITTEST, FILES, renamed)
    assert found.objection is None
    assert "private names" in found.notes[1]
    assert place.examine(Suite, UNITTEST, FILES, {"lib.py": renamed["lib.py"]}).objection


def test_a_command_that_gets_to_no_test_is_bad_input_unless_it_was_only_found(place):
    files = {"test_lib.py": "import absent"}
    with pytest.raises(BadInput, match="exited with status 1"):
        place.examine(Suite, UNITTEST, files, {})
    assert "--tests shows why" in place.examine(Suite, UNITTEST, files, {}, found=True).notes[0]


def test_another_runner_counts_by_its_exit_status(place):
    command = "python -c 'import lib; assert lib.f(2) == 4'"
    found = place.examine(Suite, command, FILES, {"lib.py": "def f(n): return 0"})
    assert "exited with status 1, and passed" in found.objection.reason


def test_a_suite_that_hangs_names_the_test(place, monkeypatch):
    monkeypatch.setattr("optimizer.judge.commands.suite._LONGEST_TEST", 2)
    with pytest.raises(BadInput, match=r"hangs on the original.*test_private"):
        place.examine(Suite, UNITTEST, FILES | HANGS, {})


def test_of_found_tests_those_count_that_had_time(place, monkeypatch):
    monkeypatch.setattr("optimizer.judge.commands.suite._FOUND_SECONDS", 3)
    found = place.examine(Suite, UNITTEST, FILES | HANGS, {}, found=True)
    assert found.objection is None
    assert "only the first 2 test(s) had time" in found.notes[-1]
