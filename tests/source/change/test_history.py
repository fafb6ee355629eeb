import hashlib
import os
from pathlib import Path

import pytest

from optimizer.errors import BadInput
from optimizer.source.change.since import base_of
from optimizer.source.project.files import python_files

BEFORE = "def same(x): return x\ndef edited(x): return 1\ndef wider(x): pass\ndef gone(): pass\n"
AFTER = "def same(x: int):\n    return (x)\ndef edited(x): return 2\ndef wider(x, y): pass\n"


def commit(git):
    git("add", "-A")
    git("commit", "-m", "work")


def test_files_are_compared_with_the_merge_base(write, git):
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
    _, base = base_of("other", Path.cwd())
    assert base.files == {
        "pkg/m.py": BEFORE.encode(),
        "old.py": b"def f(): pass",
        "new é.py": None,
        "bad.py": None,
    }


def test_no_command_of_the_repositorys_runs(write, git):
    write("m.py", BEFORE)
    write(".gitattributes", "*.py filter=mark export-ignore")
    commit(git)
    mark = Path("ran").absolute()
    for key in ("filter.mark.smudge", "filter.mark.clean", "core.fsmonitor"):
        git("config", key, f"touch '{mark}'; cat")
    write("m.py", AFTER)
    assert list(base_of("main", Path.cwd())[1].files) == ["m.py"]
    assert not mark.exists()


def changed():
    return base_of("main", Path.cwd())[1].files


def test_line_ends_that_git_converts_are_no_change(write, git):
    write(".gitattributes", "*.csv text eol=crlf")
    Path("rates.csv").write_bytes(b"a,1\r\n")
    commit(git)
    os.utime("rates.csv", (1, 1))
    assert changed() == {}


def test_a_file_that_a_filter_stores_in_another_form_is_no_change(write, git):
    git("config", "filter.strip.clean", "tr -d x")
    git("config", "filter.strip.required", "true")
    write(".gitattributes", "*.ipynb filter=strip")
    write("n.ipynb", "axb")
    os.utime("n.ipynb", (1, 1))
    commit(git)
    assert changed() == {}
    write("n.ipynb", "axc")
    assert changed() == {"n.ipynb": b"ab"}


def test_a_file_is_compared_with_its_pointer_in_git_lfs(write, git):
    digest = hashlib.sha256(b"weights").hexdigest()
    write("w.bin", f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 7\n")
    commit(git)
    write("w.bin", "weights")
    assert changed() == {}
    write("w.bin", "another")
    assert list(changed()) == ["w.bin"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_counts(write, git, flag):
    write("m.py", BEFORE)
    commit(git)
    git("update-index", flag, "m.py")
    write("m.py", AFTER)
    assert list(changed()) == ["m.py"]


def test_an_edit_in_a_submodule_counts(write, git):
    write("lib/m.py", BEFORE)
    for words in (["init"], ["add", "."], ["commit", "-m", "work"]):
        git("-C", "lib", *words)
    commit(git)
    assert changed() == {}
    write("lib/m.py", AFTER)
    assert changed() == {"lib/m.py": BEFORE.encode()}
    Path("lib").rename(".git/away")
    Path("lib").mkdir()
    assert changed() == {}
    git("update-index", "--cacheinfo", f"160000,{'1' * 40},lib")
    assert list(changed()) == ["lib"]


@pytest.mark.parametrize("ref", ["nowhere", "--all"])
def test_an_unknown_ref_is_explained(write, git, ref):
    write("m.py")
    commit(git)
    with pytest.raises(BadInput, match="does not know"):
        base_of(ref, Path.cwd())


def test_a_shallow_clone_is_explained(write, git):
    for text in (BEFORE, AFTER):
        write("m.py", text)
        commit(git)
    git("clone", "--depth=1", Path.cwd().as_uri(), "clone")
    with pytest.raises(BadInput) as caught:
        base_of("HEAD~1", Path("clone"))
    assert "--unshallow" in caught.value.hint


def test_a_folder_outside_git_is_explained(tmp_path):
    with pytest.raises(BadInput, match="needs a git repository"):
        base_of("main", tmp_path)


def test_files_are_listed_as_git_sees_them(write, git):
    write(".gitignore", "build/\n*_gen.py\n")
    write("pkg/.gitignore", "!keep_gen.py\n")
    write("env/pyvenv.cfg")
    for name in ("a", "build/b", "env/c", "pkg/d_gen", "pkg/keep_gen", "vendor/e", ".tox/f"):
        write(f"{name}.py")

    def listed(*paths):
        return [path.stem for path in python_files(paths, Path.cwd(), ["vendor"])]

    assert listed(".", "a.py") == ["a", "keep_gen"]
    assert listed("pkg") == ["keep_gen"]
    assert listed("build", "pkg/d_gen.py", "vendor/e.py") == ["b", "d_gen"]
    with pytest.raises(BadInput, match="does not exist"):
        listed("missing")
