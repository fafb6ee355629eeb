from optimizer.source.analysis.calls import MAX_CALLS, known_calls
from optimizer.source.analysis.context import bypassed, prompt_context
from optimizer.source.target import find_target

SHOP = '''
import os, re
from decimal import Decimal
from .items import Item
RATE = 2
UNRELATED = 3
def scale(x):
    """Long enough to be worth cutting down to its signature when room is short."""
    return x * RATE
class Cart:
    def __init__(self, names):
        self.names = names
    def fee(self):
        return 1
    def total(self, item: Item):
        return scale(self.fee()) + len(re.escape(self.names))
def pick(xs, k=1):
    """
    >>> ys = [3, 1]
    >>> pick(ys,
    ...      2) == 1
   True
    >>> pick(
    """
'''


def shop(write, name):
    write("pyproject.toml", "[project]\nrequires-python = '>=3.9'\ndependencies = ['attrs']")
    write("shop/__init__.py", "from .cart import pick")
    write("shop/items.py", "class Item:\n    price: int\nclass Other: pass")
    write("shop/cart.py", SHOP)
    return find_target(f"shop/cart.py::{name}")


def test_the_context_holds_what_the_function_uses_and_no_more(write):
    context = prompt_context(shop(write, "Cart.total"), 5000)
    assert context.function.startswith("def total(self, item: Item):\n    return")
    for part in (
        "import re\n",
        "RATE = 2",
        "x * RATE",
        "    def __init__",
        "def fee",
        "price: int",
    ):
        assert part in context.uses
    for part in ("import os", "UNRELATED", "Other", "def pick", "def total"):
        assert part not in context.uses
    assert (context.oldest_python, context.packages) == ("3.9", ("attrs",))


def test_the_context_is_cut_to_fit(write):
    target = shop(write, "Cart.total")
    assert all(len(prompt_context(target, room).uses) <= room for room in range(0, 400, 20))
    assert "def scale(x):\n    ..." in prompt_context(target, 170).uses


def test_bypassed_attributes_and_methods_are_named(patched):
    method, attribute = sorted(bypassed(patched(SHOP, "def total(self, item): 1", "Cart.total")))
    assert "`self.fee()`" in method
    assert "`self.names`" in attribute
    assert not bypassed(
        patched(SHOP, "def total(self, item): self.fee(), self.names", "Cart.total")
    )


def test_calls_come_from_doctests_and_from_the_project(write):
    write("broken.py", "pick(")
    write("other.py", "from elsewhere import pick\npick([9])")
    write(
        "tests/test_cart.py",
        """
        import decimal, shop
        from shop.cart import pick as choose, Cart
        DATA = [1, -2]
        def test_a(given):
            twice = [1]
            twice = [2]
            shop.pick(DATA, k=2), choose([decimal.Decimal("1")]), choose(Cart([]))
            choose(given), choose(twice), choose(open("x"))
        @pytest.mark.parametrize("xs, k", [([5], 0)])
        def test_b(xs, k):
            choose(xs, k)
        """,
    )
    assert known_calls(shop(write, "pick")) == [
        "pick([3, 1], 2)",
        "pick([1, -2], k=2)",
        "pick([Decimal('1')])",
        "pick(Cart([]))",
        "pick([5], 0)",
    ]


def test_a_method_call_includes_its_constructor(write):
    write("app.py", "from shop import cart\nc = cart.Cart(['a'])\nc.total(None)\n[].total(1)")
    assert known_calls(shop(write, "Cart.total")) == ["Cart(['a']).total(None)"]


def test_known_calls_are_bounded(write):
    calls = "".join(f"f({number})\n" for number in range(80))
    write("m.py", f"def f(x): pass\na = [a]\nf(a)\n{calls}")
    assert known_calls(find_target("m.py::f")) == [f"f({n})" for n in range(MAX_CALLS)]


def test_only_the_projects_own_source_is_shown_to_a_model(write, tmp_path):
    write("app/pyproject.toml")
    write("app/m.py", "from vendor import scale\ndef f(x):\n    return scale(x)\n")
    installed = write("env/site-packages/vendor/__init__.py", "def scale(x): return 'theirs'")
    (tmp_path / "app/vendor").symlink_to(installed.parent)
    assert prompt_context(find_target("app/m.py::f"), 5000).uses == "from vendor import scale"


def test_docs_may_take_their_package_for_granted_and_use_another_constructor(write):
    write("shop/__init__.py", "from .sizes import Size")
    write(
        "shop/sizes.py",
        "class Size:\n    @classmethod\n    def parse(cls, text): ...\n"
        "    def fits(self, box):\n        '''>>> shop.Size.parse('2x3').fits('A4')'''\n",
    )
    target = find_target("shop/sizes.py::Size.fits")
    assert known_calls(target) == ["Size.parse('2x3').fits('A4')"]
