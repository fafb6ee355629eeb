from pathlib import Path

import pytest

from optimizer.errors import BadInput
from optimizer.source.change.since import changes_since
from optimizer.source.project.files import python_files

BEFORE = "def same(x): return x\ndef edited(x): return 1\ndef wider(x): pass\ndef gone(): pass\n"
AFTER = "def same(x: int):\n    return (x)\ndef edited(x): return 2\ndef wider(x, y): pass\n"


def commit(git):
    git("add", "-A")
    git("commit", "-m", "work")


def test_functions_are_compared_with_the_merge_base(write, git):
    write("pkg/__init__.py")
    write("pkg/m.py", BEFORE)
    write("old.py", "def f(): pass")
    write(".gitignore", "_version.py")
    write("pkg/_version.py")
    commit(git)
    git("switch", "-c", "other")
    write("pkg/m.py", BEFORE.replace("return 1", "return 3"))
    commit(git)
    git("switch", "main")
    git("rm", "old.py")
    write("pkg/m.py", AFTER)
    write("new é.py", "def f(): pass")
    write("bad.py", "def f(")
    with changes_since("other", Path("pkg")) as changes:
        [(before, after)] = changes.changed
        assert before.label == after.label == "pkg/m.py::edited"
        assert (before.path.read_text(), before.module) == (BEFORE, "pkg.m")
        assert before.path.with_name("_version.py").exists()
        assert after.text == AFTER
        reasons = {each.label: each.reason for each in changes.skipped}
    assert not before.path.exists()
    assert "syntax error" in reasons.pop("bad.py")
    assert reasons == {
        "new é.py::f": "the function is new",
        "old.py::f": "the function was removed",
        "pkg/m.py::wider": "the function has other parameters",
        "pkg/m.py::gone": "the function was removed",
    }


def test_no_command_of_the_repositorys_runs(write, git):
    write("m.py", BEFORE)
    write(".gitattributes", "*.py filter=mark export-ignore")
    commit(git)
    mark = Path("ran").absolute()
    for key in ("filter.mark.smudge", "filter.mark.clean", "core.fsmonitor"):
        git("config", key, f"touch '{mark}'; cat")
    write("m.py", AFTER)
    with changes_since("main", Path.cwd()) as changes:
        assert len(changes.changed) == 1
    assert not mark.exists()


@pytest.mark.parametrize("ref", ["nowhere", "--all"])
def test_an_unknown_ref_is_explained(write, git, ref):
    write("m.py")
    commit(git)
    with pytest.raises(BadInput, match="does not know"), changes_since(ref, Path.cwd()):
        pass


def test_a_shallow_clone_is_explained(write, git):
    for text in (BEFORE, AFTER):
        write("m.py", text)
        commit(git)
    git("clone", "--depth=1", Path.cwd().as_uri(), "clone")
    with pytest.raises(BadInput) as caught, changes_since("HEAD~1", Path("clone")):
        pass
    assert "--unshallow" in caught.value.hint


def test_a_folder_outside_git_is_explained(tmp_path):
    with pytest.raises(BadInput, match="needs a git repository"), changes_since("main", tmp_path):
        pass


def test_files_are_listed_as_git_sees_them(write, git):
    write(".gitignore", "build/\n*_gen.py\n")
    write("pkg/.gitignore", "!keep_gen.py\n")
    write("env/pyvenv.cfg")
    for name in ("a", "build/b", "env/c", "pkg/d_gen", "pkg/keep_gen", "vendor/e", ".tox/f"):
        write(f"{name}.py")

    def listed(*paths):
        return [path.stem for path in python_files(paths, ["vendor"])]

    assert listed(".", "a.py") == ["a", "keep_gen"]
    assert listed("pkg") == ["keep_gen"]
    assert listed("build", "pkg/d_gen.py", "vendor/e.py") == ["b", "d_gen"]
    with pytest.raises(BadInput, match="does not exist"):
        listed("missing")


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("m.py", "x + 1", "x + 2", {"_step", "stepped"}),
        ("m.py", "SCALE = 2", "SCALE = 3", {"scaled"}),
        ("m.py", "floor as rounded", "ceil as rounded", {"whole"}),
        ("m.py", "import floor", "import pi, floor", set()),
        ("pkg/limits.py", "BASE = 1", "BASE = 2", {"capped"}),
    ],
)
def test_a_function_changes_with_what_it_uses(write, git, file, old, new, changed):
    files = {
        "pkg/__init__.py": "",
        "pkg/limits.py": "BASE = 1\nMOST = BASE * 9\n",
        "m.py": "from math import floor as rounded\nimport pkg.limits\nSCALE = 2\n"
        "def _step(x): return x + 1\ndef stepped(x): return _step(x)\n"
        "def scaled(x): return x * SCALE\ndef whole(x): return rounded(x)\n"
        "def capped(x): return min(x, pkg.limits.MOST)\n",
    }
    for name, text in files.items():
        write(name, text)
    commit(git)
    write(file, files[file].replace(old, new))
    with changes_since("main", Path.cwd()) as changes:
        assert {after.qualname for _, after in changes.changed} == changed
