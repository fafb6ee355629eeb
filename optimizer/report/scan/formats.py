"""The forms in which a scan can be written, by the name that `--format` takes."""

from collections.abc import Callable

from optimizer.record.encoding import document
from optimizer.report.scan.findings import as_github, as_markdown, as_text
from optimizer.report.scan.sarif import as_sarif
from optimizer.scan.types import Scan

RENDERERS: dict[str, Callable[[Scan], str]] = {
    "text": as_text,
    "json": document,
    "sarif": as_sarif,
    "github": as_github,
    "markdown": as_markdown,
}
