"""An agent's loop in one workspace: which edits it sees, and which a baseline outlives."""

import asyncio
from dataclasses import replace

import pytest

from optimizer import api
from optimizer.events import Judging
from optimizer.servers.jobs import Jobs, ServerJob
from tests.cli.project import ORIGINAL, PATCHED
from tests.servers.project import FILE_REORDERS

SETTINGS = api.Settings(sandbox="local", tests="")
SCALED = "import factor\n\n\ndef scaled(n: int) -> int:\n    return n * factor.FACTOR\n"


@pytest.fixture
def workspace(own_project, monkeypatch):
    monkeypatch.chdir(own_project.root)
    with api.Workspace(own_project.root, SETTINGS, confined=True) as workspace:
        yield workspace


def test_another_edit_of_the_same_file_reuses_the_baseline(own_project, workspace):
    def judged(text):
        own_project.source.write_text(text)
        events = []
        review = api.verify_since(
            "HEAD", SETTINGS, timing=False, on_event=events.append, workspace=workspace
        )
        return review.verdict, Judging("baseline") in events

    assert judged(FILE_REORDERS) == ("different", True)
    assert judged(PATCHED) == ("same", False)


def test_an_edit_of_what_the_original_imports_is_seen(own_project, workspace):
    def judged(factor):
        own_project.write("factor.py", f"FACTOR = {factor}\n")
        code = b"def scaled(n):\n    return n + n\n"
        result = api.verify(
            "scaled.py::scaled", [code], SETTINGS, timing=False, workspace=workspace
        )
        return result.candidates[0].verdict

    own_project.write("scaled.py", SCALED)
    assert [judged(2), judged(3)] == ["same", "different"]


def test_a_confined_workspace_refuses_a_project_or_a_link_outside(
    own_project, workspace, tmp_path_factory
):
    other = tmp_path_factory.mktemp("other") / "slow.py"
    other.write_text(ORIGINAL)
    with pytest.raises(api.BadInput, match="may be read"):
        api.verify(f"{other}::dedupe", [b""], SETTINGS, workspace=workspace)
    own_project.source.unlink()
    own_project.source.symlink_to(other)
    with pytest.raises(api.BadInput, match="may be read"):
        api.verify_since("HEAD", SETTINGS, workspace=workspace)


@pytest.mark.parametrize("name", ["slow.py", "rates.json", "ignored.log"])
def test_an_edit_before_the_delivery_voids_a_servers_verdict(
    own_project, workspace, monkeypatch, name
):
    monkeypatch.setattr(Jobs, "workspace", workspace)
    own_project.write(".git/info/exclude", "*.log")
    own_project.source.write_text(f"# A remark.\n{ORIGINAL}")
    job = ServerJob()
    job.future.set_result(Jobs(SETTINGS).review(job, "HEAD", SETTINGS, timing=False))
    own_project.write(name, FILE_REORDERS)
    if name == "ignored.log":
        assert asyncio.run(job.result()).verdict == "same"
    else:
        with pytest.raises(api.BadInput, match=f"{name} has been edited"):
            asyncio.run(job.result())


def test_a_change_cannot_allow_itself_a_difference(own_project, workspace):
    own_project.source.write_text(FILE_REORDERS)
    own_project.write("pyproject.toml", '[tool.optimize]\nallow = ["order"]\n')
    review = api.verify_since("HEAD", SETTINGS, timing=False, workspace=workspace)
    assert review.verdict == "different"
    assert "Ignored the edit of `allow`" in review.notes[-1]


def test_a_buffer_is_judged_as_a_whole(own_project, workspace):
    path = own_project.write("slow.py", f"{ORIGINAL}\n\ndef _key(item):\n    return item\n")
    without_the_helper = PATCHED.replace("fromkeys(items)", "fromkeys(map(_key, items))")
    review = api.verify_buffer(path, without_the_helper.encode(), SETTINGS, workspace=workspace)
    assert "NameError" in review.counterexample.candidate


def test_a_command_may_be_longer_than_a_files_name(own_project, workspace, monkeypatch):
    monkeypatch.setattr(Jobs, "workspace", workspace)
    own_project.source.write_text(FILE_REORDERS)
    script = f"import slow; print(slow.dedupe({[2, 1] * 99}), 1/2)"
    settings = replace(SETTINGS, workload=f"python -c '{script}'")
    review = Jobs(settings).review(ServerJob(), "HEAD", settings, timing=False)
    assert review.verdict == "different"


def test_a_new_script_drives_both_versions_unless_the_change_imports_it(own_project, workspace):
    settings = replace(SETTINGS, workload="python drive.py")
    own_project.write("drive.py", "import slow\n\nprint(slow.dedupe([2, 1, 2]))\n")
    own_project.source.write_text(FILE_REORDERS)
    review = api.verify_since("HEAD", settings, workspace=workspace)
    assert review.verdict == "different"
    assert "drive.py is new, and drives both versions." in review.notes

    own_project.source.write_text(f"{ORIGINAL}\n\ndef run():\n    import drive\n")
    with pytest.raises(api.BadInput, match="can't open file"):
        api.verify_since("HEAD", settings, workspace=workspace)
