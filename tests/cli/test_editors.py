"""Runs the set-ups of docs/editors.md, as they are printed there."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.project import ORIGINAL, RIGHT, fenced

PAGE = (Path(__file__).parents[2] / "docs" / "editors.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.mark.skipif(not shutil.which("nvim"), reason="Neovim is not installed")
def test_neovim_rewrites_the_function_under_the_cursor_in_an_unsaved_buffer(project, model_server):
    project.script(model_server, fenced(RIGHT))
    project.write("plugin.lua", block("lua"))
    commands = [
        "luafile plugin.lua",
        "call append(1, '# not saved 🙂')",
        "7",
        "Optimize --rounds 1",
        "let tick = b:changedtick | call wait(90000, 'b:changedtick > tick')",
        "write buffer.txt",
        "quitall!",
    ]
    subprocess.run(
        ["nvim", "--headless", "--clean", "-n", "slow.py", *(f"+{each}" for each in commands)],
        cwd=project.root,
        env=project.env,
        stdin=subprocess.DEVNULL,
        check=True,
        timeout=120,
    )
    assert (project.root / "buffer.txt").read_text() == (
        '"""Lists without repeats."""\n# not saved 🙂\n\n\n'
        "def dedupe(items: list[int]) -> list[int]:\n    return list(dict.fromkeys(items))\n"
    )
    assert project.source.read_text() == ORIGINAL


def test_the_vs_code_tasks_report_one_problem_and_apply_it(project, model_server):
    project.script(model_server, fenced(RIGHT))
    project.env["OPTIMIZE_ROUNDS"] = "1"
    find, apply = json.loads(block("json"))["tasks"]
    target = find["args"][0].replace("${file}", str(project.source)).replace("${lineNumber}", "6")
    found = project.run(target, *find["args"][1:])

    pattern = find["problemMatcher"]["pattern"]
    (problem,) = re.finditer(pattern["regexp"], found.stderr + found.stdout, re.MULTILINE)
    assert (problem[pattern["file"]], problem[pattern["line"]]) == ("slow.py", "4")
    assert problem[pattern["message"]].startswith("improved: dedupe: ")
    assert "In the model's words: Uses a dict." in found.stdout
    assert "saved per call" in found.stdout

    assert project.run(*apply["args"]).code == 0
    assert "dict.fromkeys" in project.source.read_text()
