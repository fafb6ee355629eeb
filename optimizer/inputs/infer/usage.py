"""Guesses a parameter's shape from what the function's body does with it."""

import ast
from collections import deque
from collections.abc import Iterator
from datetime import date, datetime
from itertools import islice, product

from optimizer.inputs.shapes import BOOL, BYTES, FLOAT, INT, STR, Shape, form, kind_of, of
from optimizer.source.analysis.names import Function
from sandbox.guest.describe.moments import moment_shape
from sandbox.guest.values.naming import name_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_METHODS = {
    "str": frozenset([*dir(str), "str"]) - frozenset(dir(list)),
    "dict": _words("items keys values get setdefault popitem"),
    "list": _words("append extend insert sort reverse"),
    "datetime": _words("hour minute second tzinfo astimezone timestamp utcoffset date dt"),
    "date": _words("year month day weekday isoweekday isocalendar isoformat strftime toordinal"),
    "number": _words("sum mean cumsum std median clip abs round"),
    "array": _words("shape ndim dtype astype reshape T"),
    "set": _words("add discard union intersection difference issubset issuperset"),
}
# Builtins that hand on the items of their argument.
_SAME_ITEMS = _words("sorted list tuple set frozenset reversed iter deque Counter filter")
_ONE_ITEM = _words("min max next choice")
_CALLS = {
    "int": _words("range chr bin hex oct divmod gcd isqrt factorial comb"),
    "float": _words("sqrt floor ceil log exp sin cos isnan isfinite round"),
    "number": _words("abs pow"),
    "str": _words("ord search match fullmatch findall finditer sub split")
    | _words("strptime fromisoformat urlsplit urlparse loads"),
    "items": _SAME_ITEMS
    | _words("len sum enumerate zip any all map join combinations permutations"),
}
_CLASSES = _words("int float str bool bytes list dict set tuple")
_ARRAY = "__import__('numpy').array(\0, dtype='float64')"
_MOMENTS = [moment_shape(kind, lambda thing: name_of(thing, {})) for kind in (datetime, date)]
_SPANS = _words("days seconds total_seconds timedelta relativedelta now today utcnow")
_MOST_GUESSES = 6  # each is tried on the original
_DEEPEST = 3  # a recursive function's uses would lead down for ever


def guesses(definition: ast.AST, name: str) -> list[Shape]:
    """Shapes that a parameter of this function or class may have, the likeliest first."""
    usage = Uses(definition)
    return usage.shapes(usage.reads(name), 0)


def attributes_used(definition: ast.AST) -> dict[str, list[str]]:
    """For each name, the attributes read from it, if no builtin type has them all."""
    used: dict[str, set[str]] = {}
    for node in ast.walk(definition):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            used.setdefault(node.value.id, set()).add(node.attr)
    builtin = (str, bytes, list, dict, set, int, float, deque)
    return {
        name: sorted(attributes)
        for name, attributes in used.items()
        if not any(attributes.issubset(dir(kind)) for kind in builtin)
    }


def classes_tested(definition: ast.AST) -> dict[str, list[str]]:
    """For each name, the classes that `isinstance` compares it with."""
    tested: dict[str, list[str]] = {}
    for node in ast.walk(definition):
        match node:
            case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name(id=name), classes]):
                names = [each.id for each in ast.walk(classes) if isinstance(each, ast.Name)]
                tested.setdefault(name, []).extend(names)
    return tested


def uses_a_matrix(definition: Function) -> bool:
    """Whether it walks along columns, measures a first row, transposes or multiplies."""
    for node in (node for statement in definition.body for node in ast.walk(statement)):
        match node:
            case (
                ast.Subscript(value=ast.Subscript(slice=ast.Name()), slice=ast.Name())
                | ast.Subscript(slice=ast.Tuple(elts=[ast.Name(), ast.Name()]))
                | ast.Call(
                    func=ast.Name(id="len"), args=[ast.Subscript(slice=ast.Constant(value=0))]
                )
                | ast.Call(func=ast.Name(id="zip"), args=[ast.Starred()])
                | ast.Attribute(attr="dot" | "matmul" | "einsum" | "linalg" | "T")
                | ast.MatMult()
            ):
                return True
    return False


def uses_sent_values(definition: ast.AST) -> bool:
    nodes = list(ast.walk(definition))
    dropped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return any(isinstance(node, ast.Yield) and node not in dropped for node in nodes)


class Uses:
    def __init__(self, definition: ast.AST) -> None:
        self._parents = {
            child: parent
            for parent in ast.walk(definition)
            for child in ast.iter_child_nodes(parent)
        }
        # A body that works with moments or texts may pass one on, with no use that shows it.
        names = {getattr(node, "attr", None) or getattr(node, "id", "") for node in self._parents}
        self._moments = (
            _MOMENTS if names & (_SPANS | _METHODS["date"] | _METHODS["datetime"]) else []
        )
        self._texts = [STR] if names & _METHODS["str"] else []

    def reads(self, name: str) -> list[ast.expr]:
        return [node for node in self._parents if isinstance(node, ast.Name) and node.id == name]

    def shapes(self, uses: list[ast.expr], depth: int) -> list[Shape]:
        uses = self._with_aliases(uses)
        facts = {fact for use in uses for fact in self._facts(use)}
        if "tested" in facts and depth:
            return [Shape("any")]
        if facts & {"date", "datetime"}:
            return _MOMENTS[: 1 + ("datetime" not in facts)]
        if "array" in facts:
            row = of("list", FLOAT)
            return [form(_ARRAY, Shape("list", "rectangular", (row,))), form(_ARRAY, row)]
        if "callback" in facts:
            return [of("callback", INT), of("callback", BOOL)]
        if named := [
            Shape(kind)
            for kind in ("str", "bytes")
            if kind in facts and not facts & {"list", "dict"}
        ]:
            return named
        if facts & {"items", "list", "dict", "set", "keyed"} and depth < _DEEPEST:
            return self._collections(uses, facts, depth)[:_MOST_GUESSES]
        if "float" in facts and "int" not in facts:
            return [FLOAT, INT]
        if facts & {"int", "number", "float"}:
            return [INT] if "int" in facts else [INT, FLOAT]
        if "added" in facts and depth:
            return [INT, FLOAT, STR]
        if facts == {"truth"} and not depth:
            return [BOOL]
        return (
            [INT, STR]
            if depth
            else [INT, of("list", INT), STR, of("list", STR), BYTES, *self._moments]
        )

    def _collections(self, uses: list[ast.expr], facts: set[str], depth: int) -> list[Shape]:
        looped = [target for use in uses for target in self._loop_targets(use)]
        picked = [item for use in uses for item in self._picked(use)]
        if fields := self._fields(uses):
            return fields
        if "dict" in facts or ("keyed" in facts and "list" not in facts):
            return self._mappings(uses, looped, picked, depth)
        items = self._unpacked(looped, picked, depth)
        if "rows" in facts:
            return [of("list", of("list", item)) for item in (INT, FLOAT, *self._texts)]
        if "sum" in facts:
            items = [INT, FLOAT]
        elif "join" in facts:
            items = [STR]
        found = [of("set" if "set" in facts else "list", item) for item in items]
        if items[0] == STR and "list" not in facts and self._are_characters(looped, picked):
            return [STR, *found]
        found += [] if facts & {"list", "set", "sum"} else [STR]
        return found + (self._mappings(uses, looped, picked, depth)[:2] if picked else [])

    def _mappings(
        self, uses: list[ast.expr], looped: list[ast.expr], picked: list[ast.expr], depth: int
    ) -> list[Shape]:
        keys, values = list(looped), []
        for use in uses:
            match self._parents.get(use):
                case ast.Attribute(attr="values" | "items" as method) as attribute:
                    for target in self._loop_targets(self._parents[attribute]):
                        if method == "values":
                            values.append(target)
                        elif isinstance(target, ast.Tuple) and len(target.elts) == 2:
                            keys.append(target.elts[0])
                            values.append(target.elts[1])
        key_shapes = [s for s in self._unpacked(keys, [], depth) if s.kind not in ("list", "dict")]
        pairs = product(self._unpacked(values, picked, depth), key_shapes or [STR, INT])
        return [of("dict", key, value) for value, key in pairs]

    def _fields(self, uses: list[ast.expr]) -> list[Shape]:
        """A dict that is read by constant keys."""
        fields: dict[str, list[ast.expr]] = {}
        for use in uses:
            match parent := self._parents.get(use):
                case ast.Subscript(slice=ast.Constant(value=str(key))):
                    fields.setdefault(key, []).append(parent)
                case ast.Attribute(attr="get"):
                    match call := self._parents[parent]:
                        case ast.Call(args=[ast.Constant(value=str(key)), *_]):
                            fields.setdefault(key, []).append(call)
        text = "{" + ", ".join(f"{key!r}: \0" for key in fields) + "}"
        choices = product(*[self.shapes(reads, _DEEPEST - 1) for reads in fields.values()])
        return [Shape("form", text, parts) for parts in islice(choices, _MOST_GUESSES) if parts]

    def _unpacked(self, targets: list[ast.expr], picked: list[ast.expr], depth: int) -> list[Shape]:
        """The shapes of what is assigned to these targets, or picked by these expressions."""
        for item in picked:
            if isinstance(parent := self._parents.get(item), ast.Assign) and parent.value is item:
                targets = [*targets, *parent.targets]
        for target in targets:
            if isinstance(target, ast.Tuple | ast.List):
                places = product(*[self._unpacked([part], [], depth + 1) for part in target.elts])
                return [Shape("tuple", "record", parts) for parts in islice(places, _MOST_GUESSES)]
        return self.shapes(self._read_all(targets) + picked, depth + 1)

    def _read_all(self, targets: list[ast.expr]) -> list[ast.expr]:
        return [use for t in targets if isinstance(t, ast.Name) for use in self.reads(t.id)]

    def _are_characters(self, looped: list[ast.expr], picked: list[ast.expr]) -> bool:
        for use in self._read_all(looped) + picked:
            match self._parents.get(use):
                case ast.Attribute(attr="split" | "strip" | "startswith" | "endswith" | "replace"):
                    return False
                case ast.Call(func=ast.Name(id="len")) | ast.Subscript() | ast.For():
                    return False
        return True

    def _with_aliases(self, uses: list[ast.expr]) -> list[ast.expr]:
        uses = list(uses)
        for use in uses:
            more: list[ast.expr] = []
            match parent := self._parents.get(use):
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if value is use:
                    more = self.reads(name)
                case ast.Assign(targets=[ast.Attribute(attr=name)], value=value) if value is use:
                    more = [
                        n for n in self._parents if isinstance(n, ast.Attribute) and n.attr == name
                    ]
                case ast.Subscript(slice=ast.Slice(), value=value) if value is use:
                    more = [parent]
                case ast.Call(func=ast.Name(id="sorted" | "list" | "reversed" | "tuple" | "iter")):
                    more = [parent] if use in parent.args and not self._is_text_like(parent) else []
            uses += [each for each in more if each not in uses]
        return uses

    def _is_text_like(self, copy: ast.Call) -> bool:
        """`list(text)` is changed in place, which says nothing of what it was copied from."""
        parent = self._parents.get(copy)
        return isinstance(parent, ast.Call) and callee(parent) == "join"

    def _loop_targets(self, use: ast.AST) -> Iterator[ast.expr]:
        match parent := self._parents.get(use):
            case ast.For(target=target, iter=it) | ast.comprehension(target=target, iter=it):
                if it is use:
                    yield target
            case ast.Call(func=ast.Name(id="enumerate" | "zip" as name), args=args) if use in args:
                place = 1 if name == "enumerate" else args.index(use)
                for target in self._loop_targets(parent):
                    if isinstance(target, ast.Tuple):
                        yield from target.elts[place : place + 1]
            case ast.Call(func=ast.Name(id="set" | "frozenset")):
                yield from self._loop_targets(parent)

    def _picked(self, use: ast.expr) -> Iterator[ast.expr]:
        match parent := self._parents.get(use):
            case ast.Subscript(value=value, slice=index) if value is use:
                if not isinstance(index, ast.Slice):
                    yield parent
            case ast.Call(args=[only]) if only is use and callee(parent) in _ONE_ITEM:
                yield parent
            case ast.Attribute(attr="get" | "pop" | "popleft"):
                if isinstance(call := self._parents[parent], ast.Call):
                    yield call

    def _is_span(self, sum_: ast.AST) -> bool:
        """Whether it adds a span of time to a moment, or gives one."""
        around = self._parents.get(sum_)
        names = {*map(callee, ast.iter_child_nodes(sum_)), getattr(around, "attr", "")}
        return bool(names & _SPANS)

    def _facts(self, use: ast.expr) -> Iterator[str]:
        match parent := self._parents.get(use):
            case ast.Attribute(attr=method):
                yield from (kind for kind, methods in _METHODS.items() if method in methods)
                if method in ("count", "index", "pop", "copy", "remove"):
                    yield "items"
                if method in ("decode", "bit_length"):
                    yield "bytes" if method == "decode" else "int"
            case ast.Call(func=func) if func is use:
                yield "callback"
            case ast.keyword(arg="key"):
                yield "callback"
            case ast.Call(func=ast.Name(id="isinstance"), args=[_, classes]):
                names = {node.id for node in ast.walk(classes) if isinstance(node, ast.Name)}
                yield from names & _CLASSES | {"tested"}
            case ast.Call():
                name = callee(parent)
                yield from (kind for kind, callees in _CALLS.items() if name in callees)
                if name in ("sum", "join") or (name in _ONE_ITEM and len(parent.args) == 1):
                    yield from (name, "items")
            case ast.For(iter=it) | ast.comprehension(iter=it) if it is use:
                yield "items"
            case ast.Starred() if callee(self._parents[parent]) == "zip":
                yield from ("items", "rows")
            case ast.BinOp(op=ast.Add() | ast.Sub()) | ast.AugAssign() if self._is_span(parent):
                yield "date"
            case ast.BinOp(op=ast.MatMult()):
                yield "array"
            case ast.Assign(targets=[ast.Tuple()]) | ast.Starred() | ast.YieldFrom():
                yield "items"
            case ast.Subscript(value=value, slice=index) if value is use:
                yield "keyed" if isinstance(getattr(index, "value", None), str) else "items"
            case ast.Slice():
                yield "int"
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[right]) if right is use:
                yield "items"
            case ast.Compare(left=left, comparators=others):
                yield from (kind for side in [left, *others] for kind in _constant_kind(side))
            case ast.BinOp(left=a, op=op, right=b) | ast.AugAssign(target=a, op=op, value=b):
                yield from (_constant_kind(a) + _constant_kind(b))
                if isinstance(op, ast.FloorDiv | ast.Mod | ast.LShift | ast.RShift | ast.BitXor):
                    yield "int"
                else:
                    yield "added" if isinstance(op, ast.Add) else "number"
            case ast.ListComp() | ast.GeneratorExp():
                yield from ["number"] * (callee(self._parents[parent]) in ("sum", "fsum"))
            case ast.If() | ast.IfExp() | ast.While() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
                yield "truth"


def callee(call: ast.AST) -> str:
    function = getattr(call, "func", None)
    return getattr(function, "id", None) or getattr(function, "attr", "")


def _constant_kind(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float | str | bytes):
        return [{"int": "number", "bool": "truth"}.get(kind := kind_of(node.value), kind)]
    return ["list"] if isinstance(node, ast.List) else []
