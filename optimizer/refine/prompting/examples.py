"""Picks worked examples that mend the same patterns as the function has."""

import tomllib
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from optimizer.source.analysis.patterns import Kind


@dataclass(frozen=True)
class Example:
    kinds: Sequence[str]
    before: str
    after: str
    change: str
    confidence: int  # per cent
    speedup: int
    imports: str = ""


@dataclass(frozen=True)
class ChangeExample:
    kinds: Sequence[str]
    lesson: str
    before: str
    after: str


@cache
def _entries(name: str) -> list[dict[str, Any]]:
    text = files("optimizer.refine").joinpath("templates", name).read_text("utf-8")
    return list(tomllib.loads(text)["example"])


def all_examples() -> tuple[Example, ...]:
    return tuple(Example(**entry) for entry in _entries("examples.toml"))


def change_examples_for(kinds: Set[str]) -> list[ChangeExample]:
    return [ChangeExample(**e) for e in _entries("changes.toml") if kinds & {*e["kinds"]}]


def examples_for(kinds: Sequence[Kind], limit: int) -> list[Example]:
    """One for each kind, in order. Where none fits, one still shows the form of a reply."""
    fitting = [
        example
        for kind in dict.fromkeys(kinds)
        for example in all_examples()
        if kind in example.kinds
    ]
    return (fitting or [all_examples()[0]])[:limit]
