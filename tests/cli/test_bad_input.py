"""`Project.finish` also checks each of these for a traceback and for anything left behind."""

import os
import socket

import pytest

from tests.cli.project import ORIGINAL, TARGET, fenced

VERIFY = ("verify", TARGET, "--candidate", "right.py")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent.py::f"], "absent.py does not exist"),
        (["slow.py::dedup"], "Did you mean slow.py::dedupe?"),
        (["slow.py:1"], "not in a function"),
        ([], "Name a function"),
        ([TARGET, "--max-time", "soon"], "such as 90, 90s"),
        ([*VERIFY, "--min-speedup", "nan"], "not a finite number"),
        (["verify", TARGET, "--candidate", "absent.py"], "no candidate file absent.py"),
        ([*VERIFY, "--stdin", "--apply"], "--apply cannot be used with --stdin"),
        ([*VERIFY, "--python", "absent/python"], "absent/python"),
        ([*VERIFY, "--allow", "anything"], "anything"),
        (["--resume"], "no run to resume"),
        (["apply"], "There is no run"),
    ],
)
def test_bad_usage_gets_one_message_and_exit_code_2(project, arguments, said):
    finished = project.run(*arguments)
    assert (finished.code, finished.stdout) == (2, "")
    assert finished.stderr.count("error: ") == 1
    assert said in finished.stderr


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def dedupe(items:\n", "syntax error on line 1"),
        (f"import not_installed\n{ORIGINAL}", "No module named 'not_installed'"),
    ],
    ids=["syntax", "import"],
)
def test_a_module_that_does_not_load_shows_its_error(project, model_server, source, said):
    project.write("slow.py", source)
    project.script(model_server, "unused")
    finished = project.run(TARGET, "--apply", "--json")
    assert finished.code == 2
    assert said in finished.json["error"]["message"]
    assert project.source.read_text() == source
    assert not model_server.requests


def test_a_usage_error_is_an_event_where_events_were_asked_for(project):
    finished = project.run(TARGET, "--events", "--round", "2")
    assert (finished.code, finished.json["event"]) == (2, "error")
    assert "--rounds" in finished.json["error"]["message"]


def test_an_unreachable_model_is_exit_code_3(project):
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{never_listening.getsockname()[1]}/v1"
        finished = project.run(TARGET, "--model", "openai/m", "--api-base", url, "--apply")
    assert finished.code == 3
    assert "error: Could not reach openai/m" in finished.stderr
    assert project.source.read_text() == ORIGINAL


def test_a_missing_key_is_named(project):
    finished = project.run(TARGET, "--model", "openai/gpt-4o", "--apply", "--json")
    assert finished.code == 3
    assert "OPENAI_API_KEY" in finished.json["error"]["hint"]
    assert project.source.read_text() == ORIGINAL


def test_replies_with_no_code_or_that_loop_or_eat_memory_get_verdicts(project, model_server):
    loops = "def dedupe(items):\n    while True:\n        pass\n"
    eats = "def dedupe(items):\n    kept = []\n    while True:\n        kept.append(b'x' * 10**8)\n"
    project.script(model_server, "I would rather not.", fenced(loops), fenced(eats))
    finished = project.run(TARGET, "--rounds", "3", "--apply", "--json")
    assert (finished.code, finished.json["outcome"]) == (1, "unchanged")
    no_code, *runaways = finished.json["candidates"]
    assert no_code["verdict"] == "invalid"
    assert "no code" in no_code["reason"]
    assert [each["verdict"] for each in runaways] == ["different", "different"]
    assert project.source.read_text() == ORIGINAL


def test_a_record_that_cannot_be_written_names_the_option(project):
    finished = project.run(*VERIFY, "--report-dir", "slow.py/runs")
    assert finished.code == 3
    assert "--report-dir" in finished.stderr


@pytest.mark.parametrize("arguments", [[], ["verify", "--candidate", "right.py"]])
def test_a_closed_standard_input_is_explained(project, arguments):
    process = project.start(*arguments, TARGET, "--stdin", preexec_fn=lambda: os.close(0))
    done = project.finish(process)
    assert done.code == 2
    assert "Standard input" in done.stderr
