import pytest

from optimizer.api import BadInput, Settings
from optimizer.api.settings import resolve
from optimizer.source.target import find_target
from optimizer.source.types import Change


@pytest.fixture
def resolved(tmp_path):
    def with_file(text, **chosen):
        (tmp_path / "m.py").write_text("def top(xs, k):\n    return xs[:k]\n")
        target = find_target(f"{tmp_path}/m.py::top")
        (tmp_path / "pyproject.toml").write_text(text, encoding="utf-8")
        return resolve(Settings(**chosen), tmp_path, tmp_path, target)

    return with_file


def test_a_project_s_examples_of_other_functions_are_left_out(resolved):
    found = resolved('[tool.optimize]\nexample = ["top([1], 1)", "stop(2)"]')
    assert found.criteria.examples == ("top([1], 1)",)


def test_a_table_gives_each_function_its_own_settings(resolved):
    found = resolved('[tool.optimize.assume]\ntop = ["k >= 0"]\nother = ["n > 1"]')
    assert found.from_project == {"assume": ("k >= 0",)}


def test_the_caller_s_choice_replaces_the_project_s(resolved):
    found = resolved('[tool.optimize]\nallow = "order"\nmin-speedup = 2', allow=("errors",))
    assert (found.criteria.allow, found.from_project) == (("errors",), {"min-speedup": 2.0})


def test_a_tolerance_of_zero_is_a_choice(resolved):
    assert resolved("", float_tolerance=0).criteria.float_tolerance == 0


@pytest.mark.parametrize("key", ["model", "api-base", "sandbox", "python", "float-tolerance"])
def test_a_project_cannot_choose_where_code_goes_or_how_it_runs(resolved, key):
    found = resolved(f'\ufeff[tool.optimize]\n{key} = "1"')
    assert found.from_project == {}
    assert f"Ignored `{key}`" in found.notes[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[tool.optimize", "Cannot read"),
        ("[tool]\noptimize = 3", "not a table"),
        ('[tool.optimize]\nmin-speedup = "2x"', "min-speedup"),
        ("[tool.optimize]\nmin-speedup = nan", "min-speedup"),
        ("[tool.optimize]\nallow = [1]", "allow"),
    ],
)
def test_a_bad_file_is_refused_by_name(resolved, text, said):
    with pytest.raises(BadInput, match=said):
        resolved(text)


@pytest.mark.parametrize("old", [b"[tool", b"[tool.optimize]\nmin-speedup = '1.5'"])
def test_a_branch_may_mend_the_projects_file(tmp_path, old):
    found = resolve(Settings(), tmp_path, tmp_path, base=Change({"pyproject.toml": old}))
    assert (found.from_project, found.notes) == ({}, ())
