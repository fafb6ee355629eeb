import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import click
import pytest

from optimizer.cli.optimize import COMMANDS, optimize
from tests.cli.project import TARGET

COLOUR = re.compile(r"\x1b\[[\d;]*3\dm")


def on_a_terminal(project, *arguments):
    reader, terminal = pty.openpty()
    project.env["TERM"] = "xterm"
    process = project.start(*arguments, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    # Linux ends a terminal's output with an error, not with an empty read.
    with suppress(OSError), open(reader, "rb", buffering=0) as screen:
        while chunk := screen.read(4096):
            shown += chunk
    project.finish(process)
    return shown.decode()


def test_a_terminal_gets_a_live_view_and_gets_its_cursor_back(project):
    shown = on_a_terminal(project, "verify", TARGET, "--candidate", "wrong.py")
    assert "running the original" in shown
    assert COLOUR.search(shown)
    assert shown.index("\x1b[?25l") < shown.index("\x1b[?25h") < shown.index("slow.py:4:1: ")


def test_no_color_is_honoured(project):
    assert COLOUR.search(on_a_terminal(project, "absent.py::f"))
    project.env["NO_COLOR"] = "1"
    assert not COLOUR.search(on_a_terminal(project, "absent.py::f"))


def test_help_imports_nothing_slow():
    script = "import sys, optimizer.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"rich", "sandbox", "optimizer.api", "libcst"} & set(loaded)


def test_verify_imports_neither_litellm_nor_pydantic(project):
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    finished = project.run("verify", TARGET, "--candidate", "right.py", "--no-timing")
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "optimizer.judge.judge" in imported
    assert not {"litellm", "pydantic"} & imported
    assert "\x1b" not in finished.stdout + finished.stderr


def test_version(project):
    assert project.run("--version").stdout == f"optimize {version('grounded-optimizer')}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ver", "plain,verify"),
        ("slo", "file,slo"),
        ("--rou", "plain,--rounds"),
        ("verify slow.py::dedupe --cand", "plain,--candidate"),
        ("doctor --sandbox lo", "plain,local"),
    ],
)
def test_the_shell_completes_commands_options_and_files(project, typed, offered):
    project.env |= {
        "_OPTIMIZE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"optimize {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert project.run().stdout.split() == [offered]


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_each_command_has_examples_and_its_options_are_in_the_reference(project, name):
    assert "Examples:" in project.run(*name.split(), "--help").stdout
    docs = Path(__file__).parents[2] / "docs"
    reference = (docs / "reference.md").read_text() + (docs / "ci.md").read_text()
    options = [each for each in COMMANDS.get(name, optimize).params if type(each) is click.Option]
    assert not [
        each.opts for each in options if not each.hidden and f"`{each.opts[-1]}" not in reference
    ]
