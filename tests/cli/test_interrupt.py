import json
import signal
import subprocess
import sys

import pytest

from tests.cli.project import ORIGINAL, RIGHT, TARGET, WRONG, fenced
from tests.scripted_server import Stall


def stop_at(project, process, number, **wanted):
    for line in process.stdout:
        if wanted.items() <= json.loads(line).items():
            process.send_signal(number)
            break
    last = json.loads(process.stdout.readlines()[-1])
    return project.finish(process).code, last


def test_an_interrupt_reports_the_best_so_far_and_the_run_resumes(project, model_server):
    project.script(model_server, fenced(RIGHT), Stall())
    process = project.start(TARGET, "--rounds", "2", "--seed", "7", "--apply", "--events")
    code, last = stop_at(project, process, signal.SIGTERM, event="prompt", role="propose", round=2)
    stopped = last["result"]
    assert (code, stopped["outcome"], stopped["interrupted"]) == (130, "improved", True)
    assert not stopped["confirmed"]
    assert project.source.read_text() == ORIGINAL

    with (project.root / stopped["run_dir"] / "events.jsonl").open("a") as events:
        events.write('{"schema": 1, "event": "a line cut short by SIGK')
    project.script(model_server, fenced(WRONG))
    resumed = project.run("--resume", "--rounds", "2", "--apply", "--json").json
    assert [each["verdict"] for each in resumed["candidates"]] == ["faster", "different"]
    assert (resumed["usage"]["calls"], resumed["criteria"]["seed"]) == (1, 7)
    assert resumed["confirmed"]
    assert "dict.fromkeys" in project.source.read_text()
    assert "has changed since" in project.run(TARGET, "--resume").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_during_the_baseline_ends_the_events_with_an_error(project, number):
    project.write("slow.py", f"import time\ntime.sleep(600)\n{ORIGINAL}")
    process = project.start("verify", TARGET, "--candidate", "right.py", "--events")
    code, last = stop_at(project, process, number, event="stage")
    assert (code, last["event"], last["error"]["message"]) == (130, "error", "Interrupted.")


def test_an_interrupted_verify_keeps_the_verdicts_so_far(project):
    project.write("loops.py", "def dedupe(items):\n    while True:\n        pass\n")
    process = project.start(
        "verify", TARGET, "--candidate=right.py", "--candidate=loops.py", "--no-timing", "--events"
    )
    code, last = stop_at(project, process, signal.SIGINT, event="stage", round=2)
    assert code == 130
    assert [each["verdict"] for each in last["result"]["candidates"]] == ["same"]


def test_a_signal_that_arrives_during_garbage_collection_is_not_lost():
    script = """
import gc, signal, time
from optimizer.cli.signals import interrupt_on_signals

def signalled(phase, info):
    gc.callbacks.clear()
    signal.raise_signal(signal.SIGTERM)

interrupt_on_signals()
gc.callbacks.append(signalled)
try:
    gc.collect()
    time.sleep(30)
except KeyboardInterrupt:
    print("interrupted")
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("interrupted\n", "")
