"""Annotations that name what only a type checker imports."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox.guest.values import signatures
from tests.cli.project import make_project

MODULE = """
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from _typeshed import StrPath
    from decimal import Decimal
def total(prices: list[Decimal], scale: int = 1): ...
class Line:
    price: Decimal
"""
READ = """
import m, runpy, sys
found = runpy.run_path(sys.argv[1])
prices = found["signature_of"](m.total).parameters["prices"].annotation
print(found["evaluated"](prices, vars(m)), found["annotations_of"](m.Line))
"""


@pytest.mark.parametrize(
    ("python", "first_line"),
    [(sys.executable, "from __future__ import annotations"), ("python3.14", "")],
    ids=["quoted", "deferred"],
)
def test_they_are_read_and_then_imported(tmp_path: Path, python: str, first_line: str) -> None:
    if not shutil.which(python):
        pytest.skip(f"{python} is not on the PATH")
    (tmp_path / "m.py").write_text(first_line + MODULE)
    command = [python, "-c", READ, signatures.__file__]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout == "list[decimal.Decimal] {'price': 'Decimal'}\n", done.stderr


def test_a_function_with_such_annotations_is_judged_on_python_3_14(tmp_path: Path) -> None:
    if not (python := shutil.which("python3.14")):
        pytest.skip("python3.14 is not on the PATH")
    with make_project(tmp_path) as project:
        project.write("m.py", MODULE.replace("= 1): ...", "= 1): return len(prices)"))
        project.write("new.py", "def total(prices, scale=1):\n    return len(set(prices))\n")
        options = ("--candidate", "new.py", "--no-timing", "--json", "--python", python)
        (judged,) = project.run("verify", "m.py::total", *options).json["candidates"]
    assert judged["verdict"] == "different"
    assert "Decimal(" in judged["counterexample"]["call"]
