"""Compares two texts that a program wrote, excusing only what varies in the original's runs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

_MOMENT = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?"
_FLOAT = r"\d+(?:\.\d+)?[eE][-+]?\d+\b|\d+\.\d+"
# One token, since two of its groups may read as a float, as in 437e-9983.
_UUID = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
# With the spaces before it, which pad a number to a width.
_TOKEN = re.compile(rf" *(?:{_UUID}|{_MOMENT}|\d+:\d\d:\d\d(?:[.,]\d+)?|{_FLOAT}|\w+|[^ ])| +")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
FIELD_END = re.compile(r"[,;|\t{}\[\]]")
_HAS_DIGIT = re.compile(r"\b[^\W\d]*\d\w*")
# Matching takes quadratic time, so in longer lines only the common ends are matched.
_MOST_TOKENS = 2000
# A difference is confirmed by runs of both versions that begin within this many seconds.
_LONGEST_JOB = 1500
# A number that varies by less than this share, such as a total that decays with the time, is no
# duration. It must stay within so many times the range that was seen.
_SLIGHT, _MARGIN = 0.01, 100

# Whether two printed floats, which are not the same text, differ by rounding alone.
Rounding = Callable[[str, str], bool]


class Mismatch(NamedTuple):
    line: int  # in the expected text
    expected: str  # both are empty where there is no such line
    actual: str
    columns: tuple[int, int] = (0, 0)  # where it begins in each
    is_sure: bool = True  # False where the original varies there too, but not so far


class _Line(NamedTuple):
    number: int
    text: str


def mismatch(expected: str, actual: str, again: Sequence[str], close: Rounding) -> Mismatch | None:
    """`again` holds what other runs of the original wrote."""
    first, last, *others = (_lines(text) for text in (expected, actual, *again))
    if any(len(lines) != len(first) for lines in others):
        first, last, *others = _without_stray_lines([first, *others], last)
    if span := _shuffled_span(first, others):
        for lines in (first, last, *others):
            lines[span] = sorted(lines[span], key=lambda line: line.text)
    end = _Line(len(first) and first[-1].number + 1, "")
    unsure = None
    for old, new, *variants in zip_longest(first, last, *others, fillvalue=end):
        if old.text != new.text:
            known = {each.text for each in variants} - {old.text}
            found = _unexcused(old.text, new.text, known, close) if new.text else [((0, 0), True)]
            for columns, is_sure in found:
                each = Mismatch(old.number or 1, old.text, new.text, columns, is_sure)
                if is_sure:
                    return each
                unsure = unsure or each
    return unsure


def is_reordering(expected: str, actual: str, again: Sequence[str]) -> bool:
    """Whether the steady lines are all there, but perhaps for their order or their fields'."""
    lines, theirs = _LINE.findall(expected), _LINE.findall(actual)
    steady = set(lines).intersection(*map(_LINE.findall, again))
    wanted, found = (
        Counter(tuple(sorted(map(str.strip, FIELD_END.split(line)))) for line in some)
        for some in ([line for line in lines if line in steady], theirs)
    )
    return len(lines) == len(theirs) and wanted <= found


def has_steady_part(expected: str, again: Sequence[str]) -> bool:
    """Whether a comparison has anything to go by. The words around a duration are nothing."""
    lines = set(_LINE.findall(expected))
    if any(line.strip() for line in lines.intersection(*map(_LINE.findall, again))):
        return True
    numbers = set(filter(_HAS_DIGIT.search, _TOKEN.findall(expected)))
    return bool(numbers.intersection(*map(_TOKEN.findall, again)))


def _lines(text: str) -> list[_Line]:
    return [_Line(number, line) for number, line in enumerate(_LINE.findall(text), 1)]


def _without_stray_lines(runs: list[list[_Line]], actual: list[_Line]) -> list[list[_Line]]:
    """Leaves out lines such as those of progress, of a form that the runs print more or less often.
    A line that every run prints equally often stays, whatever its form."""
    counts = [Counter(line.text for line in lines) for lines in runs]
    steady = {text for text, count in counts[0].items() if all(c[text] == count for c in counts)}
    forms = [Counter(_form(x.text) for x in lines if x.text not in steady) for lines in runs]
    stray = {form for some in forms for form in some if any(f[form] != some[form] for f in forms)}
    return [
        [line for line in lines if line.text in steady or _form(line.text) not in stray]
        for lines in (runs[0], actual, *runs[1:])
    ]


def _form(line: str) -> str:
    """Without its numbers, and without the bars and padding whose length follows them."""
    return " ".join(re.findall(r"[A-Za-z]+", _HAS_DIGIT.sub(" ", line)))


def _shuffled_span(first: list[_Line], others: list[list[_Line]]) -> slice | None:
    """Lines that come in any order, as from threads: the runs are more alike with them sorted."""
    columns = list(zip(*([line.text for line in lines] for lines in (first, *others)), strict=True))
    moved = [place for place, texts in enumerate(columns) if len(set(texts)) > 1]
    if not moved:
        return None
    span = slice(moved[0], moved[-1] + 1)
    ordered = list(zip(*map(sorted, zip(*columns[span], strict=True)), strict=True))
    return span if _unlikeness(ordered) < _unlikeness(columns[span]) else None


def _unlikeness(columns: Sequence[Sequence[str]]) -> int:
    varying = (texts for texts in columns if len(set(texts)) > 1)
    places = (place for texts in varying for place in zip_longest(*map(_TOKEN.findall, texts)))
    return sum(len(set(place)) > 1 for place in places)


def _unexcused(
    old: str, new: str, variants: set[str], close: Rounding
) -> Iterator[tuple[tuple[int, int], bool]]:
    """Where two lines differ in another way than the variants do, and whether that is sure."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    seen: dict[int, set[str]] = {}  # for each token that varies, what stood in its place
    for tokens in map(_TOKEN.findall, variants):
        for start, stop, other_start, other_stop in _edits(before, tokens):
            for place in range(start, max(stop, start + 1)):
                seen.setdefault(place, set()).add("".join(tokens[other_start:other_stop]))
    for start, stop, new_start, new_stop in _edits(before, after):
        was, now = "".join(before[start:stop]), "".join(after[new_start:new_stop])
        if varies := all(place in seen for place in range(start, max(stop, start + 1))):
            excused = _is_like(now, seen[start] | {was})
        else:
            are_floats = all(re.fullmatch(f" *(?:{_FLOAT})", each) for each in (was, now))
            excused = are_floats and close(was, now)
        if not excused:
            yield (len("".join(before[:start])), len("".join(after[:new_start]))), not varies
            if not varies:
                return


def _edits(before: list[str], after: list[str]) -> list[tuple[int, int, int, int]]:
    if len(before) == len(after):
        pairs = enumerate(zip(before, after, strict=True))
        return [(place, place + 1) * 2 for place, (old, new) in pairs if old != new]
    if max(len(before), len(after)) > _MOST_TOKENS:
        head = _common_start(before, after)
        tail = _common_start(before[head:][::-1], after[head:][::-1])
        return [(head, len(before) - tail, head, len(after) - tail)]
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [step[1:] for step in steps if step[0] != "equal"]


def _common_start(before: list[str], after: list[str]) -> int:
    pairs = enumerate(zip(before, after, strict=False))
    return next((place for place, (old, new) in pairs if old != new), min(len(before), len(after)))


def _is_like(token: str, seen: set[str]) -> bool:
    """A number that varies stays a number. A time of day, or a number that hardly varies, stays
    near those that were seen."""
    if all(re.fullmatch(f" *{_MOMENT}", each) for each in seen):
        try:
            now, *others = (datetime.fromisoformat(each.strip()) for each in (token, *seen))
        except ValueError:
            return bool(re.fullmatch(f" *{_MOMENT}", token))
        return min(abs((now - other).total_seconds()) for other in others) <= _LONGEST_JOB
    if all(re.fullmatch(rf" *(?:{_FLOAT}|\d{{1,18}})", each) for each in (token, *seen)):
        low, high = min(map(float, seen)), max(map(float, seen))
        margin = _MARGIN * (high - low)
        return high - low > _SLIGHT * high or low - margin <= float(token) <= high + margin
    # Two random names may consist of digits by chance, but hardly of a float's.
    if all(re.fullmatch(f" *(?:{_FLOAT})", each) for each in seen):
        return any(map(str.isdigit, token))
    return True
