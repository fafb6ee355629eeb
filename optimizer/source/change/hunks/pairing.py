"""Sets the statements of two versions side by side, and says which of them differ."""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from importlib.util import decode_source

from optimizer.source.analysis.names import (
    Function,
    Import,
    absolute_name,
    binds,
    dotted_name,
    imported,
    parameters,
)
from optimizer.source.analysis.syntax import first_line, is_string
from optimizer.source.change.hunks.hunk import Side
from optimizer.source.change.hunks.statements import Statement, nodes_in, spelling, statements_of

_REFLECTION = frozenset({"locals", "vars", "dir", "eval", "exec", "f_locals"})


@dataclass(frozen=True, eq=False)
class ParsedFile:
    """One version of a Python file that parses."""

    path: str
    module: str
    source: bytes

    @cached_property
    def text(self) -> str:
        return decode_source(self.source)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def scopes(self) -> dict[str, "CodeScope"]:
        grouped: dict[str, list[Statement]] = {"": []}
        for statement in statements_of(self.path, self.text):
            grouped.setdefault(statement.scope, []).append(statement)
        return {name: CodeScope(self, name, tuple(found)) for name, found in grouped.items()}

    @cached_property
    def names_read(self) -> set[str]:
        nodes = (node for scope in self.scopes.values() for node in scope.nodes)
        return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}

    @cached_property
    def origins(self) -> dict[str, set[str]]:
        """For each global, the dotted names of what it may stand for."""
        found: dict[str, set[str]] = {}
        for statement in statements_of(self.path, self.text):
            node = statement.node
            if isinstance(node, Import) and not statement.scope:
                for name, origin in imported(node).items():
                    origin = absolute_name(origin, self.module, self.path.rpartition("/")[2])
                    found.setdefault(name, set()).add(origin)
            elif not statement.scope or statement.scope.rstrip(".") == getattr(node, "name", None):
                for name in binds(node):
                    found.setdefault(name, set()).add(f"{self.module}.{name}")
        return found

    @cached_property
    def kinds(self) -> dict[str, object]:
        """For each assigned global, as much of its type as the syntax shows."""
        return {
            name: _kind_of(node.value)
            for node in (each.node for each in self.scopes[""].statements)
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value
            for name in binds(node)
        }


def _kind_of(value: ast.expr) -> object:
    if isinstance(value, ast.Call):
        return dotted_name(value.func)
    return type(value.value if isinstance(value, ast.Constant) else value)


@dataclass(frozen=True, eq=False)
class CodeScope:
    """A function with all that is nested in it, or what a module or a class runs at import."""

    file: ParsedFile
    name: str
    statements: tuple[Statement, ...]

    @property
    def function(self) -> Function | None:
        first = self.statements[0].node if self.statements else None
        return first if isinstance(first, Function) else None

    @property
    def qualname(self) -> str:
        return self.name.partition("#")[0].rstrip(".")

    @cached_property
    def source(self) -> list[str]:
        """Enough to tell quickly that a function is untouched. Empty for another scope."""
        if (node := self.function) is None:
            return []
        return self.file.lines[first_line(node) - 1 : node.end_lineno]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for each in self.statements for node in nodes_in(each.node)]

    @cached_property
    def stores(self) -> list[ast.Attribute]:
        attributes = (node for node in self.nodes if isinstance(node, ast.Attribute))
        return [node for node in attributes if isinstance(node.ctx, ast.Store)]

    def is_own_attribute(self, node: ast.Attribute) -> bool:
        """Whether it is one of the method's own object, or of its class."""
        first = [each.arg for each in parameters(self.function)[:1]] if self.function else []
        return dotted_name(node.value) in (*first, self.qualname.partition(".")[0])

    @cached_property
    def declared(self) -> set[str]:
        declarations = (n for n in self.nodes if isinstance(n, ast.Global | ast.Nonlocal))
        return {name for node in declarations for name in node.names}

    @cached_property
    def assigned(self) -> set[str]:
        stores = (n for n in self.nodes if not isinstance(getattr(n, "ctx", None), ast.Load))
        return {name for node in stores for name in _identifiers(node)}


@dataclass(frozen=True)
class Pair:
    """A scope in both versions, or in one, with the statements that only each side has."""

    before: CodeScope | None
    after: CodeScope | None
    removed: Sequence[Statement]
    added: Sequence[Statement]
    renamed: Mapping[str, str] = field(default_factory=dict)  # local variables' earlier names
    shifted: Collection[Statement] = ()  # those of `added` in which a name stands for another

    @property
    def sides(self) -> list[tuple[Side, CodeScope, Sequence[Statement]]]:
        found: list[tuple[Side, CodeScope, Sequence[Statement]]] = []
        found += [("candidate", self.after, self.added)] if self.after else []
        found += [("original", self.before, self.removed)] if self.before else []
        return found


def pairs(before: Sequence[ParsedFile], after: Sequence[ParsedFile]) -> Iterator[Pair]:
    """The scopes of these files that differ. One that has moved or has a new name is followed."""
    old = {(f.path, name): scope for f in before for name, scope in f.scopes.items()}
    new = {(f.path, name): scope for f in after for name, scope in f.scopes.items()}
    matched = [(old.pop(key), new.pop(key)) for key in list(old) if key in new]
    for likeness in (lambda scope: (_same_name(scope), _same_body(scope)), _same_name, _same_body):
        waiting = {likeness(scope): key for key, scope in new.items()}
        for key, scope in list(old.items()):
            if other := waiting.pop(likeness(scope), None):
                matched.append((old.pop(key), new.pop(other)))
    for was, now in matched:
        pair = _compared(was, now)
        if was.function and (was.file.path, was.name) != (now.file.path, now.name):
            # It has to be reached in its new place.
            pair = replace(pair, added=[*dict.fromkeys([now.statements[0], *pair.added])])
        if pair.removed or pair.added:
            yield pair
    yield from (Pair(scope, None, _spoken(scope), ()) for scope in old.values() if _spoken(scope))
    yield from (Pair(None, scope, (), _spoken(scope)) for scope in new.values() if _spoken(scope))


def _same_name(scope: CodeScope) -> str:
    return scope.name or scope.file.path.rpartition("/")[2]


def _same_body(scope: CodeScope) -> object:
    return tuple(spelling(each.node) for each in _spoken(scope)[1:]) if scope.function else scope


def _spoken(scope: CodeScope) -> list[Statement]:
    return [each for each in scope.statements if not is_string(each.node)]


def _compared(before: CodeScope, after: CodeScope) -> Pair:
    olds, news = _spoken(before), _spoken(after)
    was, now = before.file.origins, after.file.origins
    # The same text means something else where a global in it has come to stand for another.
    shifted = {name for name in was.keys() | now.keys() if was.get(name) != now.get(name)}
    kinds = before.file.kinds
    if before.function:
        shifted |= {
            name for name, kind in after.file.kinds.items() if kinds.get(name, kind) != kind
        }
    if before.source and before.source == after.source:
        text = "\n".join(before.source)
        if "*" not in shifted and not any(name in text for name in shifted):
            return Pair(before, after, (), ())
    renamed = _renamed(before, after) if before.function else {}
    old_keys, new_keys = (
        [(*each.blocks, spelling(each.node, names)) for each in side]
        for side, names in ((olds, {}), (news, renamed))
    )
    removed: set[Statement] = set()
    added: set[Statement] = set()
    for tag, i, j, k, m in SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_opcodes():
        if tag != "equal":
            removed.update(olds[i:j])
            added.update(news[k:m])
    gone: set[str] = set()
    rebound: set[str] = set()
    redeclared: set[str] = set()
    if before.function:
        shifted -= before.assigned & after.assigned
        redeclared = before.declared ^ after.declared
        # So it does once its variable is gone, or may be of another type.
        gone = before.assigned - after.assigned
        later = {name: new for new, name in renamed.items()}
        rebound = {later.get(name, name) for each in removed for name in _rebinds(each.node)}
        rebound |= {name for each in added for name in _rebinds(each.node)}
    misread: set[Statement] = set()
    for statement in news:
        nodes = nodes_in(statement.node)
        read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        holders = (n.value for n in nodes if isinstance(n, ast.Attribute | ast.Subscript))
        relied_on = {n.id for n in holders if isinstance(n, ast.Name)} | (read & renamed.keys())
        starred = "*" in shifted and read - now.keys() - after.assigned
        has_other_scope = any(redeclared.intersection(_identifiers(node)) for node in nodes)
        if read & (gone | shifted) or starred or has_other_scope:
            misread.add(statement)
        if statement in misread or relied_on & rebound:
            added.add(statement)
    changed = [s for s in olds if s in removed], [s for s in news if s in added]
    return Pair(before, after, *changed, renamed, misread)


def _renamed(before: CodeScope, after: CodeScope) -> dict[str, str]:
    """The earlier name of each local variable that only has another. That changes no statement."""
    gone, new = _locals_unknown_to(before, after), _locals_unknown_to(after, before)
    words = {getattr(n, "id", getattr(n, "attr", "")) for n in (*before.nodes, *after.nodes)}
    if words & _REFLECTION or len(gone) != len(new):
        return {}
    return dict(zip(new, gone, strict=True))


def _locals_unknown_to(scope: CodeScope, other: CodeScope) -> list[str]:
    """In the order of their first assignment. None of them could also be a global."""
    taken = {*scope.file.origins, *(word for node in other.nodes for word in _identifiers(node))}
    taken |= {w for n in scope.nodes if not isinstance(n, ast.Name) for w in _identifiers(n)}
    stores = [n for n in scope.nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    stores.sort(key=lambda name: (name.lineno, name.col_offset))
    return list(dict.fromkeys(name.id for name in stores if name.id not in taken))


def _identifiers(node: ast.AST) -> list[str]:
    """The variables that a node reads, binds or declares."""
    match node:
        case ast.Name(id=name) | ast.arg(arg=name):
            return [name]
        case ast.Global(names=names) | ast.Nonlocal(names=names):
            return names
    return [getattr(node, "asname", None) or getattr(node, "name", None) or ""]


def _rebinds(node: ast.stmt) -> set[str]:
    """The variables to which it gives a new object."""
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.For | ast.AsyncFor):
        return set()
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return {name for target in targets for name in binds(target)}
