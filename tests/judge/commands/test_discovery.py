import pytest

from optimizer.execution.commands import without_launchers
from optimizer.judge.commands.discovery import django_setup, find_tests
from optimizer.source.types import Project
from tests.sandbox.driving import write

PACKAGE = {"shop/__init__.py": "", "shop/cart.py": "def total(): ..."}
MANAGE = {"manage.py": "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.settings')"}
CASE = "from shop.cart import total\nclass T(TestCase): ..."


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, ""),
        (
            {
                "tests/test_a.py": "import other\ndef test(): ...",
                "tests/test_b.py": "import shop\ndef test(): shop.total()",
                "tests/test_cart.py": "import shop\ndef test(): ...",
            },
            "pytest -q ./tests/test_cart.py ./tests/test_b.py ./tests/test_a.py",
        ),
        ({"test_a.py": CASE}, "python -m unittest test_a.py"),
        ({"README.md": ">>> total()"}, "python documented_examples.py"),
        (
            {"shop/cart.py": '""">>> 1"""', "test_a.py": "def test(): ..."},
            "pytest -q --doctest-modules ./shop/cart.py ./test_a.py",
        ),
        (MANAGE | {"shop/tests.py": CASE}, "python manage.py test shop.tests"),
        (
            MANAGE | {"test_a.py": "def test(): ..."},
            "DJANGO_SETTINGS_MODULE=site.settings pytest -q ./test_a.py",
        ),
        (
            {"tests/conftest.py": "def pytest_collect_file(): ...", "tests/cart/a.txt": ""},
            "pytest -q ./tests/cart",
        ),
    ],
)
def test_the_projects_own_tests_are_found_the_likeliest_first(tmp_path, files, command):
    project = Project(write(tmp_path / "p", PACKAGE | files), (".",))
    assert find_tests(project, ["shop/cart.py"], ["total"], project.root) == command


@pytest.mark.parametrize(
    "files",
    [
        MANAGE,
        {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site.settings"},
        {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--ds=site.settings'"},
    ],
)
def test_djangos_settings_are_found(tmp_path, files):
    assert "'site.settings'" in django_setup(Project(write(tmp_path / "p", files), (".",)))
    passed_on = PACKAGE | {"tox.ini": "passenv = DJANGO_SETTINGS_MODULE,PYTHONPATH"}
    assert django_setup(Project(write(tmp_path / "other", passed_on), (".",))) == ""


@pytest.mark.parametrize(
    ("given", "run"),
    [
        ("uv run --frozen pytest -q", "pytest -q"),
        (
            "cd a && A=1 uv run --group dev -p 3.12 --with=x app.py -v",
            "cd a && A=1 python app.py -v",
        ),
        ("uv run -m app", "python -m app"),
        ("env A=1 timeout 60 uv --quiet run pytest", "env A=1 timeout 60 pytest"),
        ("poetry run python a.py; .venv/bin/pytest", "python a.py; pytest"),
        ("python a.py 'uv run x'", "python a.py 'uv run x'"),
    ],
)
def test_a_tool_that_only_enters_the_environment_is_dropped(given, run):
    assert without_launchers(given) == run
