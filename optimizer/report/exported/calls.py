"""Makes one call, and takes the judge's snapshot of what it did."""

import ast
import dis
import functools
import inspect
import io
import random
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from operator import length_hint
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from optimizer.execution.outcome import Part, Status, Tree
from sandbox.guest.observe.results import awaited, lazy_items
from sandbox.guest.values.snapshot import Snapshot

# How much of a lazy result is compared, and how much is timed.
_COMPARED_ITEMS, _TIMED_ITEMS = 2_000, 100_000


class BuiltCall(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Observed(NamedTuple):
    status: Status
    tree: Tree
    aspects: dict[str, Any]  # the values themselves, for a message


class CallTimedOut(BaseException):
    pass


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise CallTimedOut

    if not hasattr(signal, "setitimer"):
        yield
        return
    before = signal.signal(signal.SIGPROF, expire)
    signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def build(module: ModuleType, text: str) -> BuiltCall:
    """With fresh arguments. A method's object comes first among them."""
    random.seed(0)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(0)
    names = dict(vars(module))
    exec(_compiled(text), names)
    function, args, kwargs = names["__call__"]
    if inspect.ismethod(function) and not inspect.isclass(function.__self__):
        return BuiltCall(function.__func__, (function.__self__, *args), kwargs)
    return BuiltCall(function, args, kwargs)


@functools.lru_cache(maxsize=4)
def _compiled(text: str) -> CodeType:
    """The last statement, in place of making its call, keeps the function and the arguments."""
    module = ast.parse(text)
    keep: Any = ast.parse("__call__ = (lambda f, /, *args, **kwargs: (f, args, kwargs))()").body[0]
    match module.body.pop():
        case ast.Expr(ast.Call(function, args, keywords)):
            keep.value.args, keep.value.keywords = [function, *args], keywords
        case ast.Expr(ast.Attribute(owner, name)):
            keep.value.args = [ast.parse(f"lambda self: self.{name}", mode="eval").body, owner]
        case other:
            keep.value.args = [ast.parse(f"lambda: {ast.unparse(other)}", mode="eval").body]
    module.body.append(keep)
    return compile(ast.fix_missing_locations(module), "<call>", "exec")


def finish(call: BuiltCall) -> None:
    for _ in islice(
        lazy_items(awaited(call.function(*call.args, **call.kwargs))) or (), _TIMED_ITEMS
    ):
        pass


def observe(call: BuiltCall, owns: Callable[[str], bool]) -> Observed:
    aspects: dict[str, Any] = {}
    status = Status.RETURNED
    with redirect_stdout(io.StringIO()) as output, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            _make(call, aspects)
        except (RecursionError, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            status = _status(error, owns)
            aspects |= {"exception": type(error), "message": _without_addresses(str(error))}
    aspects["arguments"] = call.args, call.kwargs
    aspects["stdout"] = _without_addresses(output.getvalue())
    aspects["warnings"] = [
        (each.category, str(each.message))
        for each in warned
        if each.category is not ResourceWarning
    ]
    snapshot = Snapshot(_COMPARED_ITEMS)
    roots = {name: snapshot.add(value) for name, value in aspects.items()}
    return Observed(status, Tree(roots, [Part(*node) for node in snapshot.nodes]), aspects)


def _make(call: BuiltCall, aspects: dict[str, Any]) -> None:
    sources = [each for each in (*call.args, *call.kwargs.values()) if isinstance(each, Iterator)]
    result = awaited(call.function(*call.args, **call.kwargs))
    if (items := lazy_items(result)) is None:
        aspects["result"] = result
        return
    aspects["items"], aspects["progress"] = [], []
    for item in islice(items, _COMPARED_ITEMS):
        aspects["items"].append(item)
        aspects["progress"] += map(length_hint, sources)


def _status(error: BaseException, owns: Callable[[str], bool]) -> Status:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    assert last
    code = last.tb_frame.f_code
    if dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS" and owns(code.co_filename):
        return Status.MEANT
    tripped = isinstance(error, TypeError | AttributeError | NameError)
    return Status.TRIPPED if tripped else Status.RAISED


def _without_addresses(text: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)
