"""The definitions in a module's syntax tree, and what each of them uses."""

import ast
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from optimizer.source.analysis.names import (
    Definition,
    Function,
    Import,
    binds,
    dotted_name,
    root_name,
    walk_scope,
)

# Enough for a target's file, its patched versions and the files that it imports from.
_CACHED_TREES = 16

MUTATING_METHODS = frozenset(
    """add append appendleft clear discard extend extendleft insert pop popitem popleft register
    remove reverse setdefault sort update __setitem__ __delitem__ __setattr__""".split()  # noqa: SIM905
)


@lru_cache(maxsize=_CACHED_TREES)
def parse(text: str) -> ast.Module:
    """The tree is shared between callers, so none may change it. Raises SyntaxError."""
    # An invalid escape in somebody else's string is not ours to warn about.
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except (RecursionError, MemoryError) as error:
            raise SyntaxError("the code is nested too deeply") from error
        except ValueError as error:
            # How the parser refuses null bytes and lone surrogates.
            raise SyntaxError(str(error)) from error


@dataclass(frozen=True)
class Outline:
    """A module's functions and classes by qualified name. The last definition of a name wins."""

    functions: Mapping[str, Function]
    classes: Mapping[str, ast.ClassDef]

    def lineage(self, class_name: str) -> list[str]:
        """The class and its bases in this module, in the order that methods are looked up."""
        return self._lineage(class_name, frozenset())

    def _lineage(self, name: str, below: frozenset[str]) -> list[str]:
        if name not in self.classes or name in below:
            return []
        order = [name]
        for base in self.classes[name].bases:
            written = dotted_name(base.value if isinstance(base, ast.Subscript) else base)
            sibling = f"{name.rpartition('.')[0]}.{written}"
            order += self._lineage(sibling if sibling in self.classes else written, below | {name})
        # A shared base comes after all that derive from it.
        return list(reversed(dict.fromkeys(reversed(order))))

    def resolve(self, qualname: str) -> str | None:
        """The name of the definition behind `qualname`, which may be inherited or nested."""
        if qualname in self.functions:
            return qualname
        owner, _, name = qualname.rpartition(".")
        for base in self.lineage(owner):
            if f"{base}.{name}" in self.functions:
                return f"{base}.{name}"
        around = self.resolve(owner.removesuffix(".<locals>")) if owner else None
        if around and any(
            isinstance(node, Definition) and node.name == name
            for statement in self.functions[around].body
            for node in ast.walk(statement)
        ):
            return around
        return None


@lru_cache(maxsize=_CACHED_TREES)
def outline(tree: ast.Module) -> Outline:
    functions: dict[str, Function] = {}
    classes: dict[str, ast.ClassDef] = {}

    def visit(body: list[ast.stmt], prefix: str) -> None:
        latest = {
            node.name: node
            for node in on_import(body)
            if isinstance(node, Definition) and not is_companion(node)
        }
        for name, node in latest.items():
            if isinstance(node, ast.ClassDef):
                classes[prefix + name] = node
                visit(node.body, f"{prefix}{name}.")
            else:
                functions[prefix + name] = node

    visit(tree.body, "")
    return Outline(functions, classes)


def find_definition(tree: ast.Module, qualname: str) -> ast.FunctionDef | ast.AsyncFunctionDef:
    """Raises KeyError if the module has no such function."""
    found = outline(tree)
    return found.functions[found.resolve(qualname) or qualname]


def statements(body: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    """The statements of one scope in order, with those under `if`, `try` and the like."""
    for node in body:
        if isinstance(node, ast.stmt):
            yield node
        if isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case) and not isinstance(
            node, Definition
        ):
            yield from statements(ast.iter_child_nodes(node))


def decorator_names(node: Definition) -> list[str]:
    """The last part of each decorator's name: `cache` for `@functools.cache`."""
    callees = (each.func if isinstance(each, ast.Call) else each for each in node.decorator_list)
    return [dotted_name(callee).rpartition(".")[2] for callee in callees]


def is_companion(node: Definition) -> bool:
    """Whether this goes with another definition of its name, as overloads and setters do."""
    return not {"overload", "setter", "deleter"}.isdisjoint(decorator_names(node))


def is_main_guard(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
            return {ast.unparse(left), ast.unparse(right)} == {"__name__", "'__main__'"}
    return False


def on_import(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """As `statements`, less those that run only when the module is a script."""
    for statement in body:
        if isinstance(statement, ast.If) and is_main_guard(statement):
            yield from statements(statement.orelse)
        else:
            yield from statements([statement])


def is_string(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant(value=str())):
            return True
    return False


def first_line(statement: ast.stmt) -> int:
    decorators = statement.decorator_list if isinstance(statement, Definition) else []
    return decorators[0].lineno if decorators else statement.lineno


def last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def changed_objects(nodes: Iterable[ast.AST]) -> Iterator[ast.expr]:
    """The attributes, items and objects that these nodes plainly change in place."""
    for node in nodes:
        match node:
            case (
                ast.Attribute(ctx=ast.Store() | ast.Del())
                | ast.Subscript(ctx=ast.Store() | ast.Del())
            ):
                yield node
            case ast.Call(func=ast.Attribute(owner, method)) if method in MUTATING_METHODS:
                yield owner
            case ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[owner, *_]):
                yield owner


def mutates(nodes: Iterable[ast.AST]) -> set[str]:
    """The names of the objects that these nodes plainly change in place."""
    return {root.id for root in map(root_name, changed_objects(nodes)) if root}


@lru_cache(maxsize=_CACHED_TREES)
def bindings(tree: ast.Module) -> Mapping[str, Sequence[ast.stmt]]:
    """For each module-level name, the top-level statements that bind it or fill it."""
    found: dict[str, list[ast.stmt]] = {}
    for statement in tree.body:
        for name in binds(statement) | (mutates(walk_scope(statement)) & found.keys()):
            found.setdefault(name, []).append(statement)
    return found


@lru_cache(maxsize=_CACHED_TREES)
def module_imports(tree: ast.Module) -> Sequence[Import]:
    return [each for each in statements(tree.body) if isinstance(each, Import)]
