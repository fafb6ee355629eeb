import json
import os
import time
from pathlib import Path

import pytest

from optimizer import api
from optimizer.api.settings import RUNS, Settings
from optimizer.errors import BadInput
from optimizer.events import Checked
from optimizer.record.writer import save_combined
from optimizer.source.change.apply import digest
from tests.api.recording import CONVERT, FILES, record, write

pytestmark = pytest.mark.usefixtures("shop")
THROUGH_A_HELPER = (
    "from adding import add_up\ndef total(xs):\n    return add_up(map(convert, xs))\n"
)


def is_applied():
    return Path("app.py").read_text() != FILES["app.py"]


def edit(name):
    write(name, FILES[name] + "\n1\n")


@pytest.mark.parametrize("name", ["rates.py", "limits.py", "data/rates.json", "fees/1.txt"])
@pytest.mark.parametrize("change", [edit, os.remove])
def test_a_change_to_what_the_verdict_rests_on_blocks(name, change):
    record()
    change(name)
    with pytest.raises(BadInput, match=f"{name}, which the verdict rests on, has changed"):
        api.apply()
    assert not is_applied()
    write(name, FILES[name])
    assert api.apply().applied


def test_unrelated_edits_do_not_block():
    record()
    for name in ("adding.py", "data/other.json", "report.csv"):
        edit(name)
    assert api.apply().applied


def test_a_helper_that_only_the_rewrite_uses_counts():
    record(code=THROUGH_A_HELPER)
    edit("adding.py")
    with pytest.raises(BadInput, match=r"adding\.py"):
        api.apply()


@pytest.mark.parametrize("name", ["rates.py", "adding.py"])
def test_an_edit_during_the_run_counts(name):
    def during():
        edit(name)
        os.utime(name, ns=(time.time_ns(),) * 2)

    record(code=THROUGH_A_HELPER, during=during)
    with pytest.raises(BadInput, match=name):
        api.apply()


def test_the_apply_option_checks_too():
    write("m.py", "from limits import MAX\ndef f(x: int):\n    return min(x, MAX)\n")
    write("c.py", "def f(x):\n    return min(MAX, x)\n")
    before = Path("m.py").read_text()

    def on_event(event):
        if isinstance(event, Checked):
            write("limits.py", "MAX = 10.0\n")

    with pytest.raises(BadInput, match=r"limits\.py, which the verdict rests on"):
        api.verify("m.py::f", ["c.py"], Settings(), timing=False, apply=True, on_event=on_event)
    assert Path("m.py").read_text() == before


@pytest.mark.parametrize("order", [1, -1])
def test_the_runs_of_a_function_and_of_its_helper_both_apply(order):
    runs = [record("rates.py::convert", CONVERT), record()]
    assert [api.apply(run).applied for run in runs[::order]] == [True, True]


def test_a_helper_that_was_allowed_to_differ_blocks():
    helper, caller = record("rates.py::convert", CONVERT, allow=("order",)), record()
    api.apply(helper)
    with pytest.raises(BadInput, match=r"rates\.py"):
        api.apply(caller)


def test_a_combined_patch_is_checked_whole():
    save_combined(RUNS, "", [record("rates.py::convert", CONVERT), record()])
    edit("limits.py")
    with pytest.raises(BadInput, match=r"limits\.py"):
        api.apply()
    assert not is_applied()
    write("limits.py", FILES["limits.py"])
    assert api.apply().paths == (Path("rates.py"), Path("app.py"))


def test_a_patch_may_write_add_and_remove_other_files():
    record(others={"limits.py": b"MAX = 2 * 5\n", "fast/new.py": b"x = 1\n", "adding.py": None})
    write("fast/new.py", "mine")
    with pytest.raises(BadInput, match=r"new\.py has changed"):
        api.apply()
    os.remove("fast/new.py")
    assert len(api.apply().paths) == 4
    assert Path("fast/new.py").read_text() + Path("limits.py").read_text() == "x = 1\nMAX = 2 * 5\n"
    assert not Path("adding.py").exists()
    assert not api.apply().applied


@pytest.mark.parametrize(
    "name",
    ["../outside.py", "link/m.py", ".venv/lib/site-packages/m.py", ".git/hooks/m.py", "Makefile"],
)
def test_a_record_cannot_name_a_file_that_is_not_the_projects_source(name):
    Path("../elsewhere").mkdir()
    Path("link").symlink_to("../elsewhere")
    write(name, "kept")
    manifest = record() / "run.json"
    lies = {"source": f"../../../{name}", "root": "../../../..", "sha256": digest(b"kept")}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | lies))
    with pytest.raises(BadInput, match="not this project's own source"):
        api.apply()
    assert Path(name).read_text() == "kept"


def test_a_run_applies_from_another_folder(shop, monkeypatch):
    run = record().resolve()
    Path("../elsewhere").mkdir()
    monkeypatch.chdir("../elsewhere")
    assert api.apply(run).applied
    assert "map(convert" in (shop / "app.py").read_text()
