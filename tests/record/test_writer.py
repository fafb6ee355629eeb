from optimizer.events import Failed
from optimizer.record.writer import Record
from optimizer.refine.types import Failure
from optimizer.report.files.reports import reports
from optimizer.source.target import find_target


def test_a_credential_in_an_unsaved_buffer_is_masked(tmp_path):
    (tmp_path / "m.py").write_text("def f(): pass")
    target = find_target(f"{tmp_path / 'm.py'}::f", b"PASSWORD = 'tulips'\ndef f(): pass")
    record = Record(tmp_path / "runs", "verify", target, reports)
    record.write(Failed(Failure("KeyError: tulips", "", 3)))
    assert "KeyError: <masked-1>" in (record.folder / "events.jsonl").read_text()
