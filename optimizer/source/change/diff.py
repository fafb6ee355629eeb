"""A change as a unified diff, and a patch as an editor's text edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import TypeVar

from optimizer.source.target import shown_path
from optimizer.source.types import Change, Patch, Project

NO_FILE = "/dev/null"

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
class Span:
    """The old lines `start:stop` become the new lines `new_start:new_stop`."""

    start: int
    stop: int
    new_start: int
    new_stop: int


def changes(old: Sequence[_Line], new: Sequence[_Line]) -> list[Span]:
    # Matching is quadratic at worst, and a patch leaves most of a file alone.
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[-1 - i] != new[-1 - i]), shorter - head)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        Span(*(head + bound for bound in bounds))
        for tag, *bounds in matcher.get_opcodes()
        if tag != "equal"
    ]


def unified_diff(patch: Patch) -> str:
    """Write it as UTF-8 with `surrogateescape` and no newline translation for `git apply`."""
    original = patch.target.original
    return change_diff(patch.target.project, original, original | patch.change)


def change_diff(project: Project, base: Change, change: Change) -> str:
    """From one version to another, for `git apply` in the working directory."""
    return "".join(
        file_diff(shown_path(project.root / p), base.read(project, p), change.read(project, p))
        for p in sorted({*base.files, *change.files})
    )


def file_diff(path: str, before: bytes | None, after: bytes | None) -> str:
    """None stands for no file. An empty file that comes or goes has no lines to show."""
    old, new = _git_lines(before or b""), _git_lines(after or b"")
    hunks: list[list[Span]] = []
    for change in changes(old, new):
        if hunks and change.start - hunks[-1][-1].stop <= 2 * _CONTEXT:
            hunks[-1].append(change)
        else:
            hunks.append([change])
    if not hunks:
        return ""
    was = NO_FILE if before is None else _quoted(f"a/{path}")
    now = NO_FILE if after is None else _quoted(f"b/{path}")
    head = f"--- {was}\n+++ {now}\n"
    return head + "".join(_hunk(hunk, old, new) for hunk in hunks)


def _git_lines(source: bytes) -> list[str]:
    *whole, rest = source.decode("utf-8", "surrogateescape").split("\n")
    lines = [f"{line}\n" for line in whole]
    return [*lines, f"{rest}\n\\ No newline at end of file\n"] if rest else lines


def _quoted(path: str) -> str:
    if (escaped := path.translate(_ESCAPES)) != path:
        return f'"{escaped}"'
    return f"{path}\t" if " " in path else path


def _hunk(group: list[Span], old: list[str], new: list[str]) -> str:
    start = max(group[0].start - _CONTEXT, 0)
    stop = min(group[-1].stop + _CONTEXT, len(old))
    new_start = group[0].new_start - (group[0].start - start)
    new_stop = group[-1].new_stop + (stop - group[-1].stop)
    lines = [f"@@ -{_range(start, stop)} +{_range(new_start, new_stop)} @@\n"]
    for change in group:
        lines += (f" {line}" for line in old[start : change.start])
        lines += (f"-{line}" for line in old[change.start : change.stop])
        lines += (f"+{line}" for line in new[change.new_start : change.new_stop])
        start = change.stop
    lines += (f" {line}" for line in old[start:stop])
    return "".join(lines)


def _range(start: int, stop: int) -> str:
    """An empty one names the line above it."""
    return f"{start + (stop > start)},{stop - start}"


def text_edits(patch: Patch) -> tuple[TextEdit, ...]:
    """In the Language Server Protocol's form: every range refers to the original text.

    There are none for a patch to several files, since a part of it was never judged.
    """
    if patch.others.files:
        return ()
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
