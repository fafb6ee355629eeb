"""A workload on varied data, in a real sandbox."""

import sqlite3
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from optimizer.execution.commands import Command
from optimizer.execution.repetition import steps_of
from optimizer.judge.commands.program import Program
from optimizer.judge.commands.reading import reading_of
from optimizer.judge.commands.worlds import Worlds
from tests.sandbox.driving import write

# No search here ends for lack of time.
SECONDS = 300
PEOPLE = "name,mail,score\n" + "".join(f"n{n},private{n}@x.org,{n}\n" for n in range(100))
RANKING = """\
import csv, os, time
began = time.time()
os.mkdir("out")
rows = list(csv.DictReader(open("people.csv")))
best = {}
open("out/best.txt", "w").write(best["name"])
print("took", time.time() - began)
"""
FIRST = {"people.csv": PEOPLE, "app.py": RANKING.format("max(rows, key=lambda r: int(r['score']))")}
LAST = {"app.py": RANKING.format("sorted(rows, key=lambda r: int(r['score']))[-1]")}


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr("optimizer.judge.commands.worlds._PATIENCE", 30)


def test_a_tie_that_the_data_lacks_is_found_shrunk_and_pastes(place, tmp_path):
    objection = place.examine(Worlds, "python app.py", FIRST, LAST, seconds=SECONDS).objection
    example = objection.counterexample
    assert "out/best.txt" in objection.reason
    assert "given 2 rows" in objection.reason
    assert "private" not in example.call
    for name, edits in (("original", {}), ("candidate", LAST)):
        root = write(tmp_path / name, FIRST | edits)
        variables = {"PATH": f"{Path(sys.executable).parent}:/bin", "TMPDIR": str(tmp_path)}
        pasted = [sys.executable, "-c", example.call]
        printed = subprocess.check_output(pasted, cwd=root, env=variables, text=True)
        assert printed.splitlines()[-1] == getattr(example, name)
        assert (root / "people.csv").read_text() == PEOPLE


def test_a_right_change_agrees_and_passes_marks_that_the_data_alone_does_not(place):
    right = "min(rows, key=lambda r: -int(r['score'])) if len(rows) > 1 else rows[0]"
    edits = {"app.py": RANKING.format(right)}
    sides = place.sides(FIRST, edits, marked=True)
    found = place.examiner(Worlds, "python app.py").examine(sides, SECONDS, print)
    assert found.objection is None
    assert found.inputs > 20
    assert not sides.wanted - found.passed


def test_each_column_lacks_a_value_in_some_world(place):
    columns = [f"c{n}" for n in range(10)]
    table = ",".join(columns) + "\n" + "".join(f"{n}," * 9 + f"{n}\n" for n in range(100))
    app = "import csv\nprint([{} for row in csv.DictReader(open('wide.csv'))])\n"
    files = {"wide.csv": table, "app.py": app.format("[*row.values()]")}
    cells = ", ".join(f"row['{name}'] if row['{name}'] else ''" for name in columns)
    sides = place.sides(files, {"app.py": app.format(f"[{cells}]")}, marked=True)
    found = place.examiner(Worlds, "python app.py").examine(sides, SECONDS, print)
    assert sides.wanted.candidate
    assert not sides.wanted - found.passed


def test_a_mutant_needs_only_an_outcome_that_alters(place):
    sides = replace(place.sides(FIRST, LAST), mutant=True)
    assert place.examiner(Worlds, "python app.py").examine(sides, SECONDS, print).objection


@pytest.mark.parametrize("kind", [Program, Worlds])
def test_a_mutant_that_only_fails_to_load_alters_no_outcome(place, kind):
    sides = replace(place.sides(FIRST, {"app.py": "int('1x')"}), mutant=True, is_loaded=True)
    assert not place.examiner(kind, "python app.py").examine(sides, SECONDS, print).objection


def test_a_database_is_varied_and_a_command_that_takes_a_shell_runs_in_one(place):
    source = sqlite3.connect(":memory:")
    source.executescript("create table t (id integer primary key, n); insert into t values (1, 5)")
    script = "import sqlite3; print(*sqlite3.connect('a.db').execute('select {} from t'))"
    files = {"a.db": source.serialize(), "app.py": script.format("count(n)")}
    edits = {"app.py": script.format("count(distinct n)")}
    found = place.examine(Worlds, "python app.py | cat", files, edits, seconds=SECONDS)
    assert found.objection.counterexample.call.count("INSERT INTO") == 2


@pytest.mark.parametrize("is_server", [True, False])
def test_only_a_server_may_not_keep_rows_from_one_run_to_the_next(place, monkeypatch, is_server):
    monkeypatch.setattr("optimizer.judge.commands.worlds._PATIENCE", 1)
    monkeypatch.setattr("optimizer.judge.commands.serving._CLIENTS", {"wsgiref"})
    source = sqlite3.connect(":memory:")
    source.executescript("create table t (price); insert into t values (5)")
    view = "import functools, sqlite3\n{}\ndef get():\n    return {}"
    query = "sqlite3.connect('a.db').execute('select * from t').fetchall()"
    script = "import wsgiref\n" * is_server + "import view; print(view.get())"
    files = {"a.db": source.serialize(), "app.py": script, "view.py": view.format("", query)}
    edits = {"view.py": view.format("@functools.cache", query)}
    found = place.examine(Worlds, "python app.py", files, edits, seconds=SECONDS).objection
    assert "changes between requests" in found.reason if is_server else found is None


def test_a_variable_that_the_program_reads_is_varied(place):
    script = "import os; print(os.environ.get('LOUD') {})"
    files, edits = {"app.py": script.format("== '1'")}, {"app.py": script.format("is not None")}
    found = place.examine(Worlds, "python app.py", files, edits, seconds=SECONDS)
    assert "given LOUD=" in found.objection.reason


@pytest.mark.parametrize(
    ("command", "steps"),
    [
        (
            "cd a && X=1 python -m b 'c d' && python e.py",
            [("./a", {"X": "1"}, ["-m", "b", "c d"]), ("./a", {}, ["e.py"])],
        ),
        ("python a.py > out", []),
        ("python a.py data/*.csv", []),
        ('python a.py "$HOME"', []),
        ("python a.py && make", []),
        ("python -O a.py", []),
    ],
)
def test_only_plain_python_steps_run_in_forks(command, steps):
    assert [(s.folder, s.variables, s.arguments) for s in steps_of(command)] == steps


def test_a_file_of_secrets_is_not_read_because_a_command_asks_for_it(place):
    secrets = place.project.root / "secrets.json"
    secrets.write_text('[{"key": "a"}, {"key": "b"}]')
    script = "try: open('secrets.json')\nexcept OSError: open('people.csv')"
    command = Command(place.project, "python app.py", place.project.root)
    reading = reading_of(place.pool, command, place.change(FIRST | {"app.py": script}))
    secrets.unlink()
    assert [each.path for each in reading.data] == ["people.csv"]
