"""The slow patterns that a function's syntax shows, for the prompts and the scan alike.

A pattern is a suspicion. Only a measurement can say that it matters.
"""

import ast
import builtins
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeGuard

from optimizer.source.analysis.loops import Loop, Loops, first_name, is_own_call, last_name, walk
from optimizer.source.analysis.names import Function, names_in, parameters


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
    FILTER = "filter"
    SCAN = "scan"
    SEARCH = "search"


class Pattern(NamedTuple):
    kind: Kind
    line: int
    problem: str
    remedy: str
    promise: int


# How likely a measurement is to bear a pattern out. The scan takes the most promising first.
UNLIKELY, POSSIBLE, LIKELY = 0, 1, 4


class _Entry(NamedTuple):
    """{0} is the expression or the variable at fault. A vague pattern has no words."""

    problem: str = ""
    remedy: str = ""
    promise: int = LIKELY


_TABLE = {
    Kind.MEMBERSHIP: _Entry(
        "`in {0}` scans the whole list on every pass",
        "Build a set from `{0}` once, before the loop, and test against that set.",
    ),
    Kind.MEMBERSHIP_GROWING: _Entry(
        "`in {0}` scans a growing list on every pass",
        "Leave `{0} = []` and `{0}.append` as they are. Add a set `seen` only for the test.",
    ),
    Kind.COUNT: _Entry(
        "`{0}.count` scans everything on every pass",
        "Count all the items in one pass with a dict, and do not call `count`.",
    ),
    Kind.INDEX: _Entry(
        "`{0}.index` scans the list on every pass",
        "Map each item to its first position in a dict, once, before the loop.",
    ),
    Kind.REMOVE: _Entry(
        "`{0}.remove` scans and shifts the list on every pass",
        "Select the items to keep in one pass, or sort once, and do not call `remove`.",
    ),
    Kind.FRONT: _Entry(
        "working at the front of `{0}` shifts every item",
        "Make `{0}` a `collections.deque`, which has `popleft` and `appendleft`.",
    ),
    Kind.REBUILT: _Entry(
        "`{0}` is copied whole on every pass",
        "Grow one list in place with `extend` or `append`.",
    ),
    Kind.STRING: _Entry(
        "the string `{0}` may be copied whole on every pass",
        "Collect the pieces in a list and join them once, after the loop.",
        UNLIKELY,  # CPython grows it in place
    ),
    Kind.SORT: _Entry(
        "`{0}` is sorted again on every pass",
        "Remove the sort from the loop. Sort once after it, unless the loop needs the order.",
    ),
    Kind.RUNNING: _Entry(
        "`{0}` starts from scratch on every pass",
        "Keep a running value in a variable, and update it with each new item.",
    ),
    Kind.SLICE: _Entry(
        "`{0}` copies the sequence on every pass",
        "Move an index along the sequence, and do not slice it.",
    ),
    Kind.INVARIANT: _Entry(
        "`{0}` gives the same value on every pass",
        "Return early if the input is empty, then compute `{0}` once, before the loop.",
    ),
    Kind.PAIRS: _Entry(
        "the nested loops try every pair from `{0}`",
        "Use one loop, and look up the needed partner in a set or dict of the items seen so far.",
    ),
    Kind.JOIN: _Entry(
        "the inner loop scans all of `{0}` on every pass of the outer one",
        "Go through `{0}` once first to fill a dict by the compared key. Then keep the outer loop,"
        " and look each key up with `get`, since it may be missing.",
    ),
    Kind.DIVISORS: _Entry(
        "the loop tries every divisor up to `{0}`",
        "Divisors come in pairs, so try them only up to the square root of `{0}`.",
    ),
    Kind.RECURSION: _Entry(
        "`{0}` calls itself more than once, and may solve the same subproblem again and again",
        "Keep the base case, and replace the recursion with a loop that builds up from it.",
    ),
    Kind.ROWS: _Entry(
        "`{0}` runs Python code for every row",
        "Operate on whole columns at once.",
    ),
    Kind.FILTER: _Entry(
        "`{0}` is filtered whole on every pass",
        "Group or index `{0}` by the compared column once, before the loop, and look each key up.",
    ),
    Kind.SCAN: _Entry(promise=POSSIBLE),  # repeats work that may grow with the input
    Kind.SEARCH: _Entry(promise=UNLIKELY),  # seeks or shifts items, which an index would save
}

_AGGREGATES = frozenset({"sum", "min", "max", "mean", "median", "stdev", "prod"})
# Calls that have no effects, and whose cost grows with their argument.
_PURE = _AGGREGATES | {"sorted", "set", "frozenset", "list", "tuple", "Counter", "compile"}
_CONCATENATIONS = frozenset({"concat", "concatenate", "vstack", "hstack", "append"})
_SCANNING_CALLS = (_PURE | _CONCATENATIONS) - {"compile", "append"} | frozenset(
    {"dict", "any", "all", "deepcopy", "join", "nlargest", "nsmallest", "heapify"}
)
# Their cost grows with their receiver.
_SEARCHING_METHODS = frozenset({"count", "index", "remove", "insert"})
_SCANNING_METHODS = _SEARCHING_METHODS | frozenset(
    {"sort", "reverse", "copy", "union", "difference", "replace", "split", "splitlines"}
    | {"partition", "values", "most_common"}
)
_READING = frozenset(
    {*dir(builtins), *dir(str), "items", "keys", "values", "get"} - {"next", "input"}
)
_SEQUENCE_TYPES = frozenset({"list", "List", "tuple", "Tuple", "Sequence", "MutableSequence"})
_HASHED_TYPES = frozenset(
    {"set", "frozenset", "dict", "defaultdict", "Counter", "OrderedDict", "Set", "Dict", "Mapping"}
)
_DISPLAYS = (ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Dict)
# The scan reads whole repositories, so the rules see only the nodes that one of them can match.
_TELLING = frozenset(
    {ast.Call, ast.keyword, ast.Compare, ast.Subscript, ast.BinOp, ast.Assign, ast.AugAssign}
    | {ast.For, ast.AsyncFor, ast.While, ast.comprehension}
)


@dataclass(frozen=True)
class _Place:
    """What is known around a node."""

    loops: Loops
    types: dict[str, str]

    def is_sequence(self, name: str) -> bool:
        return self.types.get(name) in _SEQUENCE_TYPES

    def is_string(self, name: str) -> bool:
        return self.types.get(name) == "str"

    def varies(self, node: ast.AST) -> bool:
        return bool(names_in(node) & self.loops[-1].changed)

    def is_rebound(self, node: ast.AST) -> bool:
        """Whether each pass has another object here, so that scanning it repeats no work."""
        return bool(names_in(node) & self.loops[-1].bound)


_Hit = tuple[Kind, ast.expr]


def find_patterns(function: Function) -> list[Pattern]:
    """Those that have a name and a remedy, in the order of their lines."""
    return [pattern for pattern in all_patterns(function) if pattern.problem]


def all_patterns(function: Function, *, repeated: bool = False) -> list[Pattern]:
    """The vague ones too. `repeated` reads the function as if it were called in a loop."""
    found = list(_recursion(function))
    types = _local_types(function)
    around = (Loop(ast.Pass()),) * repeated
    for node, own in (each for each in walk(function) if type(each[0]) in _TELLING):
        place = _Place(loops := around + own, types)
        hits = [_row_by_row(node), _folding(node), _search(node, place)]
        if loops:
            hits.append(_possible_scan(node, place))
        if loops and not isinstance(loops[-1].node, Function | ast.Pass):
            hits.append(next((hit for rule in _RULES if (hit := rule(node, place))), None))
        found += (_pattern(*hit, node) for hit in hits if hit)
    return sorted(dict.fromkeys(found), key=lambda pattern: pattern.line)


def _pattern(kind: Kind, subject: ast.expr, node: ast.AST) -> Pattern:
    problem, remedy, promise = _TABLE[kind]
    text = problem and ast.unparse(subject)
    line = getattr(node, "lineno", subject.lineno)
    return Pattern(kind, line, problem.format(text), remedy.format(text), promise)


def _local_types(function: Function) -> dict[str, str]:
    """By name or attribute. The last binding decides."""
    types = {each.arg: last_name(each.annotation) for each in parameters(function)}
    tested, indexed, items = set(), set(), set[str]()
    for node, _ in walk(function):
        match node:
            case ast.AnnAssign(variable, annotation):
                types[last_name(variable)] = last_name(annotation)
            case ast.Assign([ast.Name(name) | ast.Attribute(_, name)], value):
                types[name] = _type_of(value) or types.get(name, "")
            case ast.Compare(ast.Name(key), [ast.In() | ast.NotIn()], [container]):
                tested.add((last_name(container), key))
            # Whatever is indexed by the very key that was tested is a dict.
            case ast.Subscript(owner, ast.Name(key)) if (last_name(owner), key) in tested:
                types[last_name(owner)] = "dict"
            case ast.Subscript(owner, ast.Name(key)):
                indexed.add((last_name(owner), key))
            case ast.For(item, source) | ast.comprehension(item, source):
                items |= set() if last_name(source) in ("range", "enumerate") else names_in(item)
    # So is, most likely, what is tested and then indexed by the items of something else.
    containers = {name for name, _ in tested}
    keyed = {name for name, key in indexed if key in items and name in containers}
    return types | {name: "dict" for name in keyed if not types.get(name)}


def _type_of(value: ast.expr) -> str:
    match value:
        case ast.List() | ast.ListComp() | ast.Tuple([]):
            return "list"
        case ast.Constant(str()) | ast.JoinedStr():
            return "str"
        case ast.Set() | ast.SetComp() | ast.Dict() | ast.DictComp():
            return "set"
        case ast.Call(callee) if last_name(callee) in {"list", "sorted", "split", "splitlines"}:
            return "list"
        case ast.Call(callee) if last_name(callee) in {*_HASHED_TYPES, "deque"}:
            return last_name(callee)
    return ""


def _membership(node: ast.AST, place: _Place) -> _Hit | None:
    match node:
        case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
            match container:
                case ast.Name(name) if place.is_sequence(name):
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
                case "remove", [_] if place.is_sequence(last_name(owner)):
                    return Kind.REMOVE, owner
                case ("pop", [ast.Constant(0)]) | ("insert", [ast.Constant(0), _]):
                    return Kind.FRONT, owner
                case "sort", []:
                    return Kind.SORT, owner
    return None


def _rebuilt(node: ast.AST, place: _Place) -> _Hit | None:
    match node:
        case ast.AugAssign(ast.Name(name) as variable, ast.Add()) if place.is_string(name):
            return Kind.STRING, variable
        case ast.Assign([ast.Name(name) as variable], value) if name in names_in(value):
            match value:
                case ast.BinOp(op=ast.Add()) if place.is_string(name):
                    return Kind.STRING, variable
                case ast.BinOp(op=ast.Add()) | ast.List() if place.is_sequence(name):
                    return Kind.REBUILT, variable
                case ast.Call(ast.Name("sorted")) if place.is_sequence(name):
                    return Kind.SORT, variable
                case ast.Call(callee) if last_name(callee) in _CONCATENATIONS:
                    return Kind.REBUILT, variable
                case ast.Subscript(ast.Name(), ast.Slice(upper=None)):
                    return Kind.SLICE, value
    return None


def _repeated_call(node: ast.AST, place: _Place) -> _Hit | None:
    match node:
        case ast.Call(callee, [argument]) if (name := last_name(callee)) in _PURE:
            own = {item for part in ast.walk(node) for item in _bound_by(part)}
            if not (names_in(node) - own) & place.loops[-1].changed and _only_reads(argument):
                return Kind.INVARIANT, node
            sequence = argument.value if _is_slice(argument) else argument
            if not isinstance(sequence, ast.Name | ast.Attribute) or place.is_rebound(sequence):
                return None
            if name in _AGGREGATES:
                return Kind.RUNNING, node
            if name == "sorted":
                return Kind.SORT, argument
    return None


def _only_reads(node: ast.expr) -> bool:
    """Any other call may take the next part of a stream, and give something new each time."""
    calls = (last_name(each) for each in ast.walk(node) if isinstance(each, ast.Call))
    return all(name in _READING for name in calls)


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


def _filter(node: ast.AST, place: _Place) -> _Hit | None:
    match node:
        case ast.Subscript(owner, ast.Compare(_, [ast.Eq()]) as mask, ast.Load()):
            table = (
                owner.value if isinstance(owner, ast.Attribute) and owner.attr == "loc" else owner
            )
            if names_in(table) & names_in(mask) and not place.is_rebound(table):
                return Kind.FILTER, table
    return None


def _row_by_row(node: ast.AST) -> _Hit | None:
    match node:
        case ast.Call(ast.Attribute(_, "iterrows" | "itertuples") as method):
            return Kind.ROWS, method
        case ast.Call(ast.Attribute(_, "apply") as method, _, keywords):
            if any(keyword.arg == "axis" for keyword in keywords):
                return Kind.ROWS, method
        case ast.For(
            _, ast.Call(ast.Name("range"), [ast.Call(_, [frame])]) | ast.Attribute(frame, "index")
        ):
            for part in ast.walk(node):
                match part:
                    case ast.Attribute(owner, "iloc" | "loc" | "iat" | "at") if first_name(
                        owner
                    ) == first_name(frame):
                        return Kind.ROWS, part
    return None


def _folding(node: ast.AST) -> _Hit | None:
    """A loop that a library runs, whose every step may scan or copy."""
    match node:
        case ast.Call(callee, [_, _, *_]) if last_name(callee) in ("reduce", "sum"):
            return Kind.SCAN, callee
        case ast.keyword("key", method) | ast.Call(ast.Name("map"), [method, *_]):
            if isinstance(method, ast.Attribute) and method.attr in _SEARCHING_METHODS:
                return Kind.SCAN, method
    return None


def _search(node: ast.AST, place: _Place) -> _Hit | None:
    match node:
        case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
            is_hashed = place.types.get(last_name(container)) in _HASHED_TYPES
            return None if is_hashed else (Kind.SEARCH, node)
        case ast.Compare(ops=[ast.Eq()]):
            return Kind.SEARCH, node
        case ast.Call(callee, [_, *_]) if last_name(callee) in _SEARCHING_METHODS:
            return Kind.SEARCH, node
        case ast.Call(ast.Name("sum" | "min" | "max" | "sorted"), [_]):
            return Kind.SEARCH, node
    return None


def _possible_scan(node: ast.AST, place: _Place) -> _Hit | None:
    """Going through a constant, or through each pass's own item, repeats no work."""
    subject = _gone_through(node, place)
    if subject is None or isinstance(subject, _DISPLAYS) or last_name(subject).isupper():
        return None
    own = any(first_name(subject) in loop.items for loop in place.loops)
    return None if own else (Kind.SCAN, subject)


def _gone_through(node: ast.AST, place: _Place) -> ast.expr | None:
    match node:
        case ast.For(_, source) | ast.AsyncFor(_, source) | ast.comprehension(_, source):
            match source:
                case ast.Call(ast.Name("enumerate" | "zip" | "reversed"), [inner, *_]):
                    return inner
            return source
        case ast.While(test):
            return ast.copy_location(ast.Name("while"), test)
        case ast.Compare(_, [ast.In() | ast.NotIn()], [container]):
            return None if place.types.get(last_name(container)) in _HASHED_TYPES else container
        case ast.Subscript(owner, ast.Slice()) | ast.Subscript(owner, _, ast.Del()):
            return owner
        case ast.Call(ast.Name("min" | "max"), [_, _, *_]):
            return None
        case ast.Call(callee, [*_, argument]) if last_name(callee) in _SCANNING_CALLS:
            return argument
        case ast.Call(ast.Attribute(owner, method)) if method in _SCANNING_METHODS:
            return owner
        case ast.AugAssign(variable, _, ast.Tuple()):
            return variable
        case ast.Assign([variable], value) if name := last_name(variable):
            return next((part for part in _copied(value) if last_name(part) == name), None)
    return None


def _copied(value: ast.expr) -> list[ast.expr]:
    """The parts that the value holds copies of."""
    match value:
        case ast.BinOp(_, _, ast.Constant(int() | float())):
            return []
        case ast.BinOp(left, ast.Add() | ast.BitOr() | ast.Sub(), right):
            return [left, right, *_copied(left)]
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.JoinedStr(parts):
            return [p.value for p in parts if isinstance(p, ast.Starred | ast.FormattedValue)]
        case ast.Dict(_, parts) | ast.Call(ast.Attribute(_, "append"), parts):
            return parts
    return []


def _recursion(function: Function) -> Iterator[Pattern]:
    """Calls that step down by subtraction meet again. Those that halve or follow links may not."""
    for inner in (function, *(node for node, _ in walk(function) if isinstance(node, Function))):
        calls = [
            (node, loops)
            for node, loops in walk(inner)
            if isinstance(node, ast.Call) and last_name(node.func) == inner.name
        ]
        for call, _ in calls:
            if is_own_call(call):
                yield _pattern(Kind.SCAN, call.func, call)
        given = {argument.arg for argument in inner.args.args}
        calls = [each for each in calls if any(_steps_from(arg, given) for arg in each[0].args)]
        cached = any("cache" in ast.unparse(decorator) for decorator in inner.decorator_list)
        if not cached and (len(calls) > 1 or any(loops for _, loops in calls)):
            yield _pattern(Kind.RECURSION, calls[-1][0].func, calls[-1][0])


def _steps_from(argument: ast.expr, given: set[str]) -> bool:
    match argument:
        case ast.BinOp(ast.Name(name), ast.Sub() | ast.Add()):
            return name in given
        case ast.Subscript(ast.Name(name), ast.Slice(lower, upper)):
            ends = [end for end in (lower, upper) if end is not None]
            return name in given and not any(names_in(end) for end in ends)
    return False


_RULES: tuple[Callable[[ast.AST, _Place], _Hit | None], ...] = (
    _membership,
    _scanning_method,
    _rebuilt,
    _repeated_call,
    _divisor_search,
    _nested_scan,
    _filter,
)
