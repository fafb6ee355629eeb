"""The probe that stands between a command and the project's entry points."""

from __future__ import annotations

import atexit
import builtins
import functools
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from marshal import dumps, loads
from time import perf_counter
from types import ModuleType
from typing import Any
from zlib import crc32

from ..command import spool
from ..load.subject import Arguments
from ..observe import marks
from ..process import bytecode
from ..protocol.live import NO_SITE, Compiled, Imported, RanTest, Tried, WatchCalls
from . import batches, hints, runners, steps
from .chance import reseed
from .entries import Entries, EntryPoint, is_public_module
from .observation import LiveObservation
from .origins import public_name
from .recording import CallSampler, CallSite
from .state import mocked_name

_CONNECTS = {"socket.connect": 1, "socket.getaddrinfo": slice(2), "socket.gethostbyname": slice(1)}


def start(order: WatchCalls) -> None:
    _keep_bytecode(order)
    watcher = Watcher(order)
    watcher.entries.install()
    runners.install(order, watcher.turn_to)
    sys.addaudithook(watcher.audit)
    atexit.register(watcher.end_test)
    vars(builtins)["__batches__"] = functools.partial(watcher.fork_at, NO_SITE, None)
    reseed(order.chance)


def _keep_bytecode(order: WatchCalls) -> None:
    missed = bytecode.serve({k: v for each in order.compiled for k, v in loads(each).items()})

    def report() -> None:
        cache: bytecode.Cache = {}
        bytecode.fill(cache, missed)
        spool.report(Compiled(dumps(cache)))

    if order.compiles:
        atexit.register(report)


class Watcher:
    def __init__(self, order: WatchCalls) -> None:
        self.inside = self.paused = False
        self.entries = Entries(spool.project, order.test_files, order.inner, self)
        self._order = order
        self._private = frozenset(order.private)
        self._sampler = CallSampler(order, self)
        self._waiting: dict[str, list[int]] = {}
        for number, batch in enumerate(order.batches):
            self._waiting.setdefault(batch.site, []).append(number)
        self._test = self._outer_site = self._reached = self._reached_in_test = ""
        self._counts: Counter[str] = Counter()
        self._counts_outside_tests = self._counts
        self._inner_counts: Counter[str] = Counter()
        self.way = self._outer_way = 0  # stands for the names of the test's calls so far
        self._public: dict[Any, bool] = {}
        self._test_began = perf_counter()
        self._forking = 0.0
        self._in_fork = self._checking = False
        self._pid = os.getpid()

    def turn_to(self, test: str) -> None:
        if self._test:
            self.end_test()
        self._test, self._test_began = test, perf_counter()
        self._counts = Counter() if test else self._counts_outside_tests
        self.inside = self.paused = False
        self._outer_way = 0
        reseed(self._order.chance)

    def end_test(self) -> None:
        if self._order.record and self._pid == os.getpid():
            seconds = perf_counter() - self._test_began
            spool.report(RanTest(self._test, seconds, self._reached_in_test))
            if self.entries.at_import:
                spool.report(Imported(sorted(self.entries.at_import)))
                self.entries.at_import.clear()
        self._reached_in_test = ""

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _CONNECTS:
            address = arguments[_CONNECTS[event]]  # type: ignore[call-overload]
            words = address[:2] if isinstance(address, tuple) else [address]
            self._reached = self._reached_in_test = ":".join(map(str, words))

    def take_reached(self) -> str:
        reached, self._reached = self._reached, ""
        return reached

    def observation(self, arguments: Arguments) -> LiveObservation:
        way = self.way if self._in_fork or os.getpid() == self._pid else 0
        return LiveObservation(self.entries, self._private, arguments, way)

    def changed_modules(self) -> list[ModuleType]:
        return [self.entries.files[p] for p in self._order.changed if p in self.entries.files]

    def enter_fork(self, checking: bool) -> None:
        self._in_fork = self.paused = True
        self._checking, self.inside, self._reached = checking, not checking, ""

    def call(self, entry: EntryPoint, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._in_fork:
            if self._checking and not hints.allow(entry.function, args, kwargs):
                raise batches.RuledOut
            return self.within(entry.function, *args, **kwargs)
        if not (entry.inner or self._has_public_name(entry, args)):
            return entry.function(*args, **kwargs)
        if outermost := not self.inside:
            count = self._counts[entry.name] = self._counts[entry.name] + 1
            turn = count if os.getpid() == self._pid else self._turn_in_worker((args, kwargs))
            site = self._outer_site = f"{self._test or _process()} {entry.name} {turn}"
            self._inner_counts.clear()
            self.way = self._outer_way = hash((self._outer_way, crc32(entry.name.encode())))
        else:
            count = self._inner_counts[entry.name] = self._inner_counts[entry.name] + 1
            site = f"{self._outer_site} {entry.name} {count}"
            self.way = hash((self.way, crc32(entry.name.encode())))
        if site in self._waiting:
            self.fork_at(
                site, batches.Invocation(entry.function, (args, kwargs), entry.is_constructor)
            )
        place = CallSite(site, self._outer_site, self._test, count)
        recording = self._order.record and self._sampler.begin(entry, (args, kwargs), place)
        result = recording.result() if recording else self.within(entry.function, *args, **kwargs)
        if not (outermost and (closure := self.entries.closure(result, entry))):
            return result
        if recording:
            recording.made(closure)
        return closure

    def _turn_in_worker(self, arguments: Arguments) -> str:
        """Which worker gets which task is left to chance, so a call goes by its arguments."""
        with self.pause(), suppress(Exception):
            return self.observation(arguments).digest(arguments)
        return ""

    def within(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """What the project then calls of its own is no entry, even where its work is put off."""
        if self.inside:
            return function(*args, **kwargs)
        return steps.proxy(self.step(function, *args, **kwargs), self.step)

    def step(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        inside, self.inside = self.inside, True
        try:
            return function(*args, **kwargs)
        finally:
            self.inside = inside

    @contextmanager
    def pause(self) -> Iterator[None]:
        """For our own work, which may run the project's code."""
        state, passed = (self.inside, self.paused), set(marks.passed)
        self.inside = self.paused = True
        try:
            yield
        finally:
            self.inside, self.paused = state
            marks.passed.intersection_update(passed)

    def fork_at(self, site: str, given: batches.Invocation | None) -> None:
        order = self._order
        replaced = mocked_name(self.changed_modules(), self.entries.test_path)
        for number in self._waiting.pop(site, ()):
            if self._forking > order.seconds:
                break
            with self.pause():
                batches.import_for(order.batches[number])
                began = perf_counter()
                observed = batches.run(order.batches[number], given, self, order.chance)
                seconds = perf_counter() - began
                spool.report(Tried(number, observed, seconds, replaced))
            self._forking += seconds
        is_done = not self._waiting or self._forking > order.seconds
        if is_done and not order.record and os.getpid() == self._pid:
            os._exit(1)

    def _has_public_name(self, entry: EntryPoint, args: tuple[Any, ...]) -> bool:
        is_function = entry.kind == "function"
        if entry.kind == "closure" or (is_function and is_public_module(entry.owner.__name__)):
            return True
        key = entry.label, type(args[0]) if args and entry.kind in ("method", "property") else None
        if key not in self._public:
            own = self.entries.modules
            named = [entry.function if is_function else entry.owner]
            named += [base for base in getattr(key[1], "__mro__", ()) if base.__module__ in own]
            self._public[key] = any(map(public_name, named))
        return self._public[key]


def _process() -> str:
    return " ".join(sys.argv).replace(spool.project + os.sep, "")
