"""The limit on a file's size, as a user meets it."""

from optimizer.source.project.roots import MAX_FILE_BYTES
from tests.cli.project import ORIGINAL, RIGHT, TARGET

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
