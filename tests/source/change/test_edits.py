import subprocess
from textwrap import dedent

import pytest

from optimizer.source.change.diff import change_diff
from optimizer.source.change.edits import change_from, combined, split
from optimizer.source.target import find_target
from optimizer.source.types import BrokenRule, Change

CART = '''\
import os, re

LIMIT = 3


class Cart:
    """A cart."""

    def __init__(self):
        self.items = []

    def add(self, item):
        self.items.append(item)

    def has(self, item: str) -> bool:
        """Whether it is in."""
        return any(each == item for each in self.items)


# Slowly.
def _count(cart):
    return len(list(cart.items))


def size(cart):
    return _count(cart)
'''
REPORT = """\
from shop.cart import size


def total(carts):
    return sum([size(cart) for cart in carts])


def names(carts):
    return list(set(str(cart) for cart in carts))
"""
SCRIPT = "rows = [1, 2]\ntotal = 0\nfor row in rows:\n    total = total + row\nprint(total)\n"


@pytest.fixture
def target(write):
    write("pyproject.toml"), write("shop/__init__.py"), write("prices.json", "{}")
    write("shop/cart.py", CART), write("shop/report.py", REPORT), write("run.py", SCRIPT)
    write("tests/test_cart.py", "def test_it(): pass\n"), write(".venv/pyvenv.cfg")
    write(".venv/lib/vendor.py", "def f(): pass\n")
    return find_target("shop/report.py::total")


@pytest.fixture
def edit(target):
    def edit(text, base=None):
        change = change_from(target.project, base or Change(), dedent(text), target)
        assert isinstance(change, Change), change
        return change

    return edit


def texts(change):
    return {path: source and source.decode() for path, source in change.files.items()}


def test_definitions_in_several_files_are_replaced_and_every_other_byte_stays(edit):
    change = edit("""
        def total(carts):
            return sum(map(size, carts))
        print(total([]))
        # file: shop/cart.py
        LIMIT = 4
        class Cart:
            def __init__(self):
                self.items = []
                self._seen = set()
            def add(self, item): ...
        def Cart.has(self, item):
            return item in self._seen
        """)
    assert texts(change) == {
        "shop/report.py": REPORT.replace("[size(cart) for cart in carts]", "map(size, carts)"),
        "shop/cart.py": CART.replace("= 3", "= 4")
        .replace("= []\n", "= []\n        self._seen = set()\n")
        .replace("any(each == item for each in self.items)", "item in self._seen"),
    }


def test_a_bare_method_finds_its_class_and_a_path_its_file(edit):
    change = edit("# cart.py\ndef add(self, item):\n    self.items += [item]\n")
    assert texts(change) == {"shop/cart.py": CART.replace(".append(item)", " += [item]")}


def test_del_removes_a_definition_a_method_or_an_import(edit):
    change = edit("""
        # file: shop/cart.py
        del _count, os
        del Cart.add
        def size(cart):
            return len(cart.items)
        """)
    expected = CART.replace("os, re", "re").replace("_count(cart)\n", "len(cart.items)\n")
    expected = expected.replace(CART[CART.index("# Slowly") : CART.index("def size")], "")
    expected = expected.replace(CART[CART.index("    def add") : CART.index("    def has")], "")
    assert texts(change) == {"shop/cart.py": expected}


def test_other_definitions_may_get_new_parameters_decorators_and_bases(edit):
    change = edit("""
        # file: shop/cart.py
        class _Base:
            pass
        class Cart(_Base):
            _most = 9
        @lru_cache(8)
        def _count(cart, start=0):
            return start
        """)
    namespace = {}
    exec(change.files["shop/cart.py"], namespace)
    assert namespace["_count"](None, 2) == 2
    assert namespace["_count"].cache_info().maxsize == 8
    assert namespace["Cart"].__base__ is namespace["_Base"]
    assert (namespace["Cart"]._most, namespace["Cart"].__doc__) == (9, "A cart.")


def test_code_moves_to_a_new_file_and_edits_add_up(edit):
    first = edit("""
        # file: shop/counting.py
        def _count(cart):
            return len(cart.items)
        # file: shop/cart.py
        del _count
        from shop.counting import _count
        """)
    assert "def _count" not in texts(first)["shop/cart.py"]
    second = edit("# file: shop/counting.py\ndef _count(cart):\n    return 0\n", first)
    assert texts(second) == texts(first) | {"shop/counting.py": "def _count(cart):\n    return 0\n"}


def test_a_helper_that_only_another_file_uses_is_kept(edit):
    change = edit("""
        def _sizes(carts):
            return map(size, carts)
        # file: run.py
        from shop.report import _sizes
        rows = list(_sizes([]))
        """)
    assert "def _sizes" in texts(change)["shop/report.py"]


def test_a_scripts_own_statements_are_replaced(edit):
    change = edit("# file: run.py\nfor row in rows:\n    total += row\n")
    assert texts(change) == {"run.py": SCRIPT.replace("total = total +", "total +=")}
    assert texts(edit("# whole file: run.py\nprint(3)\n")) == {"run.py": "print(3)\n"}


def test_a_diff_with_wrong_numbers_applies_and_keeps_the_line_ends(edit, write):
    write("shop/cart.py", CART.replace("\n", "\r\n").encode())
    change = edit("""
        diff --git a/shop/cart.py b/shop/cart.py
        --- a/shop/cart.py
        +++ b/shop/cart.py
        @@ -1,9 +1,2 @@
        -# Slowly.
         def _count(cart):
        -    return len(list(cart.items))
        +    return len(cart.items)

        --- run.py
        +++ /dev/null
        --- /dev/null
        +++ b/shop/new.py
        @@ -0,0 +1 @@
        +X = 1
        """)
    expected = CART.replace("# Slowly.\n", "").replace("list(cart.items)", "cart.items")
    assert texts(change) == {
        "shop/cart.py": expected.replace("\n", "\r\n"),
        "run.py": None,
        "shop/new.py": "X = 1\n",
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "no code"),
        ("# file: tests/test_cart.py\ndef test_it(): return", "belongs to the tests"),
        ("# file: conftest.py\nX = 1", "belongs to the tests"),
        ("# whole file: prices.json\n[]", "data or configuration"),
        ("# file: .venv/lib/vendor.py\ndef f(): return 1", "not the project's own"),
        ("# file: ../outside.py\nX = 1", "not the project's own"),
        ("# file: json.py\nX = 1", "would hide the module `json`"),
        ("# file: shoppe/cart.py\nX = 1", "has no file"),
        ("# file: shop/cart.py\ndef Basket.has(self, x): pass", "no class `Basket`"),
        ("# file: shop/cart.py\ndef size(cart):\n    return time.time()", "clock"),
        ("# file: shop/cart.py\ndef size(cart):\n    import numpy", "package `numpy`"),
        ("# file: shop/cart.py\n@functools.cache\ndef _count(cart): pass", "grows"),
        ("# file: shop/cart.py\ndef len(x): return 0", "as a builtin"),
        ("# file: shop/cart.py\nclass Cart:\n    def __len__(self): pass", "interface"),
        ("# file: run.py\nprint(sum(rows))", "unified diff"),
        ("@@\n-def total(carts):\n+def total(carts, k):", "Keep exactly `total(carts)`"),
        ("del total", "is gone"),
        ("@@\n-    return nothing\n+    return 1", "at `return nothing`"),
        ("@@\n def total(carts):\n+  if:", "syntax error"),
        ("@@\n-\n+import gc", "several places"),
    ],
)
def test_a_broken_rule_says_what_to_do(target, text, expected):
    result = change_from(target.project, Change(), text, target)
    assert isinstance(result, BrokenRule), texts(result)
    assert expected in result.reason


THREE_EDITS = """
    from itertools import chain
    def total(carts):
        return sum(map(size, chain(carts)))
    def _unique(items):
        return set(items)
    def names(carts):
        return list(_unique(map(str, chain(carts))))
    # file: shop/cart.py
    class Cart:
        def __init__(self):
            self.items = []
            self._seen = set()
        def add(self, item):
            self._seen.add(item)
            self.items.append(item)
        def has(self, item):
            return item in self._seen
    """


def test_a_change_splits_into_the_edits_that_do_not_rely_on_each_other(target, edit):
    change = edit(THREE_EDITS)
    cart, total, names = parts = split(target.project, Change(), change)
    assert texts(cart) == {"shop/cart.py": texts(change)["shop/cart.py"]}
    for part, has, lacks in ((total, "map(size", "_unique"), (names, "def _unique", "map(size")):
        (text,) = texts(part).values()
        assert "import chain" in text and has in text and lacks not in text
    assert combined(target.project, Change(), change, parts) == change
    assert combined(target.project, Change(), change, [cart, names]) == cart | names


def test_git_applies_the_diff_of_a_change(target, edit, tmp_path):
    change = edit(THREE_EDITS) | Change({"run.py": None, "shop/new file.py": b"X = 1"})
    diff = change_diff(target.project, Change(), change)
    assert change_from(target.project, Change(), diff, None).files.keys() == change.files.keys()
    subprocess.run(["git", "apply"], input=diff.encode(), check=True)
    assert {path: Change().read(target.project, path) for path in change.files} == change.files
