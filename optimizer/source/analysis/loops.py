"""Which loops repeat each node of a function, and what differs from one pass to the next."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeGuard

from optimizer.source.analysis.names import Comprehension, Function, names_in
from optimizer.source.analysis.syntax import MUTATING_METHODS, statements

# Nothing in these is costly. A `raise` runs once at most.
_LEAVES = (ast.Name, ast.Constant, ast.expr_context, ast.Raise)
# A function, and the helpers that it calls.
_CACHED_WALKS = 32


@dataclass(frozen=True)
class Loop:
    """Also a lambda or an inner function, which is made in order to be called many times."""

    node: ast.AST

    @property
    def iterable(self) -> ast.expr | None:
        return getattr(self.node, "iter", None)

    @cached_property
    def bound(self) -> set[str]:
        """The names that a pass binds."""
        names = (part for part in ast.walk(self.node) if isinstance(part, ast.Name))
        return self.items | {name.id for name in names if isinstance(name.ctx, ast.Store)}

    @cached_property
    def changed(self) -> set[str]:
        """The names that a pass binds or mutates."""
        found = set(self.bound)
        for part in ast.walk(self.node):
            match part:
                case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                    found |= names_in(owner)
                case ast.Attribute(owner, _, ast.Store()):
                    found |= names_in(owner)
                case ast.Call(ast.Attribute(owner, method)) if method in MUTATING_METHODS:
                    found |= names_in(owner)
        return found

    @cached_property
    def items(self) -> set[str]:
        """The names that hold each pass's own item, or a part of it."""
        found = names_in(self.node.target) if hasattr(self.node, "target") else set()
        if isinstance(self.node, Function | ast.Lambda):
            return {each.arg for each in self.node.args.args}
        for part in statements([self.node]):
            if isinstance(part, ast.Assign) and first_name(part.value) in found:
                found.add(last_name(part.targets[0]))
        return found


Loops = tuple[Loop, ...]  # the outermost first


@lru_cache(maxsize=_CACHED_WALKS)
def walk(function: Function) -> list[tuple[ast.AST, Loops]]:
    """Each node with the loops that repeat it. A loop's own iterable is evaluated outside it."""
    pending: list[tuple[ast.AST, Loops]] = [(each, ()) for each in reversed(function.body)]
    found = []
    while pending:
        node, loops = pending.pop()
        if not isinstance(node, _LEAVES):
            found.append((node, loops))
            pending += reversed(list(_children(node, loops)))
    return found


def _children(node: ast.AST, loops: Loops) -> Iterator[tuple[ast.AST, Loops]]:
    if isinstance(node, ast.Attribute):
        yield node.value, loops
    elif isinstance(node, (ast.For, ast.AsyncFor, ast.While)):
        inner = (*loops, Loop(node))
        yield (node.test, inner) if isinstance(node, ast.While) else (node.iter, loops)
        yield from ((child, inner) for child in node.body)
        yield from ((child, loops) for child in node.orelse)
    elif isinstance(node, Comprehension):
        for clause in node.generators:
            yield clause, loops
            loops = (*loops, Loop(clause))
            yield from ((test, loops) for test in clause.ifs)
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        yield from ((result, loops) for result in results)
    elif isinstance(node, ast.comprehension):
        yield node.iter, loops
    else:
        if isinstance(node, (Function, ast.Lambda)):
            loops = (*loops, Loop(node))
        yield from ((child, loops) for child in ast.iter_child_nodes(node))


def last_name(node: ast.AST | None) -> str:
    """`b` for `a.b`, `a.b()` and `a.b[0]`, and for the annotations `"a.b"` and `b | None`."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
        case ast.Constant(str(quoted)):
            return quoted.partition("[")[0].rpartition(".")[2]
        case ast.Subscript(value) | ast.Call(value) | ast.BinOp(value, ast.BitOr()):
            return last_name(value)
    return ""


def is_own_call(node: ast.AST) -> TypeGuard[ast.Call]:
    """Whether it may call a function of the same file."""
    return isinstance(node, ast.Call) and (
        isinstance(node.func, ast.Name) or first_name(node) in ("self", "cls")
    )


def first_name(node: ast.AST) -> str:
    """`a` for `a.b()[0]`."""
    while isinstance(node, ast.Call | ast.Subscript | ast.Attribute):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")
