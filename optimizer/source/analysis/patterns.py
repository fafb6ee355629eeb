"""Names the costly patterns in a function, by line, from its syntax alone.

A pattern is a suspicion. Only a measurement can say that it matters.
"""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeGuard

from optimizer.source.analysis.names import Function, names_in


class Kind(StrEnum):
    MEMBERSHIP = "membership"
    MEMBERSHIP_GROWING = "membership_growing"
    COUNT = "count"
    INDEX = "index"
    REMOVE = "remove"
    FRONT = "front"
    REBUILT = "rebuilt"
    STRING = "string"
    SORT = "sort"
    RUNNING = "running"
    SLICE = "slice"
    INVARIANT = "invariant"
    PAIRS = "pairs"
    JOIN = "join"
    DIVISORS = "divisors"
    RECURSION = "recursion"
    ROWS = "rows"


@dataclass(frozen=True)
class Pattern:
    kind: Kind
    line: int
    problem: str
    remedy: str


# What is wrong and the usual remedy. {0} is the expression or the variable at fault.
_WORDS = {
    Kind.MEMBERSHIP: (
        "`in {0}` scans the whole list on every pass",
        "Build a set from `{0}` once, before the loop, and test against that set.",
    ),
    Kind.MEMBERSHIP_GROWING: (
        "`in {0}` scans a growing list on every pass",
        "Leave `{0} = []` and `{0}.append` as they are. Add a set `seen` only for the test.",
    ),
    Kind.COUNT: (
        "`{0}.count` scans everything on every pass",
        "Count all the items in one pass with a dict, and do not call `count`.",
    ),
    Kind.INDEX: (
        "`{0}.index` scans the list on every pass",
        "Map each item to its first position in a dict, once, before the loop.",
    ),
    Kind.REMOVE: (
        "`{0}.remove` scans and shifts the list on every pass",
        "Select the items to keep in one pass, or sort once, and do not call `remove`.",
    ),
    Kind.FRONT: (
        "working at the front of `{0}` shifts every item",
        "Make `{0}` a `collections.deque`, which has `popleft` and `appendleft`.",
    ),
    Kind.REBUILT: (
        "`{0}` is copied whole on every pass",
        "Grow one list in place with `extend` or `append`.",
    ),
    Kind.STRING: (
        "the string `{0}` may be copied whole on every pass",
        "Collect the pieces in a list and join them once, after the loop.",
    ),
    Kind.SORT: (
        "`{0}` is sorted again on every pass",
        "Remove the sort from the loop. Sort once after it, unless the loop needs the order.",
    ),
    Kind.RUNNING: (
        "`{0}` starts from scratch on every pass",
        "Keep a running value in a variable, and update it with each new item.",
    ),
    Kind.SLICE: (
        "`{0}` copies the sequence on every pass",
        "Move an index along the sequence, and do not slice it.",
    ),
    Kind.INVARIANT: (
        "`{0}` gives the same value on every pass",
        "Return early if the input is empty, then compute `{0}` once, before the loop.",
    ),
    Kind.PAIRS: (
        "the nested loops try every pair from `{0}`",
        "Use one loop, and look up the needed partner in a set or dict of the items seen so far.",
    ),
    Kind.JOIN: (
        "the inner loop scans all of `{0}` on every pass of the outer one",
        "Go through `{0}` once first to fill a dict by the compared key. Then keep the outer loop,"
        " and look each key up with `get`, since it may be missing.",
    ),
    Kind.DIVISORS: (
        "the loop tries every divisor up to `{0}`",
        "Divisors come in pairs, so try them only up to the square root of `{0}`.",
    ),
    Kind.RECURSION: (
        "`{0}` calls itself more than once, and may solve the same subproblem again and again",
        "Keep the base case, and replace the recursion with a loop that builds up from it.",
    ),
    Kind.ROWS: (
        "`{0}` runs Python code for every row",
        "Operate on whole columns at once.",
    ),
}

_AGGREGATES = frozenset({"sum", "min", "max", "mean", "median", "stdev", "prod"})
# Calls that have no effects, and whose cost grows with their argument.
_PURE = _AGGREGATES | {"sorted", "set", "frozenset", "list", "tuple", "Counter", "compile"}
_CONCATENATIONS = frozenset({"concat", "concatenate", "vstack", "hstack", "append"})
_MUTATORS = frozenset(
    {"append", "appendleft", "extend", "insert", "add", "update", "setdefault"}
    | {"pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse"}
)
_SEQUENCE_TYPES = frozenset({"list", "List", "tuple", "Tuple", "Sequence", "MutableSequence"})
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class _Loop:
    iterable: ast.expr | None  # None for `while`
    changed: frozenset[str]  # the names that a pass binds or mutates
    bound: frozenset[str]


@dataclass(frozen=True)
class _Place:
    """What is known around a node."""

    loops: tuple[_Loop, ...]  # the outermost first
    sequences: frozenset[str]
    strings: frozenset[str]

    def varies(self, node: ast.AST) -> bool:
        return bool(names_in(node) & self.loops[-1].changed)

    def is_rebound(self, node: ast.AST) -> bool:
        """Whether each pass has another object here, so that scanning it repeats no work."""
        return bool(names_in(node) & self.loops[-1].bound)


_Hit = tuple[Kind, ast.expr]


def find_patterns(function: Function) -> list[Pattern]:
    """The function's costly patterns, in the order of their lines."""
    sequences, strings = _local_types(function)
    found = list(_overlapping_recursion(function))
    for statement in function.body:
        for node, loops in _walk(statement, ()):
            place = _Place(loops, sequences, strings)
            hit = next((hit for rule in _RULES if loops and (hit := rule(node, place))), None)
            if hit := hit or _row_by_row(node):
                kind, subject = hit
                found.append(_pattern(kind, getattr(node, "lineno", subject.lineno), subject))
    return sorted(dict.fromkeys(found), key=lambda pattern: pattern.line)


def _pattern(kind: Kind, line: int, subject: ast.expr) -> Pattern:
    problem, remedy = _WORDS[kind]
    text = ast.unparse(subject)
    return Pattern(kind, line, problem.format(text), remedy.format(text))


def _walk(node: ast.AST, loops: tuple[_Loop, ...]) -> Iterator[tuple[ast.AST, tuple[_Loop, ...]]]:
    """Each node with the loops that repeat it. A loop's own iterable is evaluated outside it."""
    yield node, loops
    children: list[tuple[ast.AST, tuple[_Loop, ...]]] = []
    if isinstance(node, ast.For | ast.While):
        iterable = node.iter if isinstance(node, ast.For) else None
        inner = (*loops, _loop(iterable, node))
        children.append((node.iter, loops) if isinstance(node, ast.For) else (node.test, inner))
        children += [(child, inner) for child in node.body]
        children += [(child, loops) for child in node.orelse]
    elif isinstance(node, _COMPREHENSIONS):
        for clause in node.generators:
            children.append((clause.iter, loops))
            loops = (*loops, _loop(clause.iter, clause))
            children += [(test, loops) for test in clause.ifs]
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        children += [(result, loops) for result in results]
    elif not isinstance(node, ast.Raise):  # which runs once at most
        children = [(child, loops) for child in ast.iter_child_nodes(node)]
    for child, around in children:
        yield from _walk(child, around)


def _loop(iterable: ast.expr | None, node: ast.AST) -> _Loop:
    bound: set[str] = set()
    mutated: set[str] = set()
    for part in ast.walk(node):
        match part:
            case ast.Name(name, ast.Store()):
                bound.add(name)
            case ast.Subscript(owner, _, ast.Store() | ast.Del()):
                mutated |= names_in(owner)
            case ast.Attribute(owner, _, ast.Store()):
                mutated |= names_in(owner)
            case ast.Call(ast.Attribute(owner, method)) if method in _MUTATORS:
                mutated |= names_in(owner)
    return _Loop(iterable, frozenset(bound | mutated), frozenset(bound))


def _last_name(node: ast.expr | None) -> str:
    """`list` for `list[int]`, and `compile` for `re.compile`."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
        case ast.Constant(str(quoted)):
            return quoted.partition("[")[0].rpartition(".")[2]
        case ast.Subscript(value) | ast.BinOp(value, ast.BitOr()):
            return _last_name(value)
    return ""


def _local_types(function: Function) -> tuple[frozenset[str], frozenset[str]]:
    """The names that hold a list or tuple, and those that hold a string."""
    types: dict[str, str] = {}
    # In the order of the text, so that the last binding of a name decides.
    for node in sorted(ast.walk(function), key=lambda node: getattr(node, "lineno", 0)):
        match node:
            case ast.arg(name, annotation) | ast.AnnAssign(ast.Name(name), annotation):
                types[name] = _last_name(annotation)
            case ast.Assign([ast.Name(name)], value) if kind := _type_of(value):
                types[name] = kind
    return (
        frozenset(name for name, kind in types.items() if kind in _SEQUENCE_TYPES),
        frozenset(name for name, kind in types.items() if kind == "str"),
    )


def _type_of(value: ast.expr) -> str:
    match value:
        case ast.List() | ast.ListComp() | ast.Tuple([]):
            return "list"
        case ast.Constant(str()) | ast.JoinedStr():
            return "str"
        case ast.Set() | ast.SetComp() | ast.Dict() | ast.DictComp():
            return "set"
        case ast.Call(callee) if _last_name(callee) in {"list", "sorted", "split", "splitlines"}:
            return "list"
        case ast.Call(callee) if _last_name(callee) in {"set", "frozenset", "dict", "deque"}:
            return _last_name(callee)
    return ""


def _membership(node: ast.AST, place: _Place) -> _Hit | None:
    match node:
        case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
            match container:
                case ast.Name(name) if name in place.sequences:
                    growing = place.varies(container)
                    return Kind.MEMBERSHIP_GROWING if growing else Kind.MEMBERSHIP, container
                case ast.ListComp() | ast.Call(ast.Attribute(_, "values" | "split")):
                    return None if place.varies(container) else (Kind.MEMBERSHIP, container)
                case ast.Subscript(sequence, ast.Slice()) if not place.is_rebound(sequence):
                    return Kind.PAIRS, sequence
    return None


def _scanning_method(node: ast.AST, place: _Place) -> _Hit | None:
    match node:
        case ast.Call(ast.Attribute(owner, method), arguments) if not place.is_rebound(owner):
            match method, arguments:
                case "count", [_]:
                    return Kind.COUNT, owner
                case "index", [_]:
                    return Kind.INDEX, owner
                case "remove", [_] if _last_name(owner) in place.sequences:
                    return Kind.REMOVE, owner
                case ("pop", [ast.Constant(0)]) | ("insert", [ast.Constant(0), _]):
                    return Kind.FRONT, owner
                case "sort", []:
                    return Kind.SORT, owner
    return None


def _rebuilt(node: ast.AST, place: _Place) -> _Hit | None:
    match node:
        case ast.AugAssign(ast.Name(name) as variable, ast.Add()) if name in place.strings:
            return Kind.STRING, variable
        case ast.Assign([ast.Name(name) as variable], value) if name in names_in(value):
            match value:
                case ast.BinOp(op=ast.Add()) if name in place.strings:
                    return Kind.STRING, variable
                case ast.BinOp(op=ast.Add()) | ast.List() if name in place.sequences:
                    return Kind.REBUILT, variable
                case ast.Call(ast.Name("sorted")) if name in place.sequences:
                    return Kind.SORT, variable
                case ast.Call(callee) if _last_name(callee) in _CONCATENATIONS:
                    return Kind.REBUILT, variable
                case ast.Subscript(ast.Name(), ast.Slice(upper=None)):
                    return Kind.SLICE, value
    return None


def _repeated_call(node: ast.AST, place: _Place) -> _Hit | None:
    match node:
        case ast.Call(callee, [argument]) if (name := _last_name(callee)) in _PURE:
            own = {item for part in ast.walk(node) for item in _bound_by(part)}
            if not (names_in(node) - own) & place.loops[-1].changed:
                return Kind.INVARIANT, node
            sequence = argument.value if _is_slice(argument) else argument
            if not isinstance(sequence, ast.Name | ast.Attribute) or place.is_rebound(sequence):
                return None
            if name in _AGGREGATES:
                return Kind.RUNNING, node
            if name == "sorted":
                return Kind.SORT, argument
    return None


def _is_slice(node: ast.expr) -> TypeGuard[ast.Subscript]:
    return isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)


def _bound_by(node: ast.AST) -> set[str]:
    return names_in(node.target) if isinstance(node, ast.comprehension) else set()


def _divisor_search(node: ast.AST, place: _Place) -> _Hit | None:
    match node, place.loops[-1].iterable:
        case ast.BinOp(ast.Name() as number, ast.Mod(), divisor), ast.Call(
            ast.Name("range"), [_, stop] | [stop]
        ) if place.varies(divisor) and not place.varies(number):
            match stop:
                case ast.Name(name) | ast.BinOp(ast.Name(name), _, ast.Constant(int())):
                    return (Kind.DIVISORS, number) if name == number.id else None
    return None


def _nested_scan(node: ast.AST, place: _Place) -> _Hit | None:
    """An equality that ties an inner loop to an outer one is a look-up done the slow way."""
    match node, place.loops:
        case ast.Compare(_, [ast.Eq()]), [*_, outer, inner]:
            scanned, driver = _scanned(inner.iterable), _scanned(outer.iterable)
            names = names_in(node)
            if scanned is None or names_in(scanned) & outer.bound:
                return None
            if names & inner.bound and names & (outer.bound - inner.bound):
                same = driver is not None and ast.dump(driver) == ast.dump(scanned)
                return Kind.PAIRS if same else Kind.JOIN, scanned
    return None


def _scanned(iterable: ast.expr | None) -> ast.expr | None:
    """The collection behind `xs`, `xs[i:]`, `enumerate(xs)` or `range(i, len(xs))`."""
    match iterable:
        case ast.Name() | ast.Attribute():
            return iterable
        case ast.Subscript(inner, ast.Slice()) | ast.Call(ast.Attribute(inner, "items" | "values")):
            return _scanned(inner)
        case ast.Call(ast.Name("enumerate" | "len"), [inner, *_]):
            return _scanned(inner)
        case ast.Call(ast.Name("range"), [_, stop] | [stop]):
            return _scanned(stop)
    return None


def _row_by_row(node: ast.AST) -> _Hit | None:
    match node:
        case ast.Call(ast.Attribute(_, "iterrows" | "itertuples") as method):
            return Kind.ROWS, method
        case ast.Call(ast.Attribute(_, "apply") as method, _, keywords):
            if any(keyword.arg == "axis" for keyword in keywords):
                return Kind.ROWS, method
    return None


def _overlapping_recursion(function: Function) -> Iterator[Pattern]:
    """Calls that step down by subtraction meet again. Those that halve or follow links do not."""
    for inner in ast.walk(function):
        if not isinstance(inner, Function):
            continue
        if any("cache" in ast.unparse(decorator) for decorator in inner.decorator_list):
            continue
        parameters = {argument.arg for argument in inner.args.args}
        calls = [
            (node, loops)
            for statement in inner.body
            for node, loops in _walk(statement, ())
            if isinstance(node, ast.Call)
            and _last_name(node.func) == inner.name
            and any(_steps_from(argument, parameters) for argument in node.args)
        ]
        if len(calls) > 1 or any(loops for _, loops in calls):
            call = calls[-1][0]
            yield _pattern(Kind.RECURSION, call.lineno, call.func)


def _steps_from(argument: ast.expr, parameters: set[str]) -> bool:
    match argument:
        case ast.BinOp(ast.Name(name), ast.Sub() | ast.Add()):
            return name in parameters
        case ast.Subscript(ast.Name(name), ast.Slice(lower, upper)):
            ends = [end for end in (lower, upper) if end is not None]
            return name in parameters and not any(names_in(end) for end in ends)
    return False


_RULES: tuple[Callable[[ast.AST, _Place], _Hit | None], ...] = (
    _membership,
    _scanning_method,
    _rebuilt,
    _repeated_call,
    _divisor_search,
    _nested_scan,
)
