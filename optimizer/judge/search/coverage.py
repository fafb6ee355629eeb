"""The statements and branches that a call of the target can run, and which a patch changed."""

import ast
import builtins
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

from optimizer.source.analysis.names import Function
from optimizer.source.analysis.syntax import (
    bindings,
    find_definition,
    is_string,
    last_line,
    outline,
    parse,
    reachable,
)

Arc = tuple[int, int]

_LOOPS = ast.For | ast.AsyncFor | ast.While
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_REFLECTION = frozenset({"locals", "vars", "dir", "eval", "exec", "f_locals"})
_VARIABLE = re.compile(r"(?<=Name\(id=')\w+")
# A variable of which an attribute or an item is taken.
_RELIED_ON = re.compile(r"(?<=Attribute\(value=Name\(id=')\w+|(?<=Subscript\(value=Name\(id=')\w+")
_NO_CODE = ast.Pass | ast.Global | ast.Nonlocal | ast.Try | ast.TryStar


@dataclass(frozen=True)
class Statement:
    lines: range  # of its head, where it has a body
    key: str
    # An error path or the last `return` after a loop, which is listed and does not block.
    only_listed: bool
    is_guard: bool  # in an `if` that leaves at once
    binds: frozenset[str]  # the variables to which it gives a new object


class Code:
    """One version's text, as far as a call of the target can reach in it."""

    def __init__(self, text: str, qualname: str) -> None:
        tree = parse(text)
        self._text = text.split("\n")
        self.definition = find_definition(tree, qualname)
        self._globals = {*bindings(tree), *dir(builtins)}
        self.used = reachable(tree, qualname)
        functions = _called(tree, self.definition, self.used)
        self.statements = [
            found for function in functions for found in _statements(function.body, function)
        ]
        # Those of the target itself.
        self.own = set(_statements(self.definition.body, self.definition))
        certain = [function for function in functions if function in self.used]
        self._certain = {line for f in certain for line in range(f.lineno, last_line(f) + 1)}
        self._forks = [n for f in certain for n in ast.walk(f) if isinstance(n, ast.If | _LOOPS)]
        nodes = [node for statement in [*self.used, *functions] for node in ast.walk(statement)]
        self.names = sorted({_name(node) for node in nodes} - {""})

    def line(self, number: int) -> str:
        return self._text[number - 1].strip() if 0 < number <= len(self._text) else ""

    def locals_unknown_to(self, other: "Code") -> list[str]:
        """In the order of their first assignment. None of them could also be a global."""
        taken = self._globals | {
            word for node in ast.walk(other.definition) for word in _identifiers(node)
        }
        nodes = list(ast.walk(self.definition))
        taken |= {w for n in nodes if not isinstance(n, ast.Name) for w in _identifiers(n)}
        stores = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        stores.sort(key=lambda name: (name.lineno, name.col_offset))
        return list(dict.fromkeys(name.id for name in stores if name.id not in taken))

    def keys(self, names: Mapping[str, str]) -> list[str]:
        """What tells the statements apart, with these variables of the target's renamed."""
        return [
            _VARIABLE.sub(lambda found: names.get(found[0], found[0]), statement.key)
            if statement in self.own
            else statement.key
            for statement in self.statements
        ]

    def unrun(self, arcs: set[Arc]) -> list[Statement]:
        run = {line for _, line in arcs}
        return [statement for statement in self.statements if run.isdisjoint(statement.lines)]

    def is_certain(self, statement: Statement) -> bool:
        """Whether the target uses it, and not merely something of the same name."""
        return statement.lines[0] in self._certain

    def body_ran(self, arcs: set[Arc]) -> bool:
        return any(self.definition.lineno <= line <= last_line(self.definition) for _, line in arcs)

    def branch_coverage(self, arcs: set[Arc]) -> float:
        ways = [self.body_ran(arcs)]
        for fork in self._forks:
            head, body = _head(fork), range(fork.body[0].lineno, last_line(fork.body[-1]) + 1)
            if body[0] in head:  # on one line, the two ways look alike
                continue
            ends = {end for start, end in arcs if start in head and end not in head}
            ways.append(any(end in body for end in ends))
            if not isinstance(getattr(fork, "test", None), ast.Constant):
                ways.append(any(end not in body for end in ends))
        return sum(ways) / len(ways)


def changed(before: Code, after: Code) -> tuple[set[Statement], set[Statement]]:
    """The statements that only the first has, and those that only the second has."""
    renamed = _renamed(before, after)
    old, new = before.keys({}), after.keys(renamed)
    removed: set[Statement] = set()
    added: set[Statement] = set()
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            removed.update(before.statements[i:j])
            added.update(after.statements[k:m])
    # The same text means something else once its variable is gone, or may be of another type.
    orphans = _assigned(before.definition) - _assigned(after.definition)
    earlier = {name: new for new, name in renamed.items()}
    rebound = {earlier.get(name, name) for s in removed & before.own for name in s.binds}
    rebound |= {name for statement in added & after.own for name in statement.binds}
    for statement in after.own:
        used = set(_VARIABLE.findall(statement.key))
        relied_on = set(_RELIED_ON.findall(statement.key)) | (used & renamed.keys())
        if used & orphans or relied_on & rebound:
            added.add(statement)
    return removed, added


def _renamed(before: Code, after: Code) -> dict[str, str]:
    """The earlier name of each local variable that only has another. That changes no statement."""
    gone, new = before.locals_unknown_to(after), after.locals_unknown_to(before)
    reflects = not _REFLECTION.isdisjoint([*before.names, *after.names])
    return {} if reflects or len(gone) != len(new) else dict(zip(new, gone, strict=True))


def _name(node: ast.AST) -> str:
    return (
        node.id
        if isinstance(node, ast.Name)
        else node.attr
        if isinstance(node, ast.Attribute)
        else ""
    )


def _assigned(function: Function) -> set[str]:
    nodes = (n for n in ast.walk(function) if not isinstance(getattr(n, "ctx", None), ast.Load))
    return {name for node in nodes for name in _identifiers(node)}


def _identifiers(node: ast.AST) -> list[str]:
    """The variables that a node reads, binds or declares."""
    match node:
        case ast.Name(id=name) | ast.arg(arg=name):
            return [name]
        case ast.Global(names=names) | ast.Nonlocal(names=names):
            return names
    return [getattr(node, "asname", None) or getattr(node, "name", None) or ""]


def _called(tree: ast.Module, definition: Function, used: list[ast.stmt]) -> list[Function]:
    """The functions whose names a call meets. One that only builds a constant ran at import."""
    by_name: dict[str, list[Function]] = {}
    for qualname, function in outline(tree).functions.items():
        owner, _, name = qualname.rpartition(".")
        key = name if not owner else owner if name.startswith("__") else f".{name}"
        by_name.setdefault(key, []).append(function)
    pending: list[ast.AST] = [definition]
    for constant in used:
        if not isinstance(constant, Function):
            calls = {node.func for node in ast.walk(constant) if isinstance(node, ast.Call)}
            pending += [n for n in ast.walk(constant) if isinstance(n, ast.Name) and n not in calls]
    found = {definition: None}
    for root in pending:
        for node in ast.walk(root):
            # A bare name means a method only in a class's own constant, where it is a root.
            name = _name(node)
            keys = [name, f".{name}"] if isinstance(node, ast.Attribute) or node is root else [name]
            for function in [each for key in keys for each in by_name.pop(key, ())]:
                if function not in found:
                    found[function] = None
                    pending.append(function)
    return sorted(found, key=lambda function: (function is not definition, function.name))


def _head(node: ast.stmt) -> range:
    inner = getattr(node, "body", None) or [case.pattern for case in getattr(node, "cases", ())]
    return range(
        node.lineno, max(node.lineno + 1, inner[0].lineno) if inner else last_line(node) + 1
    )


def _statements(block: list[ast.stmt], owner: ast.AST, path: str = "") -> Iterator[Statement]:
    """`path` names the blocks around them, since a statement in another place is another."""
    raises = isinstance(block[-1], ast.Raise) and not isinstance(owner, Function | _LOOPS)
    leaves = isinstance(owner, ast.If) and isinstance(
        block[-1], ast.Return | ast.Continue | ast.Break
    )
    for place, node in enumerate(block):
        if _is_never_named(node, owner):
            continue
        declares = isinstance(node, ast.AnnAssign) and node.value is None
        if not (isinstance(node, _NO_CODE) or is_string(node) or declares):
            after_loop = (
                isinstance(node, ast.Return)
                and isinstance(owner, Function)
                and node is block[-1]
                and any(isinstance(earlier, _LOOPS) for earlier in block[:place])
            )
            listed = (
                after_loop
                or isinstance(node, ast.Raise)
                or (raises and isinstance(node, ast.Assign))
            )
            yield Statement(_head(node), path + _key(node), listed, leaves, _binds(node))
        for field in _BLOCKS:
            inner = getattr(node, field, None)
            if inner and isinstance(inner[0], ast.stmt):
                yield from _statements(inner, node, f"{path}{type(node).__name__}.{field} ")
            elif inner:
                for clause in inner:
                    yield from _statements(clause.body, clause, f"{path}{_key(clause)} ")


def _is_never_named(node: ast.stmt, owner: ast.AST) -> bool:
    """An inner function that nothing refers to cannot run, whatever the input."""
    if not isinstance(node, Function) or not isinstance(owner, Function) or node.decorator_list:
        return False
    return all(_name(each) != node.name for each in ast.walk(owner))


def _binds(node: ast.stmt) -> frozenset[str]:
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.For | ast.AsyncFor):
        return frozenset()
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = (each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
    return frozenset(name.id for name in names if isinstance(name.ctx, ast.Store))


def _key(node: ast.AST) -> str:
    fields = [value for name, value in ast.iter_fields(node) if name not in _BLOCKS]
    flat = [item for value in fields for item in (value if isinstance(value, list) else [value])]
    return type(node).__name__ + "".join(
        ast.dump(v) if isinstance(v, ast.AST) else repr(v) for v in flat
    )
