"""`optimize profile`, and the choice of targets from a workload."""

import json
import subprocess
import sys
from contextlib import chdir

import pytest

from optimizer import api
from tests.sandbox.driving import require, write

APP = """\
import sqlite3, threading, time

def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass

def price(db, number):
    return db.execute("select ?, 'private'", (number,)).fetchone()

def parity(number):
    return number % 2

def report(db):
    for number in range(30):
        price(db, number), parity(number % 3)
    burn(0.2)

def beside():
    burn(0.2)

report(sqlite3.connect(":memory:"))
threading.Thread(target=beside).start()
"""


def optimize(root, *arguments):
    command = [sys.executable, "-c", "from optimizer.cli import main; main()", *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def test_a_profile_has_call_paths_lines_calls_and_queries(tmp_path):
    script = APP.replace("    return number % 2", "    burn(0.003)")
    root = write(tmp_path / "app", {"app.py": script, "setup.cfg": ""})
    options = ["--workload", "python app.py", "--sandbox", require("local")]
    found = json.loads(optimize(root, "profile", *options, "--json").stdout)
    paths = {(path["depth"], path["function"]): path for path in found["paths"]}
    assert {(1, "app.py::report"), (2, "app.py::burn"), (0, "app.py::beside")} <= paths.keys()
    parity = paths[2, "app.py::parity"]
    assert (parity["calls"], parity["repeated"]) == (30, 27)
    assert found["lines"][0]["last_line"] == 5
    assert found["queries"] == [
        {"statement": "select ?, ...", "count": 30, "function": "app.py::price", "line": 8}
    ]


def test_a_profile_needs_a_command(tmp_path):
    finished = optimize(tmp_path, "profile")
    assert finished.returncode == 2
    assert "--workload" in finished.stderr


@pytest.mark.parametrize("engine", ["docker", "local"])
def test_only_the_projects_own_source_is_chosen_from_a_workload(tmp_path, engine):
    root = tmp_path / "app"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    [installed] = root.glob(".venv/lib/*/site-packages")
    burn = APP.partition("def price")[0]
    write(installed, {"library.py": burn})
    own = "def own(library, tests):\n    library.burn(0.2), tests.burn(0.2)\n"
    script = f"import library, tests.test_app\n{own}own(library, tests.test_app)\n"
    files = {"app.py": script, "tests/test_app.py": burn, "tests/__init__.py": "", "setup.cfg": ""}
    settings = api.Settings(
        workload="python app.py", sandbox=require(engine), python=root / ".venv/bin/python"
    )
    with chdir(write(root, files)):
        assert [each.label for each in api.hottest(settings)] == ["app.py::own"]


def test_a_line_without_a_call_is_not_passed_over(tmp_path):
    script = (
        "def f(seen):\n  for n in range(5000):\n    if n not in seen:\n      seen.append(n)\nf([])"
    )
    settings = api.Settings(workload="python app.py", sandbox=require("local"))
    with chdir(write(tmp_path / "app", {"app.py": script, "setup.cfg": ""})):
        assert api.profile(settings).lines[0].code.startswith("if n not in seen:")
