"""Writes a pytest file that repeats a run's comparison without this tool. Nothing here runs it."""

import json
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path

from optimizer.events import Optimization, Verification
from optimizer.record.details import Details
from optimizer.record.layout import INPUTS, MANIFEST, ORIGINAL, PATCHED, WORKLOAD
from optimizer.report.files.templating import render
from optimizer.source.change.diff import Change, changes


def pytest_file(
    folder: Path, result: Optimization | Verification, details: Details
) -> Iterator[str]:
    original = _source(folder / ORIGINAL)
    calls = json.loads((folder / INPUTS).read_bytes())
    judged = (*result.candidates, *details.confirmations.values())
    found = dict.fromkeys(each.counterexample.call for each in judged if each.counterexample)
    timed = _source(folder / WORKLOAD) if (folder / WORKLOAD).is_file() else None
    return render(
        "pytest/file.py.j2",
        manifest=json.loads((folder / MANIFEST).read_bytes()),
        criteria=result.criteria,
        original=original,
        edit=_edit(original, _source(folder / PATCHED) if result.best else original),
        counterexamples=found,
        calls=calls,
        timed=timed,
        block=_block,
    )


def _source(path: Path) -> str:
    with tokenize.open(path) as file:
        return file.read()


def _edit(before: str, after: str) -> tuple[int, int, str]:
    """The one slice of `before`, in whole lines, whose replacement gives `after`."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    found = changes(old, new) or [Change(*[len(old)] * 4)]
    start, end = (len("".join(old[:line])) for line in (found[0].start, found[-1].stop))
    return start, end, "".join(new[found[0].new_start : found[-1].new_stop])


def _block(text: str) -> str:
    """A string literal that keeps its lines, and that no content can end early."""
    lines = ("".join(map(_escaped, line)) for line in text.split("\n"))
    body = re.sub("'(?='|$)", r"\\'", "\n".join(lines))
    return f"'''\\\n{body}'''"


def _escaped(character: str) -> str:
    return character if character == "'" else repr(character)[1:-1]
