from textwrap import dedent

import pytest

from optimizer.source.analysis import units
from optimizer.source.analysis.index import Index, depends_on
from optimizer.source.project.ownership import is_own_source, is_test
from optimizer.source.project.packages import is_application
from optimizer.source.project.roots import module_of
from optimizer.source.target import find_target
from optimizer.source.types import Change, Project

SHOP = {
    "pyproject.toml": "",
    "shop/__init__.py": "from .money import rounded as to_cents\nfrom .cart import *\n",
    "shop/settings.py": """
        RATES = {}
        RATES["eu"] = 2
        UNUSED = 1
        def set_rate(key, rate):
            RATES[key] = rate
        """,
    "shop/money.py": """
        try:
            from fast import rounded
        except ImportError:
            def rounded(x):
                return round(x, 2)
        def other(): ...
        """,
    "shop/base.py": """
        class Base:
            LIMIT = 3
            def __init__(self):
                self.items = []
            def __len__(self):
                return len(self.items)
            def put(self, item):
                self.items.append(item)
        """,
    "shop/cart.py": """
        from . import base
        class Cart(base.Base):
            def put(self, item):
                super().put(item)
            def fill(self, items):
                for item in items[: self.LIMIT]:
                    self.put(item)
            def size(self):
                return len(self)
        """,
    "shop/report.py": """
        import shop.settings
        from shop import Cart, to_cents
        def total(x):
            return to_cents(x * shop.settings.RATES["eu"])
        def empty():
            return Cart()
        def count(cart):
            return cart.size()
        def late():
            from .money import other
            return other()
        def reset():
            shop.settings.RATES.clear()
        """,
    "tests/test_report.py": "from shop import to_cents\ndef test_it(): to_cents(1)\n",
}


def project_with(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(dedent(text))
    return Project(folder, (".",))


@pytest.fixture
def index(tmp_path):
    return Index(project_with(tmp_path, SHOP))


def defined(found):
    return {unit.qualname for unit in found} - {""}


def test_a_use_is_followed_through_reexports_aliases_and_module_attributes(index):
    used = index.uses(index.function("shop/report.py", "total"))
    assert defined(used) == {"rounded"}
    assert [unit.node.lineno for unit in used if unit.path == "shop/settings.py"] == [2, 3]


def test_an_import_inside_a_function_is_followed(index):
    assert defined(index.uses(index.function("shop/report.py", "late"))) == {"other"}


def test_self_and_super_lead_to_bases_in_other_files(index):
    reached = index.reach(index.function("shop/cart.py", "Cart.fill"))
    assert reached[0].qualname == "Cart.fill"
    assert defined(reached) == {"Cart.fill", "Cart.put", "Base.put", "Cart", "Base"}
    assert any(unit.names == {"LIMIT"} for unit in reached)


def test_making_an_object_uses_its_constructor_and_may_use_its_special_methods(index):
    empty = index.function("shop/report.py", "empty")
    assert defined(index.uses(empty)) == {"Cart", "Base.__init__"}
    assert "Base.__len__" in defined(index.uses(empty, guessed=True))


def test_an_attribute_of_an_unknown_object_is_only_a_guess(index):
    count = index.function("shop/report.py", "count")
    assert not index.uses(count)
    assert defined(index.uses(count, guessed=True)) == {"Cart.size"}


def test_users_are_found_under_other_names_and_not_among_the_tests(index):
    assert defined(index.users(index.function("shop/money.py", "rounded"))) == {"total"}
    assert "empty" in defined(index.users(index.function("shop/base.py", "Base.__init__")))
    assert defined(index.users(index.function("shop/cart.py", "Cart.size"))) == {"count"}


def test_mutators_are_found_in_any_file(index):
    assert defined(index.mutators(index.function("shop/report.py", "total"))) == {
        "set_rate",
        "reset",
    }


def test_a_method_changes_its_object_through_others(index):
    assert index.changes_self(index.function("shop/cart.py", "Cart.fill"))
    assert not index.changes_self(index.function("shop/cart.py", "Cart.size"))


def test_a_change_is_read_in_place_of_the_disk(tmp_path):
    files = {"shop/money.py": None, "shop/new.py": b"def f(x):\n    return getattr(x, 'size')\n"}
    index = Index(project_with(tmp_path, SHOP), Change(files))
    assert not index.units("shop/money.py")
    assert defined(index.mentions("size")) == {"f", "count"}


def test_what_a_decorator_registers_is_used_by_whoever_reads_the_registry(tmp_path):
    text = """
        HANDLERS = {}
        def handler(f):
            HANDLERS[f.__name__] = f
        @handler
        def double(x): ...
        def run(name, x):
            return HANDLERS[name](x)
        """
    index = Index(project_with(tmp_path, {"m.py": text}))
    assert "double" in defined(index.uses(index.function("m.py", "run")))


def test_only_the_files_on_the_way_are_parsed(index):
    units.analyse.cache_clear()
    index.reach(index.function("shop/base.py", "Base.put"))
    assert units.analyse.cache_info().misses == 1


def test_imports_and_bases_that_go_round_in_a_circle_end(tmp_path):
    files = {
        "a.py": "from b import *\nclass A(B):\n    def f(self): return self.g(), missing\n",
        "b.py": "from a import *\nclass B(A):\n    def g(self): ...\n",
    }
    index = Index(project_with(tmp_path, files))
    assert "B.g" in defined(index.reach(index.function("a.py", "A.f")))


def test_a_verdict_rests_on_the_files_that_the_target_reaches(index, tmp_path):
    assert depends_on(find_target(f"{tmp_path}/shop/report.py::total")) == {
        f"shop/{name}.py" for name in ("__init__", "report", "money", "settings")
    }


@pytest.mark.parametrize(
    ("path", "own"),
    [
        ("shop/cart.py", True),
        ("shop/build/steps.py", True),
        ("build/lib/shop/cart.py", False),
        ("env/src/thing.py", False),
        ("deps/site-packages/thing.py", False),
        ("../other.py", False),
    ],
)
def test_own_source(tmp_path, path, own):
    project = project_with(tmp_path, {**SHOP, "env/pyvenv.cfg": ""})
    assert is_own_source(project, path) is own


def test_tests_modules_and_applications_are_told_apart(tmp_path):
    project = project_with(tmp_path, SHOP)
    assert is_test("tests/data.py") and is_test("shop/conftest.py")
    assert not is_test("shop/test/client.py")
    assert module_of(project, "shop/cart.py") == "shop.cart"
    assert is_application(project)
    (tmp_path / "pyproject.toml").write_text("[build-system]\n")
    assert not is_application(project)
