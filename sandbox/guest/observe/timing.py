"""What a call costs: one sample of its time, its lines' shares, and its memory."""

from __future__ import annotations

import gc
import resource
import statistics
import tracemalloc
from collections.abc import Callable, Iterator
from itertools import islice
from time import perf_counter, thread_time
from types import CodeType, SimpleNamespace
from typing import Any

from pytest_benchmark.fixture import BenchmarkFixture

from ..load.subject import Arguments, Subject
from ..protocol.calls import Cost, Facts, LineTimes, MemoryUse, Time, Times, TraceLines, TraceMemory
from ..values.snapshot import Snapshot
from .assumptions import Assumptions
from .calls import BUILD_SECONDS_PER_CHARACTER, limit_time, outcome, prepare
from .effects import seed_generators
from .results import awaited, lazy_items
from .state import Additions
from .trace import Tracer

# The interpreter specialises a function's bytecode over its first calls.
_WARM_CALLS = 12
_WARM_SECONDS = 0.001
# From here up the processor clock is fine enough.
_LONG_CALL = 0.001
# A short call gets as many rounds as its first, cold one would fit into this, set-up included.
_ROUNDS_SECONDS = 0.008
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 60
_SPARE_SECONDS = 10.0
_PROFILED_LINES = 1_000_000


def _whole_call(
    subject: Subject, order: Time | Cost | TraceLines | TraceMemory
) -> Callable[..., Any]:
    """The target, with the work that a lazy result puts off."""
    function, drain = subject.function, order.limits.drain
    if not order.lazy:
        return function

    def call(*args: Any, **kwargs: Any) -> Any:
        return _consumed(awaited(function(*args, **kwargs)), drain)

    return call


def _consumed(result: Any, drain: int, depth: int = 3) -> Any:
    if (items := lazy_items(result)) is not None:
        result = list(islice(items, drain))
    if depth and type(result) in (list, tuple, dict) and result:
        parts = result.values() if type(result) is dict else result
        if type(result) is tuple or hasattr(next(iter(parts)), "__next__"):
            return [_consumed(part, drain, depth - 1) for part in parts]
    return result


class _Rounds:
    """Times calls with pytest-benchmark, each on fresh arguments and with the patch's state new."""

    def __init__(self, subject: Subject, call: Callable[..., Any]) -> None:
        self._subject = subject
        self._call = call
        self._additions = Additions(subject)
        self.arguments: Arguments = ((), {})
        self.result: Any = None
        self.reset_seconds = float("inf")
        self._began = (0.0, 0)
        self._busy: list[float] = []

    def fresh(self, program: CodeType) -> Arguments:
        began = perf_counter()
        self._additions.reset()
        self.reset_seconds = min(self.reset_seconds, perf_counter() - began)
        seed_generators()
        self.arguments = self._subject.build(program)
        return self.arguments

    def warm(self, program: CodeType) -> float:
        """Returns what the first call cost beyond the later ones."""
        costs: list[float] = []
        while len(costs) < 2 or (len(costs) < _WARM_CALLS and sum(costs[1:]) < _WARM_SECONDS):
            began = thread_time()
            args, kwargs = self._subject.build(program)
            self._call(*args, **kwargs)
            costs.append(thread_time() - began)
        return costs[0] - min(costs)

    def take(self, program: CodeType, rounds: int) -> list[float]:
        def setup() -> Arguments:
            arguments = self.fresh(program)
            self._began = (thread_time(), _waits())
            return arguments

        def teardown(*_: Any, **__: Any) -> None:
            busy, waits = thread_time() - self._began[0], _waits() - self._began[1]
            # The processor clock leaves out other processes, and also a call's own waiting. It is
            # the thread's, since the process's moves only once a tick while a time limit is set.
            self._busy.append(float("inf") if waits else busy)

        self._busy = []
        walls, self.result = _pedantic(self._call, setup, teardown, rounds)
        pairs = zip(walls, self._busy)
        return [wall if wall < _LONG_CALL else min(wall, busy) for wall, busy in pairs]


def _waits() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def _pedantic(call: Any, setup: Any, teardown: Any, rounds: int) -> tuple[list[float], Any]:
    fixture: Any = BenchmarkFixture(  # type: ignore[no-untyped-call]
        SimpleNamespace(name="sample", nodeid="sample"),
        disable_gc=False,
        timer=SimpleNamespace(target=perf_counter),
        min_rounds=1,
        min_time=0,
        max_time=0,
        precision=None,
        confidence=None,
        warmup=False,
        warmup_iterations=0,
        calibration_precision=1,
        add_stats=lambda stats: None,
        logger=None,
        warner=None,
        disabled=False,
        cprofile=False,
        cprofile_loops=None,
        cprofile_dump=None,
    )
    result = fixture.pedantic(call, setup=setup, teardown=teardown, rounds=rounds)
    return fixture.stats.stats.data, result


def _overhead() -> float:
    """What the clock reads for no work at all."""
    return statistics.median(_pedantic(tuple, lambda: ((), {}), None, 15)[0])


def sample(subject: Subject, order: Time) -> Iterator[bytes]:
    limit_time(order.limits.seconds + _SPARE_SECONDS)
    # A collection that walked the parent's objects would copy all their pages.
    gc.freeze()
    rounds = _Rounds(subject, _whole_call(subject, order))
    first_call = rounds.warm(prepare(order.warm)) if order.warm else 0.0
    program = prepare(order.input)
    limit_time(order.limits.seconds + len(order.input) * BUILD_SECONDS_PER_CHARACTER)
    first_began = thread_time()
    seconds = first = rounds.take(program, 1)[0]
    if first < order.repeat_below:
        count = int(_ROUNDS_SECONDS / (thread_time() - first_began))
        count = max(_FEWEST_ROUNDS if first < _LONG_CALL else 1, min(_MOST_ROUNDS, count))
        limit_time(order.limits.seconds + _SPARE_SECONDS)
        seconds = statistics.median_low(rounds.take(program, count))
        # Half the clock's own cost is as fine as it can tell.
        seconds = max(seconds - (overhead := _overhead()), overhead / 2)
    limit_time(_SPARE_SECONDS)
    snapshot = Snapshot(order.limits.drain)
    aspects = {"result": rounds.result, "arguments": rounds.arguments} if order.check else {}
    for value in aspects.values():
        snapshot.add(value)
    facts = Facts(seconds=seconds, times=Times(first, first_call, rounds.reset_seconds))
    yield outcome(facts, aspects, snapshot)


def cost(subject: Subject, order: Cost) -> Iterator[float | None]:
    gc.freeze()
    rounds = _Rounds(subject, _whole_call(subject, order))
    assumptions = Assumptions(subject, order.assume)
    for place, source in enumerate(order.inputs):
        limit_time(_SPARE_SECONDS)
        program = prepare(source)
        limit = order.limits.seconds + len(source) * BUILD_SECONDS_PER_CHARACTER
        seconds = None
        try:
            limit_time(limit)
            if assumptions.hold(program):
                seconds = rounds.take(program, 1)[0]
                if seconds < _LONG_CALL:
                    limit_time(limit * 3)
                    seconds = statistics.median([seconds, *rounds.take(program, 2)])
        except (Exception, SystemExit):
            seconds = None
        yield seconds
        if place and order.enough is not None and (seconds or 0.0) > order.enough:
            return


def profile(subject: Subject, order: TraceLines) -> Iterator[LineTimes]:
    limit_time(order.limits.seconds)
    call = _whole_call(subject, order)
    args, kwargs = subject.build(prepare(order.input))
    with Tracer(subject.version.filename, _PROFILED_LINES) as tracer:
        result = call(*args, **kwargs)
    lines = [(line, tracer.hits.get(line, 0), spent) for line, spent in tracer.seconds.items()]
    floor = min(_touching([result, *args, *kwargs.values()]) for _ in range(3))
    yield LineTimes(lines, floor)


def _touching(values: list[Any]) -> float:
    """The time to copy each collection once, which no rewrite that reads them all can beat."""
    began = perf_counter()
    for value in values:
        if type(value) in (list, tuple, set, frozenset, dict):
            list(iter(value))
    return perf_counter() - began


def memory(subject: Subject, order: TraceMemory) -> Iterator[MemoryUse]:
    limit_time(order.limits.seconds)
    gc.freeze()
    call = _whole_call(subject, order)
    args, kwargs = subject.build(prepare(order.input))
    tracemalloc.start()
    call(*args, **kwargs)
    gc.collect()
    retained, peak = tracemalloc.get_traced_memory()
    yield MemoryUse(peak, retained)
