"""A scan as text, as GitHub's annotations and as Markdown.

A CI runner obeys commands in a log, and a browser the markup in a summary. A name, a line of code
or an error's message is somebody else's text, and must pass for neither.
"""

from collections.abc import Iterator

from optimizer.cutting import shortened
from optimizer.report.text import fence_for, one_line
from optimizer.scan.types import Finding, Scan
from optimizer.units import counted, duration

# A step's summary holds 1 MiB.
_LISTED = 100
_CHARACTERS = 1000


def as_text(scan: Scan) -> str:
    lines = []
    for each in scan.findings:
        lines.append(f"{each.path.as_posix()}:{each.line}:{each.column}: {_headline(each)}")
        lines.append(f"    next: {each.command}")
    return "".join(f"{one_line(line)}\n" for line in [*lines, *_closing(scan)])


def as_github(scan: Scan) -> str:
    lines = []
    for each in scan.findings:
        properties = {
            "file": each.path.as_posix(),
            "line": str(each.line),
            "col": str(each.column),
            "title": f"optimize: {each.kind}",
        }
        place = ",".join(f"{key}={_property(value)}" for key, value in properties.items())
        level = "error" if each.kind in scan.fail_on else "warning"
        message = _data(f"{one_line(each.message)}\nNext: {one_line(each.command)}")
        lines.append(f"::{level} {place}::{message}")
    return "".join(f"{line}\n" for line in [*lines, *map(one_line, _closing(scan))])


def as_markdown(scan: Scan) -> str:
    lines = ["## optimize scan", "", tally(scan), ""]
    for each in scan.findings[:_LISTED]:
        lines += _fenced(
            f"{each.path.as_posix()}:{each.line}: {_headline(each)}", f"next: {each.command}"
        )
    if more := scan.findings[_LISTED:]:
        lines += [f"And {len(more):,} more.", ""]
    if scan.skipped:
        reasons = [f"{each.target}: {each.reason}" for each in scan.skipped[:_LISTED]]
        summary = f"<details><summary>{len(scan.skipped):,} not measured</summary>"
        lines += [summary, "", *_fenced(*reasons), "</details>", ""]
    if scan.notes:
        lines += _fenced(*scan.notes[:_LISTED])
    return "\n".join(lines)


def tally(scan: Scan) -> str:
    scope = f"{counted(scan.functions, 'function')} in {counted(scan.files, 'file')}"
    if scan.merge_base:
        scope += f" changed since {scan.merge_base[:12]}"
    cached = f" ({scan.cached:,} from the cache)" if scan.cached else ""
    silenced = f", {scan.silenced:,} silenced" if scan.silenced else ""
    return (
        f"{counted(len(scan.findings), 'finding')} among {scope}: "
        f"{counted(scan.suspects, 'suspect')}{cached}, {scan.measured:,} measured, "
        f"{len(scan.skipped):,} skipped{silenced}, in {duration(scan.seconds)}"
        f"{' (interrupted)' if scan.interrupted else ''}."
    )


def _headline(finding: Finding) -> str:
    return f"{finding.kind}: {finding.message}"


def _closing(scan: Scan) -> Iterator[str]:
    for each in scan.skipped:
        yield f"skipped {each.target}: {shortened(each.reason, _CHARACTERS)}"
    for key, value in scan.project_settings.items():
        yield f"pyproject: {key} = {list(value) if isinstance(value, tuple) else value!r}"
    yield from (f"note: {note}" for note in scan.notes)
    yield tally(scan)


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(one_line(text)).replace(":", "%3A").replace(",", "%2C")


def _fenced(*lines: str) -> list[str]:
    """Only in a code block are links, mentions and HTML all inert."""
    safe = [shortened(one_line(line), _CHARACTERS) for line in lines]
    fence = fence_for(" ".join(safe), 3)
    return [f"{fence}text", *safe, fence, ""]
