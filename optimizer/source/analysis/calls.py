"""Real calls of a target with literal arguments, from the project's docs and its code."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import decode_source
from itertools import islice
from textwrap import dedent

from optimizer.source.analysis.capabilities import aliases
from optimizer.source.analysis.names import (
    Function,
    Import,
    dotted_name,
    imported,
    parameters,
    top_level,
    walk_scope,
)
from optimizer.source.analysis.syntax import (
    bindings,
    find_definition,
    module_imports,
    outline,
    parse,
)
from optimizer.source.project.roots import documents, sources
from optimizer.source.types import Target

MAX_CALLS = 50
# A name may stand for a literal that holds names in turn, which could double at each step.
_MAX_NODES = 2_000
# A common name such as `get` is in every file, and parsing is what takes the time.
_PARSED_BYTES_PER_CALL = 40_000

_VALUE_BUILTINS = frozenset(
    """bool bytearray bytes complex dict float frozenset int iter list range reversed set sorted
    str tuple zip""".split()  # noqa: SIM905
)
_VALUE_MODULES = frozenset(
    "array collections datetime decimal fractions math numpy pandas string uuid".split()  # noqa: SIM905
)
_COMPOSITE = (
    *(ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Starred, ast.UnaryOp, ast.BinOp, ast.Call),
    *(ast.keyword, ast.operator, ast.unaryop, ast.expr_context),
)
_EXAMPLE = re.compile(r"^[ \t]*>>>.*(?:\n[ \t]*\.\.\.(?: .*)?$)*", re.MULTILINE)
_BLOCK = re.compile(r"^```\w*\n((?:(?!```).*\n)*)```|^\n((?: {3,}.*\n+)+)", re.MULTILINE)
_PROMPT = re.compile(r"^[ \t]*(?:>>>|\.\.\.) ?", re.MULTILINE)


def known_calls(target: Target, most: int = MAX_CALLS) -> list[str]:
    """Each is valid in the module's namespace. A property's is a read, as in `Box(2).area`."""
    calls: dict[str, None] = {}
    package = top_level(target.module)
    # Docs take the import of their own package for granted.
    granted = {} if package in bindings(parse(target.text)) else {package: package}
    for body, inside in _searched(target, most * _PARSED_BYTES_PER_CALL):
        origins = granted | aliases(body)
        for call in _calls(body, _Scope(target, origins, inside, {})):
            calls[call] = None
            if len(calls) == most:
                return list(calls)
    return list(calls)


def _searched(target: Target, budget: int) -> Iterator[tuple[list[ast.stmt], bool]]:
    """Code that may call the target, and whether it has the module's own namespace. Of the
    other files, `budget` bytes are parsed."""
    tree = parse(target.text)
    owner = outline(tree).classes.get(target.qualname.rpartition(".")[0])
    for node in (find_definition(tree, target.qualname), owner, tree):
        yield _doctest((node and ast.get_docstring(node)) or ""), True
    yield tree.body, True
    parts = target.qualname.split(".")
    words = [parts[0].encode()] + [parts[-1].encode()] * (not parts[-1].endswith("__"))
    for page in documents(target.project.root):
        if all(word in page for word in words):
            yield shown_code(page.decode(errors="replace")), True
    for path, source in sources(target.project.root):
        if path != target.path and all(word in source for word in words):
            if (budget := budget - len(source)) < 0:
                return
            # A neighbour that does not parse has no calls to offer.
            with suppress(SyntaxError, UnicodeError):
                yield parse(decode_source(source)).body, False


def shown_code(page: str) -> list[ast.stmt]:
    """A page's sessions, and those of its fenced or indented blocks that are Python."""
    body = _doctest(page)
    for fenced, indented in _BLOCK.findall(page):
        with suppress(SyntaxError):
            body += parse(dedent(fenced or indented)).body
    return body


def _doctest(docstring: str) -> list[ast.stmt]:
    # The doctest module refuses a whole docstring for one misaligned line.
    body = []
    for example in _EXAMPLE.findall(docstring):
        with suppress(SyntaxError):
            body += parse(_PROMPT.sub("", example).strip()).body
    return body


class _NotLiteral(Exception):
    pass


@dataclass(frozen=True)
class _Scope:
    target: Target
    origins: Mapping[str, str]  # of the searched file's imports
    inside: bool
    values: Mapping[str, ast.expr | None]  # None for a name that has no single value

    def own_name(self, node: ast.AST) -> str | None:
        """What the target's module calls the thing that `node` names."""
        written = dotted_name(node)
        first, dot, rest = written.partition(".")
        module = parse(self.target.text)
        if not written or first in self.values:
            return None
        if first not in self.origins:
            starred = "*" in self.origins and self._is_module(self.origins["*"][:-2].split("."))
            return written if (self.inside or starred) and first in bindings(module) else None
        origin = self.origins[first] + dot + rest
        parts = origin.split(".")
        for split in range(len(parts) - 1, 0, -1):
            if parts[split] in bindings(module) and self._is_module(parts[:split]):
                return ".".join(parts[split:])
        for statement in module_imports(module):
            for name, same in imported(statement).items():
                if f"{origin}.".startswith(f"{same}."):
                    return name + origin.removeprefix(same)
        return None

    def _is_module(self, parts: Sequence[str]) -> bool:
        """Whether this is the target's module, or a package that may re-export from it."""
        own = self.target.module.split(".")
        return parts[-1] in (self.target.path.stem, own[-1], "") or own[: len(parts)] == parts

    def literal(self, node: ast.AST, fuel: Iterator[int]) -> ast.AST:
        """A copy for the module's namespace. Raises _NotLiteral."""
        if next(fuel, None) is None:
            raise _NotLiteral
        if isinstance(node, ast.Constant):
            return node
        if isinstance(node, ast.Name) and (value := self.values.get(node.id)):
            return replace(self, values={**self.values, node.id: None}).literal(value, fuel)
        if isinstance(node, ast.Name | ast.Attribute):
            return ast.Name(self._value_name(node))
        if not isinstance(node, _COMPOSITE):
            raise _NotLiteral
        result = copy.copy(node)
        for field, part in ast.iter_fields(node):
            if isinstance(part, ast.AST):
                setattr(result, field, self.literal(part, fuel))
            elif isinstance(part, list):
                setattr(result, field, [each and self.literal(each, fuel) for each in part])
        return result

    def _value_name(self, node: ast.expr) -> str:
        module = parse(self.target.text)
        written = dotted_name(node)
        if name := self.own_name(node):
            binder = bindings(module)[top_level(name)][-1]
            if isinstance(binder, ast.ClassDef | ast.Assign | ast.AnnAssign):
                return name
            origin = imported(binder).get(top_level(name), "") if isinstance(binder, Import) else ""
            if top_level(origin) in _VALUE_MODULES and "random" not in name:
                return name
        elif written in _VALUE_BUILTINS.difference(self.values, self.origins, bindings(module)):
            return written
        raise _NotLiteral


def _calls(body: Sequence[ast.stmt], outer: _Scope) -> Iterator[str]:
    nodes = [node for statement in body for node in walk_scope(statement)]
    nodes.sort(key=lambda node: (getattr(node, "lineno", 0), getattr(node, "col_offset", 0)))
    values = _single_values(nodes)
    if outer.inside and body is parse(outer.target.text).body:
        values = {name: value for name, value in values.items() if value}
    scope = replace(outer, values={**outer.values, **values})
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield from _calls(node.body, scope)
        elif isinstance(node, Function):
            unknown = dict.fromkeys(parameter.arg for parameter in parameters(node))
            for row in list(islice(_parametrized(node), MAX_CALLS)) or [{}]:
                yield from _calls(
                    node.body, replace(scope, values={**scope.values, **unknown, **row})
                )
        else:
            with suppress(_NotLiteral):
                if call := _call(node, scope):
                    yield ast.unparse(call)


def _single_values(nodes: list[ast.AST]) -> dict[str, ast.expr | None]:
    stores = Counter(
        node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    )
    values: dict[str, ast.expr | None] = dict.fromkeys(stores)
    for node in nodes:
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ) if stores[name] == 1:
                values[name] = value
    return values


def _parametrized(function: Function) -> Iterator[dict[str, ast.expr]]:
    """The rows of a `pytest.mark.parametrize`."""
    for decorator in function.decorator_list:
        match decorator:
            case ast.Call(
                func=ast.Attribute(attr="parametrize"),
                args=[header, ast.List(elts=rows) | ast.Tuple(elts=rows), *_],
            ):
                names = re.findall(r"\w+", ast.unparse(header))
                for row in rows:
                    cells = [row] if len(names) == 1 else getattr(row, "elts", [])
                    yield dict(zip(names, cells, strict=False))


def _call(node: ast.AST, scope: _Scope) -> ast.AST | None:
    target = scope.target
    fuel = iter(range(_MAX_NODES))
    if target.kind == "property":
        return _callee(node, scope, fuel) if isinstance(node, ast.Attribute) else None
    if not isinstance(node, ast.Call) or not (callee := _callee(node.func, scope, fuel)):
        return None
    call = scope.literal(ast.Call(ast.Constant(None), node.args, node.keywords), fuel)
    assert isinstance(call, ast.Call)
    call.func = callee
    return call


def _callee(node: ast.expr, scope: _Scope, fuel: Iterator[int]) -> ast.expr | None:
    qualname = scope.target.qualname
    owner, _, name = qualname.rpartition(".")
    last = node.attr if isinstance(node, ast.Attribute) else dotted_name(node)
    if last != name and not scope.origins.get(last, "").endswith(f".{name}"):
        return None
    found = outline(parse(scope.target.text))
    if (own := scope.own_name(node)) and found.resolve(own) == qualname:
        return ast.Name(own)
    if owner and isinstance(node, ast.Attribute):
        receiver = scope.literal(node.value, fuel)
        maker = dotted_name(receiver.func) if isinstance(receiver, ast.Call) else ""
        # The class itself, or one of its other constructors, as in `Version.parse(text)`.
        kinds = filter(None, (maker, maker.rpartition(".")[0]))
        if any(found.resolve(f"{kind}.{name}") == qualname for kind in kinds):
            assert isinstance(receiver, ast.expr)
            return ast.Attribute(receiver, name)
    return None
