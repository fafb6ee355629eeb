"""Each project is a package `lib` with a test script, judged in a real sandbox."""

import subprocess
import sys
import textwrap
from dataclasses import replace

import pytest

from optimizer.judge.live.calls import LiveCalls

SCRIPT = "python tests/check.py"


def project(library, check, name="tests/check.py"):
    return {"pyproject.toml": "[project]\nname='lib'", "lib.py": library, name: check}


def edited(files, old, new):
    assert old in files["lib.py"]
    return {"lib.py": files["lib.py"].replace(old, new)}


def examine(place, files, old, new, seconds=0, command=SCRIPT):
    return place.examine(LiveCalls, command, files, edited(files, old, new), True, seconds)


def pasted(folder, library, call):
    (folder / "lib.py").write_text(textwrap.dedent(library))
    *setup, last = call.split("\n")
    code = "\n".join([*setup, f"print(repr({last}))"])
    done = subprocess.run([sys.executable, "-Bc", code], cwd=folder, capture_output=True, text=True)
    return done.stdout.strip() or done.stderr


def test_the_text_that_an_object_was_made_from_is_varied_and_the_counterexample_pastes(
    place, tmp_path
):
    files = project(
        """
        import threading
        settings = {}
        def load():
            settings["gap"] = ","
        class Row:
            def __init__(self, text):
                self.text, self.lock = text, threading.Lock()
            def cells(self):
                return self.text.split(settings["gap"])
        """,
        """
        import lib
        lib.load()
        lib.Row("a,b,c").cells()
        """,
    )
    old, new = (
        'self.text.split(settings["gap"])',
        '[c for c in self.text.split(settings["gap"]) if c]',
    )
    found = examine(place, files, old, new, seconds=60).objection.counterexample
    assert "Row('').cells()" in found.call
    assert pasted(tmp_path, files["lib.py"], found.call) == found.original == "['']"
    assert pasted(tmp_path, edited(files, old, new)["lib.py"], found.call) == found.candidate


def test_a_call_on_an_object_that_only_the_test_can_make_is_named_by_its_place(place):
    files = project(
        """
        def total(order):
            return sum(order.prices)
        """,
        """
        import lib
        class Order:
            prices = [1, 2, 2]
        def test_failing():
            assert False
        def test_total():
            lib.total(Order())
        """,
        "tests/test_lib.py",
    )
    found = examine(place, files, "(order.prices)", "(set(order.prices))", command="pytest")
    example = found.objection.counterexample
    assert "tests/test_lib.py::test_total, call 1 of total, at tests/test_lib.py:8" in example.call
    assert (example.original, example.candidate) == ("5", "3")


NOISY = project(
    """
    import os, time
    class Report:
        def __init__(self, names):
            self.names = list({name.lower() for name in names})
            self.line = f"made {len(names)} in {time.perf_counter()} s"
            self.key = os.urandom(8).hex()
    """,
    """
    import lib
    lib.Report(list("ABCDEFGH"))
    """,
)


def test_what_the_original_does_not_repeat_is_no_difference_and_nor_is_an_addition(place):
    new = "list(dict.fromkeys(name.lower() for name in names)); self.size = len(names)"
    found = examine(place, NOISY, "list({name.lower() for name in names})", new)
    assert (found.objection, found.doubts) == (None, ())
    assert found.entry_points == ("lib.py::Report.__init__",)
    assert found.passed.candidate


def test_noise_does_not_hide_the_rest_of_a_text(place):
    found = examine(place, NOISY, "{len(names)}", "{len(names) + 1}")
    assert "made 1 in" in found.objection.counterexample.candidate


def test_a_fork_has_its_own_files_and_what_it_writes_is_compared(place):
    files = project(
        """
        import sqlite3
        database = sqlite3.connect(":memory:")
        database.execute("create table visits (name)")
        def visit(name):
            with open("log", "a") as log:
                log.write(name)
            with open("log") as log:
                database.execute("insert into visits values (?)", [log.read()])
        """,
        """
        import lib, os
        lib.visit("ann")
        """,
    )
    example = examine(place, files, "[log.read()]", "[log.read().upper()]").objection.counterexample
    assert "b'a'" in example.original
    assert "b'a'" in example.candidate and "A\\')" in example.candidate


def test_no_variant_is_a_value_that_an_annotation_rules_out(place):
    files = project(
        """
        from typing import Literal
        def pad(text: str, side: Literal["left", "right"]):
            return " " + text if side == "left" else text + " "
        """,
        """
        import lib
        lib.pad("a", "left"), lib.pad("b", "right")
        """,
    )
    found = examine(place, files, 'side == "left"', 'side != "right"', seconds=2)
    assert (found.objection, found.doubts) == (None, ())


def test_a_closure_is_compared_by_calling_it(place):
    files = project(
        """
        def scaler(factor):
            return lambda value: value * factor
        """,
        """
        import lib
        assert lib.scaler(3)(2) == 6
        """,
    )
    assert examine(place, files, "value * factor", "factor * value").entry_points == (
        "lib.py::scaler()",
    )
    assert examine(place, files, "value * factor", "value + factor").objection


def test_a_connection_is_a_doubt_that_names_it(place):
    files = project(
        """
        import socket
        def ask(count):
            count += 1
            return socket.create_connection(("127.0.0.1", 5432), 1)
        """,
        """
        import lib
        lib.ask(1)
        """,
    )
    found = examine(place, files, "count += 1", "count = count + 1")
    assert found.objection is None
    assert "connects to 127.0.0.1:5432" in found.doubts[0]
    assert not found.passed


def test_a_mutant_is_told_by_an_outcome_and_idle_tests_do_not_run_again(place):
    files = project(
        """
        class Meter:
            used, unused = 2, 5
            def read(self):
                return self.used
        """,
        """
        import lib, unittest
        class Tests(unittest.TestCase):
            def test_read(self):
                lib.Meter().read()
            def test_idle(self):
                pass
        """,
        "tests/test_lib.py",
    )
    command = "python -m unittest discover tests"
    sides = place.sides(files, edited(files, "2, 5", "1 + 1, 5"), marked=True)
    examiner = place.examiner(LiveCalls, command)
    assert examiner.examine(sides, 0, print).objection is None

    def kills(values):
        candidate = place.change(files | edited(files, "2, 5", values))
        mutant = replace(sides, candidate=candidate, mutant=True)
        return examiner.examine(mutant, 0, print).objection is not None

    assert kills("3, 5")
    assert not kills("2, 6")
    kept = [file.read_text() for file in (place.project.root / ".optimize/cache").glob("tests-*")]
    assert '["test_lib.Tests.test_idle"]' in kept


def test_a_difference_that_needs_a_mock_is_only_a_doubt(place):
    files = project(
        """
        def _double(number):
            return 2 * number
        def price(number):
            return _double(number)
        """,
        """
        import lib
        from unittest import mock
        with mock.patch("lib._double", return_value=0):
            lib.price(3)
        """,
    )
    found = examine(place, files, "return _double(number)", "return number + number")
    assert found.objection is None
    assert found.doubts == (
        "a call of lib.py::price differs, but only in a test that mocks lib._double",
    )


def test_inner_calls_at_other_moments_are_not_held_against_each_other(place):
    files = project(
        """
        class Bag:
            def __init__(self):
                self._items = []
            def size(self):
                return len(self._items)
            def fill(self):
                self.size()
                self._items.append(1)
                return self.size()
        def work():
            return Bag().fill()
        """,
        """
        import lib
        lib.work()
        """,
    )
    library = files["lib.py"].replace("_items", "_held").replace("  self.size()\n", "  pass\n")
    found = place.examine(LiveCalls, SCRIPT, files, {"lib.py": library}, True)
    assert found.objection is None
    assert "lib.py::work" in found.entry_points


def test_what_a_fork_commits_to_a_database_is_undone_for_the_next(place):
    files = project(
        """
        import sqlite3
        def count(name):
            database = sqlite3.connect("names.db")
            database.execute("pragma journal_mode = wal")
            database.execute("create table if not exists names (name)")
            database.execute("insert into names values (?)", [name])
            database.commit()
            open_ones.append(database)
            return len(database.execute("select * from names").fetchall())
        open_ones = []
        """,
        """
        import lib
        lib.count("a"), lib.count("b")
        """,
    )
    example = examine(place, files, "return len(", "return 1 + len(").objection.counterexample
    assert (example.original, example.candidate) == ("1", "2")


def test_an_order_that_follows_addresses_is_no_difference(place):
    files = project(
        """
        class Node:
            def __init__(self, name):
                self.name = name
        def names(text):
            nodes = {Node(name) for name in text}
            return [node.name for node in nodes]
        """,
        """
        import lib
        lib.names("abcdefgh")
        """,
    )
    found = examine(place, files, "{Node(name) for name in text}", "list(map(Node, text))")
    assert (found.objection, found.doubts, found.entry_points) == (None, (), ("lib.py::names",))


def test_a_test_that_the_change_edits_makes_the_same_calls_on_both_sides(place):
    files = project("def double(n):\n    return n + n\n", "import lib\nlib.double(1)\n")
    edits = edited(files, "n + n", "2 * n") | {"tests/check.py": "import lib\nlib.double(2)\n"}
    found = place.examine(LiveCalls, SCRIPT, files, edits, True)
    assert found.inputs
    assert not found.objection


@pytest.mark.parametrize(("new", "differs"), [("text.count(' ') + 1", False), ("len(text)", True)])
def test_a_test_that_reads_the_changed_source_gives_both_sides_the_original(place, new, differs):
    library = "def words(text):\n    return len(text.split(' '))\n"
    files = project(library, "import lib\nlib.words(open(lib.__file__).read())\n")
    found = examine(place, files, "len(text.split(' '))", new)
    assert found.inputs or found.objection
    assert bool(found.objection) == differs


def test_a_counterexample_has_the_earlier_calls_of_its_test_that_it_needs(place, tmp_path):
    library = """
    _seen = []
    def add(n):
        _seen.append(n)
        return n
    def total():
        return sum(_seen)
    """
    files = project(library, "import lib\nlib.add(3)\nlib.total()\n")
    edits = edited(files, "sum(_seen)", "len(_seen)")
    edits["lib.py"] = edits["lib.py"].replace("return n", "return +n")
    call = place.examine(LiveCalls, SCRIPT, files, edits, True).objection.counterexample.call
    assert pasted(tmp_path, library, call) != pasted(tmp_path, edits["lib.py"], call)


def test_the_frames_of_a_printed_traceback_are_no_difference(place):
    library = "import traceback\ndef f(n):\n    try:\n        return 1 / n\n"
    library += "    except ZeroDivisionError:\n        traceback.print_exc()\n"
    found = examine(place, project(library, "import lib\nlib.f(0)\n"), "1 / n", "(\n1 / +n)")
    assert found.inputs
    assert not found.objection
