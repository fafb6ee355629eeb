"""The limits that docs/reference.md states, as a user meets them."""

from optimizer.model.replies import MAX_REPLY_CHARS
from optimizer.source.project import MAX_FILE_BYTES
from tests.cli.project import ORIGINAL, RIGHT, TARGET, fenced

PADDING = "#" * MAX_FILE_BYTES


def test_too_large_a_module_is_refused_before_a_run_starts(project):
    project.write("slow.py", ORIGINAL + PADDING)
    refused = project.run(TARGET)
    assert refused.code == 2
    assert "slow.py is over the limit of 2 MB" in refused.stderr
    assert not (project.root / ".optimize").exists()


def test_too_large_a_candidate_is_invalid(project):
    project.write("right.py", RIGHT + PADDING)
    [candidate] = project.run("verify", TARGET, "--candidate=right.py", "--json").json["candidates"]
    assert candidate["verdict"] == "invalid"
    assert "over the limit of 2 MB" in candidate["reason"]


def test_too_long_a_reply_is_invalid(project, model_server):
    project.script(model_server, fenced(RIGHT + "# more\n" * MAX_REPLY_CHARS))
    [candidate] = project.run(TARGET, "--rounds", "1", "--json").json["candidates"]
    assert candidate["verdict"] == "invalid"
    assert "cut off" in candidate["reason"]
