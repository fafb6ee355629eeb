"""A file's statements and the conditions in them, each with the number of its mark.

The numbers follow from the file's path and text alone, so those of the original hold for every
candidate. `sandbox.guest.observe.marks` says what each stands for.
"""

import ast
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Literal

from optimizer.source.analysis.names import Definition, Function, Import, dotted_name
from optimizer.source.analysis.syntax import is_main_guard, is_string, parse

# Room for all the marks of one point, and for all the points of one file.
_STRIDE, _FILE_BITS = 4, 21
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
# Not run with the statement, or no part of what it does.
_UNSPOKEN = frozenset({"annotation", "returns", "type_comment", "ctx", "kind"})
_NO_CODE = ast.Pass | ast.Global | ast.Nonlocal | ast.Try | ast.TryStar | Definition
_RETURNS_NONE = re.compile(r"(^|[._])(add|append|appendleft|discard|extend|update|__setitem__)$")
_MEASURED = ast.Lt | ast.LtE | ast.Gt | ast.GtE | ast.Eq | ast.NotEq

PointKind = Literal["condition", "truth", "part", "gap", "caught"]


@dataclass(frozen=True, eq=False)
class Point:
    """A `condition` is tested where it stands, and a `truth` is a comparison that is passed on. A
    `part` may not be evaluated when its statement runs. A `gap` lies between two operands. The
    first statement of a handler has each type of exception that may be `caught`."""

    kind: PointKind
    node: ast.expr
    mark: int


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    # The outermost function's qualified name, with "#2" for a second of that name. Outside any
    # function, the class's with a dot after it, or nothing.
    scope: str
    blocks: tuple[str, ...]  # those around it, since a statement in another place is another
    owner: ast.AST  # the node whose block holds it
    following: tuple[ast.stmt, ...]  # itself, and the rest of that block
    mark: int  # 0 for one that runs no code of its own
    points: tuple[Point, ...]

    @property
    def in_function(self) -> bool:
        return bool(self.scope) and not self.scope.endswith(".")

    @property
    def marks(self) -> set[int]:
        widths = {"condition": 2, "truth": 2, "part": 1, "caught": 1, "gap": 3}
        own = {point.mark + way for point in self.points for way in range(widths[point.kind])}
        return own | {self.mark} - {0}


@lru_cache(maxsize=64)
def statements_of(path: str, text: str) -> tuple[Statement, ...]:
    """Raises SyntaxError."""
    first = zlib.crc32(path.encode(errors="surrogateescape")) << _FILE_BITS
    marks = count(first + _STRIDE, _STRIDE)
    seen: Counter[str] = Counter()

    def visit(
        body: list[ast.stmt], owner: ast.AST, scope: str, blocks: tuple[str, ...]
    ) -> Iterator[Statement]:
        outside = not scope or scope.endswith(".")
        for place, node in enumerate(body):
            own, around = scope, blocks
            if outside and isinstance(node, Definition):
                name = scope + node.name
                seen[name] += 1
                own = name + ("." if isinstance(node, ast.ClassDef) else "")
                own += f"#{seen[name]}" * (seen[name] > 1 and isinstance(node, Function))
            silent = _is_silent(node, owner) or (outside and isinstance(node, Import))
            mark = 0 if silent else next(marks)
            inside_it: Iterable[tuple[PointKind, ast.expr]] = (
                () if silent and isinstance(node, ast.If) else _points_in(node)
            )
            if isinstance(owner, ast.ExceptHandler) and owner.type and not place:
                kinds = owner.type.elts if isinstance(owner.type, ast.Tuple) else [owner.type]
                inside_it = [*(("caught", each) for each in kinds if dotted_name(each)), *inside_it]
            points = tuple(Point(kind, part, next(marks)) for kind, part in inside_it)
            yield Statement(node, own, around, owner, tuple(body[place:]), mark, points)
            inside = () if own != scope else around
            for field in _BLOCKS:
                inner = getattr(node, field, [])
                if inner and isinstance(inner[0], ast.stmt):
                    yield from visit(inner, node, own, (*inside, f"{_kind(node)}.{field}"))
                    continue
                for clause in inner:
                    yield from visit(clause.body, clause, own, (*inside, spelling(clause)))

    tree = parse(text)
    return tuple(visit(tree.body, tree, "", ()))


def _kind(node: ast.stmt) -> str:
    if isinstance(node, ast.For | ast.While):
        return "loop"
    return "def" if isinstance(node, Function) else type(node).__name__


def _is_silent(node: ast.stmt, owner: ast.AST) -> bool:
    if isinstance(node, ast.Pass) and isinstance(owner, ast.ExceptHandler):
        return False  # it swallows an error
    if isinstance(node, ast.If):
        return is_main_guard(node) or dotted_name(node.test).endswith("TYPE_CHECKING")
    declares = isinstance(node, ast.AnnAssign) and node.value is None
    return isinstance(node, _NO_CODE) or is_string(node) or declares


def _own_fields(node: ast.AST) -> Iterator[object]:
    has_blocks = isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case)
    for name, value in ast.iter_fields(node):
        if name not in _UNSPOKEN and not (has_blocks and name in _BLOCKS):
            yield value


def head(node: ast.AST) -> Iterator[ast.AST]:
    """The node's own parts, without the blocks of statements under it and without annotations."""
    for value in _own_fields(node):
        parts = value if isinstance(value, list) else [value]
        yield from (part for part in parts if isinstance(part, ast.AST))


def nodes_in(node: ast.AST) -> list[ast.AST]:
    """The node and all that its head holds, at any depth."""
    found = [node]
    for each in found:
        found += head(each)
    return found


def spelling(node: object, renamed: Mapping[str, str] = {}) -> str:
    """Equal for heads that differ only in layout, in annotations and in these variables' names."""
    if isinstance(node, ast.Name):
        return renamed.get(node.id, node.id)
    if isinstance(node, list):
        return f"[{','.join(spelling(each, renamed) for each in node)}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    if isinstance(node, ast.AnnAssign) and node.value:
        return spelling(ast.Assign([node.target], node.value, lineno=0), renamed)
    fields = (spelling(value, renamed) for value in _own_fields(node))
    return f"{type(node).__name__}({','.join(fields)})"


def _is_for_its_effect(operand: ast.expr) -> bool:
    """As in `x in seen or seen.add(x)`. It goes only one way."""
    if isinstance(operand, ast.UnaryOp):
        return _is_for_its_effect(operand.operand)
    return isinstance(operand, ast.Call) and bool(_RETURNS_NONE.search(dotted_name(operand.func)))


def _points_in(
    statement: ast.stmt,
) -> Iterator[tuple[PointKind, ast.expr]]:
    """Each point comes before those inside it."""
    tests: set[ast.AST | None] = {case.guard for case in getattr(statement, "cases", ())}
    parts: set[ast.AST] = set()
    pending: list[ast.AST] = [statement, *filter(None, tests)]
    for node in pending:
        match node:
            case ast.If(test=test) | ast.While(test=test) | ast.IfExp(test=test):
                tests.add(test)
            case ast.Assert(test=test):
                tests.add(test)
            case ast.comprehension(ifs=conditions):
                tests.update(conditions)
            case ast.BoolOp(values=values):
                (tests if node in tests else parts).update(values[node not in tests :])
                effects = {each for each in values if _is_for_its_effect(each)}
                tests, parts = tests - effects, parts | effects
            case ast.UnaryOp(op=ast.Not(), operand=ast.BoolOp() as operand):
                tests.add(operand)
            case ast.Lambda(body=part) | ast.DictComp(value=part):
                parts.add(part)
            case ast.ListComp(elt=part) | ast.SetComp(elt=part) | ast.GeneratorExp(elt=part):
                parts.add(part)
        if isinstance(node, ast.expr):
            if node in parts:
                yield "part", node
            if node in tests and not isinstance(node, ast.Constant):
                yield "condition", node
            elif isinstance(node, ast.Compare):
                yield "truth", node
            if isinstance(node, ast.Compare) and all(isinstance(o, _MEASURED) for o in node.ops):
                yield "gap", node
        # Before Python 3.12, the places of the parts of an f-string are not reliable.
        if type(node).__name__ not in ("JoinedStr", "TemplateStr"):
            pending += head(node)
