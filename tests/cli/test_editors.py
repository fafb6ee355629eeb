"""The command as an editor runs it, and the tasks of docs/editors.md as they are printed there."""

import json
import re
from pathlib import Path

from tests.cli.project import ORIGINAL, RIGHT, fenced

PAGE = (Path(__file__).parents[2] / "docs" / "editors.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_an_unsaved_buffer_is_judged_and_gets_edits(project):
    arguments = ["slow.py:7", "--candidate", "right.py", "--no-timing", "--stdin", "--json"]
    [edit] = project.run("verify", *arguments, stdin="# not saved 🙂\n" + ORIGINAL).json["edits"]
    assert edit == {
        "range": {"start": {"line": 5, "character": 0}, "end": {"line": 10, "character": 0}},
        "newText": "    return list(dict.fromkeys(items))\n",
    }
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
