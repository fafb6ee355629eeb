"""The project's own interpreter and packages, whichever tool put them there."""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox import BadInterpreter, Options, open_sandbox
from sandbox.engines.base import guest_environment
from sandbox.staging.interpreter import find_interpreter
from tests.sandbox.driving import load, value, write

OWN = Path(sys.executable).resolve()

# The shape of what setuptools installs for a flat layout.
FINDER = """
import importlib.util, os, sys
MAPPING = {{'hooked': '{folder}'}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        file = os.path.join(MAPPING.get(name, '/absent'), '__init__.py')
        return importlib.util.spec_from_file_location(name, file) if os.path.exists(file) else None
sys.meta_path.append(Finder)
"""


def installed_pythons() -> dict[str, Path]:
    """The oldest and the newest that pyenv has, besides the one that runs the tests."""
    versions = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv") / "versions"
    found = [
        (f"3.{minor}", path.resolve())
        for minor in range(9, 20)
        for path in versions.glob(f"3.{minor}.*/bin/python")
    ]
    return dict([*found[:1], *found[-1:], (f"3.{sys.version_info.minor}", OWN)])


def make_environment(folder: Path, python: Path = OWN) -> Path:
    """Returns its site-packages."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/python*/site-packages"))


def imitate_environment(folder: Path) -> Path:
    write(folder, {"pyvenv.cfg": f"home = {OWN.parent}\n"})
    (folder / "bin").mkdir()
    (folder / "bin/python").symlink_to(OWN)
    return folder / "bin/python"


@pytest.fixture(autouse=True)
def nothing_active(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "UV_PROJECT_ENVIRONMENT"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(("number", "python"), installed_pythons().items(), ids=installed_pythons())
def test_code_runs_on_the_projects_python_with_its_packages_alone(
    confining_engine: str, small_project: Path, number: str, python: Path
) -> None:
    packages = make_environment(small_project / ".venv", python)
    write(packages, {"pytest_benchmark.py": "OWNER = 'the user'"})
    source = "import importlib.util, pytest_benchmark, sqlite3, ssl"
    with open_sandbox(small_project, Options(confining_engine)) as box:
        assert box.python_version.startswith(f"{number}.")
        version = load(box, source, hash_seed=1)
        assert value(version, "pytest_benchmark.OWNER") == "the user"
        assert value(version, "importlib.util.find_spec('hypothesis')") is None
        assert value(version, "sys.prefix") == str(small_project / ".venv")


def test_editable_installs_lead_to_the_snapshot(any_engine: str, tmp_path: Path) -> None:
    files = ["project/src/listed.py", "project/flat/hooked/__init__.py", "sibling/beside.py"]
    write(tmp_path, {"project/m.py": "", **dict.fromkeys(files, "WHEN = 'before'")})
    root = tmp_path / "project"
    write(
        make_environment(tmp_path / "environment"),
        {
            "paths.pth": f"{root}/src\n{tmp_path}/sibling\n",
            "hook.pth": "import a_hook\n",
            "a_hook.py": FINDER.format(folder=root / "flat/hooked"),
        },
    )
    with open_sandbox(root, Options(any_engine, python=tmp_path / "environment")) as box:
        assert box.name == any_engine
        write(tmp_path, dict.fromkeys(files, "WHEN = 'after'"))
        version = load(box, "import beside, hooked, listed")
        assert value(version, "{beside.WHEN, hooked.WHEN, listed.WHEN}") == {"before"}


def test_pth_files_run_inside_the_sandbox_only(confining_engine: str, small_project: Path) -> None:
    trace = small_project / "trace"
    hook = f"""
import contextlib, sys
print('noise', flush=True)
sys.hooked = True
with contextlib.suppress(OSError):
    open({str(trace)!r}, 'w')
"""
    write(make_environment(small_project / "venv"), {"a.pth": "import hook\n", "hook.py": hook})
    with open_sandbox(small_project, Options(confining_engine)) as box:
        assert value(load(box), "sys.hooked") is True
    assert not trace.exists()


def test_a_link_to_an_interpreter_shows_nothing_beside_it(
    confining_engine: str, small_project: Path, tmp_path: Path
) -> None:
    folder = write(tmp_path / "home/bin", {"private": "secret"})
    (folder / "python").symlink_to(OWN)
    with open_sandbox(small_project, Options(confining_engine, python=folder / "python")) as box:
        assert value(load(box), f"attempt(lambda: open('{folder}/private'))") == "refused"


def test_of_the_library_path_only_the_interpreters_part_is_passed_on(
    small_project: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    own = f"{sys.base_prefix}/lib"
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/opt/other/lib::{own}")
    environment = guest_environment(small_project, find_interpreter(small_project, None))
    assert environment["LD_LIBRARY_PATH"] == own


def test_the_nearest_claim_to_be_the_environment_wins(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    root = write(tmp_path / "workspace/member", {"pyproject.toml": "project.name = 'My_App'"})

    def found() -> Path:
        return find_interpreter(root, None).executable

    assert found().samefile(sys.executable)

    conda = imitate_environment(tmp_path / "conda")
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    monkeypatch.setenv("CONDA_DEFAULT_ENV", "base")
    assert found() == conda

    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(root)).digest()).decode()[:8]
    poetry = imitate_environment(tmp_path / f"poetry/virtualenvs/my-app-{digest}-py3.11")
    monkeypatch.setenv("POETRY_CACHE_DIR", str(tmp_path / "poetry"))
    assert found() == poetry

    workspace = imitate_environment(write(root.parent, {"uv.lock": ""}) / ".venv")
    assert found() == workspace

    own = imitate_environment(root / ".venv")
    assert found() == own

    monkeypatch.setenv("CONDA_DEFAULT_ENV", "science")
    assert found() == conda

    active = imitate_environment(tmp_path / "active")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert found() == active
    assert find_interpreter(root, own).executable == own


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "does not exist"),
        ("broken", "broken link"),
        ("empty", "there is no Python in"),
        ("shim", "is a script"),
        ("notes.txt", "not a Python"),
        ("shell", "not a Python"),
        ("old/bin/python3.8", "Python 3.8, which is too old"),
    ],
)
def test_a_bad_interpreter_is_the_users_to_fix(
    small_project: Path, tmp_path: Path, name: str, message: str
) -> None:
    files = {"shim": "#!/bin/sh\n", "notes.txt": "", "empty/x": "", "old/lib/python3.8/os.py": ""}
    write(tmp_path, {**files, "old/bin/python3.8": ""})
    (tmp_path / "old/bin/python3.8").chmod(0o755)
    (tmp_path / "broken").symlink_to("absent")
    shutil.copy("/bin/sh", tmp_path / "shell")
    with (
        open_sandbox(small_project, Options(python=tmp_path / name)) as box,
        pytest.raises(BadInterpreter, match=message) as raised,
    ):
        load(box)
    assert "--python" in raised.value.hint
