"""A candidate for one file, taken apart into what it replaces, removes and adds."""

import ast
import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source

from optimizer.source.analysis.names import Function, Import
from optimizer.source.analysis.syntax import parse
from optimizer.source.types import Project


class Refusal(Exception):
    """Carries a broken rule's reason out to where it is returned as a value."""


@dataclass(frozen=True)
class EditedFile:
    """As it is before the edit."""

    project: Project
    path: str
    source: bytes

    @cached_property
    def lines(self) -> list[str]:
        return decode_source(self.source).split("\n")

    @cached_property
    def tree(self) -> ast.Module:
        return parse("\n".join(self.lines))


@dataclass
class Rewrite:
    """The keys are the file's statements, and the values the candidate's."""

    lines: Sequence[str]  # the candidate's
    bodies: dict[Function, Function] = field(default_factory=dict)  # header and docstring stay
    replaced: dict[ast.stmt, ast.stmt] = field(default_factory=dict)  # of a class, only the header
    removed: dict[ast.stmt, set[str]] = field(default_factory=dict)  # with the names that go
    members: dict[ast.ClassDef, list[ast.stmt]] = field(default_factory=dict)
    imports: list[Import] = field(default_factory=list)  # one name each, and none that the file has
    additions: list[ast.stmt] = field(default_factory=list)  # to the module

    @property
    def successors(self) -> dict[ast.stmt, ast.stmt]:
        """What each changed statement becomes."""
        successors = dict(self.replaced)
        for original, written in self.bodies.items():
            successors[original] = function = copy.copy(original)
            function.body = written.body
        return successors

    @property
    def code(self) -> list[ast.stmt]:
        members = [member for added in self.members.values() for member in added]
        return [*self.imports, *self.additions, *members, *self.successors.values()]
