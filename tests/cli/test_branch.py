"""`verify --since`: one verdict for all that a branch changes."""

import json

import pytest

from tests.cli.project import ORIGINAL, PATCHED
from tests.sandbox.driving import write
from tests.scan.repository import commit_all

NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": ["print(1)"]}], "nbformat": 4})
TOTAL = "def total(xs: list[int]) -> int:\n    return sum(xs)\n"


@pytest.fixture
def branch(project):
    def verify(before, after, *options):
        write(project.root, before)
        commit_all(project)
        write(project.root, {name: text for name, text in after.items() if text is not None})
        for name in (name for name, text in after.items() if text is None):
            (project.root / name).unlink()
        return project.run("verify", "--since", "main", "--sandbox", "local", *options)

    return verify


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("a.py", "def top(xs: list[int], n: int = 3):\n    return xs[:n]\n", "= 3", "= 4"),
        (
            "a.py",
            "class Tax:\n    RATE = 19\n    def of(self, n: int):\n        return n * self.RATE\n",
            "19",
            "20",
        ),
        ("job.py", "total = 0\nfor n in range(9):\n    total += n\nprint(total)\n", "9", "8"),
        ("a.py", "half = lambda n: n // 2\ndef mid(n: int):\n    return half(n)\n", "//", "/"),
        (
            "a.py",
            "def clip(n: int):\n    return min(n, 9)\n",
            "int):\n    return min(n, 9)",
            "int, most: int = 8):\n    return min(n, most)",
        ),
    ],
    ids=["default", "class attribute", "script", "lambda", "added parameter"],
)
def test_a_change_outside_any_body_is_judged(branch, name, text, old, new):
    done = branch({name: text}, {name: text.replace(old, new)}, "--json")
    assert (done.code, done.json["verdict"]) == (1, "different")


def test_what_cannot_be_judged_is_listed_in_the_one_document(branch):
    before = {"n.ipynb": NOTEBOOK, "rates.csv": "a,1\n", "test_a.py": "def test_a():\n    pass\n"}
    after = {name: text.replace("1", "2").replace("pass", "1 / 0") for name, text in before.items()}
    done = branch(before, after | {"slow.py": PATCHED}, "--json", "--no-timing")
    assert (done.code, done.json["verdict"]) == (3, "unverified")
    assert {hunk["path"] for hunk in done.json["unjudged"]} == {"n.ipynb", "rates.csv"}
    assert [each["target"] for each in done.json["entry_points"]] == ["slow.py::dedupe"]


def test_a_difference_outranks_what_is_unjudged_and_has_a_place(branch):
    wrong = ORIGINAL.replace("return unique", "return items")
    done = branch({"rates.csv": "a,1\n"}, {"rates.csv": "a,2\n", "slow.py": wrong})
    assert done.code == 1
    assert "slow.py:4:1: different: dedupe: " in done.stdout


def test_a_file_that_is_moved_and_broken_is_different(branch):
    user = "from {} import total\ndef twice(xs: list[int]):\n    return 2 * total(xs)\n"
    after = {"_a.py": None, "_b.py": TOTAL.replace("(xs)", "(xs[1:])"), "u.py": user.format("_b")}
    done = branch({"_a.py": TOTAL, "u.py": user.format("_a")}, after, "--json")
    assert (done.code, done.json["verdict"]) == (1, "different")


@pytest.mark.parametrize(
    ("guard", "verdict"), [("len(xs) == 777", "different"), ("not xs", "same")]
)
def test_a_helper_in_another_file_is_covered_too(branch, guard, verdict):
    after = {
        "_sums.py": f"def added(xs):\n    if {guard}:\n        return 0\n    return sum(xs)\n",
        "a.py": "from _sums import added\n" + TOTAL.replace("sum(", "added("),
    }
    assert branch({"a.py": TOTAL}, after, "--json", "--no-timing").json["verdict"] == verdict


def test_a_gain_through_a_new_module_is_timed(branch):
    after = {
        "lists.py": "def distinct(items):\n    return list(dict.fromkeys(items))\n",
        "slow.py": "import lists\n"
        + PATCHED.replace("list(dict.fromkeys(items))", "lists.distinct(items)"),
    }
    done = branch({}, after, "--json")
    assert (done.code, done.json["verdict"]) == (0, "faster")
    assert done.json["added"] == ["lists.py::distinct"]


def test_a_name_cannot_go_unnoticed_from_a_module_that_does_not_import(branch):
    before = {"setup.py": "import setuptools\n", "a.py": "import absent\n" + TOTAL}
    done = branch(before, {"a.py": "import absent\n"}, "--json")
    assert (done.code, done.json["verdict"]) == (3, "unverified")
    assert "a.total may be gone" in done.json["reason"]


def test_a_branch_with_no_change_passes(branch):
    done = branch({}, {}, "--json")
    assert (done.code, done.json["verdict"]) == (0, "same")


def test_a_file_that_no_longer_parses_fails_the_branch(branch):
    done = branch({}, {"slow.py": "def dedupe(:\n"})
    assert done.code == 2
    assert "slow.py has a syntax error on line 1" in done.stderr


def test_a_limit_that_no_input_came_near_is_unjudged(branch):
    script = "import sys\ndef _fee(n):\n    return min(n * 3, 5000)\nprint(_fee(len(sys.argv)))\n"
    done = branch({"job.py": script}, {"job.py": script.replace("5000", "9000")}, "--no-timing")
    assert done.code == 3


def test_a_test_that_only_reads_a_value_objects_on_every_run(branch, project):
    library = "NAMES = ('ann', 'bob')\ndef knows(name: str):\n    return name in NAMES\n"
    tests = "import lib\ndef test_a():\n    assert lib.NAMES[0]\ndef test_b():\n    lib.knows('')\n"
    changed = library.replace("('ann', 'bob')", "frozenset(('ann', 'bob'))")
    options = "--no-timing", "--search-time", "1"
    assert (
        branch({"lib.py": library, "test_lib.py": tests}, {"lib.py": changed}, *options).code == 1
    )
    assert project.run("verify", "--since", "main", "--sandbox", "local", *options).code == 1


def test_an_example_is_run_however_little_time_is_left_and_a_useless_one_is_named(branch):
    slow = "import time\ndef pause(n: int):\n    time.sleep(0.01)\n    return n + n\n"
    text = slow + "def label(n: int):\n    return str(n)\n"
    edited = text.replace("n + n", "2 * n").replace("str(n)", "str(n % 10**40 if n > 0 else n)")
    options = "--no-timing", "--search-time", "0.01", "--json"
    done = branch({"a.py": text}, {"a.py": edited}, *options, "--example", "label(pause(10**40))")
    assert (done.json["verdict"], done.json["entry_points"][0]["target"]) == (
        "different",
        "a.py::label",
    )


def test_an_example_that_calls_no_entry_point_is_named(branch):
    options = "--no-timing", "--example", "other([1])", "--json"
    done = branch({"slow.py": ORIGINAL}, {"slow.py": PATCHED}, *options)
    note = "`other([1])` was not run, since it calls no entry point: dedupe"
    assert note in done.json["evidence"]["notes"]


def test_a_new_file_of_checks_runs_on_both_versions_whatever_its_name(branch):
    check = "import slow\ndef test_it():\n    assert slow.dedupe([2, 2]) == [2]\n"
    after = {"slow.py": PATCHED, "check_it.py": check}
    done = branch({"slow.py": ORIGINAL}, after, "--no-timing", "--tests", "pytest check_it.py")
    assert done.code == 0
