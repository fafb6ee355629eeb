import sys
import textwrap
from pathlib import Path

import pytest

from optimizer.errors import BadInput
from optimizer.source.project.files import python_files
from optimizer.source.project.roots import MAX_FILE_BYTES
from optimizer.source.target import find_target, targets_in

MODULE = """
import functools
from typing import overload
def twice(): return 1
def twice(): return 2
@overload
def over(x: int) -> int: ...
def over(x): return x
try:
    def guarded(): pass
except ImportError:
    pass
def outer():
    def inner():
        pass
class Base:
    def plain(self): pass
    @classmethod
    def make(cls): pass
    @staticmethod
    def tool(): pass
    @property
    def size(self): return 1
    @size.setter
    def size(self, value): pass
    @functools.cached_property
    def total(self): return 1
    class Inner:
        async def deep(self): pass
class Child(Base): pass
if __name__ == "__main__":
    def twice(): pass
    def script(): pass
"""
PLAIN = "def f(): pass\n"


@pytest.mark.parametrize(
    ("spec", "qualname", "kind", "line"),
    [
        ("::twice", "twice", "function", 4),
        ("::over", "over", "function", 7),
        ("::guarded", "guarded", "function", 9),
        ("::outer.inner", "outer", "function", 12),
        ("::Base.plain", "Base.plain", "method", 16),
        ("::Base::plain", "Base.plain", "method", 16),
        ("::Base.make", "Base.make", "classmethod", 17),
        ("::Base.tool", "Base.tool", "staticmethod", 19),
        ("::Base.size", "Base.size", "property", 21),
        ("::Base.total", "Base.total", "property", 25),
        ("::Base.Inner.deep", "Base.Inner.deep", "method", 28),
        ("::Child.plain", "Base.plain", "method", 16),
        (":14", "outer", "function", 12),
        (":17", "Base.make", "classmethod", 17),
        (":6", "over", "function", 7),
    ],
)
def test_every_kind_of_function_is_found(write, spec, qualname, kind, line):
    write("m.py", MODULE)
    target = find_target(f"m.py{spec}")
    assert (target.label, target.kind, target.first_line) == (f"m.py::{qualname}", kind, line)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("mm.py::f", "Did you mean m.py?"),
        ("m.py::twcie", "Did you mean m.py::twice?"),
        ("m.py::plain", "Did you mean m.py::Base.plain?"),
        ("m.py::script", "Move its definition"),
        ("m.py::Base", "is a class"),
        ("m.py:1", "not in a function"),
        ("m.py:3", "last definition"),
        ("m.py", "file.py::func"),
        (".::f", "cannot be read"),
    ],
)
def test_a_wrong_name_is_explained(write, spec, expected):
    write("m.py", MODULE)
    with pytest.raises(BadInput) as caught:
        find_target(spec)
    assert expected in f"{caught.value.message} {caught.value.hint}"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (b"x = 1\ndef f(:\n", "syntax error on line 2"),
        (b"x = 1\0", "null bytes"),
        (b"\n\nx = '\xe9'", "cannot be decoded"),
        (b"# coding: nonsense\n", "cannot be decoded"),
        pytest.param(b"#" * (MAX_FILE_BYTES + 1), "limit of 2 MB", id="huge"),
    ],
)
def test_an_unreadable_file_is_explained(write, source, expected):
    write("m.py", source)
    with pytest.raises(BadInput, match=expected):
        find_target("m.py::f")


def test_a_buffer_stands_in_for_the_file(write):
    write("m.py", PLAIN)
    assert find_target("m.py:1", b"def g(): pass\r\n").text == "def g(): pass\n"


def test_a_file_lists_each_function_once(write):
    names = [target.qualname for target in targets_in(write("m.py", MODULE))]
    assert names[:5] == ["twice", "over", "guarded", "outer", "Base.plain"]
    assert len(names) == 10


@pytest.mark.parametrize(
    ("file", "others", "module", "roots"),
    [
        ("pkg/m.py", {"pkg/__init__.py": ""}, "pkg.m", (".",)),
        ("pkg/__init__.py", {}, "pkg", (".",)),
        ("src/pkg/m.py", {"src/pkg/__init__.py": ""}, "pkg.m", ("src", ".")),
        ("src/space/pkg/m.py", {"src/space/pkg/__init__.py": ""}, "space.pkg.m", ("src", ".")),
        ("space/m.py", {"app.py": "from space.m import f"}, "space.m", (".",)),
        ("tools/m.py", {}, "m", ("tools", ".")),
        ("my script.v2.py", {}, "script_my_script_v2", (".",)),
        ("random.py", {}, "script_random", (".",)),
    ],
)
def test_the_layout_gives_the_module_name(write, file, others, module, roots):
    root = write("pyproject.toml").parent
    for name, content in {**others, file: PLAIN}.items():
        write(name, content)
    target = find_target(f"{file}::f")
    assert (target.project.root, target.module, target.project.import_roots) == (
        root,
        module,
        roots,
    )


def test_a_relative_import_makes_a_package_of_its_folders(write):
    write("a/b/m.py", "from ..other import x\n" + PLAIN)
    assert find_target("a/b/m.py::f").module == "a.b.m"


def test_a_marker_in_the_home_folder_does_not_make_it_the_root(write, monkeypatch):
    home = write("home/pyproject.toml").parent
    monkeypatch.setattr(Path, "home", lambda: home)
    script = write("home/scripts/m.py", PLAIN)
    assert find_target(f"{script}::f").project.root == script.parent


@pytest.mark.parametrize(
    "file",
    [
        ".venv/lib/python3.11/site-packages/pandas/core.py",
        ".venv/src/checkout/core.py",
        ".venv/bin/core.py",
        "deps/dist-packages/core.py",
        "build/lib/shop/core.py",
    ],
)
def test_installed_and_built_code_is_no_target_however_it_is_named(write, file):
    write("pyproject.toml"), write(".venv/pyvenv.cfg"), write(".venv/src/checkout/setup.py")
    path = write(file, PLAIN)
    Path("link.py").symlink_to(path)
    for spec in (f"{file}::f", f"{path}:1", "link.py::f"):
        with pytest.raises(BadInput, match="not the project's own source"):
            find_target(spec)
    assert python_files(["."], Path.cwd()) == []


def test_the_standard_library_is_no_target():
    with pytest.raises(BadInput, match="not the project's own source"):
        find_target(f"{textwrap.__file__}::dedent")


@pytest.mark.parametrize("file", ["src/shop/m.py", "build/release.py", "app/m.py"])
def test_a_project_may_lie_in_its_environments_folder(write, file):
    write("pyvenv.cfg"), write("requirements.txt"), write("app/setup.py"), write(file, PLAIN)
    assert find_target(f"{file}::f").qualname == "f"


def test_syntax_newer_than_the_tools_python_is_not_the_users_error(write):
    write("m.py", "def f(x):\n    return t'{x}'\n")
    if sys.version_info >= (3, 14):
        assert find_target("m.py::f")
        return
    with pytest.raises(BadInput, match=r"syntax of Python 3\.14 on line 2") as raised:
        find_target("m.py::f")
    assert raised.value.exit_code == 3
    assert "Install optimize on Python 3.14" in raised.value.hint


def test_a_notebook_is_named_as_such(write):
    write("m.ipynb", '{"cells": []}')
    with pytest.raises(BadInput, match="is a notebook"):
        find_target("m.ipynb::f")
