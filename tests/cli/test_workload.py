import pytest

from tests.cli.project import TARGET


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
