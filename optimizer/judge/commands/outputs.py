"""All that one run of a command did, and how two runs differ."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from optimizer.cutting import where_it_differs
from optimizer.execution.commands import Execution
from optimizer.judge.commands.texts import FIELD_END, has_steady_part, is_reordering, mismatch
from optimizer.judge.types import Criteria
from sandbox.guest.protocol.commands import ERRORS, OUTPUT, Ending, Written

# What a million roundings drift by, since their errors add up like a random walk.
_ROUNDING_ULPS = 1024
# With --allow rounding: half of a double's digits, as after a sum that mostly cancels.
_ALLOWED_ROUNDING = 1e-8
# A counterexample shows the field that differs, and at most this much on each side of that place.
_EXCERPT = 40
# Where the code stands is free: a traceback's frames, and a warning's place and source.
_PLACES_IN_CODE = re.compile(
    r'^ +File ".*", line \d+.*\n(?:    .*\n)*'
    r"|^\S+:\d+: (?P<warning>\w*Warning: .*\n(?:(?:(?!\S+:\d+: )\S.*|)\n){0,8}?)  \S.*\n",
    re.MULTILINE,
)
# So is a log's line number in an edited file. One in another file may be a linter's result.
_LINE_NUMBER = re.compile(r"(?<![\w./-])([\w./-]+\.py):\d+")
_NOTHING = "(nothing)"


class Divergence(NamedTuple):
    where: str  # such as "prints something else": it is the same whenever this one recurs
    original: str
    candidate: str
    line: int = 0
    file: str = ""  # the text file in the project that holds it
    is_sure: bool = True  # False where the original varies, in a way that cannot be set aside


@dataclass(frozen=True)
class CommandResult:
    ending: Ending
    written: Mapping[str, Written]
    edited: frozenset[str] = frozenset()  # the paths of the files that were laid over the project

    @classmethod
    def of(cls, execution: Execution) -> "CommandResult":
        written = {each.path: each for each in execution.found(Written)}
        return cls(execution.ending, written, frozenset(execution.laid_over))

    @property
    def digests(self) -> tuple[tuple[str, str], ...]:
        return tuple((path, each.digest) for path, each in self.written.items())


def difference(
    expected: CommandResult,
    actual: CommandResult,
    again: Sequence[CommandResult],
    criteria: Criteria,
) -> Divergence | None:
    """`again` holds other runs of the original. A sure difference comes before any other."""
    if actual.ending.status != expected.ending.status:
        ended = f"{actual.ending.describe()}\n{actual.ending.last_words}".strip()
        verb = "does not end" if actual.ending.status is None else actual.ending.describe()
        return Divergence(verb, expected.ending.describe(), ended)
    renamed = {path for run in again for path in expected.written if path not in run.written}
    last, *others = (_aligned(run, expected, renamed) for run in (actual, *again))
    found = []
    for path in dict.fromkeys([*expected.written, *last]):
        old, new = expected.written.get(path), last.get(path)
        variants = [run.get(path) for run in others]
        if old and new:
            edited = expected.edited | actual.edited
            found.append(_in_content(old, new, [*filter(None, variants)], criteria, edited))
        elif all(bool(each) == bool(old) for each in variants):
            found.append(Divergence(f"leaves another {path}", _fate(old), _fate(new)))
    return max(filter(None, found), key=lambda each: each.is_sure, default=None)


def shows_something(expected: CommandResult, again: Sequence[CommandResult]) -> bool:
    """Whether the runs wrote anything steady, by which a fault could have shown."""
    for path, each in expected.written.items():
        variants = [run.written.get(path, each) for run in again]
        texts = [_text(one) for one in (each, *variants)]
        if texts[0] is None or not each.digest:
            if all(one.digest == each.digest for one in variants):
                return True
        elif has_steady_part(texts[0], [text or "" for text in texts[1:]]):
            return True
    return False


def only_reorders(
    expected: CommandResult, actual: CommandResult, again: Sequence[CommandResult]
) -> bool:
    for path, old in expected.written.items():
        if (new := actual.written.get(path, old)).digest != old.digest:
            before, after = _text(old), _text(new)
            others = [_text(run.written.get(path, old)) or "" for run in again]
            if before is None or after is None or not is_reordering(before, after, others):
                return False
    return True


def _aligned(
    run: CommandResult, expected: CommandResult, renamed: set[str]
) -> Mapping[str, Written]:
    """With the names that the expected run gave to files whose names vary, as by the time."""
    theirs = sorted(run.written.keys() - expected.written.keys())
    ours = sorted(renamed - run.written.keys())
    names = dict(zip(theirs, ours, strict=True)) if len(theirs) == len(ours) else {}
    return {names.get(path, path): each for path, each in run.written.items()}


def _fate(file: Written | None) -> str:
    return "not written" if file is None else "written" if file.digest else "removed"


def _in_content(
    old: Written, new: Written, variants: list[Written], criteria: Criteria, edited: frozenset[str]
) -> Divergence | None:
    if old.digest == new.digest:
        return None
    streams = {OUTPUT: "prints something else", ERRORS: "prints something else on standard error"}
    where = streams.get(old.path, f"writes something else to {old.path}")
    if not (old.digest and new.digest):
        return Divergence(where, _fate(old), _fate(new))
    before, after = _text(old, edited), _text(new, edited)
    if before is None or after is None:
        is_steady = all(each.digest == old.digest for each in variants)
        shown = (f"content with SHA-256 {each.digest[:12]}" for each in (old, new))
        return Divergence(where, next(shown), next(shown), is_sure=is_steady)
    again = [text for each in variants if (text := _text(each, edited)) is not None]
    found = mismatch(before, after, again, lambda a, b: _is_rounding(a, b, criteria))
    if found is None:
        return None
    lines = found.expected, found.actual
    excerpts = [_excerpt(line, at) for line, at in zip(lines, found.columns, strict=True)]
    if excerpts[0] == excerpts[1]:
        # One has a field more, so only what follows tells them apart.
        excerpts = list(where_it_differs(*lines, 2 * _EXCERPT))
    file = "" if old.path[0] in "<~" else old.path
    return Divergence(where, excerpts[0], excerpts[1], found.line, file, found.is_sure)


def _text(file: Written, edited: frozenset[str] = frozenset()) -> str | None:
    if file.data is None or b"\0" in file.data:
        return None
    text = file.data.decode(errors="backslashreplace")
    if ".py" not in text:
        return text
    text = _PLACES_IN_CODE.sub(r"\g<warning>", text)
    return _LINE_NUMBER.sub(lambda place: place[_is_among(place[1], edited)], text)


def _is_among(printed: str, paths: frozenset[str]) -> bool:
    """A log has a file's name alone, or its whole path."""
    return any(
        printed.endswith(f"/{path}") if printed[0] == "/" else f"/{path}".endswith(f"/{printed}")
        for path in paths
    )


def _is_rounding(old: str, new: str, criteria: Criteria) -> bool:
    first, second = float(old), float(new)
    gap = abs(first - second)
    if not 0 < gap < math.inf:
        return False
    if "rounding" in criteria.allow:
        places = (int(Decimal(each).as_tuple().exponent) for each in (old, new))
        return gap <= max(1.5 * 10.0 ** min(places), _ALLOWED_ROUNDING * first)
    return gap <= min(_ROUNDING_ULPS * math.ulp(first), criteria.float_tolerance * first)


def _excerpt(line: str, column: int) -> str:
    head, tail = line[:column], line[column:].rstrip("\n")
    before = FIELD_END.split(head[-_EXCERPT:])[-1]
    after = tail[:1] + FIELD_END.split(tail[1:_EXCERPT])[0]
    shown = "..." * (before != head) + (before + after).strip(" ") + "..." * (after != tail)
    return shown if shown.strip() and shown.isprintable() else repr(shown) if line else _NOTHING
