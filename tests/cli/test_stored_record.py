"""records/ holds runs as a release wrote them, less their reports. They are never rewritten."""

import json
import os
import resource
import shutil
import signal
from pathlib import Path

import pytest

from optimizer.record.encoding import event_line
from optimizer.record.reader import find_run
from tests.cli.project import ORIGINAL, PATCHED, RIGHT, fenced

STORED = Path(__file__).with_name("records") / "format-1"
RUN = "20270101-073503-6c16"


@pytest.fixture(autouse=True)
def stored_run(project):
    shutil.copytree(STORED, project.root / ".optimize" / "runs" / RUN)


def facts(value, place=()):
    if not isinstance(value, dict | list):
        return {(place, value)}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {fact for key, part in parts for fact in facts(part, (*place, key))}


def test_every_event_is_read_with_all_that_it_holds():
    stored = [json.loads(line) for line in (STORED / "events.jsonl").read_text().splitlines()]
    read = [json.loads(event_line(event)) for event in find_run(STORED, STORED).events()]
    assert stored[-1]["event"] == "result"
    assert facts(stored) - facts(read) == set()


def test_its_patch_applies(project):
    applied = project.run("apply", RUN, "--json").json
    assert applied["diff"] == (STORED / "patch.diff").read_text()
    assert project.source.read_text() == PATCHED


def test_it_resumes_with_its_rounds_and_its_settings(project, model_server):
    project.script(model_server, fenced(RIGHT))
    result = project.run("--resume", "--rounds", "2", "--apply", "--json").json
    assert [each["verdict"] for each in result["candidates"]] == ["different", "faster"]
    assert (result["criteria"]["seed"], result["criteria"]["assume"]) == (7, ["len(items) != 7"])
    assert project.source.read_text() == PATCHED
    assert not model_server.requests


@pytest.mark.parametrize("hard_link", [False, True])
def test_a_disk_that_fills_while_it_is_applied_leaves_the_source_whole(project, hard_link):
    if hard_link:
        os.link(project.source, project.root / "link.py")
    room = (len(PATCHED) - 10,) * 2
    process = project.start(
        "apply", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room)
    )
    failed = project.finish(process)
    assert failed.code == 2
    assert "slow.py cannot be written" in failed.stderr
    assert project.source.read_text() == ORIGINAL


def test_a_kill_while_it_is_applied_leaves_the_source_whole(project):
    project.write("sitecustomize.py", "import os\nos.fsync = lambda _: os.kill(os.getpid(), 9)\n")
    project.env["PYTHONPATH"] = str(project.root)
    assert project.run("apply").code == -signal.SIGKILL
    assert project.source.read_text() == ORIGINAL

    del project.env["PYTHONPATH"]
    assert project.run("apply").code == 0
    assert project.source.read_text() == PATCHED
