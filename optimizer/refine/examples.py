"""Picks worked examples that mend the same patterns as the function has."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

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


@cache
def all_examples() -> tuple[Example, ...]:
    text = files("optimizer.refine").joinpath("templates/examples.toml").read_text("utf-8")
    return tuple(Example(**entry) for entry in tomllib.loads(text)["example"])


def examples_for(kinds: Sequence[Kind], limit: int) -> list[Example]:
    """One for each kind, in order. Where none fits, one still shows the form of a reply."""
    fitting = [
        example
        for kind in dict.fromkeys(kinds)
        for example in all_examples()
        if kind in example.kinds
    ]
    return (fitting or [all_examples()[0]])[:limit]
