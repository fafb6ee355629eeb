"""The one boundary between the user's secrets and a prompt, a report or a log."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields, is_dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, cast

from optimizer.privacy import arguments, credentials, recorded, sources
from optimizer.privacy.credentials import PLACEHOLDER, Span

T = TypeVar("T")

RECORDED_OBJECT = "<a recorded object>"
# The fields of a result that a program applies to a file, so that JSON must hold them exactly.
APPLIED = ("diff", "edits")

# No view shows these fields, and they may hold megabytes.
_NEVER_SHOWN = ("excerpt", "timed_call", "original_samples", "candidate_samples")
# Fields in which a sentence may quote a call.
_PROSE = ("reason", "obstacle", "shortfall", "notes")
# A longer part of a counterexample did not shrink, and so is still the recorded data.
_LONGEST_SHRUNK = 400
# A shorter value is masked only beside its name: elsewhere it is as likely to be chance.
_SHORTEST_KNOWN = 6
# A message may cut a key short, and a search varies the literals that it finds.
_PIECE = 8
# A value is masked line by line, so that code keeps its lines and its indentation.
_LINE = re.compile(r"\S(?:.*\S)?")


class Mask:
    """Masks each credential that it has met, wherever that value turns up later."""

    def __init__(self) -> None:
        # Whether inputs may come from the user's commands, and so hold the user's data.
        self.recorded = False
        self._known: dict[str, None] = {}
        self._placeholders: dict[str, str] = {}
        self._sources: list[str] = []  # not parsed until a recorded call needs their signatures
        self._parameters: dict[str, list[str]] = {}
        self._files: set[Path] = set()
        self._public: set[str] = set()  # words that the source quotes, such as a record's keys
        for name, value in os.environ.items():
            if credentials.in_variable(name, value):
                self._remember(value)

    def read_near(self, file: Path) -> None:
        """Meet the credentials that the code in this file could read from the project."""
        for path, text in sources.near(file.absolute(), self._files):
            if path.suffix == ".py":
                self.read_source(text)
            else:
                self.learn(text, settings=True)

    def read_source(self, text: str) -> None:
        self.learn(text)
        self._public.update(re.findall(r"""(?<=['"])[^\W\d]\w*(?=['"])""", text))
        self._sources.append(text)

    def learn(self, text: str, *, settings: bool = False) -> str:
        """Meet the credentials in a text, and give the text back."""
        for pickled in recorded.PICKLE.findall(text):
            for name, value in pairwise(recorded.strings_in(pickled)):
                if credentials.in_variable(name, value):
                    self._remember(value)
        plain = recorded.PICKLE.sub(RECORDED_OBJECT, text)
        for start, end in credentials.find(plain, settings):
            self._remember(plain[start:end])
        # A generated password is no secret, and masking it would hide the counterexample.
        if self.recorded:
            while self._sources:
                self._parameters.update(arguments.parameters(self._sources.pop()))
            for value in arguments.credentials_passed(plain, self._parameters):
                self._remember(value)
        return text

    def text(self, text: str) -> str:
        text = recorded.PICKLE.sub(RECORDED_OBJECT, text)
        pieces, done = [], 0
        for start, end in _merged([*credentials.find(text, False), *self._occurrences(text)]):
            pieces += [text[done:start], _LINE.sub(self._placeholder, text[start:end])]
            done = end
        return "".join([*pieces, text[done:]])

    def shown(self, value: T, exact: Collection[str] = ()) -> T:
        """Plain data for the user's own terminal or program: no credential, and no pickle."""
        _each_text(value, self.learn, _NEVER_SHOWN)
        return _each_text(value, self.text, (*_NEVER_SHOWN, *exact))

    def shareable(self, value: T) -> T:
        """Plain data for a model or a reviewer: of recorded values, also only an outline."""
        return _rebuilt(self.shown(value), self._outlined, _NEVER_SHOWN)

    def restore(self, code: str, source: str) -> str:
        """Put back the values that `source` holds. No other may be copied into its file."""
        values = {mark: value for value, mark in self._placeholders.items() if value in source}
        return PLACEHOLDER.sub(lambda mark: values.get(mark[0], mark[0]), code)

    def _placeholder(self, value: re.Match[str]) -> str:
        return self._placeholders.setdefault(value[0], f"<masked-{len(self._placeholders) + 1}>")

    def _remember(self, value: str) -> None:
        for line in _LINE.findall(value):
            if len(line) >= _SHORTEST_KNOWN and not credentials.is_name(line):
                line = credentials.lowered(line)
                pieces = (line[n : n + _PIECE] for n in range(len(line) - _PIECE + 1))
                self._known |= dict.fromkeys([line, *filter(_looks_random, pieces)])

    def _occurrences(self, text: str) -> Iterator[Span]:
        lower = credentials.lowered(text)
        for value in [value for value in tuple(self._known) if value in lower]:
            # Part of a longer word is another word, unless it follows an escape such as \n.
            form = rf"(?<![^\\]\w)(?<!^\w){value}\b" if value.isalpha() else re.escape(value)
            yield from (match.span() for match in re.finditer(form, lower))

    def _outlined(self, name: str, value: Any) -> Any:
        if hasattr(value, "call") and hasattr(value, "candidate"):  # a counterexample
            call, sides = value.call, (value.original, value.candidate)

            def is_private(text: str) -> bool:
                return RECORDED_OBJECT in call or (self.recorded and len(text) > _LONGEST_SHRUNK)

            if is_private(call) or any(map(is_private, sides)):
                original, candidate = (
                    recorded.outline(side, self._public) + recorded.first_difference(side, other)
                    for side, other in (sides, sides[::-1])
                )
                call = recorded.outline(call, self._public) if is_private(call) else call
                return replace(value, call=call, original=original, candidate=candidate)
        if name in _PROSE and type(value) is str and (self.recorded or RECORDED_OBJECT in value):
            return recorded.outline(value, self._public, prose=True)
        return value


def _looks_random(piece: str) -> bool:
    """`ab3x9kq2` does, and neither `password` nor `20240101` does."""
    return len(re.findall(r"[a-z]\d|\d[a-z]", piece)) >= 2


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _each_text(value: T, change: Callable[[str], str], skipped: Collection[str]) -> T:
    return _rebuilt(value, lambda _, part: change(part) if type(part) is str else part, skipped)


def _rebuilt(
    value: T, change: Callable[[str, Any], Any], skipped: Collection[str], name: str = ""
) -> T:
    """`change` sees every part, with the name of its field. What it leaves alone is not copied."""

    def changes(parts: dict[Any, Any], named: bool) -> dict[Any, Any]:
        rebuilt = (
            (key, _rebuilt(part, change, skipped, key if named else name))
            for key, part in parts.items()
            if key not in skipped
        )
        return {key: new for key, new in rebuilt if new != parts[key]}

    new: Any = change(name, value)
    if is_dataclass(new) and not isinstance(new, type):
        changed = changes({field.name: getattr(new, field.name) for field in fields(new)}, True)
        new = replace(new, **changed) if changed else new
    elif isinstance(new, dict):
        new = new | changes(new, True)
    elif isinstance(new, tuple | list) and (changed := changes(dict(enumerate(new)), False)):
        items = [changed.get(place, item) for place, item in enumerate(new)]
        new = getattr(new, "_make", type(new))(items)
    return cast("T", new)
