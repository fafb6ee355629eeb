import pytest

from optimizer import api
from optimizer.events import Checked, Ended, Started
from optimizer.record.writer import save_combined
from tests.cli.project import ORIGINAL, RIGHT, TARGET, Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, tmp_path)


def test_verify_reports_as_it_goes_and_its_patch_can_be_applied(project):
    events = []
    result = api.verify(TARGET, ["wrong.py", "right.py"], timing=False, on_event=events.append)
    assert [each.verdict for each in result.candidates] == ["different", "same"]
    assert isinstance(events[0], Started)
    assert [each.candidate for each in events if isinstance(each, Checked)] == [*result.candidates]
    assert events[-1] == Ended(result)
    assert api.apply(result.run_dir).diff == result.diff
    assert "dict.fromkeys" in project.source.read_text()


def test_a_file_keeps_its_encoding_and_its_diff_is_readable(project):
    source = "# coding: latin-1\n" + ORIGINAL.replace("= []", "= []  # café")
    project.source.write_bytes(source.replace("\n", "\r\n").encode("latin-1"))
    project.write("right.py", RIGHT.replace("))", "))  # déjà"))
    result = api.verify(TARGET, ["right.py"], timing=False, apply=True)
    assert "# café" in result.diff
    assert project.source.read_bytes().endswith("# déjà\r\n".encode("latin-1"))


def test_a_failure_is_raised_with_its_hint(project):
    with pytest.raises(api.BadInput) as raised:
        api.optimize("slow.py::dedup")
    assert TARGET in raised.value.hint


def test_a_combined_patch_that_cannot_be_written_is_one_clear_error(project):
    with pytest.raises(api.Unavailable, match="Cannot write the run's record"):
        save_combined(project.source, "a diff", [])


def test_the_result_names_what_the_winner_bypasses(project):
    head = "class Till:\n    def fee(self):\n        return 1\n\n    def total(self, n: int):\n"
    project.write("till.py", f"{head}        return n + self.fee()\n")
    project.write("fixed.py", f"{head}        return n + 1\n")
    result = api.verify("till.py::Till.total", ["fixed.py"], timing=False)
    assert any("`self.fee()`" in note for note in result.notes)
