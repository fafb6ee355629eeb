"""The Action, the example pipelines and the hook, each against the real tool that reads it."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.scan.repository import commit_all, git

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs" / "examples"


def run(project, *command, **variables):
    environment = project.env | variables
    return subprocess.run(
        command, cwd=project.root, env=environment, text=True, capture_output=True
    )


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_workflow_and_its_use_of_the_action(project):
    (project.root / ".github" / "workflows").mkdir(parents=True)
    workflow = (EXAMPLES / "github-workflow.yml").read_text()
    project.write(".github/workflows/published.yml", workflow)
    project.write(".github/workflows/local.yml", workflow.replace("OWNER/REPOSITORY@main", "./"))
    shutil.copy(ROOT / "action.yml", project.root)
    commit_all(project)
    done = run(project, "actionlint")
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize(
    ("schema", "file"),
    [("github-actions", ROOT / "action.yml"), ("gitlab-ci", EXAMPLES / "gitlab-ci.yml")],
)
def test_the_file_fits_its_schema(project, schema, file):
    done = run(project, "check-jsonschema", "--builtin-schema", f"vendor.{schema}", str(file))
    assert done.returncode == 0, done.stdout


def lend_dependencies(environment):
    """The tool is really built and installed there, but pip finds its dependencies in place."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    [packages] = environment.glob("lib/*/site-packages")
    # Beside the environment, where pip changes nothing, and without the tool's own records.
    lent = environment.with_name("lent")
    lent.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not re.match(r"(pip|optimizer|sandbox)\b|.*grounded", entry.name):
            (lent / entry.name).symlink_to(entry)
    (packages / "lent.pth").write_text(str(lent))


def test_the_actions_steps_annotate_a_pull_request(project, tmp_path_factory):
    added = project.source.read_text()
    project.source.unlink()
    commit_all(project)
    context = {"github.event.pull_request.base.sha": git(project, "rev-parse", "HEAD").strip()}
    # Somebody else's commit reaches the base branch after the pull request was opened.
    project.write("theirs.py", added)
    commit_all(project)
    git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
    context |= {"github.base_ref": "main", "steps.python.outputs.python-path": sys.executable}
    project.write("slow.py", added)
    action = yaml.safe_load((ROOT / "action.yml").read_text())

    def expand(text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda match: context[match[1]], text)

    context |= {f"inputs.{k}": expand(each["default"]) for k, each in action["inputs"].items()}
    temporary = tmp_path_factory.mktemp("runner")
    runner = {
        "RUNNER_TEMP": str(temporary),
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_OUTPUT": str(temporary / "output"),
        "GITHUB_STEP_SUMMARY": str(temporary / "summary"),
    }
    _, install, scan, verify = action["runs"]["steps"]

    def step(definition):
        variables = {name: expand(value) for name, value in definition.get("env", {}).items()}
        assert "${{" not in definition["run"]
        shell = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", definition["run"])
        return run(project, *shell, **runner, **variables)

    lend_dependencies(temporary / "optimize")
    installed = step(install)
    assert installed.returncode == 0, installed.stderr
    done = step(scan)
    assert done.returncode == 1, done.stderr
    assert done.stdout.startswith("::error file=slow.py,line=7,col=9,")
    assert "slow.py:7: growth" in (temporary / "summary").read_text()
    outputs = dict(line.split("=", 1) for line in (temporary / "output").read_text().splitlines())
    assert outputs["findings"] == "1"
    assert json.loads(Path(outputs["sarif"]).read_text())["version"] == "2.1.0"

    commit_all(project)
    context["inputs.since"] = "HEAD"
    project.write("slow.py", added.replace("return unique", "return '##[error]'"))
    done = step(verify)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "different")
    assert "##[" not in done.stdout
    assert "verdict=different" in (temporary / "output").read_text()


def test_pre_commit_runs_the_hook(project, tmp_path_factory):
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", project.root)
    commit_all(project)
    home = os.fspath(tmp_path_factory.mktemp("pre-commit"))
    command = (sys.executable, "-m", "pre_commit", "try-repo", ".", "--all-files")
    done = run(project, *command, PRE_COMMIT_HOME=home)
    assert done.returncode == 1
    assert "slow.py:7:9: growth" in done.stdout
