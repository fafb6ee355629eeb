import io
import json
import re
from dataclasses import replace
from pathlib import Path

from optimizer.events import Failed
from optimizer.judge.types import Assessment, Evidence, Verdict
from optimizer.model.types import Progress
from optimizer.record.encoding import event_line
from optimizer.refine.types import Attempt, Claim, Failure, Judged, Move, StageChanged
from optimizer.report.evidence import findings
from optimizer.report.schema import event_schema
from optimizer.report.terminal.progress import PlainProgress
from optimizer.report.terminal.summary import diff_lines, print_failure, verdict_row
from optimizer.report.text import open_console
from optimizer.timing.figures import Curve, Memory, Scaling, Speedup

TYPICAL = Speedup(0.8, 0.75, 0.85, "typical", 1000, "xs: 1,000 ints", 0.004, 0.005)
HARDEST = Speedup(41.0, 38.2, 44.1, "hardest", 2048, "xs: 2,048 distinct ints", 0.0205, 0.0005)
FASTER = Assessment(Verdict.FASTER, "faster", speedup=HARDEST, timings=(TYPICAL, HARDEST))
HOSTILE = "[bold red]x[/] :smile: \x1b]0;title\x07\x1b[2J\r\x9b\u202e\udc80"


def test_the_headline_comes_first_and_a_workload_that_loses_is_shown_beside_it():
    assert list(findings(FASTER))[:4] == [
        ("speedup", "41.0x on the hardest workload (95% interval 38.2x to 44.1x)"),
        ("", "20.5 ms -> 500 µs, 20 ms saved per call (xs: 2,048 distinct ints)"),
        ("slower", "0.80x on the typical workload (95% interval 0.75x to 0.85x)"),
        ("", "4 ms -> 5 ms, 1 ms lost per call (xs: 1,000 ints)"),
    ]


def test_growth_and_the_sizes_that_get_slower_are_shown():
    before, after = Curve("hardest", (), 2.0, "quadratic"), Curve("hardest", (), 1.0, "linear")
    shown = dict(findings(replace(FASTER, scaling=(Scaling(before, after, (2, 8), 32),))))
    assert shown["growth"] == "quadratic -> linear on the hardest workload"
    assert shown["slower"] == "at sizes 2, 8 of the hardest workload; faster from size 32"


def test_only_a_large_rise_in_memory_is_a_warning():
    large = dict(findings(replace(FASTER, memory=Memory(1000, 5_000_000, 0, 0))))
    small = dict(findings(replace(FASTER, memory=Memory(100, 900, 0, 0))))
    assert large["memory rise"] == "peak 1 kB -> 5 MB"
    assert small["memory"] == "peak 100 B -> 900 B"


def test_the_evidence_lists_the_mutants_that_no_input_tells_apart():
    left = ("m.py:3: `a <= b` for `a < b`",)
    evidence = Evidence(9, conditions=3, conditions_both_ways=2, mutants=5, mutants_left=left)
    shown = [*findings(replace(FASTER, evidence=evidence))]
    assert ("conditions", "2 of the 3 in the change went both ways") in shown
    assert ("mutants", "the inputs tell 4 of 5 from the change") in shown
    assert ("", "but not m.py:3: `a <= b` for `a < b`") in shown


def test_text_from_a_user_or_a_model_stays_text():
    stream = io.StringIO()
    console = open_console(stream)
    console.print(verdict_row(HOSTILE, Assessment(Verdict.INVALID, HOSTILE)), *diff_lines(HOSTILE))
    print_failure(console, Failure(HOSTILE, HOSTILE, 2))
    PlainProgress(console).show(Progress("notice", 0, None, HOSTILE))
    escaped = r"[bold red]x[/] :smile: \x1b]0;title\x07\x1b[2J\r\x9b\u202e\udc80"
    assert stream.getvalue().count(escaped) == 6


def test_plain_progress_does_not_print_a_line_for_every_token():
    stream = io.StringIO()
    progress = PlainProgress(open_console(stream))
    progress.show(StageChanged("propose", 2))
    for done in range(50):
        progress.show(Progress("tokens", done, None, ""))
    assert stream.getvalue() == "[2] the model writes a rewrite\n"


def test_an_event_is_one_line_of_json_that_any_reader_takes():
    line = event_line(Failed(Failure("two\nlines\u2028\udc80", "", 2)))
    assert len(line.splitlines()) == 1
    assert json.loads(line)["error"]["message"] == "two\nlines\u2028\\udc80"


def test_the_published_schema_is_that_of_the_types():
    published = Path(__file__).parents[2] / "docs" / "events.schema.json"
    how = "python -m optimizer.report.schema > docs/events.schema.json"
    assert json.loads(published.read_text()) == event_schema(), f"Run: {how}"


def test_a_repeated_candidate_is_marked():
    stream = io.StringIO()
    told = {"round": 3, "move": Move.FRESH, "claim": Claim(0.9, 10.0), "summary": "", "code": ""}
    PlainProgress(open_console(stream)).show(
        Judged(Attempt(assessment=FASTER, repeat_of=1, **told))
    )
    assert stream.getvalue().startswith("round 3 (repeats round 1)")


def test_no_output_holds_a_command_for_a_ci_runner():
    command = "::error::a ##[error]b\n  ::warning::c ##vso[task.complete]"
    stream = io.StringIO()
    console = open_console(stream)
    console.print(verdict_row(command, Assessment(Verdict.INVALID, command)), *diff_lines(command))
    print_failure(console, Failure(command, command, 2))
    line = event_line(Failed(Failure(command, "", 2)))
    assert not re.search(r"(?m)^\s*::|##\w*\[", stream.getvalue() + line)
    assert json.loads(line)["error"]["message"] == command
