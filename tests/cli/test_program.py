"""The main job on more than a function, and candidates that reach past one."""

import subprocess
import sys

from tests.cli.project import fenced
from tests.scripted_server import prompt_of

APP = """\
from stock.report import report
from stock.shelf import Shelf


def main(count):
    shelf = Shelf()
    for number in range(count):
        shelf.add(number * 7 % (count // 2), number)
    print(report(shelf, count))


main(3000)
"""
SHELF = """\
class Shelf:
    def __init__(self):
        self._items = []

    def add(self, code: int, weight: int) -> None:
        self._items.append((code, weight))

    def weight_of(self, code: int) -> int:
        return sum(weight for each, weight in self._items if each == code)
"""
REPORT = """\
API_TOKEN = "sk-live-4f9a8b7c6d5e4f3a2b1c"


def report(shelf, count):
    return _title(), _distinct([shelf.weight_of(code) + code for code in range(count)] * 3)


def _title():
    return "distinct" + " " + "weights"


def _distinct(weights):
    seen = []
    for weight in weights:
        if weight not in seen:
            seen.append(weight)
    return len(seen), sum(seen)
"""
INDEX = """\
# file: stock/shelf.py
class Shelf:
    def __init__(self):
        self._weights = {}

    def add(self, code: int, weight: int) -> None:
        self._weights[code] = self._weights.get(code, 0) + weight

    def weight_of(self, code: int) -> int:
        return self._weights.get(code, 0)
"""
SET_AND_IDLE_EDIT = """\
# file: stock/report.py
def _title():
    return "distinct weights"


def _distinct(weights):
    seen = set(weights)
    return len(seen), sum(seen)
"""
WORKLOAD = "--workload", "python app.py"


def stock(project):
    (project.root / "stock").mkdir()
    project.write("app.py", APP)
    for name, text in {"__init__": "", "shelf": SHELF, "report": REPORT}.items():
        project.write(f"stock/{name}.py", text)


def printed(root):
    return subprocess.run([sys.executable, "-B", "app.py"], cwd=root, capture_output=True).stdout


def test_wins_in_several_files_add_up_to_one_patch(project, model_server):
    stock(project)
    before = printed(project.root)
    wrong = INDEX.replace("self._weights.get(code, 0) + weight", "weight")
    replies = ["Show: slow.py, Missing.name", fenced(wrong), fenced(INDEX, "Sums by code.")]
    project.script(model_server, *replies, fenced(SET_AND_IDLE_EDIT, "Uses a set."))

    finished = project.run(*WORKLOAD, "--rounds", "3", "--search-time", "1", "--json")

    result = finished.json
    assert [each["verdict"] for each in result["candidates"]] == ["different", "faster", "faster"]
    assert (result["target"], result["speedup"]["workload"]) == ("python app.py", "command")
    assert result["paths"] == ["stock/report.py", "stock/shelf.py"]
    assert (result["summary"], result["edits"]) == ("Sums by code. Uses a set.", [])
    first, asked, *_, last = map(prompt_of, model_server.requests)
    assert "stock/shelf.py::Shelf.weight_of" in first and "self._items.append" in first
    assert "Cloakroom" in first and "`slow.py`:" not in first
    assert "`slow.py`:" in asked and "has no Missing.name" in asked
    assert "self._weights.get" in last and "self._items" not in last
    assert "4f9a8b7c" not in first + last
    page = (project.root / result["run_dir"] / "report.html").read_text()
    assert "The original</h3>" in page and "The rewrite</h3>" in page
    assert project.run("apply").code == 0
    assert "seen = set(weights)" in (project.root / "stock/report.py").read_text()
    assert printed(project.root) == before != b""
