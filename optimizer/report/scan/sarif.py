"""A scan in SARIF 2.1.0, as code scanning reads it."""

import hashlib
import json
import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from optimizer.report.text import one_line
from optimizer.scan.types import KINDS, Finding, Kind, Scan

_RULES: dict[Kind, tuple[str, str]] = {
    "growth": (
        "Time grows faster than the input",
        "On generated inputs of growing size, the function's time rose about quadratically or "
        "worse, and the size of its output does not account for that.",
    ),
    "hot": (
        "A large share of the workload's time",
        "The workload spent a large share of its processor time in this function's own lines.",
    ),
    "regression": (
        "Slower than at the merge base",
        "On the same inputs, the function was measurably slower than at the merge base.",
    ),
    "rows": (
        "A Python loop over a frame's rows",
        "Most of a call's time went to running Python code for each row of a data frame.",
    ),
    "queries": (
        "A query for each row",
        "The workload sent the same query again for each row that another had returned.",
    ),
}
_HELP = (
    "Run the command in the message to look for a faster version that behaves the same. "
    "If the cost is intended, put the comment `# optimize: ignore` on the function."
)


def as_sarif(scan: Scan) -> str:
    rules = [
        {
            "id": kind,
            "shortDescription": {"text": _RULES[kind][0]},
            "fullDescription": {"text": _RULES[kind][1]},
            "help": {"text": _HELP},
            "properties": {"tags": ["performance"]},
        }
        for kind in KINDS
    ]
    skipped = [
        {"level": "note", "message": _message(f"Not measured: {each.target}: {each.reason}")}
        for each in scan.skipped
    ]
    driver = {"name": "optimize", "version": version("grounded-optimizer"), "rules": rules}
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": scan.exit_code in (0, 1), "toolExecutionNotifications": skipped}
        ],
        "columnKind": "unicodeCodePoints",
        "results": [_result(each, scan) for each in scan.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _result(finding: Finding, scan: Scan) -> dict[str, Any]:
    uri = quote(finding.path.as_posix(), errors="surrogateescape")
    # Neither the line nor the figures, so that an alert outlives edits around it and noise.
    # GitHub reads it under this name alone.
    identity = hashlib.sha256(ascii((finding.target, finding.kind)).encode()).hexdigest()
    location = {
        "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": finding.line, "startColumn": finding.column},
    }
    return {
        "ruleId": finding.kind,
        "ruleIndex": KINDS.index(finding.kind),
        "level": "error" if finding.kind in scan.fail_on else "warning",
        "message": _message(f"{finding.message}. Next: {finding.command}"),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": f"{identity[:16]}:1"},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, square brackets make a link and braces a placeholder."""
    escaped = re.sub(r"[\\\[\]]", r"\\\g<0>", one_line(text))
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", escaped)}
