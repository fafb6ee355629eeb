import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.project import TARGET, fenced
from tests.scripted_server import prompt_of

SHOP = Path(__file__).parents[2] / "fixtures" / "shop"
CUSTOMERS = """\
def customers(orders):
    return list(dict.fromkeys(order.customer for order in orders))
"""
REVENUE = """\
def revenue_by_product(orders):
    revenue = {}
    for order in orders:
        revenue[order.product] = revenue.get(order.product, 0) + order.cents
    return revenue
"""


def printed(root):
    return subprocess.run([sys.executable, "-B", "app.py"], cwd=root, capture_output=True).stdout


def test_a_commands_hottest_functions_get_patches_that_compose(project, model_server):
    shutil.copytree(SHOP, project.root, dirs_exist_ok=True)
    app = project.root / "app.py"
    # Only the two slow functions are then worth a turn, however busy the machine is.
    app.write_text(app.read_text().replace("sample_orders(8000)", "ORDERS").replace(
        "\nif __name__", "from shop.orders import Order\n"
        "ORDERS = [Order(f'c{n}', f'p{n % 700}', n) for n in range(5000)]\nif __name__"
    ))  # fmt: skip
    before = printed(project.root)
    project.script(model_server, "")
    model_server.replies = lambda request: fenced(
        CUSTOMERS if "seen.append(order.customer)" in prompt_of(request) else REVENUE
    )

    finished = project.run("--workload", "python app.py", "--rounds", "1", "--json")

    results = finished.documents
    assert {(each["target"], each["outcome"]) for each in results} == {
        ("shop/report.py::customers", "improved"),
        ("shop/report.py::revenue_by_product", "improved"),
    }
    assert {each["speedup"]["workload"] for each in results} == {"recorded"}
    assert 0 < results[0]["best"]["command"]["share"] < 1
    assert results[0]["run_dir"] in results[1]["notes"][-1]
    assert [project.run("apply", each["run_dir"]).code for each in results] == [0, 0]
    report = (project.root / "shop" / "report.py").read_text()
    assert "dict.fromkeys" in report
    assert "revenue.get(order.product, 0)" in report
    assert printed(project.root) == before != b""


@pytest.mark.parametrize("option", ["--tests", "--workload"])
def test_a_command_that_cannot_run_is_bad_input_with_its_own_words(project, option):
    finished = project.run("verify", TARGET, "--candidate", "right.py", option, "python nope.py")
    assert finished.code == 2
    assert "can't open file" in finished.stderr


def test_a_workload_from_the_projects_file_that_never_calls_the_target_is_unverified(project):
    project.write("pyproject.toml", "[tool.optimize]\nworkload = 'python -c pass'\n")
    result = project.run("verify", TARGET, "--candidate", "right.py", "--json").json
    [candidate] = result["candidates"]
    assert result["project_settings"] == {"workload": ["python -c pass"]}
    assert candidate["verdict"] == "unverified"
    assert "never calls it" in candidate["reason"]
