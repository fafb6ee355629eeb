"""What was not measured or improved never ends in exit code 0."""

import pytest

from tests.cli.project import ORIGINAL
from tests.scan.repository import commit_all

NOTEBOOK = '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'


@pytest.mark.parametrize("content", [b"def f(:\n", b"name = '\xff'\n", b"#" * 2_000_001], ids=len)
def test_a_file_that_cannot_be_read_fails_the_scan(project, content):
    project.source.write_bytes(content)
    done = project.run("scan", "--json")
    assert done.code == 2
    assert done.json["unread"] == ["slow.py"]


@pytest.mark.parametrize(
    ("path", "cause"), [("notes/a.ipynb", "is not a Python file"), ("notes", "holds no Python")]
)
def test_a_notebook_is_refused(project, path, cause):
    (project.root / "notes").mkdir()
    project.write("notes/a.ipynb", NOTEBOOK)
    done = project.run("scan", path)
    assert done.code == 2
    assert cause in done.stderr


def test_a_script_with_nothing_flagged_was_not_improved(project):
    project.write("script.py", "print(sum(range(10)))\n")
    done = project.run("script.py")
    assert done.code == 1
    assert "--workload" in done.stdout


def test_a_branch_that_breaks_a_file_fails(project):
    commit_all(project)
    project.write("slow.py", "def dedupe(:\n")
    assert project.run("scan", "--since", "main").code == 2


def test_a_branch_that_mends_a_file_has_it_scanned(project):
    project.write("slow.py", "def dedupe(:\n")
    commit_all(project)
    project.write("slow.py", ORIGINAL)
    assert project.run("scan", "--since", "main", "--max-time", "0.01").code == 3


@pytest.mark.parametrize(
    ("head", "options"), [("import absent\n", ()), ("", ("--max-time", "0.01"))]
)
def test_a_changed_function_that_had_no_turn_fails_the_branch(project, head, options):
    commit_all(project)
    project.write("right.py", f"{head}def dedupe(items):\n    return sorted(items)\n")
    assert project.run("scan", "--since", "main", *options).code == 3
