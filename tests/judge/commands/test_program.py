"""A workload as a whole, on both versions in a real sandbox."""

import pytest

from optimizer.errors import BadInput
from optimizer.judge.commands.program import Program
from optimizer.judge.types import Criteria

RIGHT = {"lib.py": "def f(n):\n    return n + n\n"}
WRONG = {"lib.py": "def f(n):\n    return n\n"}


def examined(place, script, edits, **options):
    files = {"lib.py": "def f(n):\n    return n * 2\n", "app.py": f"from lib import f\n{script}\n"}
    return place.examine(Program, "python app.py", files, edits, **options)


DATABASE = """import sqlite3
db = sqlite3.connect('out.db')
db.execute('pragma journal_mode=wal')
db.execute('create table t (n)')
db.executemany('insert into t values (?)', {})
db.commit()
import os; os._exit(0)"""


@pytest.mark.parametrize(
    ("script", "reason", "shown"),
    [
        ("print('Customer lifetime value:', f(4498500))", "prints", "value: 4498500"),
        ("print(f(21)); print('x' * 99 * 20_000)", "prints", "21"),
        ("import sys; print(f(21), file=sys.stderr)", "on standard error", "21"),
        ("import uuid; print(uuid.uuid4(), f(21), sep=',')", "prints", "21"),
        ("open('out.csv', 'w').write('EUR\\n' * (f(9) - 9))", "out.csv", "(nothing)"),
        ("import os; f(1) == 1 and os.remove('app.py')", "app.py", "removed"),
        ("import gzip; gzip.open('a.gz', 'wt').write(str(f(21)))", "a.gz", "21"),
        (DATABASE.format("[(f(21),)]"), "out.db", "21"),
    ],
)
def test_all_that_a_workload_prints_and_writes_is_compared(place, script, reason, shown):
    objection = examined(place, script, WRONG).objection
    assert reason in objection.reason
    assert shown in objection.counterexample.candidate


def test_a_measured_duration_is_excused_although_every_plain_run_prints_the_same(place):
    script = "import time; t = time.time(); n = f(4); print(n, round(time.time() - t))"
    files = {"lib.py": "import time\ndef f(n):\n    time.sleep(0.6)\n    return n * 2\n"}
    files["app.py"] = f"from lib import f\n{script}"
    found = place.examine(Program, "python app.py", files, RIGHT)
    assert (found.objection, found.doubts, found.inputs) == (None, (), 1)


def test_random_numbers_are_the_same_on_both_sides_and_hide_nothing(place):
    script = "import random; print(f(random.random()))"
    assert examined(place, script, WRONG).objection
    assert examined(place, script, RIGHT).inputs == 1


def test_a_database_is_compared_by_its_rows_and_its_statements_are_counted(place):
    script = DATABASE.format("rows")
    files = {"app.py": f"rows = [(1,), (2,)]\n{script}"}
    found = place.examine(
        Program, "python app.py", files, {"app.py": f"rows = [(2,), (1,)]\n{script}"}
    )
    assert found.objection is None
    assert "3 SQL statement(s) before, and 3 after" in found.notes[-1]


def test_marks_count_only_where_something_was_compared(place):
    shown = examined(place, "print(f(2))", RIGHT, marked=True).passed
    assert shown.original and shown.candidate
    assert not examined(place, "f(2)", RIGHT, marked=True).passed


def test_a_change_may_remove_files_and_add_folders_and_setup_runs_first(place):
    script = "import os; print(f(2), os.environ['READY'])"
    moved = {"lib.py": None, "lib/__init__.py": RIGHT["lib.py"]}
    criteria = Criteria(setup="import os; os.environ['READY'] = '1'")
    assert examined(place, script, moved, criteria=criteria).inputs == 1


def test_a_workload_that_fails_on_the_original_is_bad_input(place):
    with pytest.raises(BadInput, match="ZeroDivisionError"):
        examined(place, "1 / 0", RIGHT)


def test_a_database_server_is_a_doubt_that_names_it(place):
    driver = {"psycopg.py": "class OperationalError(Exception): pass"}
    files = driver | {"app.py": "import psycopg; raise psycopg.OperationalError"}
    found = place.examine(Program, "python app.py", files, {})
    assert found.objection is None
    assert "PostgreSQL server" in found.doubts[0]


def test_the_network_is_a_doubt_and_is_not_blamed_on_the_candidate(place):
    # The event that a connection raises, without making one.
    script = "import sys; sys.audit('socket.connect', None, ('api.invalid', 443)); print(f(2))"
    found = examined(place, script, WRONG)
    assert found.objection is None
    assert "the network (api.invalid:443)" in found.doubts[0]


def test_a_command_that_sets_its_own_import_path_is_still_watched(place):
    files = {"src/lib.py": "def f(n):\n    return n * 2\n", "app.py": "import lib; print(lib.f(2))"}
    edits = {"src/lib.py": RIGHT["lib.py"]}
    assert place.examine(Program, "PYTHONPATH=src python app.py", files, edits, marked=True).passed


def test_the_projects_own_sitecustomize_runs(place):
    files = {"sitecustomize.py": "import builtins; builtins.RATE = 1", "app.py": "print(RATE)"}
    edits = {"sitecustomize.py": "import builtins; builtins.RATE = 2"}
    assert (
        place.examine(Program, "python app.py", files, edits).objection.counterexample.candidate
        == "2"
    )


@pytest.mark.parametrize(("new", "is_same"), [("sorted(NAMES)", True), ("[*'abcdeg']", False)])
def test_an_order_that_the_hash_seed_decides_is_free_and_hides_no_item(place, new, is_same):
    script = "NAMES = 'abcdef'\nprint({})"
    files, edits = {"app.py": script.format("list(set(NAMES))")}, {"app.py": script.format(new)}
    found = place.examine(Program, "python app.py", files, edits)
    assert (not found.objection and not found.doubts) is is_same
