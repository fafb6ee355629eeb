import json
import re
import signal
from pathlib import Path

import jsonschema
import pytest

from optimizer import api
from tests.cli.project import ORIGINAL, RIGHT, TARGET, fenced
from tests.scan.repository import git
from tests.scripted_server import prompt_of

EVENTS = json.loads((Path(__file__).parents[2] / "docs" / "events.schema.json").read_bytes())
NEEDED = """
def sums(xs: list[int]) -> list[int]:
    return [a + b for a in xs for b in xs]

def distance(a: str, b: str) -> int:
    row = list(range(len(b) + 1))
    for x in a:
        new = [row[0] + 1]
        for j, y in enumerate(b):
            new.append(min(row[j] + (x != y), row[j + 1] + 1, new[j] + 1))
        row = new
    return row[-1]

def score(rows: list[int], rules: list[int]) -> int:
    total = 0
    for row in rows:
        for rule in rules:
            total ^= row * rule >> 3
    return total

def chunks(xs: list[int]) -> list[list[int]]:
    return [xs[i : i + 4] for i in range(0, len(xs), 4)]
"""


def test_a_scan_flags_the_accident_and_goes_on_past_bad_files(project):
    project.write("needed.py", NEEDED)
    project.write("broken.py", "def f(:\n")
    project.write("hangs.py", f"while True: pass\n{ORIGINAL}")
    project.write("crashes.py", f"import os\nos.abort()\n{ORIGINAL}")
    project.write("refuses.py", ORIGINAL.replace("unique = []", "raise ValueError('no')"))
    for name in ("ignored.py", "excluded.py"):
        project.write(name, ORIGINAL)
    project.write(".gitignore", "ignored.py\n")
    project.write("pyproject.toml", '[tool.optimize]\nexclude = ["excluded.py"]\n')
    done = project.run("scan", "--json", "--import-time", "2", "--jobs", "2")
    [finding] = done.json["findings"]
    assert (finding["target"], finding["line"], finding["kind"]) == (TARGET, 7, "growth")
    assert finding["command"] == f"optimize {TARGET}"
    assert (done.code, done.json["measured"]) == (1, 5)
    reasons = {each["target"]: each["reason"] for each in done.json["skipped"]}
    assert "syntax error" in reasons.pop("broken.py")
    assert "ValueError" in reasons.pop("refuses.py::dedupe")
    assert set(reasons) == {"crashes.py::dedupe", "hangs.py::dedupe"}
    assert all("cannot be imported" in reason for reason in reasons.values())

    again = project.run("scan", "--events", "--import-time", "2", "--fail-on", "regression")
    for event in again.documents:
        jsonschema.validate(event, EVENTS)
    result = again.documents[-1]["result"]
    assert (again.code, result["cached"], result["findings"]) == (2, 6, [finding])


def test_the_cache_follows_the_code_that_a_function_runs(project):
    project.write("search.py", "def has(items, item):\n    return item in items\n")
    code = ORIGINAL.replace(
        "item not in unique", "not search.has(unique, item) and item in items[:1] + [item]"
    )
    project.write("slow.py", f"import search\n{code}")
    assert project.run("scan").stdout.startswith("slow.py:8:9: growth: dedupe takes ")

    project.write("slow.py", f"import search\ndef other(): pass\n{code}")
    moved = project.run("scan", "--json").json
    assert (moved["cached"], moved["findings"][0]["line"]) == (1, 9)

    project.write("search.py", "def has(items, item):\n    return item in items[-1:]\n")
    mended = project.run("scan", "--json")
    assert (mended.code, mended.json["cached"], mended.json["measured"]) == (0, 0, 1)


@pytest.mark.parametrize(
    ("lookup", "name", "content"),
    [
        ("int(Path(__file__).with_name('window.txt').read_text())", "window.txt", "{}"),
        ("importlib.import_module('win' + 'dow').SIZE", "window.py", "SIZE = {}"),
    ],
)
def test_the_cache_follows_what_the_syntax_does_not_show(project, lookup, name, content):
    head = f"import importlib\nfrom pathlib import Path\nWINDOW = {lookup}\n"
    project.write("slow.py", head + ORIGINAL.replace("in unique", "in unique[-WINDOW:]"))
    project.write(name, content.format(1))
    assert project.run("scan", "slow.py").code == 0
    project.write(name, content.format(10**6))
    assert project.run("scan", "slow.py").code == 1


def test_the_cache_follows_what_fills_a_registry(project):
    code = "RULES = []\ndef failing(items: list[int]):\n"
    code += "    return [x for x in items for rule in RULES if rule(x, items[:9])]\nimport rules\n"
    project.write("slow.py", code)
    for rule in ("x < 0", "items.count(x) > 1"):
        project.write("rules.py", f"import slow\nslow.RULES.append(lambda x, items: {rule})\n")
        done = project.run("scan", "slow.py", "--json")
        assert (done.json["cached"], done.json["measured"]) == (0, 1)


def test_an_edit_during_a_scan_leaves_nothing_stale_in_the_cache(project, monkeypatch):
    project.write("search.py", "def has(items, item):\n    return item in items[-1:]\n")
    code = ORIGINAL.replace("item not in unique", "not search.has(unique or unique[:], item)")
    project.write("slow.py", f"import search\n{code}")
    project.write("first.py", ORIGINAL)

    def edit(event):
        if getattr(event, "target", "") == "first.py::dedupe":
            project.write("search.py", "def has(items, item):\n    return item in items\n")

    monkeypatch.chdir(project.root)
    api.scan(["first.py", "slow.py"], on_event=edit)
    assert project.run("scan", "slow.py").code == 1


def test_a_lazy_global_and_a_metaclass_are_no_obstacle(project):
    lazy = "class Lazy:\n    __class__ = property(lambda self: 1 / 0)\nsettings = Lazy()\n"
    lazy += "class Meta(type): pass\n"
    code = ORIGINAL.replace(": list[int]", "").replace("in items", "in items.copy()")
    project.write("slow.py", lazy + code)
    assert project.run("scan", "slow.py").code == 1


def test_a_loop_over_a_frames_rows_is_flagged_with_no_workload(project):
    code = """import pandas as pd
def total(orders: pd.DataFrame):
    cents = 0
    for _, row in orders.iterrows():
        cents += row["price"] * row["count"]
    return cents
def by_place(orders: pd.DataFrame):
    cents = 0
    for place in range(len(orders)):
        cents += orders.iloc[place]["price"]
    return cents
def top(orders: pd.DataFrame):
    return [row["price"] for _, row in orders.head(10).iterrows()]
"""
    project.write("slow.py", code)
    findings = project.run("scan", "slow.py", "--json").json["findings"]
    assert {(each["kind"], each["line"]) for each in findings} == {("rows", 4), ("rows", 9)}


def test_code_that_is_nested_too_deeply_is_skipped(project):
    project.write("slow.py", "def f(xs):\n    for x in xs:\n        xs = xs" + " + x" * 2500)
    assert "nested too deeply" in project.run("scan").stdout


def test_what_time_did_not_allow_does_not_pass_as_fine(project):
    done = project.run("scan", "--max-time", "0.01")
    assert done.code == 3
    assert f"skipped {TARGET}: --max-time ran out" in done.stdout


def test_a_function_that_only_waits_does_not_hold_up_the_scan(project, monkeypatch):
    monkeypatch.setattr("optimizer.scan.functions.examination._SECONDS", 0.0)
    waits = ORIGINAL.replace(
        "    unique = []", "    __import__('select').select([], [], [])\n    unique = []"
    )
    files = project.write("a.py", waits), project.source
    scan = api.scan(
        files, api.Settings(sandbox="local"), api.ScanOptions(import_time=5, cache_dir=None)
    )
    assert ([each.reason for each in scan.skipped], len(scan.findings)) == (["it took over 5 s"], 1)


def test_an_interrupted_scan_still_reports(project):
    project.write("slow.py", f"while True: pass\n{ORIGINAL}")
    process = project.start("scan", "--events")
    assert json.loads(process.stdout.readline())["event"] == "selected"
    process.send_signal(signal.SIGINT)
    done = project.finish(process)
    assert done.code == 130
    assert done.documents[-1]["event"] in ("result", "error")


def test_a_workload_flags_where_its_time_goes(project):
    project.write(
        "app.py", "def work():\n    sum(range(30_000_000))\ndef rest(): pass\nwork(), rest()\n"
    )
    done = project.run("scan", "app.py", "--workload", "python app.py", "--json")
    assert [(f["target"], f["kind"]) for f in done.json["findings"]] == [("app.py::work", "hot")]


@pytest.mark.parametrize(
    "arguments",
    [
        ["nowhere"],
        ["--shard", "3/2"],
        ["--fail-on", "slow"],
        ["--since", "main"],
        ["--apply"],
        ["--exclude", "!"],
        ["right.py", "--example", "dedupe(["],
        ["right.py", "--allow", "bogus"],
        ["right.py", "--also", "text=slow.py"],
    ],
)
def test_bad_usage_is_explained(project, arguments):
    done = project.run("scan", "--format", "json", *arguments)
    assert done.code == 2
    assert done.json["error"]["message"]


def test_a_file_is_fixed_in_one_patch_under_one_budget(project, model_server):
    twins = [ORIGINAL.replace("dedupe", name) for name in ("first", "second", "third")]
    project.write("slow.py", "\n\n".join(twins))
    rewrite = "def {}(items):\n    return list(dict.fromkeys(items))\n"
    project.script(model_server, "")
    # They are taken by their measured times, and so in any order.
    model_server.replies = lambda request: fenced(
        rewrite.format(re.search(r"def (first|second|third)", prompt_of(request))[1])
    )
    done = project.run("slow.py", "--rounds", "1", "--max-calls", "2", "--json")
    assert [each["outcome"] for each in done.json["fixes"]] == ["improved", "improved"]
    assert len(done.json["not_tried"]) == 1
    assert "fromkeys" not in project.source.read_text()
    git(project, "apply", "--check", done.json["patch"])
    assert project.run("apply").code == 0
    assert project.source.read_text().count("fromkeys") == 2


def test_an_import_that_was_mended_is_tried_again(project):
    project.write("slow.py", f"open(__file__.replace('.py', '.txt')).close()\n{ORIGINAL}")
    assert project.run("scan", "slow.py").code == 3
    project.write("slow.txt", "data")
    assert project.run("scan", "slow.py").code == 1


def test_a_malformed_pattern_is_passed_over_only_in_an_ignore_file(project):
    project.write(".gitignore", "build\\\n!\n[z-a]\nslow.py\n")
    done = project.run("scan", "--json")
    assert (done.code, done.json["files"]) == (0, 3)
    project.write("pyproject.toml", '[tool.optimize]\nexclude = ["!"]\n')
    assert project.run("scan").code == 2


def test_an_unknown_setting_is_noted_with_no_suspect(project):
    project.write("pyproject.toml", "[tool.optimize]\nexclud = []\n")
    assert "Ignored `exclud`" in project.run("scan", "right.py").stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
def test_a_report_that_cannot_be_written_ends_the_events_in_one_error(project):
    done = project.run("scan", "right.py", "--events", "--output", "/dev/full")
    assert (done.code, [each["event"] for each in done.documents]) == (2, ["selected", "error"])


def test_no_file_is_written_if_another_changed_during_the_fix(project, model_server):
    other = project.write("twin.py", ORIGINAL)

    def edit_and_reply(request):
        if len(model_server.requests) > 1:
            other.write_text(f"{ORIGINAL}# edited\n")
        return fenced(RIGHT)

    project.script(model_server, fenced(RIGHT))
    model_server.replies = edit_and_reply
    done = project.run("slow.py", "twin.py", "--rounds", "1", "--apply", "--json")
    assert (done.code, done.json["applied"], project.source.read_text()) == (2, False, ORIGINAL)
    assert "twin.py has changed" in done.json["error"]["message"]
    other.write_text(ORIGINAL)
    applied = project.run("apply", str(Path(done.json["patch"]).parent), "--json")
    assert sorted(applied.json["paths"]) == ["slow.py", "twin.py"]
    assert all("fromkeys" in each.read_text() for each in (project.source, other))


def test_winners_that_differ_only_together_give_no_patch(project, model_server):
    project.write("twin.py", f"import slow\n{ORIGINAL.replace('dedupe', 'twin')}")
    adds = f"{RIGHT.replace('dedupe', '_fast')}def dedupe(items):\n    return _fast(items)\n"
    relies = "def twin(items):\n    return list(dict.fromkeys(items))[hasattr(slow, '_fast') :]\n"
    project.script(model_server, "")
    model_server.replies = lambda body: fenced(relies if "def twin" in prompt_of(body) else adds)
    done = project.run("slow.py", "twin.py", "--rounds", "1", "--apply", "--json")
    assert [each["outcome"] for each in done.json["fixes"]] == ["improved", "improved"]
    assert (done.code, done.json["patch"], project.source.read_text()) == (1, None, ORIGINAL)
    assert "different" in done.json["error"]["message"]
