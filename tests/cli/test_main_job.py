import json
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.cli.project import (
    CRITIQUE,
    ORIGINAL,
    REORDERS,
    RIGHT,
    TARGET,
    WRONG,
    fenced,
    make_project,
)
from tests.scripted_server import serve

SCHEMA = Path(__file__).parents[2] / "docs" / "events.schema.json"
KEY = "sk-planted-0123456789abcdef"
BROKEN_CORRECTION = "def dedupe(items):\n    return list(dict.fromkeys(items))[:3]\n"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """One run: a fast but wrong reply, a right one, and a "correction" that breaks it."""
    with make_project(tmp_path_factory.mktemp("story")) as project, serve() as server:
        project.script(server, fenced(WRONG), fenced(RIGHT), fenced(BROKEN_CORRECTION), hosted=True)
        project.env["OPENAI_API_KEY"] = KEY
        finished = project.run(TARGET, "--rounds", "3", "--events")
        yield project, server, finished, finished.documents[-1]["result"]


def test_a_wrong_reply_is_rejected_and_its_counterexample_is_in_the_next_prompts(story):
    _, server, _, result = story
    first = result["candidates"][0]
    assert first["verdict"] == "different"
    call = first["counterexample"]["call"]
    critique_prompt, refine_prompt = server.prompts[1:3]
    assert call in critique_prompt
    assert call in refine_prompt
    assert CRITIQUE in refine_prompt


def test_a_right_reply_wins_and_a_broken_correction_does_not_displace_it(story):
    project, _, finished, result = story
    assert [each["verdict"] for each in result["candidates"]] == [
        "different",
        "faster",
        "different",
    ]
    assert (finished.code, result["outcome"], result["confirmed"]) == (0, "improved", True)
    assert "+    return list(dict.fromkeys(items))\n" in result["diff"]
    assert result["speedup"]["low"] > 1.1
    assert not result["applied"]
    assert project.source.read_text() == ORIGINAL


def test_every_event_fits_the_published_schema_and_one_result_ends_them(story):
    _, _, finished, _ = story
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
    for event in finished.documents:
        validator.validate(event)
    names = [event["event"] for event in finished.documents]
    assert (names[0], names[-1], names.count("result")) == ("started", "result", 1)


def test_the_record_holds_the_whole_run_and_no_key(story):
    project, server, finished, result = story
    folder = project.root / result["run_dir"]
    recorded = [json.loads(line) for line in (folder / "events.jsonl").read_text().splitlines()]
    assert recorded == [each for each in finished.documents if each["event"] != "progress"]
    assert sum(each["event"] == "prompt" for each in recorded) == len(server.prompts)
    assert json.loads((folder / "result.json").read_text()) == {"schema": 1, **result}
    assert KEY in server.keys[0]
    assert KEY not in json.dumps(server.requests) + finished.stdout + finished.stderr
    assert not [path for path in folder.rglob("*.*") if KEY in path.read_text()]


def test_git_ignores_the_record_and_takes_its_patch(story):
    project, _, _, result = story

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=project.root, text=True)

    git("init", "--quiet")
    assert ".optimize" not in git("status", "--porcelain")
    assert "slow.py" in git("apply", "--check", "--stat", f"{result['run_dir']}/patch.diff")


def test_pytest_benchmark_compares_the_saved_timings(story):
    project, _, _, result = story
    saved = f"{result['run_dir']}/timings/0002_confirmed.json"
    table = subprocess.check_output(
        [sys.executable, "-m", "pytest_benchmark", "compare", saved], cwd=project.root, text=True
    )
    workload = "{workload}-{size}".format(**result["speedup"])
    assert table.index(f"candidate[{workload}]") < table.index(f"original[{workload}]")


def test_a_near_miss_is_offered_with_a_command_that_takes_it(project, model_server):
    project.script(model_server, fenced(REORDERS))
    offered = project.run(TARGET, "--rounds", "1", "--apply", "--assume", "len(items) != 7")
    assert offered.code == 1
    assert "dedupe([" in offered.stdout
    assert project.source.read_text() == ORIGINAL

    (command,) = (line for line in offered.stdout.splitlines() if "optimize verify" in line)
    assert "--allow order --assume 'len(items) != 7'" in command
    taken = project.run(*shlex.split(command)[1:])
    assert taken.code == 0
    assert "sorted(set(items))" in project.source.read_text()
    assert len(model_server.requests) == 1


def test_each_target_gets_a_document_and_is_found_again_after_a_patch(project, model_server):
    project.write("slow.py", ORIGINAL + ORIGINAL.partition("\n")[2].replace("dedupe", "distinct"))
    project.script(model_server, fenced(RIGHT), fenced(RIGHT.replace("dedupe", "distinct")))
    finished = project.run(
        "slow.py:5", "slow.py::absent", "slow.py:17", "--rounds", "1", "--apply", "--json"
    )
    first, missing, second = finished.documents
    assert finished.code == 2
    assert (first["target"], second["target"]) == (TARGET, "slow.py::distinct")
    assert "absent" in missing["error"]["message"]
    assert first["applied"]
    assert second["applied"]
    assert project.source.read_text().count("dict.fromkeys") == 2


def test_a_function_that_cannot_be_judged_costs_no_model_call(project, model_server):
    project.write("dice.py", "import os\n\ndef roll(n: int) -> bytes:\n    return os.urandom(8)\n")
    project.script(model_server, fenced(RIGHT))
    finished = project.run("dice.py::roll", "--json")
    assert (finished.code, finished.json["outcome"]) == (3, "unverified")
    assert not model_server.requests
