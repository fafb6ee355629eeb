"""The static pass: which functions may repeat work that grows with their input.

It sees every line of a repository, so it visits each node once at most, and leaves it to the
measurement to say which suspicion matters.
"""

import ast
import re
from collections.abc import Iterator
from typing import Any

from optimizer.source.analysis.names import Function
from optimizer.source.analysis.syntax import first_line, last_line, outline

_SILENCE = re.compile(r"#\s*optimize:\s*ignore\b")
# Without one of these, or its own name, a function repeats nothing.
_REPEATS = re.compile(r"\b(?:for|while)\b|\b(?:sum|reduce|map|filter)\(|\bkey=")

# Their cost grows with their argument.
_SCANNING_CALLS = frozenset(
    {"sum", "min", "max", "sorted", "list", "tuple", "set", "frozenset", "dict", "any", "all"}
    | {"Counter", "deepcopy", "join", "mean", "median", "stdev", "nlargest", "nsmallest"}
    | {"heapify", "concat", "concatenate", "vstack", "hstack"}
)
# Their cost grows with their receiver.
_SCANNING_METHODS = frozenset(
    {"count", "index", "remove", "insert", "sort", "reverse", "copy", "union", "difference"}
    | {"replace", "split", "splitlines", "partition", "values", "most_common"}
)
_HASHED = frozenset(
    {"set", "frozenset", "dict", "defaultdict", "Counter", "OrderedDict", "Set", "Dict", "Mapping"}
)
_DISPLAYS = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LEAVES = frozenset({ast.Name, ast.Constant, ast.Raise, ast.Pass})
_CHILDLESS_FIELDS = frozenset({"ctx", "op", "ops", "attr", "arg", "annotation", "returns"})


def is_silenced(function: Function, lines: list[str]) -> bool:
    start = first_line(function) - 1
    above = start > 0 and lines[start - 1].lstrip().startswith("#")
    return bool(_SILENCE.search("\n".join(lines[start - above : last_line(function)])))


def suspects(tree: ast.Module, lines: list[str]) -> dict[str, tuple[int, ...]]:
    """The suspect lines of each function that has some, by its qualified name."""
    functions = outline(tree).functions
    sieves: dict[Function, _Sieve] = {}
    by_name: dict[str, list[Function]] = {}
    for function in functions.values():
        by_name.setdefault(function.name, []).append(function)

    def sieve(function: Function) -> _Sieve:
        if function not in sieves:
            sieves[function] = _Sieve(function)
        return sieves[function]

    def scans(name: str, seen: set[str]) -> bool:
        seen.add(name)
        return any(
            each.scans or any(scans(callee, seen) for callee in each.calls - seen if len(seen) < 50)
            for each in map(sieve, by_name.get(name, ()))
        )

    found = {}
    for qualname, function in functions.items():
        text = "\n".join(lines[function.lineno - 1 : last_line(function)])
        repeats = text.count(f"{function.name}(") > 1 or _REPEATS.search(text)
        if repeats and not function.name.startswith("test_"):
            own = sieve(function)
            through = {line for name, line in own.repeated_calls if scans(name, set())}
            if suspect := own.lines | through:
                found[qualname] = tuple(sorted(suspect))
    return found


class _Sieve:
    """One function's suspect lines, and what its callers need to know of it."""

    def __init__(self, function: Function) -> None:
        self.lines: set[int] = set()
        self.scans = False  # whether one call may go through a whole collection
        self.calls: set[str] = set()
        self.repeated_calls: list[tuple[str, int]] = []
        self._defined: dict[str, Function] = {function.name: function}
        self._tests: list[tuple[ast.Compare, bool]] = []
        self._lookups: set[tuple[str, str]] = set()
        self._hashed = {a.arg for a in function.args.args if _is_hashed(a.annotation)}
        # The names that hold another item on each pass of the loops so far.
        self._items: set[str] = set()
        pending: list[tuple[Any, bool]] = [(each, False) for each in reversed(function.body)]
        while pending:
            node, looping = pending.pop()
            if type(node) not in _LEAVES:
                pending += reversed(list(self._visit(node, looping)))
        for test, looping in self._tests:
            container = test.comparators[0]
            name = _last_name(container)
            # Whatever is indexed by the very key that was tested is a dict.
            if name not in self._hashed and (name, _last_name(test.left)) not in self._lookups:
                self._scan(container, test, looping)

    def _visit(self, node: Any, looping: bool) -> Iterator[tuple[Any, bool]]:
        """Notes what the node does, and yields its children with whether they are repeated."""
        kind = type(node)
        if kind is ast.Call:
            self._call(node, looping)
        elif kind is ast.Compare:
            if type(node.ops[0]) in (ast.In, ast.NotIn):
                self._tests.append((node, looping))
        elif kind is ast.Subscript:
            if type(node.slice) is ast.Name:
                self._lookups.add((_last_name(node.value), node.slice.id))
            if type(node.slice) is ast.Slice or type(node.ctx) is ast.Del:
                self._scan(node.value, node, looping)
        elif kind in (ast.Assign, ast.AnnAssign):
            self._assignment(node, looping)
        elif kind is ast.AugAssign:
            if looping and type(node.value) is ast.Tuple:
                self.lines.add(node.lineno)
        elif kind in (ast.For, ast.AsyncFor):
            self._loop(node.target, node.iter, looping)
            yield node.iter, looping
            yield from ((each, True) for each in node.body + node.orelse)
            return
        elif kind is ast.While:
            self.scans = True
            if looping:
                self.lines.add(node.lineno)
            looping = True
        elif kind in _COMPREHENSIONS:
            for clause in node.generators:
                self._loop(clause.target, clause.iter, looping)
                yield clause.iter, looping
                looping = True
                yield from ((test, True) for test in clause.ifs)
            results = (node.key, node.value) if kind is ast.DictComp else (node.elt,)
            yield from ((each, True) for each in results)
            return
        elif kind in (ast.Lambda, ast.FunctionDef):
            # Either is made in order to be called many times.
            self._items.update(each.arg for each in node.args.args)
            self._defined[getattr(node, "name", "")] = node
            looping = True
        for field in node._fields:
            if field not in _CHILDLESS_FIELDS:
                value = getattr(node, field)
                for child in value if type(value) is list else (value,):
                    if type(child) not in _LEAVES and isinstance(child, ast.AST):
                        yield child, looping

    def _scan(self, subject: Any, node: Any, looping: bool) -> None:
        """`node` goes through `subject`. That repeats no work where each pass has its own."""
        if isinstance(subject, _DISPLAYS) or _last_name(subject).isupper():
            return
        self.scans = True
        if looping and _root(subject) not in self._items:
            self.lines.add(node.lineno)

    def _loop(self, target: ast.expr, iterable: Any, looping: bool) -> None:
        subject = iterable
        if type(iterable) is ast.Call and _last_name(iterable) in ("enumerate", "zip", "reversed"):
            subject = iterable.args[0] if iterable.args else iterable
        self._scan(subject, iterable, looping)
        self._items.update(each.id for each in ast.walk(target) if type(each) is ast.Name)

    def _assignment(self, node: Any, looping: bool) -> None:
        name = _last_name(node.targets[0] if type(node) is ast.Assign else node.target)
        value = node.value
        if _is_hashed(value):
            self._hashed.add(name)
        if not looping:
            return
        if _root(value) in self._items and type(value) is not ast.Name:
            self._items.add(name)
        parts: list[Any] = []
        if type(value) is ast.BinOp and type(value.op) in (ast.Add, ast.BitOr, ast.Sub):
            numeric = type(getattr(value.right, "value", None)) in (int, float)
            parts = [] if numeric else [value.left, value.right]
            while parts and type(parts[0]) is ast.BinOp:
                parts[:1] = parts[0].left, parts[0].right
        elif type(value) in (ast.List, ast.Tuple, ast.Set):
            parts = [each.value for each in value.elts if type(each) is ast.Starred]
        elif type(value) is ast.Dict:
            parts = value.values
        elif type(value) is ast.JoinedStr:
            parts = [each.value for each in value.values if type(each) is ast.FormattedValue]
        elif type(value) is ast.Call and _last_name(value) == "append":
            parts = value.args
        if name and any(_last_name(part) == name for part in parts):
            self.lines.add(node.lineno)

    def _call(self, node: ast.Call, looping: bool) -> None:
        name, callee, arguments = _last_name(node), node.func, node.args
        is_own = type(callee) is ast.Name or _root(callee) in ("self", "cls")
        if is_own:
            self.calls.add(name)
            if (own := self._defined.get(name)) and own.lineno <= node.lineno <= last_line(own):
                self.lines.add(node.lineno)
        if looping:
            self.repeated_calls.append((name, node.lineno))
        if name == "reduce" or (name == "sum" and len(arguments) == 2):
            self.lines.add(node.lineno)
        elif name in _SCANNING_CALLS and arguments:
            if len(arguments) == 1 or name not in ("min", "max"):
                self._scan(arguments[-1], node, looping)
        elif type(callee) is ast.Attribute:
            front = name == "pop" and arguments and getattr(arguments[0], "value", None) == 0
            if front or name in _SCANNING_METHODS:
                self._scan(callee.value, node, looping)
        for keyword in node.keywords:
            if keyword.arg == "key" and type(key := keyword.value) is ast.Attribute:
                self._call(ast.copy_location(ast.Call(key, [], []), key), True)


def _last_name(node: Any) -> str:
    """`b` for `a.b`, `a.b()` and `a.b[0]`."""
    while type(node) in (ast.Call, ast.Subscript):
        node = node.func if type(node) is ast.Call else node.value
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _root(node: Any) -> str:
    """`a` for `a.b()[0]`."""
    while type(node) in (ast.Call, ast.Subscript, ast.Attribute):
        node = node.func if type(node) is ast.Call else node.value
    return str(getattr(node, "id", ""))


def _is_hashed(node: ast.expr | None) -> bool:
    displays = (ast.Set, ast.Dict, ast.SetComp, ast.DictComp)
    return type(node) in displays or _last_name(node) in _HASHED
