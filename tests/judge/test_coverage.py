import pytest

from optimizer.judge.search.coverage import Code, changed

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


def changed_lines(candidate, original=ORIGINAL):
    after = Code(candidate, "f")
    _, added = changed(Code(original, "f"), after)
    return {after.line(statement.lines[0]) for statement in added}


def test_a_variable_that_only_has_another_name_changes_no_line():
    renamed = ORIGINAL.replace("total", "amount").replace("item\n", "each\n")
    assert not changed_lines(renamed.replace("for item", "for each"))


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
        call: len(Code(module.format(call), "f").statements) for call in ("count()", "box.count()")
    }
    assert reached == {"count()": 1, "box.count()": 2}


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
