from pathlib import Path

import pytest

from optimizer.judge.baseline.code import Code
from optimizer.source.change.hunks.analysis import analyse
from optimizer.source.types import Change, Project

NOWHERE = Project(Path("/nowhere"), (".",))
ORIGINAL = """\
limit = 3
def f(items):
    total = 0
    for item in items:
        total += item
    if total > limit:
        return total
    return item
"""


def version(text):
    return Change({"m.py": text.encode()})


def changed_lines(candidate, original=ORIGINAL):
    hunks = analyse(NOWHERE, version(original), version(candidate)).hunks
    lines = {hunk.location.line for hunk in hunks if hunk.side == "candidate"}
    return {candidate.splitlines()[line - 1].strip() for line in lines}


def test_a_variable_that_only_has_another_name_changes_no_line():
    renamed = ORIGINAL.replace("total", "amount").replace("item\n", "each\n")
    assert changed_lines(renamed.replace("for item", "for each")) <= {"def f(items):", "amount = 0"}


@pytest.mark.parametrize(
    ("candidate", "line"),
    [
        # The renaming missed a line, which now reads a variable that is gone.
        (ORIGINAL.replace("total", "t").replace("return t", "return total"), "return total"),
        # The new name hides a global.
        (ORIGINAL.replace("total", "limit"), "if limit > limit:"),
        (ORIGINAL.replace("total", "t").replace("return t", "return item"), "return item"),
    ],
)
def test_a_renaming_that_changes_a_lines_meaning_changes_the_line(candidate, line):
    assert line in changed_lines(candidate)


def test_a_bare_name_does_not_reach_a_method_of_that_name():
    module = "class Box:\n    def count(self):\n        return 1\ndef f(box):\n    return {}\n"
    reached = {
        call: len(Code.of(NOWHERE, version(module.format(call)), "m.py", "f").units)
        for call in ("count()", "box.count()")
    }
    assert reached == {"count()": 1, "box.count()": 3}


RARE = """\
def f(rows):
    seen = []
    try:
        if rows:
            seen.append(1)
            print(seen)
    except KeyError:
        return -1
"""


@pytest.mark.parametrize(
    ("candidate", "line"),
    [
        (RARE.replace("[]", "set()"), "seen.append(1)"),
        (RARE.replace("[]", "set()").replace("seen", "known"), "print(known)"),
        (RARE.replace("KeyError", "IndexError"), "return -1"),
        (RARE.replace("    print", "print"), "print(seen)"),
    ],
)
def test_the_same_text_in_another_setting_is_a_changed_line(candidate, line):
    assert line in changed_lines(candidate, RARE)
