"""The hunks in changed code: each statement has to run, and each condition to go both ways."""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from optimizer.source.analysis.names import Function, dotted_name
from optimizer.source.analysis.syntax import is_string
from optimizer.source.change.hunks.hunk import Hunk, Side
from optimizer.source.change.hunks.pairing import CodeScope, Pair
from optimizer.source.change.hunks.statements import Point, Statement, nodes_in, spelling
from optimizer.source.types import Location

_LOOPS = ast.For | ast.AsyncFor | ast.While
_LEAVING = ast.Return | ast.Continue | ast.Break | ast.Raise
_QUOTED_CHARACTERS = 100
# A larger number is no share, in per cent or in basis points.
_LARGEST_RATIO = 10_000


def kept_spellings(pairs: Sequence[Pair]) -> dict[Side, set[str]]:
    """For each side, the conditions that the other has anywhere, and its changed statements."""
    found: dict[Side, set[str]] = {"original": set(), "candidate": set()}
    for pair in pairs:
        for side, scope, changed in pair.sides:
            names = pair.renamed if side == "candidate" else {}
            spelt = found["original" if side == "candidate" else "candidate"]
            spelt.update(spelling(each.node, names) for each in changed)
            for statement in scope.statements:
                spelt.update(spelling(point.node, names) for point in statement.points)
                spelt.update(_arms(statement, names).values())
                spelt.update(own for own, _ in _operands(statement, names).values())
                spelt.update(each for point in statement.points for each in _limits(point.node))
    return found


def code_hunks(
    pair: Pair, side: Side, statements: Sequence[Statement], kept: Collection[str]
) -> Iterator[Hunk]:
    """`kept` is this side's entry in `kept_spellings`."""
    is_new = side == "candidate"
    scope = pair.after if is_new else pair.before
    assert scope
    names = pair.renamed if is_new else {}
    fallbacks = _fallbacks(pair) if is_new else set()
    for statement in statements:
        node = statement.node
        if node in fallbacks:
            continue
        if isinstance(node, Function) and (entry := entry_hunk(scope, side, node)).marks:
            yield entry
        has_moved = isinstance(node, ast.Raise) and spelling(node, names) in kept
        if statement.mark and not has_moved and not _only_rounds_off(statement, statements, is_new):
            marks = {statement.mark, statement.mark + (not statement.in_function)}
            guard = isinstance(statement.owner, ast.If) and _leaves(statement.following)
            yield _hunk(scope, side, node, "no input ran {}", marks, guard)
        arms, operands = _arms(statement, names), _operands(statement, names)
        turned = {n for n, (own, other) in operands.items() if own not in kept and other in kept}
        caught = [spelling(each.node) in kept for each in statement.points if each.kind == "caught"]
        for point in statement.points:
            if point.kind == "caught":
                # Where the clause is narrowed or widened, its body runs for the types that stay.
                if any(caught) and spelling(point.node) not in kept:
                    lack = f"no input raised `{ast.unparse(point.node)}` for {{}}"
                    yield _hunk(scope, side, point.node, lack, {point.mark}, guard=True)
            elif spelling(point.node, names) not in kept or point.node in turned:
                inherits = is_new and not pair.before and _otherwise_inherits(statement)
                ways = {0} if inherits else {0, 1} - {_fallback_way(statement, fallbacks)}
                yield from _point_hunks(scope, side, point, ways, kept, names)
            elif point.kind == "condition":
                ways = {
                    w for (test, w), arm in arms.items() if test is point.node and arm not in kept
                }
                yield from _point_hunks(scope, side, point, ways, kept, names)


def _arms(statement: Statement, names: Mapping[str, str]) -> dict[tuple[ast.expr, int], str]:
    """The spelling of each arm of its conditional expressions, by the test and the way to it."""
    return {
        (node.test, way): spelling([node.test, way, arm], names)
        for node in (nodes_in(statement.node) if statement.points else ())
        if isinstance(node, ast.IfExp)
        for way, arm in enumerate((node.body, node.orelse))
    }


def _operands(statement: Statement, names: Mapping[str, str]) -> dict[ast.expr, tuple[str, str]]:
    """Each that follows an `and` or an `or`, spelt after its own operator and after the other."""
    return {
        operand: (
            spelling([node.op, operand], names),
            spelling([ast.Or() if isinstance(node.op, ast.And) else ast.And(), operand], names),
        )
        for node in (nodes_in(statement.node) if statement.points else ())
        if isinstance(node, ast.BoolOp)
        for operand in node.values[1:]
    }


def entry_hunk(scope: CodeScope, side: Side, function: ast.stmt) -> Hunk:
    """Any call of the function passes one of its marks."""
    lines = range(function.lineno, (function.end_lineno or 0) + 1)
    marks = {each.mark for each in scope.statements if each.mark and each.node.lineno in lines}
    return _hunk(scope, side, function, "no input ran {}", marks)


def quoted(scope: CodeScope, side: Side, node: ast.stmt | ast.expr) -> str:
    code = scope.file.lines[node.lineno - 1].strip()[:_QUOTED_CHARACTERS]
    return f"line {node.lineno} of the {side} (`{code}`)"


def _hunk(
    scope: CodeScope,
    side: Side,
    node: ast.stmt | ast.expr,
    lack: str,
    marks: set[int],
    guard: bool = False,
) -> Hunk:
    location = Location(scope.file.path, node.lineno)
    lack = lack.replace("{}", quoted(scope, side, node), 1)
    return Hunk(side, location, lack, frozenset(marks), is_guard=guard)


def _point_hunks(
    scope: CodeScope,
    side: Side,
    point: Point,
    ways: Collection[int],
    kept: Collection[str],
    names: Mapping[str, str],
) -> Iterator[Hunk]:
    node = point.node
    code = ast.unparse(node)[:_QUOTED_CHARACTERS].replace("{}", "{ }")
    if point.kind == "part":
        yield _hunk(scope, side, node, f"no input evaluated `{code}` in {{}}", {point.mark})
    elif point.kind != "gap":
        for way, word in enumerate(("true", "false")):
            if way in ways:
                lack = f"no input made `{code}` {word} in {{}}"
                yield _hunk(scope, side, node, lack, {point.mark + way}, guard=True)
    elif isinstance(node, ast.Compare) and _differs_only_at_a_tie(node, kept, names):
        lack = f"no input made the two sides of `{code}` equal in {{}}"
        yield _hunk(scope, side, node, lack, {point.mark}, guard=True)


def _differs_only_at_a_tie(
    node: ast.Compare, kept: Collection[str], names: Mapping[str, str]
) -> bool:
    twins = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
    for place, operator in enumerate(node.ops):
        if twin := twins.get(type(operator)):
            operators = [*node.ops[:place], twin(), *node.ops[place + 1 :]]
            if spelling(ast.Compare(node.left, operators, node.comparators), names) in kept:
                return True
    # The value may be spelt otherwise, and the limit still have changed sides.
    both = zip(_limits(node), _limits(node, flipped=True), strict=True)
    return any(own not in kept and other in kept for own, other in both)


def _limits(node: ast.expr, flipped: bool = False) -> Iterator[str]:
    """Each constant that it compares with, and whether that goes with the values above it."""
    operands = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
    for operator, pair in zip(getattr(node, "ops", ()), pairwise(operands), strict=False):
        if isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE):
            for place, operand in enumerate(pair):
                is_above = isinstance(operator, ast.Lt | ast.GtE) == bool(place)
                yield from (f"limit {each} {is_above != flipped}" for each in _constants(operand))


def _constants(operand: ast.expr) -> Iterator[str]:
    """A ratio may be multiplied out, so 0.85 and the 85 of `85 * n` are one limit."""
    # Unrelated comparisons share a 0 or a 1 all the time.
    is_telling = isinstance(operand, ast.Constant) and operand.value not in (0, 1)
    if is_telling or dotted_name(operand).rpartition(".")[2].isupper():
        yield spelling(operand)
    factors = (operand.left, operand.right) if isinstance(operand, ast.BinOp) else (operand,)
    for number in (each.value for each in factors if isinstance(each, ast.Constant)):
        if isinstance(number, int | float) and 0 < number < _LARGEST_RATIO:
            digits = str(number).replace(".", "").strip("0")
            yield from [digits] * (len(digits) > 1)


def _leaves(block: Sequence[ast.stmt]) -> bool:
    return isinstance(block[-1], _LEAVING)


def _only_rounds_off(statement: Statement, changed: Sequence[Statement], is_new: bool) -> bool:
    """The last statement of a function, after a changed loop that may always return first."""
    owner, node = statement.owner, statement.node
    if not isinstance(owner, Function) or node not in owner.body[1:][-1:]:
        return False
    inside = set(ast.walk(loop)) if isinstance(loop := owner.body[-2], _LOOPS) else set()
    return (
        (isinstance(node, ast.Return) or (is_new and isinstance(node, ast.Raise)))
        and any(isinstance(each, ast.Return) for each in inside)
        and any(each.node in inside for each in changed)
    )


def _fallbacks(pair: Pair) -> set[ast.AST]:
    """The candidate's statements that do, from some point on, just what the original did from the
    point where the two part."""
    if not (pair.before and pair.after and pair.before.function):
        return set()
    olds = [each for each in pair.before.statements[1:] if each.mark or each.points]
    news = pair.after.statements[1:]
    first = next((place for place, each in enumerate(olds) if each in pair.removed), len(olds))
    endings = (each.node for each in news if len(each.following) == 1)
    last = {clause for node in endings for clause in (node, *getattr(node, "handlers", ()))}
    found: set[ast.AST] = set()
    shared = 0
    for each in news:
        if _may_be_fallback(each, last) and (parting := min(shared, first)) < len(olds):
            rests = _rests(olds[: parting + 1], pair.removed)
            if _whole(each.following, pair.renamed) in rests:
                found.update(node for statement in each.following for node in ast.walk(statement))
        shared += any(
            (old.blocks, spelling(old.node)) == (each.blocks, spelling(each.node, pair.renamed))
            for old in olds[shared : shared + 1]
        )
    return found - {each.node for each in pair.shifted}


def _rests(olds: Sequence[Statement], removed: Sequence[Statement]) -> Iterator[object]:
    """What the original does from the last of these on, or from one on the way to it."""
    line = olds[-1].node.lineno
    for each in olds:
        # What stands under a clause that is gone was never reached in the way that it now is.
        is_reached = isinstance(each.owner, ast.stmt) or each not in removed
        if is_reached and line <= (each.following[-1].end_lineno or 0):
            yield _whole(each.following, {})


def _may_be_fallback(statement: Statement, last: Collection[ast.AST]) -> bool:
    """Whether it comes right after a guard that leaves, or opens an arm that nothing follows.
    `last` holds the statements and clauses that end their block."""
    owner, node = statement.owner, statement.node
    for block in (getattr(owner, "body", []), getattr(owner, "orelse", [])):
        if node in block and (place := block.index(node)):
            guard = block[place - 1]
            return isinstance(guard, ast.If) and _leaves(guard.body)
    is_final = owner in last or _leaves(statement.following)
    return isinstance(owner, ast.If | ast.ExceptHandler) and is_final


def _whole(block: Sequence[ast.stmt], names: Mapping[str, str]) -> tuple[tuple[int, str], ...]:
    inside = (n for each in block for n in ast.walk(each) if isinstance(n, ast.stmt))
    return tuple((n.col_offset - block[0].col_offset, spelling(n, names)) for n in inside)


def _fallback_way(statement: Statement, fallbacks: Collection[ast.AST]) -> int | None:
    """The way of this `if` that leads to the original's own code: 0 where it holds, else 1."""
    node = statement.node
    if not isinstance(node, ast.If):
        return None
    if node.body[0] in fallbacks:
        return 0
    otherwise = node.orelse or (statement.following[1:] if _leaves(node.body) else ())
    # A guard that never held has not had its own arm run, which is a hunk of its own.
    return 1 if otherwise and otherwise[0] in fallbacks else None


def _otherwise_inherits(statement: Statement) -> bool:
    """An `if` that opens a method, which else hands its arguments on to the inherited one."""
    method, node = statement.owner, statement.node
    if not isinstance(method, ast.FunctionDef) or not isinstance(node, ast.If) or node.orelse:
        return False
    given = method.args
    names = [each.arg for each in (*given.posonlyargs, *given.args)][1:]
    names += [f"*{given.vararg.arg}"] if given.vararg else []
    names += [f"{each.arg}={each.arg}" for each in given.kwonlyargs]
    names += [f"**{given.kwarg.arg}"] if given.kwarg else []
    body = [each for each in method.body if not is_string(each)]
    return (
        body[:-1] == [node]
        and not (method.decorator_list or given.defaults or any(given.kw_defaults))
        and ast.unparse(body[-1]) == f"return super().{method.name}({', '.join(names)})"
    )


def unrun_raises(scope: CodeScope) -> Iterator[Hunk]:
    """For a function that the change no longer calls: an error that it raised may be lost."""
    for each in scope.statements:
        if isinstance(each.node, ast.Raise):
            lack = "no input ran {}, which the change no longer reaches"
            yield _hunk(scope, "original", each.node, lack, {each.mark}, guard=True)
