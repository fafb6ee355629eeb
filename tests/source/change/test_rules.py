import pytest

MODULE = """
import datetime
from math import *
LIMIT = 3
SEEN = []
def helper(x):
    return sum(x) + sqrt(LIMIT)
def f(x, k=1):
    return helper(x)
class Box:
    def size(self): return self._count
    def has(self, x): return False
"""
F = "def f(x, k=1):\n    "


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        ("def f(x:", "syntax error on line 1"),
        (F + "break", "syntax error"),
        pytest.param(F + "0x" + "f" * 5000, "thousands of digits", id="huge"),
        pytest.param(F + "+".join("x" * 9000), "deep", id="deep"),
        (F + "'only a docstring'", "has no body"),
        ("", "does not define `f`"),
        ("def f(xs, k=1): pass", "Keep exactly `f(x, k=1)`"),
        ("def f(x, k=2): pass", "parameters"),
        ("async def f(x, k=1): pass", "async"),
        ("@cache\n" + F + "pass", "inside the call"),
        (F + "pass\nf = wrap(f)", "changes `f`"),
        ("from datetime import datetime\n" + F + "datetime", "another name"),
        ("def sum(x): pass\n" + F + "sum(x)", "as a builtin"),
        ("from cmath import sqrt\n" + F + "sqrt(x)", "star import"),
        (F + "import numpy", "package `numpy`"),
        ("from functools import cache\n@cache\ndef _g(x): pass\n" + F + "_g(x)", "inside the call"),
        ("import functools as t\n_g = t.lru_cache(None)(len)\n" + F + "_g(x)", "inside the call"),
        ("from time import perf_counter as p\n" + F + "p()", "clock"),
        (F + "datetime.datetime.now()", "clock"),
        (F + "import time; t = time; t.time()", "clock"),
        ("import sys\nsys.setrecursionlimit(9999)\n" + F + "pass", "explicit stack"),
        ("import gc\ngc.disable()\n" + F + "pass", "interpreter"),
        (F + "import sys; sys._getframe()", "interpreter"),
        (F + "import sys; getattr(sys, 'modules')", "interpreter"),
        (F + "import os; os.write(3, b'')", "interpreter"),
        (F + "helper.__globals__", "interpreter"),
        (F + "eval('1')", "at run time"),
        (F + "__import__('os')", "at run time"),
        ("import builtins\nbuiltins.len = None\n" + F + "pass", "not the function's own"),
        (F + "datetime.memo = x", "not the function's own"),
        (F + "setattr(f, 'memo', x)", "not the function's own"),
        ("import os\nos.environ.update(A='')\n" + F + "pass", "when the module is imported"),
        (F + "import socket; socket.socket()", "network"),
        ("from concurrent.futures import ThreadPoolExecutor as P\n" + F + "P()", "threads"),
    ],
)
def test_a_broken_rule_says_what_to_do(refused, candidate, expected):
    assert expected in refused(MODULE, candidate)


@pytest.mark.parametrize(
    "candidate",
    [
        "from functools import lru_cache\n@lru_cache(64)\ndef _g(x): pass\n" + F + "_g(x)",
        "from functools import cache\n" + F + "@cache\n    def g(x): pass",
        "from functools import cache\n@cache\ndef _table(): pass\n" + F + "_table()",
        "from math import sqrt, gcd\n" + F + "sqrt(gcd(x))",
        "import sys, os\n" + F + "return sys.maxsize, os.path.commonprefix(x), sys.intern(x)",
        "import operator\n_N = operator.add(1, 2)\n" + F + "_N",
        "import re\n" + F + "time, signal, eval = x; time.time(), signal.a, eval(), re.compile(k)",
        F + "x.total = 1; SEEN.append(x); SEEN[0] = datetime.date(1, 1, 1)",
        "def max(x): pass\n" + F + "max(x)",
        "class _Node:\n    def __init__(self): self.next = None\n" + F + "_Node().next = 1",
        "def helper(x: list):\n    'Doc.'\n    return (sum(x)+sqrt(LIMIT))\n" + F + "pass",
    ],
)
def test_ordinary_code_breaks_no_rule(patched, candidate):
    assert "return helper(x)" not in patched(MODULE, candidate).text


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        ("def extra(self): pass", "leading underscore"),
        ("def __eq__(self, other): pass", "interface"),
        ("def _count(self): pass", "already uses"),
        ("_memo = {}", "all objects of the class share"),
        ("@functools.cache\n    def _g(self): pass", "inside the call"),
    ],
)
def test_a_class_gains_only_private_helpers(refused, member, expected):
    candidate = f"import functools\nclass Box:\n    {member}\n    def has(self, x): return True"
    assert expected in refused(MODULE, candidate, "Box.has")


def test_a_private_class_may_gain_a_method_whose_name_another_class_has(patched):
    module = f"{MODULE}class _Core:\n    def run(self): pass\ndef g(box): return box.size()\n"
    core = "class _Core:\n    def size(self): return 1\n"
    assert "return 1" in patched(module, f"{core}{F}return _Core().size()").text


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("def helper(x): return 0", "return 0"),
        ("LIMIT = 4", "LIMIT = 4"),
        ("class Box:\n    def size(self): return 7", "return 7"),
        ("class Box:\n    _most = 9", "_most = 9"),
    ],
)
def test_other_definitions_may_change_and_the_patchs_code_says_so(patched, edit, expected):
    patch = patched(MODULE, f"{edit}\n{F}return helper(x) + LIMIT")
    assert expected in patch.text
    assert patched(MODULE, patch.code).source == patch.source


def test_what_the_original_reaches_for_stays_allowed(patched):
    module = "import time\ndef now(): return time.time()\ndef f(): return now()\n"
    assert "monotonic" in patched(module, "def f(): return time.monotonic()").text


@pytest.mark.parametrize(
    ("name", "content"),
    [("app.py", "import numpy as np"), ("pyproject.toml", "[project]\ndependencies=['numpy>1']")],
)
def test_a_package_that_the_project_uses_is_allowed(write, patched, name, content):
    write(name, content)
    assert "import numpy" in patched(MODULE, "import numpy\n" + F + "numpy").text


def test_neither_tests_nor_the_candidates_own_file_vouch_for_a_package(write, refused):
    candidate = "import numpy\n" + F + "numpy"
    write("candidate.py", candidate)
    write("tests/test_m.py", "import numpy")
    assert "`numpy`" in refused(MODULE, candidate)


def test_a_character_outside_the_files_encoding_is_refused(refused):
    assert "escape" in refused(b"# coding: ascii\ndef f(): pass\n", "def f(): return 'é'")


def test_a_changed_condition_around_the_target_is_not_silently_dropped(refused, patched):
    module = "if FAST:\n    def f(): return 1\n"
    assert "`if not FAST:`" in refused(module, module.replace("if", "if not"))
    assert "return 2" in patched(module, module.replace("1", "2")).text
