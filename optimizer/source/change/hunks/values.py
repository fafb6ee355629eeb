"""The hunks in what runs at import: constants, class attributes, defaults and a script's code."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from optimizer.source.analysis.names import Definition, binds, defaults_of, parameters
from optimizer.source.analysis.syntax import decorator_names, mutates
from optimizer.source.change.hunks.bodies import quoted
from optimizer.source.change.hunks.hunk import Hunk, Side
from optimizer.source.change.hunks.mutants import code_mutants, literals_in, sites
from optimizer.source.change.hunks.pairing import CodeScope, Pair
from optimizer.source.change.hunks.statements import Statement, nodes_in, spelling
from optimizer.source.types import Change, Location

# These do nothing with a definition but shape how it is called, so it is judged by calling it.
_PLAIN_DECORATORS = frozenset(
    """abstractmethod cache cached_property classmethod contextmanager dataclass deleter final
    lru_cache overload override property setter staticmethod total_ordering wraps""".split()  # noqa: SIM905
)
_SPEEDING_DECORATOR = re.compile("cache|memoi[sz]e|jit")
_METADATA = frozenset({"__all__", "__version__", "__author__"})
# A value with more differing parts than this is mutated in them all at once.
_MOST_SITES = 4
_DATA = ast.Constant | ast.Tuple | ast.List | ast.Set | ast.Dict | ast.UnaryOp | ast.unaryop

Placed = tuple[CodeScope, Statement]


def is_registered(node: Definition) -> bool:
    """Whether a decorator may hand it to a library, which may call it and read its annotations."""
    return bool(_registrations(node))


def _registrations(node: Definition) -> list[ast.expr]:
    return [
        decorator
        for decorator, name in zip(node.decorator_list, decorator_names(node), strict=True)
        if name not in _PLAIN_DECORATORS and not _SPEEDING_DECORATOR.search(name)
    ]


def subject_of(statement: Statement) -> frozenset[str]:
    """The names that a statement outside any function binds or fills."""
    return frozenset(binds(statement.node) | mutates(nodes_in(statement.node)))


def value_hunks(pairs: Sequence[Pair], is_apart: Callable[[Placed, bool], bool]) -> Iterator[Hunk]:
    """`is_apart` says, of a new statement or an old one, that only changed code reads its work."""
    olds = [(p.before, s) for p in pairs if p.before for s in p.removed if _has_effect(s)]
    news = [(p.after, s) for p in pairs if p.after for s in p.added if _has_effect(s)]
    identity = cache(_identity)
    for new in news:
        kin = [old for old in olds if identity(old) == identity(new)]
        if old := min(kin, key=lambda old: old[0].file.path != new[0].file.path, default=None):
            olds.remove(old)
            yield from _edited(old, new)
        elif not is_apart(new, True):
            yield _effect(new, "candidate")
    yield from (_effect(old, "original") for old in olds if not is_apart(old, False))
    for pair in pairs:
        if pair.before and pair.after and pair.before.function and pair.after.function:
            yield from _header(pair.before, pair.after)


def _has_effect(statement: Statement) -> bool:
    node = statement.node
    is_code = statement.mark or isinstance(node, ast.AnnAssign)
    return not statement.in_function and bool(is_code) and not binds(node) & _METADATA


def _identity(placed: Placed) -> tuple[object, ...]:
    scope, statement = placed
    node = statement.node
    kind = ast.Assign if isinstance(node, ast.AnnAssign) else type(node)
    return scope.name, kind, subject_of(statement) if kind is ast.Assign else None


def is_declared_to_a_library(placed: Placed) -> bool:
    """A public attribute of a class with bases or decorators may be a field, or an override."""
    owner, names = placed[1].owner, binds(placed[1].node)
    public = any(not name.startswith("_") or name.endswith("__") for name in names)
    return isinstance(owner, ast.ClassDef) and bool(owner.bases or owner.decorator_list) and public


def is_data(node: ast.AST) -> bool:
    return all(isinstance(each, _DATA) for each in nodes_in(node))


def _edited(old: Placed, new: Placed) -> Iterator[Hunk]:
    found = list(sites(old[1].node, new[1].node))
    if len(found) > _MOST_SITES:
        found = [([n for was, _ in found for n in was], [n for _, now in found for n in now])]
    for was, now in found:
        hunk = _effect(new, "candidate")
        # A script that runs shows what its new code does, but not what a new number would.
        marks = frozenset[int]() if all(map(is_data, (*was, *now))) else hunk.marks
        if literals_in(now):
            hunk = mutated(new[0], "candidate", new[1].node, now)
        elif literals_in(was):
            hunk = mutated(old[0], "original", old[1].node, was)
            marks = marks and frozenset({old[1].mark})
        yield replace(hunk, marks=marks)


def _effect(placed: Placed, side: Side) -> Hunk:
    """A script's own code shows its effect by running. What an import runs needs a mutant."""
    scope, statement = placed
    node = statement.node
    value = getattr(node, "value", None)
    hunk = mutated(scope, side, node, [value or node])
    return replace(hunk, marks=frozenset(() if scope.name else {statement.mark}))


def mutated(scope: CodeScope, side: Side, node: ast.stmt, parts: Sequence[ast.AST]) -> Hunk:
    file = scope.file
    place = next((part for part in parts if isinstance(part, ast.expr)), node)
    return Hunk(
        side,
        Location(file.path, place.lineno),
        f"no outcome depends on the value in {quoted(scope, side, place)}",
        mutants=tuple(Change({file.path: each}) for each in code_mutants(file.source, parts)),
    )


def _header(before: CodeScope, after: CodeScope) -> Iterator[Hunk]:
    old, new = before.function, after.function
    assert old and new
    was, now = defaults_of(old), defaults_of(new)
    for name in was.keys() & now.keys():
        if spelling(was[name]) != spelling(now[name]):
            yield mutated(after, "candidate", new, [now[name]])
    olds, news = _registrations(old), _registrations(new)
    if len(olds) == len(news):
        for both in zip(olds, news, strict=True):
            yield from (mutated(after, "candidate", new, parts) for _, parts in sites(*both))
    else:
        for lost in (each for each in olds if spelling(each) not in map(spelling, news)):
            lack = f"no call shows what {quoted(before, 'original', lost)} did at import"
            yield Hunk("original", Location(before.file.path, lost.lineno), lack)


def described_hunks(before: CodeScope, after: CodeScope) -> Iterator[Hunk]:
    """Docstrings and annotations that differ, where the program may read them."""
    olds, news = _descriptions(before), _descriptions(after)
    for key in {**olds, **news}:
        was, now = (side[key][1] if key in side else None for side in (olds, news))
        is_comparable = key[0] == "doc" or (key in olds and key in news)
        if not is_comparable or (was and ast.dump(was)) == (now and ast.dump(now)):
            continue
        scope, (holder, node) = (after, news[key]) if now else (before, olds[key])
        side: Side = "candidate" if now else "original"
        if node and _may_be_read(scope, holder, key[0]):
            hunk = mutated(scope, side, holder, [node])
            lack = f"the program may read the annotation in {quoted(scope, side, node)}"
            lack += ", and no outcome depends on it"
            yield hunk if key[0] == "doc" else replace(hunk, lack=lack)


def _descriptions(scope: CodeScope) -> dict[tuple[str, str], tuple[ast.stmt, ast.expr | None]]:
    found: dict[tuple[str, str], tuple[ast.stmt, ast.expr | None]] = {}
    for place, statement in enumerate(scope.statements):
        match node := statement.node:
            case ast.Expr(value=ast.Constant(value=str()) as text) if place == bool(scope.name):
                found["doc", ""] = scope.statements[0].node, text
            case ast.AnnAssign(target=ast.Name(id=name)) if scope.name.endswith("."):
                found["type", name] = scope.statements[0].node, node.annotation
            case ast.FunctionDef() | ast.AsyncFunctionDef() if not place:
                found |= {("type", each.arg): (node, each.annotation) for each in parameters(node)}
                found["type", "return"] = node, node.returns
    return found


def _may_be_read(scope: CodeScope, holder: ast.stmt, kind: str) -> bool:
    readers = ("__doc__", "getdoc") if kind == "doc" else ("__annotations__", "get_type_hints")
    if any(word in scope.file.text for word in readers):
        return True
    if isinstance(holder, ast.ClassDef) and kind == "type":
        return bool(holder.bases) or is_registered(holder)
    return isinstance(holder, Definition) and is_registered(holder)
