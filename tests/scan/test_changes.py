"""Which functions a scan of a branch measures."""

import pytest

from optimizer.scan.changes import select_changed
from optimizer.source.project.roots import project_of
from tests.scan.repository import commit_all

FILES = {
    "limits.py": "BASE = 1\nMOST = BASE * 9\n",
    "m.py": """\
from math import floor as rounded
import limits
SCALE = 2
def _step(x): return x + 1
def stepped(x): return _step(x)
def scaled(x): return x * SCALE
def whole(x): return rounded(x)
def capped(x): return min(x, limits.MOST)
class Filter:
    known = {1, 2}
    def keeps(self, x): return x in self.known
""",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("m.py", "x + 1", "x + 2", {"_step", "stepped"}),
        ("m.py", "SCALE = 2", "SCALE = 3", {"scaled"}),
        ("m.py", "floor as rounded", "ceil as rounded", {"whole"}),
        ("m.py", "import floor", "import pi, floor", set()),
        ("m.py", "{1, 2}", "[1, 2]", {"Filter.keeps"}),
        ("limits.py", "BASE = 1", "BASE = 2", {"capped"}),
    ],
)
def test_a_function_changes_with_what_it_uses(project, file, old, new, changed):
    for name, text in FILES.items():
        project.write(name, text)
    commit_all(project)
    project.write(file, FILES[file].replace(old, new))
    branch = select_changed([project.root / file], project_of(project.root), "main")
    assert {task.target.qualname for task in branch.selection.tasks} == changed
    assert all(task.comparable for task in branch.selection.tasks)
