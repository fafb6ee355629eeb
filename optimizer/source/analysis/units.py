"""A file as a list of units, and what each unit's own syntax says that it refers to."""

import ast
import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source
from threading import Lock

from cachetools import LRUCache, cached

from optimizer.source.analysis.names import (
    Definition,
    Function,
    Import,
    binds,
    declared_global,
    dotted_name,
    free_references,
    imported,
    parameters,
    root_name,
    walk_scope,
)
from optimizer.source.analysis.syntax import (
    changed_objects,
    decorator_names,
    first_line,
    is_main_guard,
    mutates,
    parse,
    statements,
)

# Steps of a chain that are no attribute: a call, and a `getattr` with a computed name.
CALL, ANY = "()", "*"
# Heads of a chain that are no name: the method's own object, its class, and `super()`.
SELF, CLASS, SUPER = "<self>", "<class>", "<super>"

# Holds most of the files that one run meets in a large project. A tree takes 30 times its text.
_CACHED_BYTES = 4_000_000
_BLOCKS = ("body", "orelse", "finalbody")
_BY_NAME = frozenset({"getattr", "hasattr", "setattr", "delattr"})

# `a.b().c` is ("a", "b", CALL, "c").
Chain = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Unit:
    """A function, a class's header, or one other statement of a module's or a class's body.

    A class, and an `if` or `try` that holds definitions, is a copy with its blocks left empty:
    the statements in them are units of their own.
    """

    path: str
    owner: str  # the class's qualified name, or ""
    names: frozenset[str]  # what it binds or fills
    node: ast.stmt
    within: "Unit | None" = None  # the class's header, `if` or `try` that it stands under

    def __repr__(self) -> str:
        return f"<{self.path}:{self.node.lineno} {self.qualname or ' '.join(sorted(self.names))}>"

    @property
    def qualname(self) -> str:
        """Empty for a statement that is no definition."""
        if not isinstance(self.node, Definition):
            return ""
        return f"{self.owner}.{self.node.name}" if self.owner else self.node.name

    @property
    def class_header(self) -> "Unit | None":
        around = self.within
        return around if around is None or around.qualname else around.class_header

    @property
    def only_in_a_script(self) -> bool:
        """Whether it is, or stands under, `if __name__ == "__main__":`."""
        return is_main_guard(self.node) or bool(self.within and self.within.only_in_a_script)

    @cached_property
    def receiver(self) -> str:
        """The parameter that holds a method's object or class."""
        if not self.owner or not isinstance(self.node, Function):
            return ""
        first = [parameter.arg for parameter in parameters(self.node)[:1]]
        return "" if "staticmethod" in decorator_names(self.node) else "".join(first)

    @cached_property
    def references(self) -> "References":
        return _references(self)

    @cached_property
    def writes(self) -> frozenset[str]:
        """The globals that it assigns, and each name on the way to what it changes in place."""
        parts = (part for each in changed_objects(ast.walk(self.node)) for part in _way_to(each))
        return frozenset({*parts, *declared_global(self.node)})


@dataclass(frozen=True)
class References:
    chains: Sequence[Chain]  # those that start at a global, a local import or the method's object
    loose: Sequence[str]  # the attributes that it takes of anything else
    imports: Sequence[tuple[str, str]]  # each name that it imports, and what that stands for
    words: frozenset[str]  # every name, attribute and keyword, also where a string spells it


@dataclass(frozen=True)
class AnalysedFile:
    units: Sequence[Unit]
    bound: Mapping[tuple[str, str], Sequence[Unit]]  # by owner and name
    members: Mapping[str, Sequence[Unit]]  # by owner
    size: int  # of its source


@cached(LRUCache(_CACHED_BYTES, lambda file: file.size + 1), lock=Lock(), info=True)
def analyse(path: str, source: bytes) -> AnalysedFile:
    """What cannot be read as Python has no units."""
    try:
        body = parse(decode_source(source)).body
    except (SyntaxError, UnicodeError, LookupError):
        body = []
    functions = {node.name: node for node in statements(body) if isinstance(node, Function)}
    units = list(_Splitter(path, functions).units(body, "", None))
    bound: dict[tuple[str, str], list[Unit]] = {}
    members: dict[str, list[Unit]] = {}
    for unit in units:
        members.setdefault(unit.owner, []).append(unit)
        for name in unit.names:
            bound.setdefault((unit.owner, name), []).append(unit)
    return AnalysedFile(units, bound, members, len(source))


class _Splitter:
    def __init__(self, path: str, functions: Mapping[str, Function]) -> None:
        self._path = path
        self._functions = functions
        self._filled: dict[str, set[str]] = {}

    def units(self, body: Iterable[ast.stmt], owner: str, within: Unit | None) -> Iterator[Unit]:
        for statement in body:
            node, inner = _opened(statement)
            names = binds(node) | self._fills(node, owner)
            unit = Unit(self._path, owner, frozenset(names), node, within)
            yield unit
            yield from self.units(inner, unit.qualname or owner, unit)

    def _fills(self, node: ast.stmt, owner: str) -> set[str]:
        """Also through a function that it calls or is decorated with, as registries are."""
        nodes = list(walk_scope(node))
        decorators = node.decorator_list if isinstance(node, Definition) else []
        nodes += (ast.Call(decorator, [], []) for decorator in decorators)
        called = {dotted_name(each.func) for each in nodes if isinstance(each, ast.Call)}
        helpers = set() if owner else called & self._functions.keys()
        return mutates(nodes).union(*map(self._filled_by, helpers))

    def _filled_by(self, name: str) -> set[str]:
        if name not in self._filled:
            function = self._functions[name]
            free = {reference.id for reference in free_references(function)}
            self._filled[name] = (mutates(ast.walk(function)) & free) | declared_global(function)
        return self._filled[name]


def _opened(statement: ast.stmt) -> tuple[ast.stmt, list[ast.stmt]]:
    """The statement as a unit holds it, and the statements in it that are units of their own."""
    if isinstance(statement, Function) or not any(
        isinstance(each, Definition) for each in statements([statement])
    ):
        return statement, []
    inner: list[ast.stmt] = []

    def emptied(node: ast.AST) -> ast.AST:
        shell = copy.copy(node)
        for field, value in ast.iter_fields(node):
            if field in _BLOCKS:
                inner.extend(value)
                setattr(shell, field, [])
            elif field in ("handlers", "cases"):
                setattr(shell, field, [emptied(clause) for clause in value])
        return shell

    header = emptied(statement)
    assert isinstance(header, ast.stmt)
    if isinstance(header, ast.ClassDef):
        header.end_lineno = max(header.lineno, first_line(inner[0]) - 1)
    return header, inner


def _references(unit: Unit) -> References:
    nodes = list(ast.walk(unit.node))
    imports = [
        pair for node in nodes if isinstance(node, Import) for pair in imported(node).items()
    ]
    heads: dict[ast.AST, str] = {name: name.id for name in free_references(unit.node)}
    local_imports = dict(imports)
    is_on_class = isinstance(unit.node, Function) and (
        "classmethod" in decorator_names(unit.node) or unit.node.name == "__new__"
    )
    # For an expression, the step that the code takes from it, and the expression that results.
    steps: dict[ast.AST, tuple[str, ast.AST]] = {}
    words = {part for _, origin in imports for part in origin.split(".")} | local_imports.keys()
    for node in nodes:
        match node:
            case ast.Name(id=name):
                words.add(name)
                if name == unit.receiver:
                    heads[node] = CLASS if is_on_class else SELF
                elif name in local_imports:
                    heads[node] = name
            case ast.Attribute(value=value, attr=name):
                words.add(name)
                steps[value] = name, node
            case ast.Call(func=func, args=args):
                called = func.id if isinstance(func, ast.Name) else ""
                if called in _BY_NAME and len(args) > 1:
                    spelt = args[1].value if isinstance(args[1], ast.Constant) else ANY
                    steps[args[0]] = str(spelt), node
                elif called == "super":
                    heads[node] = SUPER
                elif called == "type" and [*map(dotted_name, args)] == [unit.receiver]:
                    heads[node] = CLASS
                if node not in heads:
                    steps[func] = CALL, node
            case ast.Constant(value=str(text)):
                words.update(part for part in text.split(".") if part.isidentifier())
            case ast.keyword(arg=str(name)):
                words.add(name)
            case ast.Global(names=names) | ast.MatchClass(kwd_attrs=names):
                words.update(names)
    chains = []
    for node in sorted(heads, key=lambda n: (getattr(n, "lineno", 0), getattr(n, "col_offset", 0))):
        chain = [heads[node]]
        while node in steps:
            step, node = steps.pop(node)
            chain.append(step)
        chains.append((CLASS, *chain[2:]) if chain[:2] == [SELF, "__class__"] else tuple(chain))
    loose = sorted({step for step, _ in steps.values()} - {CALL, ANY})
    return References(list(dict.fromkeys(chains)), loose, imports, frozenset(words))


def _way_to(node: ast.AST) -> Iterator[str]:
    if root := root_name(node):
        yield root.id
    while isinstance(node, ast.Attribute | ast.Subscript):
        if isinstance(node, ast.Attribute):
            yield node.attr
        node = node.value
