"""Which line is responsible for a function's time, and whether that is an accident."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from optimizer.scan.suspects import suspects
from optimizer.source.analysis.index import index_of
from optimizer.source.analysis.names import Function, dotted_name, names_in, parameters, root_name
from optimizer.source.analysis.patterns import Kind, all_patterns, find_patterns
from optimizer.source.analysis.syntax import find_definition, last_line, outline, parse
from optimizer.source.types import Target
from optimizer.timing.figures import HotLine

# A line under this share of the time explains nothing.
_NEGLIGIBLE = 0.1
_DOMINANT = 0.8
MOST_OF_A_CALL = 0.5
# Python handles a signal at its next call or jump, which is within about this many lines.
_SAMPLE_LAG = 2


@dataclass(frozen=True)
class Blame:
    line: int  # within the target
    problem: str  # empty where no known pattern is on the line
    helper: str | None = None
    inherent: bool = (
        False  # the cost is the method's own, as in dynamic programming, and no accident
    )
    searches: bool = False  # it seeks or shifts items, which a better structure would save


def blame(target: Target, hot: Sequence[HotLine]) -> Blame:
    """Shares vary from run to run, so they only narrow the choice. Syntax and counts make it."""
    tree = parse(target.text)
    definition = find_definition(tree, target.qualname)
    if not hot:
        return Blame(definition.lineno, "")
    name, function = next(
        (pair for pair in outline(tree).functions.items() if _holds(pair[1], hot[0].line)),
        (target.qualname, definition),
    )
    costly = [each for each in hot if _holds(function, each.line)] or hot[:1]
    most = max(each.hits for each in costly)
    busy = {each.line for each in costly if each.hits * 4 >= most}
    every = all_patterns(function)
    patterns = {each.line: each for each in every if each.problem and each.promise}
    known = [each.line for each in costly if each.line in patterns and each.share >= _NEGLIGIBLE]
    suspect = set(suspects(tree, target.text.split("\n")).get(name, ()))
    # One line that dwarfs the rest does its work in C. Otherwise the busiest loop does it.
    dominant = [hot[0].line] if hot[0].share > _DOMINANT else []
    line = min(known or dominant or busy & suspect or busy)
    problem = patterns[line].problem if known else ""
    inherent = any(_holds(loop, line) for loop in _table_loops(function)) or (
        not known and not busy.isdisjoint(_callback_lines(function))
    )
    heavy = busy & {each.line for each in costly if each.share >= _NEGLIGIBLE}
    searches = bool(known) or any(each.kind is Kind.SEARCH and each.line in heavy for each in every)
    if function is not definition:
        return Blame(_way_to(name, target), problem, name, inherent, searches)
    line = line if _holds(definition, line) else definition.lineno
    return Blame(line, problem, None, inherent, searches)


def blame_sampled(function: Function, line: int) -> Blame:
    """A sample lands a little after the work, or on the `def` where a loop turns back."""
    near = [
        pattern
        for pattern in all_patterns(function)
        if pattern.promise and (line <= function.lineno or 0 <= line - pattern.line <= _SAMPLE_LAG)
    ]
    found = max(near, key=lambda each: (each.promise, each.line), default=None)
    return Blame(found.line, found.problem) if found else Blame(line, "")


def row_loops(function: Function) -> dict[int, range]:
    """For each line that goes through a frame's rows, the lines of its loop or its statement."""
    spans = [
        range(node.lineno, last_line(node) + 1)
        for node in ast.walk(function)
        if isinstance(node, ast.stmt)
    ]
    return {
        pattern.line: min((span for span in spans if pattern.line in span), key=len)
        for pattern in find_patterns(function)
        if pattern.kind is Kind.ROWS
    }


def _way_to(helper: str, target: Target) -> int:
    """The first line of the target that leads to the helper."""
    index = index_of(target)
    start, end = (index.function(target.file, name) for name in (target.qualname, helper))
    leading = (unit for unit in index.uses(start) if end in index.reach(unit))
    caller, names = start.node, end.names.union(*(unit.names for unit in leading))
    lines = (
        node.lineno
        for node in ast.walk(caller)
        if isinstance(node, ast.Name | ast.Attribute)
        and (node.id if isinstance(node, ast.Name) else node.attr) in names
    )
    return min(lines, default=caller.lineno)


def _callback_lines(function: Function) -> set[int]:
    """Where it asks its caller about a pair of items, which no index can answer in its place."""
    given = {parameter.arg for parameter in parameters(function)}
    return {
        node.lineno
        for node in ast.walk(function)
        if isinstance(node, ast.Call) and dotted_name(node.func) in given and len(node.args) > 1
    }


def _holds(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= last_line(statement)


def _table_loops(function: Function) -> Iterator[ast.For]:
    """Inner loops that compute a cell of a local table from its other cells."""
    given = {parameter.arg for parameter in parameters(function)}
    loops = [node for node in ast.walk(function) if isinstance(node, ast.For)]
    for outer in loops:
        tables = set(_written(outer)) - given
        # A table that is kept as two rows changes its name on each pass.
        for node in ast.walk(outer):
            if isinstance(node, ast.Assign) and names_in(node.value) & tables:
                tables.update(*(names_in(each) for each in node.targets if not _is_cell(each)))
        for inner in loops:
            nested = inner is not outer and _holds(outer, inner.lineno)
            if nested and any(_written(inner)) and _combines(inner, tables):
                yield inner


def _written(loop: ast.For) -> Iterator[str]:
    for node in ast.walk(loop):
        match node:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(attr="append"):
                if root := root_name(node):
                    yield root.id


def _combines(loop: ast.For, tables: set[str]) -> bool:
    """Whether it does arithmetic on a cell that its own variable picks. A sort only moves them."""
    operands: list[ast.expr] = []
    for node in ast.walk(loop):
        match node:
            case ast.BinOp(left, _, right):
                operands += [left, right]
            case ast.Call(ast.Name("min" | "max"), values) | ast.BoolOp(_, values):
                operands += values
            case ast.AugAssign(ast.Subscript(), _, value):
                operands.append(value)
    return any(
        isinstance(cell, ast.Subscript)
        and (root := root_name(cell))
        and root.id in tables
        and names_in(cell) & names_in(loop.target)
        for cell in operands
    )


def _is_cell(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript)
