"""A candidate, taken apart into what a patch is made of."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from optimizer.source.analysis.names import Function, Import


class Refusal(Exception):
    """Carries a broken rule's reason out to `make_patch`, which returns it as a value."""


@dataclass(frozen=True)
class Rewrite:
    lines: Sequence[str]  # the text that the nodes' positions refer to
    function: Function  # with the original's header, and the candidate's body
    body: str  # at the margin, less the docstring
    imports: Sequence[Import]  # one name each, and none that the module has
    additions: Sequence[ast.stmt]  # to the module
    members: Sequence[ast.stmt]  # additions to the target's class

    @property
    def code(self) -> list[ast.stmt]:
        return [*self.imports, *self.additions, *self.members, self.function]
