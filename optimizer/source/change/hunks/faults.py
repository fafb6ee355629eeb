"""Mutants of changed statements: the slips that a rewrite may hold, all in one version.

A number switches each on, so that one import serves for all.
"""

import ast
import copy
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from optimizer.source.analysis.names import dotted_name
from optimizer.source.change.hunks.marking import Wrap, rewritten
from optimizer.source.change.hunks.statements import Statement, head
from optimizer.source.types import Change, Location, Project

# Each takes about as long as one replay where no input tells it apart.
_MOST = 16
_QUOTED_CHARACTERS = 60
# A longer wait changes no outcome, and no limit on processor time ends it.
_WAITS = ("sleep", "wait", "wait_for")
_SWAPS: dict[object, object] = {
    ast.Lt: ast.LtE,
    ast.Gt: ast.GtE,
    ast.Eq: ast.NotEq,
    ast.Is: ast.IsNot,
    ast.In: ast.NotIn,
    ast.Add: ast.Sub,
    ast.Mult: ast.FloorDiv,
    ast.BitAnd: ast.BitOr,
    ast.LShift: ast.RShift,
    ast.And: ast.Or,
    "min": "max",
    "any": "all",
    "bisect_left": "bisect_right",
    "startswith": "endswith",
}
_SWAPS |= {after: before for before, after in _SWAPS.items()}
_SWAPS |= {ast.Div: ast.FloorDiv, ast.Mod: ast.FloorDiv, "sorted": "list"}


@dataclass(frozen=True)
class Mutant:
    number: int
    location: Location
    mark: int  # of its statement
    description: str


@dataclass(frozen=True)
class Mutants:
    change: Change = Change()  # noqa: RUF009
    each: tuple[Mutant, ...] = ()


def mutants_of(
    project: Project,
    version: Change,
    statements: Iterable[tuple[str, Statement]],
    changed: Collection[int],
) -> Mutants:
    """Of those statements, each with its path, that have one of the `changed` marks."""
    with suppress(UnicodeError, RecursionError, ValueError):
        return _mutants_of(project, version, statements, changed)
    return Mutants()


def _mutants_of(
    project: Project,
    version: Change,
    statements: Iterable[tuple[str, Statement]],
    changed: Collection[int],
) -> Mutants:
    found = [
        (path, statement, node, other)
        for path, statement in dict.fromkeys(statements)
        if statement.mark and statement.in_function and not statement.marks.isdisjoint(changed)
        for node, other in _slips(statement.node)
    ]
    chosen = sorted(Random(0).sample(range(len(found)), min(len(found), _MOST)))
    wraps: dict[str, list[Wrap]] = {}
    mutants = []
    for number, (path, statement, node, other) in enumerate((found[n] for n in chosen), 1):
        wrap = node, f"(({ast.unparse(other)})if __mutant__=={number} else(", "))"
        wraps.setdefault(path, []).append(wrap)
        old, new = (ast.unparse(each)[:_QUOTED_CHARACTERS] for each in (node, other))
        location = Location(path, node.lineno)
        mutants.append(Mutant(number, location, statement.mark, f"`{new}` for `{old}`"))
    files = {p: rewritten(version.read(project, p) or b"", some) for p, some in wraps.items()}
    return Mutants(version | Change(files), tuple(mutants))


def _slips(statement: ast.stmt) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each part of it that could be slightly wrong, and what it would then be."""
    pending: list[ast.AST] = [] if isinstance(statement, ast.Raise) else [statement]
    for node in pending:
        if isinstance(node, ast.expr) and (other := _slip(node)):
            yield node, other
        # Before Python 3.12, the places of the parts of an f-string are not reliable.
        is_text = type(node).__name__ in ("JoinedStr", "TemplateStr")
        waits = isinstance(node, ast.Call) and dotted_name(node.func).endswith(_WAITS)
        if not (is_text or waits):
            pending += head(node)


def _slip(node: ast.expr) -> ast.expr | None:
    def having(part: ast.expr, **fields: object) -> ast.expr:
        vars(other := copy.copy(part)).update(fields)
        return other

    def swapped(operator: ast.AST) -> object:
        return _SWAPS[type(operator)]()  # type: ignore[operator]

    match node:
        case ast.Compare(ops=[first, *rest]):
            return having(node, ops=[swapped(first), *rest])
        case ast.BinOp(op=operator) | ast.BoolOp(op=operator) if type(operator) in _SWAPS:
            return having(node, op=swapped(operator))
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return operand
        case ast.Constant(value=bool(value)):
            return ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            return ast.Constant(value + 1)
        case ast.Call(func=ast.Name(id=name) as called) if name in _SWAPS:
            return having(node, func=having(called, id=_SWAPS[name]))
        case ast.Call(func=ast.Attribute(attr=name) as called) if name in _SWAPS:
            return having(node, func=having(called, attr=_SWAPS[name]))
    return None
