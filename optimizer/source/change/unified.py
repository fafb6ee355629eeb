"""Reads a unified diff. A hunk is found by its lines, and its numbers only choose among equals."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from optimizer.source.change.extract.rewrite import EditedFile, Refusal
from optimizer.source.change.splice.layout import LineEdit

_FILE = re.compile(r"^--- (.+)\n\+\+\+ (.+)\n?", re.MULTILINE)
_HUNK = re.compile(r"^@@(?: -(\d{1,9}))?.*\n?", re.MULTILINE)
_OPENING = re.compile(r"\s*(diff |index |--- |@@)")
# What git writes between one file's last hunk and the next file's first.
_REMARK = re.compile(r"(diff|index|new file|deleted file|similarity|(old|new) mode) |\\")


@dataclass(frozen=True)
class _Hunk:
    line: int | None  # where it says that it starts
    rows: Sequence[str]  # each with its sign


@dataclass(frozen=True)
class FileDiff:
    old: str  # as written. Empty where the diff names no file.
    new: str
    hunks: list[_Hunk] = field(default_factory=list)


def is_diff(text: str) -> bool:
    return bool(_OPENING.match(text) and (_HUNK.search(text) or _FILE.search(text)))


def file_diffs(text: str) -> list[FileDiff]:
    if re.search(r"^(rename|copy) from ", text, re.MULTILINE):
        raise Refusal("A diff cannot rename a file. Remove the old one, and add the new one.")
    unnamed, *parts = _FILE.split(text)
    named = zip(map(_path, parts[::3]), map(_path, parts[1::3]), parts[2::3], strict=True)
    diffs = [
        FileDiff(old, new, list(_hunks(body))) for old, new, body in [("", "", unnamed), *named]
    ]
    return [each for each in diffs if each.old or each.hunks]


def _path(written: str) -> str:
    return written.partition("\t")[0].strip().strip('"')


def _hunks(body: str) -> Iterator[_Hunk]:
    _, *parts = _HUNK.split(body)
    for line, text in zip(parts[::2], parts[1::2], strict=True):
        # An editor strips the one space of a blank line.
        rows = [row or " " for row in text.split("\n") if not _REMARK.match(row)]
        while rows and not rows[-1].strip():
            rows.pop()
        if stray := next((row for row in rows if row[0] not in " +-"), None):
            raise Refusal(f"The diff's line `{stray}` must start with a space, `+` or `-`.")
        yield _Hunk(None if line is None else int(line), rows)


def line_edits(diff: FileDiff, file: EditedFile) -> list[LineEdit]:
    if not diff.hunks:
        raise Refusal(f"The diff of {file.path} has no hunk. Start each with a line `@@`.")
    lines = [line.rstrip() for line in file.lines]
    edits: list[LineEdit] = []
    touched: set[int] = set()
    for hunk in diff.hunks:
        row = _start(hunk, lines, touched, file.path)
        for is_context, group in groupby(hunk.rows, lambda each: each[0] == " "):
            rows = list(group)
            stop = row + sum(each[0] != "+" for each in rows)
            if not is_context:
                added = [each[1:] for each in rows if each[0] == "+"]
                edits.append(LineEdit(row, stop, "\n".join(added) if added else None))
                touched.update(range(row, stop))
            row = stop
    return edits


def _start(hunk: _Hunk, lines: Sequence[str], touched: set[int], path: str) -> int:
    old = [row[1:].rstrip() for row in hunk.rows if row[0] != "+"]
    if not old and (hunk.line is not None or lines == [""]):
        return min(hunk.line or 0, len(lines) - (not lines[-1]))
    removed = [at for at, row in enumerate(r for r in hunk.rows if r[0] != "+") if row[0] == "-"]
    places = [
        row
        for row, line in enumerate(lines)
        if [line] == old[:1] and lines[row : row + len(old)] == old
        if touched.isdisjoint(row + at for at in removed)
    ]
    if old and not places:
        missing = next((line for line in old if line not in lines), old[0])
        raise Refusal(
            f"A hunk does not match {path}, at `{missing.strip()}`. "
            "Copy the lines that stay and those that go exactly, and leave none out."
        )
    if hunk.line is None and len(places) != 1:
        raise Refusal(f"A hunk fits several places in {path}. Give it more lines of context.")
    return min(places, key=lambda row: abs(row + 1 - (hunk.line or 0)))
