"""What can befall a run. `Project.finish` checks each time that nothing of it is left."""

import json
import resource
import signal
import threading
from contextlib import closing

import docker
import pytest

from optimizer import api
from optimizer.errors import Unavailable
from optimizer.events import Started
from tests.cli.project import ORIGINAL, PATCHED, RIGHT, TARGET, WRONG, fenced, make_project
from tests.sandbox.driving import containers_under, eventually, require


def reaches(process, stage):
    return any(json.loads(line).get("stage") == stage for line in process.stdout)


def verdicts(result):
    return [each["verdict"] for each in result["candidates"]]


def test_a_run_that_is_killed_at_every_stage_in_turn_loses_no_round(project, model_server):
    # The wrong reply is given once, before the first kill. Only the records can keep it.
    project.script(model_server, fenced(WRONG), fenced(RIGHT))
    options = ("--rounds", "2", "--apply", "--events")
    stages = ("critique", "baseline", "profile", "prepare", "propose", "judge", "confirm")
    for number, stage in enumerate(stages):
        process = project.start("--resume" if number else TARGET, *options)
        assert reaches(process, stage), stage
        process.kill()
        process.wait()
        eventually(lambda pid=process.pid: not project.leftovers(pid))
        assert project.finish(process).code == -signal.SIGKILL
        assert project.source.read_text() == ORIGINAL

    result = project.run("--resume", *options).documents[-1]["result"]
    assert (verdicts(result), result["usage"]["calls"]) == (["different", "faster"], 0)
    assert project.source.read_text() == PATCHED


def test_a_container_that_is_stopped_under_a_run_changes_no_verdict(project):
    candidates = ("--candidate=right.py", "--candidate=wrong.py", "--no-timing")
    process = project.start(
        "verify", TARGET, *candidates, "--events", "--sandbox", require("docker")
    )
    for stage in ("baseline", "judge"):
        assert reaches(process, stage)
        # Held still, so that the run cannot end first.
        process.send_signal(signal.SIGSTOP)
        try:
            with closing(docker.from_env()) as client:
                running = [c for c in containers_under(project.scratch) if c["State"] == "running"]
                assert running
                for container in running:
                    client.api.kill(container)
        finally:
            process.send_signal(signal.SIGCONT)
    result = json.loads(process.stdout.readlines()[-1])["result"]
    assert (project.finish(process).code, verdicts(result)) == (1, ["same", "different"])


def test_a_disk_that_fills_ends_the_run_and_its_record_resumes(project, model_server):
    project.script(model_server, fenced(WRONG))
    scripted = model_server.replies

    def fill_the_disk_before_the_second_reply(request):
        if len(model_server.requests) == 1:
            return scripted(request)
        [events] = project.root.glob(".optimize/runs/*/events.jsonl")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (events.stat().st_size + 1000,) * 2)
        return "More words than there is room for. " * 100

    model_server.replies = fill_the_disk_before_the_second_reply
    process = project.start(TARGET, "--rounds", "2", "--apply")
    failed = project.finish(process)
    assert failed.code == 3
    assert "Cannot write the run's record" in failed.stderr
    assert project.source.read_text() == ORIGINAL
    [events] = project.root.glob(".optimize/runs/*/events.jsonl")
    assert json.loads(events.read_text().splitlines()[-1])["event"] == "error"

    resumed = project.run("--resume", "--rounds", "1", "--json").json
    assert (verdicts(resumed), resumed["usage"]["calls"]) == (["different"], 0)


def test_a_record_that_fails_after_the_patch_was_applied_says_so(project, monkeypatch):
    def block_the_result(event):
        if isinstance(event, Started):
            (event.run_dir / "result.json").mkdir()

    monkeypatch.chdir(project.root)
    with pytest.raises(Unavailable, match=r"The patch was applied to slow\.py"):
        api.verify(TARGET, ["right.py"], timing=False, apply=True, on_event=block_the_result)
    assert project.source.read_text() == PATCHED


def test_of_two_runs_on_one_file_the_later_keeps_its_patch_and_writes_nothing(
    project, model_server
):
    second_has_asked, first_has_ended = threading.Event(), threading.Event()

    def reply(request):
        if request["model"] == "scripted":
            second_has_asked.wait(180)
            return fenced(RIGHT)
        second_has_asked.set()
        first_has_ended.wait(180)
        return fenced("def dedupe(items):\n    return [*dict.fromkeys(items)]\n")

    with make_project(project.root) as twin:
        project.script(model_server)
        twin.script(model_server)
        model_server.replies = reply
        arguments = (TARGET, "--rounds", "1", "--apply", "--json")
        other = "--model", model_server.command("other")
        processes = project.start(*arguments), twin.start(*arguments, *other)
        try:
            first = project.finish(processes[0])
        finally:
            first_has_ended.set()
            second = twin.finish(processes[1])

    assert (first.code, second.code) == (0, 2)
    assert project.source.read_text() == PATCHED
    assert "has changed since" in second.json["error"]["message"]
    [kept] = {*project.root.glob(".optimize/runs/*")} - {project.root / first.json["run_dir"]}
    assert "[*dict" in (kept / "best.py").read_text()
    assert "list(dict" in (project.root / first.json["run_dir"] / "best.py").read_text()
