from textwrap import dedent

import pytest

from optimizer.errors import BadInput
from optimizer.source.change.diff import text_edits, unified_diff
from optimizer.source.change.patch import read_candidate

PLAIN = "def f(x):\n    return x\n"
CLASS = '''
class Box:
    """A box."""

    def __init__(self, items):
        self.items = items

    def has(self, x: int) -> bool:
        return any(x == y for y in self.items)

    def size(self):
        return len(self.items)
'''


def test_the_header_and_docstring_stay_and_additions_take_their_places(patched):
    patch = patched(
        '''
        """Module."""

        import os
        import sys


        # About f.
        def f(x: int,  # why
              y: str = "a") -> int:
            """The original's."""
            return os, sys
        ''',
        '''
        from typing import Any
        import re
        _WORD = re.compile("a")
        def f(x: Any, y='a'):
            """The model's."""
            # Quicker.
            return _WORD, os
        print(f(1))
        ''',
    )
    assert patch.text == dedent('''\
        """Module."""

        import os
        import re
        import sys

        _WORD = re.compile("a")


        # About f.
        def f(x: int,  # why
              y: str = "a") -> int:
            """The original's."""
            # Quicker.
            return _WORD, os
        ''')
    assert patch.unused == ("sys",)


@pytest.mark.parametrize(
    "template",
    [
        b"x = 1\r\ndef f(x):\r\n    BODY\r\ny = 2\n",
        b"x = 1\rdef f(x):\r    BODY\r",
        b"\xef\xbb\xbfdef f(x):\n    BODY\n",
        b"# coding: latin-1\ndef f(x):\n    '\xe9'\n    BODY\n# \xe9\n",
        b"def f(x):\n\tBODY",
        b"\x0c\ns = '\xe2\x80\xa8\x0c'  \ndef f(x):  # note\n  BODY\n\n\n\n",
        b"if True:\n    def f(x):\n        BODY\nelse:\n    pass\n",
    ],
)
def test_every_other_byte_stays(patched, template):
    patch = patched(template.replace(b"BODY", b"return x"), "def f(x):\n    return +x\n")
    assert patch.source == template.replace(b"BODY", b"return +x")


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("def f(x): return x\n", "def f(x):\n    y = x\n    return y\n"),
        ("def f(x): 'é'; return x\n", "def f(x):\n    'é'\n    y = x\n    return y\n"),
        ("def f(x):\n  'é'; return x\n", "def f(x):\n  'é'\n  y = x\n  return y\n"),
    ],
)
def test_one_line_definitions_are_opened_up(patched, module, expected):
    assert patched(module, "def f(x): y = x; return y").text == expected


def test_code_takes_the_files_indentation_and_strings_keep_theirs(patched):
    patch = patched(
        "class A:\n\tdef f(self):\n\t\treturn 1\n",
        "def f(self):\n    if self:\n        # c\n        return '''a\n    b''', (\n"
        "            1)\n",
        "A.f",
    )
    assert patch.text.endswith(
        "\t\tif self:\n\t\t\t# c\n\t\t\treturn '''a\n    b''', (\n\t\t\t\t1)\n"
    )


@pytest.mark.parametrize(
    "candidate",
    [
        "def has(self, x):\n    return x in self.items\n",
        "import os\n\n    def has(self, x):\n        return x in self.items\nos.sep\n",
        "class Box:\n    ...\n    def has(self, x):\n        return x in self.items\n",
        "class Box:\n    def size(self): ...\n    def has(self, x): return x in self.items\n",
        CLASS.replace("any(x == y for y in self.items)", "x in self.items"),
    ],
)
def test_a_method_comes_bare_indented_or_in_its_class(patched, candidate):
    expected = CLASS.lstrip().replace("any(x == y for y in self.items)", "x in self.items")
    assert patched(CLASS, candidate, "Box.has").text == expected


def test_a_private_method_is_added_to_the_class(patched):
    candidate = "def _all(self):\n    return self.items\ndef has(self, x):\n    return self._all()"
    text = patched(CLASS, candidate, "Box.has").text
    assert "self._all()\n\n    def _all(self):\n        return self.items\n\n    def size" in text


def test_overloads_and_setters_stay(patched):
    module = "@overload\ndef f(x: int): ...\ndef f(x):\n    return x\n"
    candidate = "_A = 1\n" + module.replace("return x", "return _A")
    assert patched(module, candidate).text == candidate.replace("1\n", "1\n\n\n")
    module = (
        "class A:\n    @property\n    def v(self):\n        return 1\n"
        "    @v.setter\n    def v(self, x):\n        pass\n"
    )
    assert patched(module, module.replace("1", "2"), "A.v").text == module.replace("1", "2")


def test_demonstrations_go_and_what_fills_a_constant_stays(patched):
    patch = patched(
        PLAIN,
        """
        import random, time, doctest
        _A = []
        for i in range(3):
            _A.append(i)
        _B = {}
        def _fill():
            _B[1] = 2
        _fill()
        def f(x):
            return _A, _B
        data = [random.random()]
        start = time.time()
        result = f(data)
        print(result, time.time() - start, _A)
        for i in range(2):
            print(f(i))
        def test_f():
            assert f(1)
        doctest.testmod()
        if __name__ == "__main__":
            test_f()
        """,
    )
    namespace = {}
    exec(patch.source, namespace)
    assert namespace["f"](0) == ([0, 1, 2], {1: 2})
    assert "print" not in patch.text


def test_an_addition_goes_below_what_it_needs_at_import(patched):
    patch = patched(
        PLAIN + "def g():\n    return LATE\nLATE = 3\n", "_C = g() * 2\ndef f(x):\n    return _C"
    )
    namespace = {}
    exec(patch.source, namespace)
    assert namespace["f"](0) == 6


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        ("", "import math\n\n\n"),
        ("#!/bin/python\n# coding: utf-8\n", "#!/bin/python\n# coding: utf-8\n\nimport math\n\n\n"),
        ('"""Doc."""\n\n\n', '"""Doc."""\n\nimport math\n\n\n'),
        ("import math\n", "import math\n"),
        (
            "from __future__ import annotations\n",
            "from __future__ import annotations\nimport math\n",
        ),
    ],
)
def test_an_import_goes_where_imports_belong(patched, top, expected):
    text = patched(top + PLAIN, "import math\ndef f(x):\n    return math.pi").text
    assert text.partition("def")[0] == expected


def test_an_import_that_only_type_checkers_see_is_added_again(patched):
    module = "if TYPE_CHECKING:\n    import math\n" + PLAIN
    assert patched(module, "import math\ndef f(x): return math.e").text.startswith("import math\n")


def test_a_future_import_is_left_out(patched):
    assert patched(PLAIN, "from __future__ import annotations\n" + PLAIN).text == PLAIN


def test_a_models_demonstration_may_reuse_the_scripts_names(patched):
    script = PLAIN + "data = [1]\n"
    assert patched(script, PLAIN + "data = [2]\nprint(f(data))", lenient=True).text == script


def test_a_star_import_is_narrowed_to_what_is_used(patched):
    text = patched(PLAIN, "from math import *\ndef f(x): return gcd(x, floor(x))").text
    assert text.startswith("from math import floor, gcd\n")


def test_helpers_that_only_the_old_body_used_are_named(patched):
    module = """
        import math, os
        def _inner(): return math.pi
        def _outer(): return _inner(), _shared()
        def _shared(): pass
        def public(): return _shared(), os
        def f(x): return _outer(), public()
        """
    assert set(patched(module, PLAIN).unused) == {"_outer", "_inner", "math"}


def test_the_fingerprint_ignores_layout_comments_and_local_names(patched):
    def mark(body):
        return patched(PLAIN, f"def f(x):\n{body}").fingerprint

    assert mark("  a = [i for i in x]\n  return a") == mark(
        "    b=[j for j in x] # c\n    return b"
    )
    assert mark("  a = 1; b = 2\n  return a") != mark("  a = 1; b = 2\n  return b")
    assert mark("  return min(x)") != mark("  return max(x)")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", "    return 'a'+x\n"),
        ("[tool.ruff]", '    return "a" + x\n'),
        ("[tool.ruff.format]\nquote-style = 'single'", "    return 'a' + x\n"),
        ("[tool.black]\nskip-string-normalization = true", "    return 'a' + x\n"),
        ("[tool.black]\nline-length = 16", '    return (\n        "a" + x\n    )\n'),
    ],
)
def test_only_new_code_is_formatted_to_the_projects_settings(write, patched, settings, expected):
    write("pyproject.toml", b"\xef\xbb\xbf" + settings.encode())
    text = patched("y=1\ndef f( x ):\n    pass\n", "def f(x):\n    return 'a'+x").text
    assert text == "y=1\ndef f( x ):\n" + expected


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        ("@keep\ndef f(x, k=2): return Counter(x), math.pi", "import math\nfrom collections"),
        ("def f(x, k): return 7", "@keep\ndef f(x, k=2):\n    return 7"),
        ("def fast(x, k=2): return fast(x)", "def f(x, k=2):\n    return f(x)"),
        ("import numpy\ndef _no(): pass\n@keep\ndef f(x, k=2): return 7", "@keep\ndef f"),
    ],
)
def test_leniency_mends_a_small_models_slips(patched, attempt, candidate, expected):
    module = "@keep\ndef f(x, k=2):\n    return x\n"
    patch = patched(module, candidate, lenient=True)
    assert expected in patch.text
    assert not patch.unused
    assert attempt(module, candidate) != patch


def test_a_candidate_file_is_decoded_as_python_would(write):
    path = write("c.py", b"# coding: latin-1\r\n'\xe9'")
    assert read_candidate(path) == "# coding: latin-1\n'é'"
    with pytest.raises(BadInput, match="does not exist"):
        read_candidate(path.with_name("other.py"))


def test_a_diff_may_change_other_files_and_then_gives_an_editor_no_edits(write, patched):
    write("limits.py", "LIMIT = 1\n")
    diff = "--- a/limits.py\n+++ b/limits.py\n@@ -1 +1 @@\n-LIMIT = 1\n+LIMIT = 2\n"
    patch = patched("from limits import LIMIT\ndef f(): return LIMIT\n", diff)
    assert (patch.paths, patch.others.files) == (["limits.py"], {"limits.py": b"LIMIT = 2\n"})
    assert "+LIMIT = 2" in unified_diff(patch)
    assert text_edits(patch) == ()
