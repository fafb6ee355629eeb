import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from optimizer.errors import BadInput, Unavailable
from optimizer.model.choose import open_model
from optimizer.model.text import MAX_REPLY_CHARS
from optimizer.model.types import Message, OutOfTime, Request
from tests.cli.project import PATCHED, RIGHT, TARGET, fenced, make_project


def ask(command, text="Make it faster.", timeout=None):
    messages = (Message("system", "Be brief."), Message("user", text))
    model = open_model(f"cmd:{command}", None, print)
    return model.complete([Request(messages, 100, 0.5, 7, timeout=timeout)])[0]


@pytest.fixture
def held(tmp_path):
    """A pipe that a program holds open, and a function that waits for its next bytes or its end."""
    os.mkfifo(path := tmp_path / "held")
    end = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    yield path, lambda: os.read(end, 99) if select.select([end], [], [], 60)[0] else None
    os.close(end)


def test_the_prompt_goes_in_and_the_reply_comes_out():
    reply = ask("cat; echo noise >&2", "é \ud800 $(exit 1)")
    assert reply.text == "[system]\nBe brief.\n\n[user]\né \\ud800 $(exit 1)\n"
    assert not reply.cut_off


def test_a_program_need_not_read_a_long_prompt():
    assert ask("printf '<think>hm</think>ok\\377'", "x" * 1_000_000).text == "ok\ufffd"


def test_it_runs_in_an_empty_folder_that_is_then_removed():
    folder = Path(ask("pwd; ls -A").text.strip())
    assert folder.is_absolute()
    assert not folder.is_relative_to(Path.cwd())
    assert not folder.exists()


def test_a_failure_gives_its_cause_and_no_key(monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-very-secret-key")
    with pytest.raises(Unavailable, match=r"exit code 4\. bad \[hidden\]$"):
        ask("echo half; echo bad $MY_KEY >&2; exit 4")


def test_endless_output_is_cut_off():
    reply = ask("yes")
    assert (len(reply.text), reply.cut_off) == (MAX_REPLY_CHARS, True)


def test_the_time_limit_ends_it():
    with pytest.raises(OutOfTime):
        ask("sleep 600", timeout=0.1)


def test_nothing_that_it_started_outlives_the_reply(held):
    path, read = held
    assert ask(f"exec 3>{path}; sleep 600 & echo ok").text == "ok\n"
    assert read() == b""


def test_an_interrupt_ends_it_with_its_children(held):
    path, read = held
    script = (
        "from optimizer.model.choose import open_model\n"
        "from optimizer.model.types import Request\n"
        f"model = open_model('cmd:exec >{path}; sleep 600 & sleep 0.2; echo up; wait', None, id)\n"
        "model.complete([Request((), 9, 0, 0)])"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as process:
        assert read() == b"up\n"
        process.send_signal(signal.SIGINT)
    assert read() == b""


def test_an_empty_command_is_bad_input():
    with pytest.raises(BadInput, match="names no"):
        ask(" ")


def test_a_run_uses_the_named_program_and_never_the_projects(tmp_path):
    with make_project(tmp_path) as project:
        planted = f"cmd:touch {tmp_path / 'planted'}"
        project.write("pyproject.toml", f"[tool.optimize]\nmodel = '{planted}'\n")
        project.write(".env", f"OPTIMIZE_MODEL='{planted}'\n")
        model = f"cmd:cat {project.write('reply.txt', fenced(RIGHT))}"
        result = project.run(TARGET, "--model", model, "--rounds", "1", "--apply", "--json").json
    assert project.source.read_text() == PATCHED
    assert any("Ignored `model`" in note for note in result["notes"])
    assert not (tmp_path / "planted").exists()
