"""The one way of observing a call. An outcome is a line of facts about it, then what it did."""

from __future__ import annotations

import dis
import functools
import signal
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from math import inf
from operator import length_hint
from time import perf_counter, process_time, thread_time
from types import CodeType
from typing import Any

from ..describe.hints import compiled_patterns
from ..load import clock
from ..load.subject import Arguments, Subject, compile_input
from ..protocol.calls import Facts, Finished, Limits, Observe, Status
from ..protocol.codec import encode
from ..values.anatomy import is_plain, stored_state, type_name
from ..values.snapshot import Snapshot
from . import marks
from .assumptions import Assumptions
from .effects import Effects, generator_states, seed_generators, use_seed, without_addresses
from .results import awaited, lazy_items
from .state import Additions, Globals
from .variables import Variables

_RAISE = dis.opmap["RAISE_VARARGS"]
_TRIPS = (TypeError, AttributeError, NameError)
# What CPython says, as an OverflowError, of a size that no memory could hold.
_TOO_LARGE = ("index-sized", "C ssize_t", "too long", "too many", "too large to convert to C")
_SCALARS = frozenset({type(None), bool, int, float, str, bytes})
# Taking a snapshot is our work, and must not run into the limit that is meant for the call.
_SNAPSHOT_SECONDS = 10.0
BUILD_SECONDS_PER_CHARACTER = 2e-6
# Before so many items of a lazy result, the arguments and globals are looked at too.
_WATCHED_STEPS = 3
# Asking for the effects takes system calls, so past so many items it is done only this often.
_EFFECT_STEPS = 64
# What a generator that uses the value of a `yield` is sent, in turn.
_SENT = (None, 3, 0, None, -2, 7)
# Up to this, each count is a sort of result: a streak of three shows what one of two does not.
_SMALL_COUNTS = 5
# A mutant may wait where the change does not, which takes no processor time.
_MUTANT_SECONDS = 3.0
# More patterns than this are made from the inputs, and say nothing of their own.
_MOST_PATTERNS = 20


def limit_time(seconds: float) -> None:
    """The kernel ends this process after so much more processor time, even inside C code."""
    signal.setitimer(signal.ITIMER_PROF, seconds)


def outcome(
    facts: Facts,
    aspects: dict[str, Any],
    snapshot: Snapshot,
    frozen: dict[str, list[Any]] | None = None,
) -> bytes:
    """`frozen` holds aspects whose items are in the snapshot already.

    A `cost` among the facts is the processor's clock at the start, and becomes the time since.
    """
    roots = {name: snapshot.add(value) for name, value in aspects.items()}
    for name, references in (frozen or {}).items():
        roots[name] = snapshot.join(references)
    body = encode([roots, snapshot.nodes])
    facts.too_much, facts.opaque = snapshot.too_much, "opaque" in snapshot.kinds
    facts.lazy = "items" in aspects or "iterator" in snapshot.kinds
    facts.cost = facts.cost and thread_time() - facts.cost
    return b"%b\n%b" % (encode(facts), body)


class Observer:
    def __init__(self, subject: Subject, limits: Limits, watch: list[str], thorough: bool) -> None:
        self.subject = subject
        self.seconds, self.drain = limits.seconds, limits.drain
        self._effects = Effects(subject.project, subject.scratch)
        self._globals = Globals(subject, watch, thorough)
        self._variables = Variables(subject.owns)
        self._passed: set[int] = set()
        self._gaps: dict[int, float] = {}
        self.measured: list[int] = []
        self._held: list[Any] = []
        self._callbacks: list[Any] = []
        self._meanwhile: list[Any] = []
        self._snapshot = Snapshot()

    def build(self, program: CodeType) -> Arguments:
        self._held = []
        self._effects.take_files()
        seed_generators()
        marks.take()
        marks.gaps.clear()
        if self.subject.kind in ("method", "property"):
            clock.rewind_timers()
        arguments = self.subject.build(program, __held__=self._hold, __callback__=self._record)
        self._globals.changes()
        return arguments

    def _hold(self, value: Any) -> Any:
        self._held.append(value)
        return value

    def _record(self, callback: Callable[..., Any]) -> Callable[..., Any]:
        place = len(self._held)
        self._held.append(None)

        def recorded(*args: Any, **kwargs: Any) -> Any:
            self._callbacks.append(self._freeze((place, args, kwargs)))
            return callback(*args, **kwargs)

        return _Callback(recorded)

    def _freeze(self, value: Any) -> Any:
        """The value as it is now, since it may change before the call ends."""
        reference = self._snapshot.add(value)
        self._snapshot.forget()
        return reference

    def call(self, arguments: Arguments, facts: Facts, abandon: bool = False) -> tuple[bytes, Any]:
        """The outcome of one call, and its result. An abandoned one is closed after one item."""
        args, kwargs = arguments
        held = _reachable([*args, *kwargs.values(), *self._held])
        aspects: dict[str, Any] = {}
        self._snapshot = snapshot = Snapshot()
        self._callbacks, self._meanwhile = [], []
        steps: list[Any] = []
        result = None
        self._effects.begin()
        limit_time(self.seconds)
        began = perf_counter()
        try:
            result = awaited(self.subject.function(*args, **kwargs))
            if (items := lazy_items(result)) is None:
                aspects["result"] = result
            elif abandon:
                aspects["items"] = list(islice(items, 1))
                getattr(items, "close", int)()
            else:
                self._step_through(items, arguments, held, aspects, steps)
                facts.endless = "end" not in aspects
            facts.sort = _sort_of(aspects.get("items", result))
        except BaseException as error:
            facts.status = classify(error, self.subject.owns)
            facts.error = aspects["exception"] = type_name(type(error))
            aspects["message"] = message(error)
        facts.seconds = perf_counter() - began
        limit_time(self.seconds + _SNAPSHOT_SECONDS)
        aspects["arguments"] = (args, kwargs)
        aspects["held"] = held
        aspects.update(self._effects.collect())
        if states := generator_states():
            aspects["random"] = states
        if changes := self._globals.changes():
            aspects["globals"] = changes
        facts.attempts = self._effects.reach.take_attempts()
        facts.variables = self._variables.take()
        snapshot.drain = self.drain
        # What is lazy inside the result runs only as it is looked at.
        snapshot.add(aspects.get("result"))
        self._note_marks(facts)
        frozen = {"steps": steps, "callbacks": self._callbacks, "meanwhile": self._meanwhile}
        item = outcome(facts, aspects, snapshot, {k: v for k, v in frozen.items() if v})
        # Each sandbox of a pool may have a scratch folder of its own.
        return item.replace(self.subject.scratch.encode(), b"<scratch>"), result

    def _note_marks(self, facts: Facts) -> None:
        passed = marks.take()
        if facts.status not in (Status.RETURNED, Status.RAISED, Status.MEANT) or facts.attempts:
            return
        facts.marks, facts.reach = list(passed - self._passed), len(passed)
        self._passed |= passed
        for mark, gap in marks.gaps.items():
            if abs(gap) < self._gaps.get(mark, inf):
                self._gaps[mark] = abs(gap)
                facts.gaps.append((mark, gap))
        if self.measured:
            gaps = {**marks.gaps, **dict.fromkeys(passed, 0.0)}
            facts.gaps = [(mark, gaps[mark]) for mark in self.measured if mark in gaps]

    def _step_through(
        self,
        iterator: Iterator[Any],
        arguments: Arguments,
        held: list[Any],
        aspects: dict[str, Any],
        steps: list[Any],
    ) -> None:
        """Take a lazy result item by item, noting how much had happened by each."""
        sources = [value for value in held if hasattr(type(value), "__length_hint__")]
        items = aspects["items"] = []
        progress = aspects["progress"] = []
        while len(items) < self.drain:
            if len(items) < _EFFECT_STEPS or len(items) % _EFFECT_STEPS == 0:
                effects = self._effects.progress()
            progress += [*map(length_hint, sources), len(self._callbacks), effects]
            if len(items) < _WATCHED_STEPS:
                self._meanwhile.append(self._freeze((arguments, self._globals.changes(keep=False))))
            try:
                if items and self.subject.sends:
                    items.append(iterator.send(_SENT[len(items) % len(_SENT)]))  # type: ignore[attr-defined]
                else:
                    items.append(next(iterator))
            except StopIteration as stop:
                aspects["end"] = stop.value
                return
            if type(items[-1]) not in _SCALARS:
                steps.append(self._freeze(items[-1]))


def classify(error: BaseException, owns: Callable[[str], bool]) -> Status:
    """`owns` says whether a file is the project's."""
    if isinstance(error, (RecursionError, MemoryError)):
        return Status.EXHAUSTED
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last:
        code = last.tb_frame.f_code
        if owns(code.co_filename) and code.co_code[last.tb_lasti] == _RAISE:
            return Status.MEANT
    if type(error) is OverflowError and any(words in str(error) for words in _TOO_LARGE):
        return Status.EXHAUSTED
    return Status.TRIPPED if isinstance(error, _TRIPS) else Status.RAISED


class _Callback(functools.partial):  # type: ignore[type-arg]
    """A recording callback. It has no state of its own for a snapshot to wander into."""

    __name__ = __qualname__ = "<lambda>"

    def __reduce_ex__(self, protocol: object) -> str:
        return "<callback>"


def _sort_of(result: Any) -> str:
    """A rough class of results. One that starts with "=" is a single value."""
    kind = type(result)
    if result is None or kind is bool or (kind is int and -1 <= result <= 0):
        return f"={result}"
    if kind in (str, bytes, list, tuple, dict, set):
        return f"{kind.__name__} of {min(len(result), 2)}" if result else f"={result!r}"
    return f"int of {min(max(result, 0), _SMALL_COUNTS)}" if kind is int else kind.__name__


def message(error: BaseException) -> tuple[str, dict[str, Any]]:
    try:
        text = without_addresses(str(error))
    except Exception:
        text = ""
    return text, stored_state(error)


def _reachable(roots: list[Any]) -> list[Any]:
    """The objects that a caller may hold on to: those in containers and public attributes."""
    found: dict[int, Any] = {}
    queue = roots
    for value in queue:
        kind = type(value)
        if kind in _SCALARS or id(value) in found or callable(value):
            continue
        found[id(value)] = value
        parts: Any = ()
        if isinstance(value, dict):
            parts = dict.values(value)
        elif kind is list or kind is tuple:
            parts = value
        elif is_plain(kind):
            parts = [part for name, part in stored_state(value).items() if name[:1] != "_"]
        if not _SCALARS.issuperset(map(type, parts)):
            queue.extend(parts)
    return list(found.values())


def prepare(source: str, call_number: int = 0) -> CodeType:
    """Compile an input, and give it a seed and a time of day that depend on it alone."""
    mark = zlib.crc32(source.encode(errors="surrogatepass"))
    use_seed(mark)
    clock.move_to(mark % 1000 + call_number)
    return compile_input(source)


def observe(subject: Subject, order: Observe) -> Iterator[bytes | Finished]:
    observer = Observer(subject, order.limits, order.watch, thorough=False)
    observer.measured = order.measured
    marks.switch_on(order.mutant)
    assumptions = Assumptions(subject, order.assume)
    additions = Additions(subject)
    before, known_patterns = additions.sizes(), compiled_patterns()
    kept: list[object] = []
    mutant_deadline = perf_counter() + _MUTANT_SECONDS
    for source in order.inputs:
        limit_time(_SNAPSHOT_SECONDS)
        began, program = thread_time(), prepare(source)
        limit_time(observer.seconds + len(source) * BUILD_SECONDS_PER_CHARACTER)
        if not assumptions.hold(program):
            yield outcome(Facts(Status.EXCLUDED), {}, Snapshot())
            continue
        try:
            arguments = observer.build(program)
        except Exception as error:
            facts = Facts(Status.UNBUILT, type_name(type(error)))
            yield outcome(facts, {"message": message(error)}, Snapshot())
            continue
        yield observer.call(arguments, Facts(cost=began))[0]
        if order.scatter:
            kept.append((arguments, [float(n) for n in range(len(kept) % 7)]))
        is_late = order.mutant and perf_counter() > mutant_deadline
        if is_late or process_time() > order.limits.total:
            yield Finished(overran=True)
            return
    limit_time(_SNAPSHOT_SECONDS)
    grown = {name: size - before.get(name, 0) for name, size in additions.sizes().items()}
    patterns = sorted(compiled_patterns() - known_patterns)
    yield Finished(grown, patterns if len(patterns) < _MOST_PATTERNS else [])
