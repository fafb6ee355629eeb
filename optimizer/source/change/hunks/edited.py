"""The hunks in a function's statements of which only a literal or an operator has changed.

That such a statement ran says nothing, where it only puts the value into a table or a closure.
"""

import ast
from collections.abc import Iterator, Mapping

from optimizer.source.change.hunks.bodies import quoted
from optimizer.source.change.hunks.hunk import Hunk
from optimizer.source.change.hunks.mutants import local_mutants
from optimizer.source.change.hunks.pairing import Pair
from optimizer.source.change.hunks.statements import Statement, head, spelling
from optimizer.source.types import Change, Location

# Each costs a replay. A statement with more has been rewritten, and not adjusted.
_MOST_EDITS = 3
# A condition is judged by its ways, a default on its own, and the text of an error is free.
_JUDGED_OTHERWISE = ast.Raise | ast.Assert | ast.FunctionDef | ast.AsyncFunctionDef | ast.Compare


def edited_values(pair: Pair) -> Iterator[Hunk]:
    if not (pair.before and (scope := pair.after) and scope.function):
        return
    olds = {_outline(each, {}): each for each in pair.removed}
    for new in pair.added:
        if old := olds.get(_outline(new, pair.renamed)):
            both = zip(_parts(old.node), _parts(new.node), strict=True)
            edits = [now for was, now in both if _token(was) != _token(now)]
            for node in edits if len(edits) <= _MOST_EDITS else ():
                if isinstance(node, ast.Constant | ast.BinOp):
                    path, sources = (
                        scope.file.path,
                        local_mutants(scope.file.source, node, _sum(new, node)),
                    )
                    yield Hunk(
                        "candidate",
                        Location(path, node.lineno),
                        f"no outcome depends on the value in {quoted(scope, 'candidate', node)}",
                        mutants=tuple(Change({path: each}) for each in sources),
                        is_local=True,
                    )


def _parts(statement: ast.stmt) -> list[ast.AST]:
    parts: list[ast.AST] = [statement]
    for node in parts:
        if not _is_whole(node):
            parts += (each for each in head(node) if not isinstance(each, ast.operator))
    return parts


def _sum(statement: Statement, node: ast.expr) -> ast.expr:
    """The widest piece of arithmetic around it."""
    for each in reversed(_parts(statement.node)):
        if isinstance(each, ast.BinOp | ast.UnaryOp) and node in head(each):
            node = each
    return node


def _is_whole(node: ast.AST) -> bool:
    """Before Python 3.12, the places of the parts of an f-string are not reliable."""
    is_text = type(node).__name__ in ("JoinedStr", "TemplateStr")
    return is_text or (isinstance(node, _JUDGED_OTHERWISE) and not _tests_membership(node))


def _tests_membership(node: ast.AST) -> bool:
    """Both ways of `x in (a, b)` may have been taken without `b`."""
    return isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn)


def _outline(statement: Statement, renamed: Mapping[str, str]) -> tuple[str, ...]:
    """Equal for statements that differ only in literals and in arithmetic operators."""
    return tuple(
        spelling(node, renamed)
        if _is_whole(node) or isinstance(node, ast.Name)
        else f"{type(node).__name__} {getattr(node, 'attr', '')}"
        for node in _parts(statement.node)
    )


def _token(node: ast.AST) -> str:
    if isinstance(node, ast.Constant):
        return repr(node.value)
    return type(node.op).__name__ if isinstance(node, ast.BinOp) else ""
