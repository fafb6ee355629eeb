import io
from dataclasses import replace

from optimizer.record.reader import find_run
from optimizer.report.terminal.summary import print_result
from optimizer.report.text import open_console
from tests.report.runs import write_run


def test_the_last_line_is_the_link_whatever_the_reason_holds(tmp_path):
    folder = write_run(tmp_path)
    *_, ended = find_run(folder.parent, folder).events()
    stream = io.StringIO()
    print_result(open_console(stream), replace(ended.result, speedup=None, reason="two\nlines"))
    assert stream.getvalue().endswith("\nslow.py:4:1: improved: dedupe: two lines\n")
