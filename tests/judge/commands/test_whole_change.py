"""One verdict on a change to an application, through its workload."""

from optimizer.judge.judge import Judge
from optimizer.judge.scope import Scope
from optimizer.judge.types import Criteria, Verdict

LIBRARY = """\
SETTINGS = {{}}

def scaled(row: dict[str, int]) -> int:
    return {}
"""
APP = "import lib\nlib.SETTINGS.update(rate=2)\nprint(lib.scaled({'n': 3}))\n"


def test_how_a_function_fails_before_the_program_has_set_it_up_is_no_difference(place):
    files = {"app.py": APP, "lib.py": LIBRARY.format("SETTINGS['rate'] * row['n']")}
    edits = {"lib.py": LIBRARY.format("SETTINGS.get('rate') * row['n']")}
    criteria = Criteria(workload="python app.py", search_time=2)
    scope = Scope(place.pool, place.project, place.change(files), criteria, place.project.root)
    with Judge(scope) as judge:
        assert judge.assess(place.change(edits), timing=False).verdict is Verdict.SAME


def test_a_value_is_judged_although_one_of_its_literals_cannot_be_altered(place):
    rows = "[{'id': 2, 'is': 'gone'}, {'id': 1, 'is': 'here'}]"
    value = "sorted((r for r in ROWS if r['is'] != 'gone'), key=operator.itemgetter('id'))"
    files = {"data.py": f"ROWS = {rows}\n", "app.py": "import lib\nprint(lib.Listing.rows)\n"}
    head = "from data import ROWS\nimport operator\n"
    library = head + "{}class Listing:\n    rows = {}\n"
    files["lib.py"] = library.format("", value)
    edits = {"lib.py": library.format(f"def _rows():\n    return {value}\n", "_rows()")}
    criteria = Criteria(workload="python app.py", search_time=2)
    scope = Scope(place.pool, place.project, place.change(files), criteria, place.project.root)
    with Judge(scope) as judge:
        assert judge.assess(place.change(edits), timing=False).verdict is Verdict.SAME
