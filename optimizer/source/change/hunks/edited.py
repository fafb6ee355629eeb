"""The hunks in a function's statements of which only literals or operators have changed.

That such a statement ran says nothing, where the value is a limit that no input came near, or only
goes into a table or a closure.
"""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import replace

from optimizer.source.analysis.names import dotted_name
from optimizer.source.change.hunks.hunk import Hunk
from optimizer.source.change.hunks.mutants import emptied, literals_in, off_by, sites
from optimizer.source.change.hunks.pairing import CodeScope, Pair
from optimizer.source.change.hunks.statements import Statement, head, spelling
from optimizer.source.change.hunks.values import is_data, mutated
from optimizer.source.types import Change

# A condition is judged by its ways, a default on its own, and the text of an error by being raised.
_JUDGED_OTHERWISE = ast.Raise | ast.Assert | ast.FunctionDef | ast.AsyncFunctionDef | ast.Compare
# An argument from this size on may be that of a block, on which no outcome should depend.
_SMALLEST_BLOCK = 64

_Parts = dict[ast.AST, ast.AST]  # each with the one that holds it


def edited_values(pair: Pair) -> Iterator[Hunk]:
    if not (pair.before and pair.after and pair.after.function):
        return
    olds = {_outline(each, {}): each for each in pair.removed}
    for new in pair.added:
        if not (old := olds.get(_outline(new, pair.renamed))):
            continue
        parts = _parts(new.node)
        for was, now in zip(_parts(old.node), parts, strict=True):
            if _content(was) == _content(now) or _is_a_switch(now, parts):
                continue
            if isinstance(now, ast.BinOp) or _is_a_start(now, parts):
                yield _is_used(pair.after, new, now, parts)
                continue
            for gone, come in sites(was, now):
                hunk = (
                    mutated(pair.after, "candidate", new.node, come)
                    if literals_in(come)
                    else mutated(pair.before, "original", old.node, gone)
                )
                yield replace(hunk, is_local=True, size=_block_size(was, now, parts[now]))


def _is_used(scope: CodeScope, statement: Statement, node: ast.AST, parts: _Parts) -> Hunk:
    """A start has only to matter. Of arithmetic, the widest piece around it must be exact."""
    is_arithmetic, source = isinstance(node, ast.BinOp), scope.file.source
    while isinstance(parts[node], ast.BinOp | ast.UnaryOp):
        node = parts[node]
    assert isinstance(node, ast.expr)
    others = (
        [off_by(source, node, n) for n in (1, -1)] if is_arithmetic else [emptied(source, node)]
    )
    mutants = tuple(Change({scope.file.path: each}) for each in others)
    return replace(
        mutated(scope, "candidate", statement.node, [node]), mutants=mutants, is_local=True
    )


def _is_a_switch(node: ast.AST, parts: _Parts) -> bool:
    """As in `copy=False`. Both of its values have run."""
    return isinstance(parts[node], ast.keyword) and _content(node) in (["True"], ["False"])


def _is_a_start(node: ast.AST, parts: _Parts) -> bool:
    """As in `best = -1`, where any number that is low enough will do."""
    return isinstance(parts[node], ast.Assign) and _content(node) in (["0"], ["1"], ["-", "1"])


def _block_size(was: ast.AST, now: ast.AST, holder: ast.AST) -> int:
    values = [getattr(each, "value", None) for each in (was, now)]
    sizes = [each for each in values if isinstance(each, int) and each >= _SMALLEST_BLOCK]
    is_a_limit = not isinstance(holder, ast.Call) or dotted_name(holder.func) in ("min", "max")
    return 0 if is_a_limit or len(sizes) < len(values) else max(sizes)


def _parts(statement: ast.stmt) -> _Parts:
    pending: list[tuple[ast.AST, ast.AST]] = [(statement, statement)]
    for node, _ in pending:
        if not (_is_whole(node) or is_data(node)):
            pending += ((each, node) for each in head(node) if not _is_an_operator(each))
    return dict(pending)


def _is_an_operator(node: ast.AST) -> bool:
    return isinstance(node, ast.operator | ast.unaryop | ast.boolop | ast.cmpop)


def _is_whole(node: ast.AST) -> bool:
    """Both ways of `x in (a, b)` may have been taken without `b`, so that is looked into. Before
    Python 3.12, the places of the parts of an f-string are not reliable."""
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
        return False
    return isinstance(node, _JUDGED_OTHERWISE) or type(node).__name__.endswith("Str")


def _outline(statement: Statement, renamed: Mapping[str, str]) -> tuple[str, ...]:
    """Equal for statements that differ only in literals and in arithmetic operators."""

    def outlined(node: ast.AST) -> str:
        if _is_whole(node) or isinstance(node, ast.Name):
            return spelling(node, renamed)
        return "" if is_data(node) else f"{type(node).__name__} {getattr(node, 'attr', '')}"

    return tuple(map(outlined, _parts(statement.node)))


def _content(node: ast.AST) -> list[str]:
    """A list that becomes a tuple or a set keeps its content."""
    if isinstance(node, ast.BinOp):
        return [type(node.op).__name__]
    signs = ["-" for each in ast.walk(node) if isinstance(each, ast.USub)] if is_data(node) else []
    return signs + sorted(repr(each.value) for each in literals_in([node] * is_data(node)))
