"""Which branches leave something to be judged, and which need nothing."""

import re
from pathlib import Path

import pytest

from optimizer.source.change.hunks.analysis import analyse
from optimizer.source.types import Change, Project

NOWHERE = Project(Path("/nowhere"), (".",))


def analysed(files, path, old, new):
    """Of these files, against the same with one replacement."""
    before = {name: text.encode() for name, text in files.items()}
    assert old in files.get(path, "")
    after = before | {path: files.get(path, "").replace(old, new, 1).encode()}
    return analyse(NOWHERE, Change({path: None} | before), Change(after))


def lacks(text, old, new):
    return "\n".join(hunk.lack for hunk in analysed({"m.py": text}, "m.py", old, new).hunks)


TOTAL = """\
def total(xs):
    if not xs:
        return 0
    out = 0
    for x in xs:
        out += x
    return out
"""
FIND = "def find(xs):\n    for x in xs:\n        if x:\n            return x\n    return None\n"
RETRY = """\
def get(d):
    try:
        return d["a"]
    except KeyError:
        print("a")
        raise
    except OSError:
        print("b")
        raise
"""
SHARED = """\
_KNOWN = [1, 2]
class A:
    def _twice(self, n):
        return 2 * n
    def f(self, n):
        if n:
            return self._twice(n)
        return -self._twice(_KNOWN[0])
def count(n):
    global calls
    if n:
        calls += 1
"""
RENAMED = SHARED.replace("_twice", "_double", 2)
RARE = "if len(xs) == 777:"


@pytest.mark.parametrize(
    ("text", "old", "new", "lack"),
    [
        (TOTAL, "    out = 0", f"    {RARE}\n        return 0\n    out = 0", "777` true"),
        (TOTAL, "    for", f"    {RARE}\n        return out\n    for", "777` true"),
        (TOTAL, "    out +=", f"    {RARE}\n            out += x\n        out +=", "777` true"),
        (TOTAL, "if not xs:", f"if not xs or {RARE[3:]}", "777` true"),
        (TOTAL, "return out", "return -out", "`return -out`"),
        (FIND, "None", "-1", "`return -1`"),
        (SHARED, SHARED, RENAMED, "line 8 of the candidate"),
        (SHARED, "(self, n)", "(self, n, times)", "line 8 of the candidate"),
        (SHARED, "[1, 2]", "frozenset([1, 2])", "line 8 of the candidate"),
        (SHARED, "    global calls\n", "", "`calls += 1`"),
        (RETRY, '"b")\n        raise', '"b")', "line 9 of the original"),
        ("def f(n):\n    return 0 if rare(n) else n\n", "0", "1", "`rare(n)` true"),
        ("def f(n):\n    return n if usual(n) else 0\n", "0", "1", "`usual(n)` false"),
        ("def f(a, b=1):\n    return a\n", "b=1", "b", "default for `b`"),
    ],
)
def test_changed_code_has_to_run(text, old, new, lack):
    assert lack in lacks(text, old, new)


@pytest.mark.parametrize(
    ("text", "old", "new", "lack"),
    [
        (TOTAL, "    out = 0", "    if fast(xs):\n        return sum(xs)\n    out = 0", "false"),
        (
            TOTAL,
            "    out = 0\n    for x in xs:\n        out += x\n    return out\n",
            "    try:\n        return sum(xs)\n    except TypeError:\n        out = 0\n"
            "        for x in xs:\n            out += x\n        return out\n",
            "of the candidate (`out += x`)",
        ),
        (SHARED, "(self, n)", "(self, n, times=2)", "line 8"),
        ("def f(n):\n    return n if usual(n) else 0\n", "n if", "+n if", "false"),
    ],
)
def test_code_that_does_what_the_original_did_need_not_run(text, old, new, lack):
    found = lacks(text, old, new)
    assert found
    assert lack not in found


@pytest.mark.parametrize(("passed", "is_inherited"), [("a, *rest", True), ("1, *rest", False)])
def test_a_new_override_need_not_run_the_arm_that_only_defers(passed, is_inherited):
    method = "    def f(self, a, *rest):\n        if slow(a):\n            a = fast(a)\n"
    method += f"        return super().f({passed})\n"
    found = lacks("class A(Base):\n    n = 1\n", "1\n", f"1\n{method}")
    assert "`slow(a)` true" in found
    assert ("`slow(a)` false" not in found) is is_inherited


POINT = "@dataclass\nclass P:\n    x: int = 0\n    y: int = 0\n"
PLAIN = "class A:\n    def f(self):\n        self.n = 1\n"
ROUTE = "@app.get('/a')\ndef a(n: int):\n    'Help.'\n    return n\n"
OTHER_ROUTE = "@app.get('/{x}')\ndef x():\n    return 2\n"
DATED = "from datetime import date\ndef f():\n    return date.min\n"


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (POINT, "x: int = 0\n    y", "y: int = 0\n    x"),
        (POINT, "x: int", "x"),
        (POINT, "x: int", "x: ClassVar[int]"),
        (POINT, "@dataclass", "@dataclass(frozen=True)"),
        (POINT, "@dataclass\n", ""),
        (PLAIN, "A:", "A(dict):"),
        (PLAIN, "A:", "A:\n    __slots__ = ()"),
        (
            "class E(Enum):\n    A = auto()\n    B = auto()\n",
            "A = auto()\n    B",
            "B = auto()\n    A",
        ),
        ("class E(Enum):\n    A = 1\n", "1\n", "1\n    def _missing_(cls):\n        return 1\n"),
        ("class B:\n    def __init_subclass__(c): ...\nx = 1\n", "x", "class N(B): ...\nx"),
        ("class B: ...\ndef f():\n    return B.__subclasses__()\n", "def", "class N(B): ...\ndef"),
        (ROUTE, "n: int", "n"),
        (ROUTE, "    'Help.'\n", ""),
        (ROUTE + OTHER_ROUTE, ROUTE + OTHER_ROUTE, OTHER_ROUTE + ROUTE),
        ("A = 1\nB = A\nA = 2\n", "B = A\nA = 2", "A = 2\nB = A"),
        ("A = 1\nif debug:\n    B = 2\n    A = 3\n", "    A = 3", "A = 3"),
        (TOTAL, "def", "import decimal\ndecimal.DefaultContext.prec = 2\ndef"),
        (TOTAL, "def", "import os\nos.environ['TZ'] = 'UTC'\ndef"),
        (DATED, "from", "if TYPE_CHECKING:\n    from"),
        (TOTAL, TOTAL, "from math import fsum as total\n"),
        (TOTAL, TOTAL, "total = sum\n"),
        ("from a import E\ndef f():\n    raise E\n", "from a import E\n", ""),
    ],
)
def test_a_change_to_what_an_import_builds_is_a_hunk(text, old, new):
    assert lacks(text, old, new)


@pytest.mark.parametrize("new", ["", "@app.post('/a')\n"])
def test_calling_a_function_does_not_show_where_it_is_registered(new):
    hunks = analysed({"m.py": ROUTE}, "m.py", "@app.get('/a')\n", new).hunks
    assert any(not hunk.marks for hunk in hunks)


PARSERS = {f"p/v{n}.py": f"def parse():\n    return {n}\n" for n in (1, 2)}
READER = "def f():\n    return open({!r}).read()\n"


@pytest.mark.parametrize(
    ("files", "path", "old", "new"),
    [
        (PARSERS | {"p/__init__.py": "from .v1 import parse\n"}, "p/__init__.py", "v1", "v2"),
        (
            {"m.py": "from json import loads\n", "u.py": "from m import loads\n"},
            "m.py",
            "json",
            "tomllib",
        ),
        (
            {"m.py": "__all__ = ['a', 'b']\na = b = 1\n", "u.py": "from m import *\n"},
            "m.py",
            ", 'b'",
            "",
        ),
        ({"p/__init__.py": "", "p/setup.py": TOTAL}, "p/setup.py", "+=", "-="),
        ({"ab_test.py": TOTAL, "u.py": "from ab_test import total\n"}, "ab_test.py", "+=", "-="),
        (
            {"data/authors.txt": "a\n", "m.py": READER.format("data/authors.txt")},
            "data/authors.txt",
            "a",
            "b",
        ),
        (
            {"news/templates/list.html": "a\n", "news/__init__.py": ""},
            "news/templates/list.html",
            "a",
            "b",
        ),
        (
            {"docs/en/a.md": "a\n", "m.py": "def f():\n    return Path('docs').rglob('*.md')\n"},
            "docs/en/a.md",
            "a",
            "b",
        ),
        ({"rates.csv": "a,1\n"}, "rates.csv", "\n", ""),
        ({"rates.csv": "a,1\n"}, "rates.csv", "\n", "\r\n"),
    ],
)
def test_a_file_that_the_program_may_use_is_not_only_listed(files, path, old, new):
    assert analysed(files, path, old, new).hunks


BASE = "class Base:\n    def f(self):\n        return 1\nclass A(Base):\n    n = 1\n"


@pytest.mark.parametrize(
    ("files", "path", "old", "new"),
    [
        (
            {"m.py": TOTAL},
            "m.py",
            TOTAL,
            "\ufeff" + TOTAL.replace("\n", "\r\n").replace("    ", "\t").strip(),
        ),
        ({"m.py": TOTAL}, "m.py", "(xs):", "(xs: list[int]) -> int:\n    'Adds.'  # all"),
        ({"m.py": "import os\n" + TOTAL}, "m.py", "import os\n", ""),
        ({"m.py": "import re\nimport os\n"}, "m.py", "re\nimport os", "os\nimport re"),
        ({"m.py": "A = 1\nB = 2\n"}, "m.py", "A = 1\nB = 2", "B = 2\nA = 1"),
        ({"m.py": TOTAL + FIND}, "m.py", TOTAL + FIND, FIND + TOTAL),
        ({"m.py": TOTAL}, "m.py", "def", FIND + "def"),
        ({"m.py": TOTAL}, "m.py", "def", POINT.replace("y:", "out:") + "def"),
        ({"m.py": PLAIN}, "m.py", "A:", "A(object):"),
        ({"m.py": POINT}, "m.py", "x: int", "x: float"),
        ({"m.py": BASE}, "m.py", "n = 1\n", "n = 1\n    def g(self):\n        return 2\n"),
        (
            {"m.py": "from a import B\ndef f(b: 'B'):\n    return b\n"},
            "m.py",
            "from",
            "if TYPE_CHECKING:\n    from",
        ),
        ({"m.py": "__all__ = ['a']\na = b = 1\n"}, "m.py", "'a'", "'a', 'b'"),
        ({"setup.py": "from setuptools import setup\nsetup(version='1')\n"}, "setup.py", "1", "2"),
        ({"test_m.py": TOTAL, "m.py": "# See test_m.\n"}, "test_m.py", "+=", "-="),
        ({"README.md": "a\n", "release.py": READER.format("README.md")}, "README.md", "a", "b"),
        ({"docs/a.md": "a\n", "m.py": TOTAL}, "docs/a.md", "a", "b"),
    ],
)
def test_an_ordinary_edit_that_no_caller_can_see_is_no_hunk(files, path, old, new):
    assert not analysed(files, path, old, new).hunks


def test_a_name_that_another_file_only_imports_is_missed():
    files = {"m.py": TOTAL + FIND, "u.py": "from m import find\n"}
    assert analysed(files, "m.py", FIND, "").removed == {"m.py": ["find"]}


def test_a_type_that_a_handler_no_longer_takes_has_to_be_raised():
    both = RETRY.replace("KeyError", "(KeyError, IndexError)")
    assert "no input raised `IndexError`" in lacks(both, "(KeyError, IndexError)", "KeyError")


def test_a_new_migration_is_unjudged():
    [hunk] = analysed({}, "shop/migrations/0002_drop.py", "", "class Migration: ...\n").hunks
    assert "migration" in hunk.lack


@pytest.mark.parametrize("test", ["not (x in seen or seen.add(x))", "x not in seen and not add(x)"])
def test_an_operand_that_is_there_for_its_effect_need_not_go_both_ways(test):
    found = lacks(TOTAL, "in xs:", f"in [x for x in xs if {test}]:")
    assert "in seen` true" in found
    assert not re.search(r"made `(not )?(seen\.)?add", found)


@pytest.mark.parametrize(
    ("test", "needs_a_tie"),
    [("sum(xs) > 75", True), ("75 < sum(xs)", True), ("not sum(xs) < 75", False)],
)
def test_a_limit_that_changes_sides_has_to_be_met(test, needs_a_tie):
    text = "def f(xs):\n    total = sum(xs)\n    return total >= 75\n"
    assert ("equal in" in lacks(text, "total >= 75", test)) is needs_a_tie


@pytest.mark.parametrize(("operator", "needs_a_tie"), [("<=", True), ("<", False)])
def test_a_ratio_that_is_multiplied_out_keeps_its_side(operator, needs_a_tie):
    text = "def f(a, b):\n    return a / b < 0.85\n"
    found = lacks(text, "a / b < 0.85", f"a * 100 {operator} 85 * b")
    assert ("equal in" in found) is needs_a_tie
