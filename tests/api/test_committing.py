import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from optimizer import api
from optimizer.errors import BadInput, Unavailable
from tests.api.recording import FILES, record, write

SUMMARY = "## `app.py::total`: faster\n\n```diff\n--- a/app.py\n```\n\n- **time:** 3.1x faster\n"
GH = """#!/bin/sh
printf '%s\\n' "$@" > ../gh.arguments; cat > ../gh.body
[ -e ../logged-out ] && { echo 'please log in' >&2; exit 4; }
echo https://forge.example/pull/1
"""


def git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True).strip()


def pushed():
    return git("-C", "../remote.git", "branch", "--format=%(refname:short)").split()


@pytest.fixture(autouse=True)
def repository(shop, monkeypatch):
    write("../gitconfig", "[user]\nname = T\nemail = t@example.invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(shop.parent / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    write("../bin/gh", GH)
    Path("../bin/gh").chmod(0o755)
    monkeypatch.setenv("PATH", str(shop.parent / "bin"), prepend=os.pathsep)
    write(".gitignore", "fees/\n")
    Path("app.py").chmod(0o755)
    git("init", "-q", "--bare", "../remote.git")
    git("init", "-q", "-b", "main")
    git("add", ".")
    git("commit", "-qm", "Start")
    git("remote", "add", "origin", "../remote.git")
    git("push", "-q", "origin", "main")


def judged(**options):
    folder = record(**options)
    write(folder / "summary.md", SUMMARY)
    return folder


def test_only_the_patch_is_committed_and_all_else_is_left_alone():
    judged(others={"fast/né w.py": b"x = 1\n", "adding.py": None})
    write("report.csv", "staged")
    git("add", "report.csv")
    write("app.py", FILES["app.py"] + "# begun since\n")
    write("untracked.py", "")

    def state():
        index = Path(".git/index").read_bytes()
        return index, git("rev-parse", "HEAD"), git("--no-optional-locks", "status", "-sb")

    before = state()
    result = api.apply(branch="faster")
    assert state() == before
    assert Path("app.py").read_text().endswith("# begun since\n")
    assert git("rev-parse", "faster", "faster^").split() == [result.commit, before[1]]
    changed = git("diff-tree", "-r", "-z", "--name-status", "main", "faster").split("\0")[:-1]
    assert changed == ["D", "adding.py", "M", "app.py", "A", "fast/né w.py"]
    assert git("ls-tree", "faster", "app.py").startswith("100755")
    assert "map(convert" in git("show", "faster:app.py")
    assert "begun since" not in git("show", "faster:app.py")
    message = git("log", "-1", "--format=%B", "faster")
    assert message == "Optimize total\n\n## `app.py::total`: faster\n\n- **time:** 3.1x faster"
    assert pushed() == ["main"]
    assert not Path("../gh.arguments").exists()


def test_a_pull_request_is_opened_and_can_be_tried_again():
    judged()
    write("../logged-out", "")
    with pytest.raises(Unavailable, match="please log in"):
        api.apply(branch="faster", pr=True)
    os.remove("../logged-out")
    command = Path(sysconfig.get_path("scripts"), "optimize")
    printed = subprocess.check_output([command, "apply", "--branch", "faster", "--pr", "--json"])
    assert json.loads(printed)["pull_request"] == "https://forge.example/pull/1"
    assert pushed() == ["faster", "main"]
    arguments = " ".join(Path("../gh.arguments").read_text().splitlines())
    assert arguments == "pr create --head faster --title Optimize total --body-file - --base main"
    assert Path("../gh.body").read_text() == SUMMARY


@pytest.mark.parametrize("name", ["app.py", "limits.py"])
def test_a_verdict_that_rests_on_uncommitted_edits_is_not_committed(name):
    write(name, FILES[name] + "# mine\n")
    judged()
    with pytest.raises(BadInput, match=f"HEAD does not have {name} as it was judged"):
        api.apply(branch="faster")
    git("commit", "-qam", "Mine")
    assert api.apply(branch="faster").commit


@pytest.mark.parametrize(("name", "ignored"), [("limits.py", ""), ("app.py", "app.py")])
def test_a_file_that_head_lacks_is_missed(name, ignored):
    write(".git/info/exclude", ignored)
    git("rm", "-q", "--cached", name)
    git("commit", "-qm", "Forget")
    judged()
    with pytest.raises(BadInput, match=f"HEAD does not have {name}"):
        api.apply(branch="faster")


def test_unpushed_commits_are_not_published():
    git("commit", "-q", "--allow-empty", "-m", "Private")
    judged()
    with pytest.raises(BadInput, match="not pushed"):
        api.apply(branch="faster", pr=True)
    assert (pushed(), git("branch")) == (["main"], "* main")


def test_commits_that_only_another_remote_has_are_not_published():
    git("init", "-q", "--bare", "../private.git")
    git("remote", "add", "private", "../private.git")
    git("switch", "-qc", "notes")
    git("commit", "-q", "--allow-empty", "-m", "Private")
    git("push", "-q", "private", "notes")
    judged()
    with pytest.raises(BadInput, match="not pushed"):
        api.apply(branch="faster", pr=True)
    assert pushed() == ["main"]


def test_a_branch_that_only_the_remote_has_is_not_moved():
    git("push", "-q", "origin", "main:release")
    judged()
    with pytest.raises(BadInput, match="origin has a branch release"):
        api.apply(branch="release", pr=True)
    assert git("-C", "../remote.git", "rev-parse", "release") == git("rev-parse", "main")


def test_line_ends_are_committed_as_git_would():
    git("config", "core.autocrlf", "input")
    Path("app.py").write_bytes(FILES["app.py"].replace("\n", "\r\n").encode())
    judged()
    api.apply(branch="faster")
    assert git("diff", "--numstat", "main", "faster") == "1\t1\tapp.py"


def test_the_summary_of_an_unmasked_record_is_not_published():
    (judged() / "basis.json").unlink()
    api.apply(branch="faster")
    assert "3.1x" not in git("log", "-1", "faster")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"branch": "main"}, "already exists"),
        ({"branch": "a..b"}, "cannot be the name"),
        ({"branch": "--force"}, "cannot be the name"),
        ({"branch": ""}, "cannot be the name"),
        ({"pr": True}, "needs --branch"),
    ],
)
def test_bad_input_changes_nothing(options, message):
    judged()
    with pytest.raises(BadInput, match=message):
        api.apply(**options)
    assert (git("status", "-s"), git("branch")) == ("", "* main")
    assert git("log", "--format=%s") == "Start"
