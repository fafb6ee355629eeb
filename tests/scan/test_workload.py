from tests.scan.repository import commit_all

SHOP = """
import sqlite3
db = sqlite3.connect(":memory:")
db.execute("create table item (id, price)")
db.executemany("insert into item values (?, 2)", [(n,) for n in range(40)])

def price(number):
    return db.execute("select price from item where id = ?", (number,)).fetchone()[0]

def ids():
    return [number for (number,) in db.execute("select id from item")]

def total():
    numbers = ids()
    return sum(price(number) for number in numbers)

def benchmark():
    ids()
    for number in range(40):
        db.execute("select id, price from item where id = ?", (number,)).fetchone()

def batched():
    numbers = ids()
    for pair in zip(numbers, numbers[1:]):
        db.execute("select price from item where id in (?, ?)", pair).fetchall()

total()
benchmark()
batched()
"""
# It stands for a frame, since the import of a real one would take longer than the test.
SCRIPT = """
class Frame:
    def iterrows(self):
        return enumerate(range(20))

for _, row in Frame().iterrows():
    sum(range(1_000_000))
"""


def kinds(done):
    return {(each["target"], each["kind"]) for each in done.json["findings"]}


def scan(project, *options):
    return project.run("scan", "app.py", "--workload", "python app.py", "--json", *options)


def test_a_query_for_each_row_is_told_from_a_counting_loop_and_from_batches(project):
    project.write("app.py", SHOP)
    [finding] = scan(project).json["findings"]
    assert (finding["target"], finding["kind"], finding["line"]) == ("app.py::price", "queries", 8)
    assert "40 times" in finding["message"]
    assert finding["message"].endswith("with the rows at app.py:11")


def test_a_branch_is_blamed_for_queries_in_a_function_that_it_left_alone(project):
    project.write("app.py", SHOP.replace("for number in numbers", "for number in numbers[:1]"))
    commit_all(project)
    project.write("app.py", SHOP)
    assert ("app.py::price", "queries") in kinds(scan(project, "--since", "main"))


def test_a_scripts_own_loop_over_rows_is_flagged(project):
    project.write("app.py", SCRIPT)
    assert kinds(scan(project)) == {("app.py", "hot"), ("app.py", "rows")}


def test_the_time_limit_ends_a_workload_and_does_not_pass_it(project):
    project.write("app.py", "import time\ntime.sleep(600)\n")
    done = scan(project, "--max-time", "1")
    assert done.code == 3
    assert "during a command" in done.json["notes"][-1]


FRAMEWORK = """
import os
import threading

if "CONFIGURED" not in os.environ:
    raise RuntimeError("not configured")


class Schedule:
    def __init__(self, slots):
        self.lock, self.slots = threading.Lock(), slots

    def _clashes(self):
        with self.lock, open("log", "a") as log:
            log.write("called\\n")
            return sum(self.slots.count(slot) > 1 for slot in self.slots)

    def pairs(self):
        return [(a, b) for a in self.slots for b in self.slots]

    def ends(self):
        return [self.slots[-1:] for _ in self.slots]

    def apart(self):
        return ["ab".count(letter) for letter in "abc"]

    def unused(self):
        return [self.slots.count(slot) for slot in self.slots]


schedule = Schedule([3, 1, 2])
schedule._clashes(), schedule.pairs(), schedule.ends(), schedule.apart()
assert open("log").read() == "called\\n"
"""


def test_one_run_of_the_tests_measures_what_no_input_can_be_made_for(project):
    project.write("app.py", FRAMEWORK)
    done = project.run("scan", "app.py", "--tests", "CONFIGURED=1 python app.py", "--json")
    assert kinds(done) == {("app.py::Schedule._clashes", "growth")}
    assert "items in self.slots" in done.json["findings"][0]["message"]
    skipped = [each["target"] for each in done.json["skipped"]]
    assert skipped == ["app.py::Schedule.apart", "app.py::Schedule.unused"]


BILLING = """
import os
from dataclasses import dataclass

assert "CONFIGURED" in os.environ


@dataclass(frozen=True)
class Order:
    id: int
    customer: str
    status: str


def distinct(names):
    seen = []
    for name in names:
        if name not in seen:
            seen.append(name)
    return seen


def nested(orders, customers):
    paid = [o for o in orders if o.status == "paid"]
    return [o.id for o in paid for c in customers if c["name"] == o.customer]


def hashed(orders, customers):
    by_name = {}
    for each in customers:
        by_name.setdefault(each["name"], []).append(each)
    return sum(1 for o in orders for _ in by_name[o.customer])


orders = [Order(1, "a", "paid"), Order(2, "b", "open"), Order(3, "a", "paid")]
customers = [{"name": "a"}, {"name": "b"}]
distinct(["a", "b", "a"]), nested(orders, customers), hashed(orders, customers)
"""
CONFIGURED = ("--tests", "CONFIGURED=1 python app.py", "--json")


def test_a_small_real_call_grows_by_items_with_keys_of_their_own(project):
    project.write("app.py", BILLING)
    done = project.run("scan", "app.py", *CONFIGURED, "--max-time", "60")
    assert kinds(done) == {("app.py::distinct", "growth"), ("app.py::nested", "growth")}
    assert done.json["measured"] == 3


def test_a_branch_is_blamed_in_place_only_for_what_it_made_steep(project):
    project.write("app.py", BILLING.replace("name not in seen", "name not in seen[-1:]"))
    commit_all(project)
    project.write("app.py", BILLING.replace("[o.id for", "[-o.id for"))
    done = project.run("scan", "--since", "main", *CONFIGURED)
    assert kinds(done) == {("app.py::distinct", "growth")}
    assert [each["target"] for each in done.json["skipped"]] == ["app.py::nested", "app.py"]


def test_tests_that_do_not_run_leave_the_scan_inconclusive(project):
    project.write("app.py", BILLING)
    options = "--tests", "python absent.py", "--fail-on", "none"
    assert project.run("scan", "app.py", "slow.py", *options).code == 3


def test_a_script_that_a_branch_made_slower_is_flagged(project):
    project.write("app.py", "import time\nprint(1)\n")
    commit_all(project)
    project.write("app.py", "import time\ntime.sleep(0.4)\nprint(1)\n")
    [finding] = project.run("scan", "--since", "main", "--json").json["findings"]
    assert (finding["target"], finding["kind"], finding["line"]) == ("app.py", "regression", 2)
