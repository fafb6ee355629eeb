"""A patch as a unified diff, and as an editor's text edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import TypeVar

from optimizer.source.types import Patch

_Line = TypeVar("_Line", str, bytes)
_CONTEXT = 3
_ESCAPES = str.maketrans({'"': '\\"', "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


@dataclass(frozen=True)
class Position:
    line: int  # from 0
    character: int  # in UTF-16 code units


@dataclass(frozen=True)
class Range:
    start: Position
    end: Position


@dataclass(frozen=True)
class TextEdit:
    """As the Language Server Protocol spells it."""

    range: Range
    newText: str


@dataclass(frozen=True)
class Change:
    """The old lines `start:stop` become the new lines `new_start:new_stop`."""

    start: int
    stop: int
    new_start: int
    new_stop: int


def changes(old: Sequence[_Line], new: Sequence[_Line]) -> list[Change]:
    # Matching is quadratic at worst, and a patch leaves most of a file alone.
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[-1 - i] != new[-1 - i]), shorter - head)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        Change(*(head + bound for bound in bounds))
        for tag, *bounds in matcher.get_opcodes()
        if tag != "equal"
    ]


def unified_diff(patch: Patch) -> str:
    """Write it as UTF-8 with `surrogateescape` and no newline translation for `git apply`."""
    return file_diff(patch.target.label.rpartition("::")[0], patch.target.source, patch.source)


def file_diff(path: str, before: bytes, after: bytes) -> str:
    old, new = _git_lines(before), _git_lines(after)
    hunks: list[list[Change]] = []
    for change in changes(old, new):
        if hunks and change.start - hunks[-1][-1].stop <= 2 * _CONTEXT:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    if not hunks:
        return ""
    head = f"--- {_quoted('a/' + path)}\n+++ {_quoted('b/' + path)}\n"
    return head + "".join(_hunk(hunk, old, new) for hunk in hunks)


def _git_lines(source: bytes) -> list[str]:
    *whole, rest = source.decode("utf-8", "surrogateescape").split("\n")
    lines = [f"{line}\n" for line in whole]
    return [*lines, f"{rest}\n\\ No newline at end of file\n"] if rest else lines


def _quoted(path: str) -> str:
    if (escaped := path.translate(_ESCAPES)) != path:
        return f'"{escaped}"'
    return f"{path}\t" if " " in path else path


def _hunk(group: list[Change], old: list[str], new: list[str]) -> str:
    start = max(group[0].start - _CONTEXT, 0)
    stop = min(group[-1].stop + _CONTEXT, len(old))
    new_start = group[0].new_start - (group[0].start - start)
    new_stop = group[-1].new_stop + (stop - group[-1].stop)
    lines = [f"@@ -{start + 1},{stop - start} +{new_start + 1},{new_stop - new_start} @@\n"]
    for change in group:
        lines += (f" {line}" for line in old[start : change.start])
        lines += (f"-{line}" for line in old[change.start : change.stop])
        lines += (f"+{line}" for line in new[change.new_start : change.new_stop])
        start = change.stop
    lines += (f" {line}" for line in old[start:stop])
    return "".join(lines)


def text_edits(patch: Patch) -> tuple[TextEdit, ...]:
    """In the Language Server Protocol's form: every range refers to the original text."""
    old, new = _editor_lines(patch.target.text), _editor_lines(patch.text)
    line_end = "\r\n" if b"\r\n" in patch.target.source else "\n"

    def position(line: int) -> Position:
        if line < len(old):
            return Position(line, 0)
        return Position(line - 1, len(old[-1].encode("utf-16-le")) // 2)

    return tuple(
        TextEdit(
            Range(position(change.start), position(change.stop)),
            "".join(new[change.new_start : change.new_stop]).replace("\n", line_end),
        )
        for change in changes(old, new)
    )


def _editor_lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [*(f"{line}\n" for line in whole), rest]
