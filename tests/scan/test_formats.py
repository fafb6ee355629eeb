import json
import os
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from markdown_it import MarkdownIt

from optimizer.report.scan.formats import RENDERERS
from optimizer.scan.findings import ranked
from optimizer.scan.types import KINDS, Finding, Scan, Skipped

HOSTILE = "x\n::error::y\r::stop-commands::z ##[error]w %0A\n```\n<img src=x> [a](b) @team {0}"
FINDING = Finding(
    target="::a,b.py::f",
    path=Path("::a,b.py"),
    line=7,
    column=5,
    kind="growth",
    message=HOSTILE,
    code=HOSTILE,
    command=HOSTILE,
    seconds=0.01,
)
SCAN = Scan(
    files=1,
    functions=2,
    suspects=2,
    silenced=0,
    measured=1,
    cached=0,
    findings=(FINDING,),
    skipped=(Skipped(HOSTILE, HOSTILE),),
    fail_on=KINDS,
    merge_base=None,
    project_settings={"exclude": (HOSTILE,)},
    notes=(HOSTILE,),
    interrupted=False,
    seconds=1.0,
)


@pytest.mark.parametrize(("form", "expected"), [("text", 0), ("markdown", 0), ("github", 1)])
def test_no_text_becomes_a_workflow_command(form, expected):
    text = RENDERERS[form](SCAN)
    assert "##[" not in text
    assert sum(line.lstrip().startswith("::") for line in text.splitlines()) == expected


def test_an_annotation_escapes_its_properties_and_its_message():
    place, _, message = RENDERERS["github"](SCAN).splitlines()[0][2:].partition("::")
    assert place == "error file=./%3A%3Aa%2Cb.py,line=7,col=5,title=optimize%3A growth"
    assert "%250A" in message


def test_findings_are_ranked_by_the_time_at_stake():
    small, large = (replace(FINDING, target=f"f{n}", at_stake=n) for n in (1, 9))
    felt = replace(FINDING, target="g", kind="hot", share=0.5, at_stake=0.1)
    its_growth = replace(FINDING, target="g", at_stake=0.01)
    assert ranked([small, felt, large, its_growth]) == (its_growth, felt, large, small)


def test_no_text_becomes_markup():
    tokens = MarkdownIt().parse(RENDERERS["markdown"](SCAN))
    assert {token.type for token in tokens if "team" in token.content} == {"fence"}


def test_an_alert_keeps_its_identity_as_lines_and_figures_move():
    moved = replace(SCAN, findings=(replace(FINDING, line=9, message="other"),))
    first, second = (
        json.loads(RENDERERS["sarif"](s))["runs"][0]["results"][0] for s in (SCAN, moved)
    )
    assert first["partialFingerprints"] == second["partialFingerprints"]
    assert list(first["partialFingerprints"]) == ["primaryLocationLineHash"]
    assert r"\[a\](b) @team {{0}}" in first["message"]["text"]


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA names no schema file")
def test_sarif_fits_its_schema():
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes())
    jsonschema.validate(json.loads(RENDERERS["sarif"](SCAN)), schema)
