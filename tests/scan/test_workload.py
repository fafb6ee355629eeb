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

total()
benchmark()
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


def test_a_query_for_each_row_is_told_from_one_in_a_counting_loop(project):
    project.write("app.py", SHOP)
    [finding] = scan(project).json["findings"]
    assert (finding["target"], finding["kind"], finding["line"]) == ("app.py::price", "queries", 8)
    assert "40 times" in finding["message"]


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
    assert "during the workload" in done.json["notes"][-1]
