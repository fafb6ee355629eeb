"""Fits settings that were given once to a job that covers many functions, or two trees."""

import ast
import builtins
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from optimizer.api.settings import Settings, calls_of, resolve
from optimizer.errors import BadInput
from optimizer.judge.types import Criteria
from optimizer.source.analysis.names import parameters, reads
from optimizer.source.analysis.syntax import bindings, find_definition, parse
from optimizer.source.types import Change, Target
from sandbox.staging.interpreter import find_interpreter

if TYPE_CHECKING:
    from optimizer.api.suggester import Suggester


def narrowed(settings: Settings, target: Target) -> Settings:
    """Keeps the examples that call this function, and the assumptions about its parameters."""
    tree = parse(target.text)
    own = {each.arg for each in parameters(find_definition(tree, target.qualname))}

    def applies(assumption: str) -> bool:
        try:
            names = reads(ast.parse(assumption.strip(), mode="eval"))
        except (SyntaxError, ValueError) as error:
            raise BadInput(f"--assume {assumption!r} cannot be parsed: {error}") from error
        return names <= own | bindings(tree).keys() | vars(builtins).keys()

    assume = tuple(filter(applies, settings.assume))
    return replace(settings, example=calls_of(target, settings.example), assume=assume)


def entry_criteria(
    settings: Settings,
    shared: Criteria,
    folder: Path,
    target: Target,
    base: Change = Change(),  # noqa: B008
) -> Criteria:
    """For one entry point of a change, whose examples and assumptions are its own."""
    own = resolve(narrowed(settings, target), target.project.root, folder, target, base).criteria
    return replace(shared, examples=own.examples, assume=own.assume, allow=own.allow)


def suggester_for(settings: Settings, on_step: Callable[[str], None]) -> "Suggester | None":
    """Only a model that is named helps to verify."""
    if not (settings.model or settings.api_base):
        return None
    from optimizer.api.suggester import Suggester

    return Suggester(settings, on_step)


def with_interpreter_of(settings: Settings, *roots: Path) -> Settings:
    """For a tree that may have no virtual environment of its own: that of the first that has."""
    found = [find_interpreter(root, settings.python).executable for root in roots]
    return replace(settings, python=min(found, key=lambda each: each == Path(sys.executable)))
