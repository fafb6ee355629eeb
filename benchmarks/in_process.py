"""Makes inputs for a trusted function and calls it in this process, with no sandbox and no judge.

That is some hundred times cheaper than a verdict, and enough to tell whether inputs show a fault.
"""

import ast
import asyncio
import functools
import inspect
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from random import Random
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from optimizer.inputs.domain import Domain
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer import literals
from optimizer.inputs.infer.filling import fill
from optimizer.inputs.infer.usage import attributes_used, classes_tested
from optimizer.inputs.recipes import Node, scalars
from optimizer.inputs.rendering import for_guest
from optimizer.source.analysis.index import Index
from optimizer.source.analysis.syntax import find_definition
from optimizer.source.target import find_target
from optimizer.source.types import Target
from sandbox.guest.describe.capture import capture
from sandbox.guest.describe.signature import describe
from sandbox.guest.load.subject import Subject, _items
from sandbox.guest.protocol.shapes import Describe

_ADDRESS = re.compile(r" at 0x\w+")
_LAZY_ITEMS = 200
_TRIES_PER_GUESS = 30
_SECONDS = 0.02
_numbers = count()


class Outcome(NamedTuple):
    status: str  # "returned", "raised", or "outside" the domain
    shown: str = ""  # the result or the error, the arguments afterwards, and the callbacks' calls
    result: Any = None


class _OutOfTime(BaseException):
    pass


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


class Loaded(Subject):
    """One version of the target's module."""

    def __init__(self, target: Target, text: str, seconds: float = _SECONDS) -> None:
        self.module = module = ModuleType(f"loaded{next(_numbers)}")
        module.__file__, self.project = str(target.path), str(target.project.root)
        sys.modules[module.__name__] = module
        exec(compile(text, target.path, "exec"), vars(module))
        for kind in vars(module).values():
            if isinstance(kind, type) and kind.__module__ == module.__name__:
                _show_state(kind)
        self.qualname, self.kind = target.qualname, target.kind
        *owners, self.name = self.qualname.split(".")
        self.owner = functools.reduce(getattr, owners, module)
        function = getattr(self.owner, self.name)
        self.function = function.fget if self.kind == "property" else function
        self._seconds = seconds
        self._calls: list[object] = []
        hooks = {"__items__": _items, "__held__": lambda value: value, "__callback__": self._noting}
        self.namespace = vars(module) | hooks

    def _noting(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: self._calls.append(args) or callback(*args, **kwargs)

    def arguments(self, program: CodeType | str) -> tuple[tuple[Any, ...], dict[str, Any]]:
        local: dict[str, Any] = {}
        exec(program, self.namespace, local)
        return local["__arguments__"]

    def call(self, program: CodeType | str) -> Outcome:
        self._calls.clear()
        try:
            with time_limit(self._seconds), warnings.catch_warnings(action="ignore"):
                args, kwargs = self.arguments(program)
                try:
                    status, result = "returned", _finished(self.function(*args, **kwargs))
                except (TypeError, AttributeError, NameError, MemoryError, RecursionError):
                    raise
                except Exception as error:
                    status, result = "raised", error
                shown = _ADDRESS.sub("", repr((result, args, kwargs, self._calls)))
        except (Exception, _OutOfTime):
            return Outcome("outside")
        return Outcome(status, shown.replace(self.module.__name__, ""), result)


def _show_state(kind: type) -> None:
    if kind.__repr__ is object.__repr__:
        kind.__repr__ = lambda self: f"{kind.__name__}{getattr(self, '__dict__', '')}"


def _finished(result: Any) -> Any:
    if inspect.iscoroutine(result):
        return asyncio.run(result)
    return list(islice(result, _LAZY_ITEMS)) if isinstance(result, Iterator) else result


class Surveyed(NamedTuple):
    target: Target
    original: Loaded
    domain: Domain
    examples: list[Node]
    literals: literals.Literals


def survey(
    file: Path, qualname: str, examples: Sequence[str] = (), seconds: float = _SECONDS
) -> Surveyed:
    target = find_target(f"{file}::{qualname}")
    original, tree = Loaded(target, target.text, seconds), ast.parse(target.text)
    definition, index = find_definition(tree, qualname), Index(target.project)
    methods = [unit for unit in index.units(target.file) if unit.receiver]
    order = Describe(
        sorted({getattr(n, "id", None) or getattr(n, "attr", "") for n in ast.walk(definition)}),
        attributes_used(definition),
        classes_tested(definition),
        changing=[name for unit in methods if index.changes_self(unit) for name in unit.names],
    )
    found = describe(original, order)
    declared = Domain(qualname, target.kind, tuple(found.parameters), found.classes)
    with time_limit(0):  # to end the limit that capturing sets
        calls = [declared.call_of(capture(original, text).arguments) for text in examples]
    known = literals.from_code([tree]) | literals.from_values(v for c in calls for v in scalars(c))

    def score(domain: Domain) -> float:
        variation = Variation(domain, known, Random(0))
        tries = (for_guest(domain, variation.fresh()) for _ in range(_TRIES_PER_GUESS))
        return sum(original.call(source).status == "returned" for source in tries)

    domain = fill(target, declared, calls, score, narrow=bool(examples))
    return Surveyed(target, original, domain, calls, known)


def search(
    surveyed: Surveyed, variation: Variation, random: Random
) -> Iterator[tuple[Node, Node | None, CodeType, Outcome]]:
    """Endless inputs, each with the one that it was varied from, and the original's outcome.

    Half are fresh. For the others, each sort of result is varied equally often.
    """
    by_sort: dict[object, list[Node]] = {"example": surveyed.examples} if surveyed.examples else {}
    while True:
        stock = random.choice([*by_sort.values()]) if by_sort and random.random() < 0.5 else None
        parent = random.choice(stock) if stock else None
        call = variation.varied(parent) if parent else variation.fresh()
        program = compile(for_guest(surveyed.domain, call), "<input>", "exec")
        outcome = surveyed.original.call(program)
        if outcome.status == "returned":
            result = outcome.result
            sort = type(result), isinstance(result, int | str | list | dict | set) and bool(result)
            by_sort.setdefault(sort, []).append(call)
        yield call, parent, program, outcome
