"""The pytest file of a run, run as its reader would, where this tool cannot be imported."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.cli.project import ORIGINAL, TARGET, make_project
from tests.report.runs import write_run

WITHOUT_THE_TOOL = (
    "import sys, pytest; sys.modules.update(optimizer=None, sandbox=None); "
    "sys.exit(pytest.main(['-q', '-rA', '-o', 'addopts=', *sys.argv[1:]]))"
)


def run_pytest(root, *arguments):
    command = [sys.executable, "-c", WITHOUT_THE_TOOL, *arguments]
    output = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=180).stdout
    found = re.findall(r"^(PASSED|FAILED|ERROR) \S+::(\S+)", output, re.MULTILINE)
    return {name: status for status, name in found}, output


@pytest.fixture(scope="module")
def verified(tmp_path_factory):
    """A real run on a function with no annotations."""
    with make_project(tmp_path_factory.mktemp("standalone")) as project:
        project.write("slow.py", ORIGINAL.replace(": list[int]) -> list[int]", ")"))
        finished = project.run(
            *("verify", TARGET, "--candidate", "reorders.py", "--candidate", "right.py"),
            *("--example", "dedupe([3, 1, 3])", "--no-timing"),
        )
        [folder] = project.root.glob(".optimize/runs/*")
        yield project, folder, finished


def test_the_terminal_names_the_files(verified):
    project, folder, finished = verified
    for name in ("report.html", "summary.md", "test_equivalence.py"):
        assert f" {(folder / name).relative_to(project.root)}\n" in finished.stdout


def test_it_passes_and_times_both_versions_before_the_patch_is_applied(verified):
    project, folder, _ = verified
    statuses, output = run_pytest(project.root, str(folder / "test_equivalence.py"))
    assert list(statuses.values()) == ["PASSED"] * 5, output
    assert "benchmark 'dedupe': 2 tests" in output


def test_a_copy_among_the_project_s_tests_fails_once_the_function_is_broken(verified, tmp_path):
    project, folder, _ = verified
    (tmp_path / "tests").mkdir()
    shutil.copy(folder / "test_equivalence.py", tmp_path / "tests")
    shutil.copy(project.root / "reorders.py", tmp_path / "slow.py")
    statuses, output = run_pytest(tmp_path, "tests", "-k", "not speed")
    assert list(statuses.values()) == ["FAILED"] * 3, output
    assert "The result differs" in output


@pytest.fixture
def load(tmp_path, monkeypatch):
    """The names in the file for `f` with these two bodies."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path])
    monkeypatch.chdir(tmp_path)

    def load(before, after, call, module="", **criteria):
        def function(body):
            return "def f(x):\n" + "".join(f"    {line}\n" for line in body.split("\n"))

        source = f"{module}\n{function(before)}"
        folder = write_run(
            tmp_path, source=source, name="f", rewrite=function(after), calls=(call,), **criteria
        )
        namespace = {"__file__": str(folder / "test_equivalence.py"), "__name__": "standalone"}
        exec((folder / "test_equivalence.py").read_text(encoding="utf-8"), namespace)
        return namespace

    return load


BOX = "class Box:\n    __slots__ = ('a', 'memo')\n    def __init__(self, a): self.a = a\n"
COUNTER = "calls = []"


@pytest.mark.parametrize(
    ("before", "after", "call", "module"),
    [
        ("return 1", "return True", "f(0)", ""),
        ("return 0.0", "return -0.0", "f(0)", ""),
        ("return [x]", "return (x,)", "f(0)", ""),
        ("return x[:]", "return x", "f([1])", ""),
        ("return sorted(x)[0]", "x.sort()\nreturn x[0]", "f([2, 1])", ""),
        ("return list(x)[0]", "return next(x)", "f(iter([2, 1]))", ""),
        ("raise ValueError('a')", "raise ValueError('b')", "f(0)", ""),
        ("yield 1\nyield 2", "yield 1", "f(0)", ""),
        ("yield from x", "yield from list(x)", "f(iter([2, 1]))", ""),
        ("print(x)", "return None", "f(0)", ""),
        ("return Box(x)", "return Box(-x)", "f(1)", BOX),
        ("return Decimal('1.0')", "return Decimal('1.00')", "f(0)", "from decimal import Decimal"),
        ("return np.zeros(x)", "return np.zeros(x, 'f4')", "f(2)", "import numpy as np"),
        ("calls.append(x)\nreturn len(calls)", "calls.append(x)\nreturn 0", "f(0)", COUNTER),
        ("return 0", "return f(x)", "f(0)", ""),
    ],
)
def test_a_difference_fails(load, before, after, call, module):
    with pytest.raises(pytest.fail.Exception):
        load(before, after, call, module)["comparison"]().check(call)


@pytest.mark.parametrize(
    ("before", "after", "call", "module"),
    [
        ("return [x, x / 3]", "return [x, x * (1 / 3)]", "f(float('nan'))", ""),
        ("return x / 3", "return x * (1 / 3)", "f(5.0)", ""),
        ("return x[0]", "return x.pop()", "f([])", ""),
        ("return Box(x.a)", "return type(x)(x.a)", "f(Box({1, 2}))", BOX),
        ("yield from x", "return iter(x[:])", "f([1])", ""),
        ("return '''\\n\\\\''' + \"'''\"", "return '\\n\\\\' + 3 * \"'\"", "f(0)", "# é \x0c '"),
        ("return list(set(x))", "return list(dict.fromkeys(x))", "f(list('abcdefghij'))", ""),
    ],
)
def test_the_same_behaviour_passes(load, before, after, call, module):
    assert load(before, after, call, module)["comparison"]().check(call)


@pytest.mark.parametrize(
    ("before", "after", "call", "criteria"),
    [
        ("return abs(x)", "return x", "f(-1)", {"assume": ("x >= 0",)}),
        ("return x[:]", "return sorted(x)", "f([2, 1])", {"allow": ("order",)}),
        ("return x[0]", "return None", "f([])", {"allow": ("errors",)}),
        ("return x - x", "return 0.0", "f(float('inf'))", {"allow": ("non-finite",)}),
        ("return x.a", "x.memo = 1\nreturn x.a", "f(Box(1))", {"allow": ("state:memo",)}),
        (
            "return x[0] + x[1] + x[2]",
            "return x[0] + x[2] + x[1]",
            "f([1e16, 1.0, -1e16])",
            {"allow": ("rounding",)},
        ),
        ("return x", "return x * 1.001", "f(1.0)", {"float_tolerance": 0.01}),
    ],
)
def test_a_difference_fails_unless_the_run_accepted_it(load, before, after, call, criteria):
    load(before, after, call, BOX, **criteria)["comparison"]().check(call)
    with pytest.raises(pytest.fail.Exception):
        load(before, after, call, BOX)["comparison"]().check(call)


def test_rounding_excuses_no_other_answer_on_a_huge_input(load):
    names = load("return x", "return 2 * x", "f(1e200)", allow=("rounding",))
    with pytest.raises(pytest.fail.Exception):
        names["comparison"]().check("f(1e200)")


@pytest.mark.parametrize(
    ("module", "criteria"), [("PASSWORD = 'tulip-garden'", {}), ("", {"workload": "python app.py"})]
)
def test_a_credential_or_a_recorded_value_stays_out_of_the_file(load, module, criteria):
    names = load("return x + x", "return 2 * x", "f('tulip-garden')", module, **criteria)
    assert "tulip-garden" not in names["HERE"].read_text(encoding="utf-8")
    names["test_the_inputs_of_the_run"]()


def test_a_project_module_that_only_an_input_imports_reaches_both_versions(load, tmp_path):
    (tmp_path / "shapes").mkdir()
    (tmp_path / "shapes" / "__init__.py").touch()
    (tmp_path / "shapes" / "box.py").write_text(BOX)
    call = "f(__import__('shapes.box').box.Box(1))"
    assert load("return x.a + x.a", "return 2 * x.a", call, "import shapes")["comparison"]().check(
        call
    )


def test_the_property_finds_a_difference_that_no_stored_input_shows(load):
    names = load("return len(x)", "return min(len(x), 3)", "f([1, 2])")
    names["CALLS"].append("f([])")
    names["test_the_inputs_of_the_run"]()
    with pytest.raises(pytest.fail.Exception, match=r"f\(\[1, 1, 1, 1\]\)"):
        names["test_equivalence"]()
