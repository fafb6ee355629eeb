"""Observes the command's own calls where they happen, and reports those that reach the change."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from time import process_time, thread_time
from types import FrameType, GeneratorType
from typing import Any, NamedTuple, Protocol

from ..command import spool
from ..load.subject import Arguments
from ..observe import marks
from ..observe.results import lazy_items
from ..protocol.live import LiveOutcome, Seen, WatchCalls
from . import steps
from .entries import Entries, EntryPoint
from .observation import LiveObservation
from .origins import Origins

# Of one test's calls of one name, the first 2**bits are looked at, and then half as many each time
# that their number doubles. So both versions look at the same ones.
_OUTER_BITS, _INNER_BITS = 8, 2
# Looking may take these shares of the processor's time, after a first allowance.
_OUTER_SHARE, _INNER_SHARE, _LOOKING_SECONDS = 0.6, 0.2, 0.5
_GUEST = __name__.partition(".")[0]


def _is_flat(item: Any) -> bool:
    """Whether looking at it runs none of the project's code. Most items are such."""
    parts = item if type(item) is tuple else (item,)
    return all(isinstance(part, (str, int, float)) for part in parts)


class CallSite(NamedTuple):
    site: str
    outer: str
    test: str
    number: int

    @property
    def outermost(self) -> bool:
        return self.site == self.outer


class _Watcher(Protocol):
    entries: Entries
    way: int

    def observation(self, arguments: Arguments) -> LiveObservation: ...
    def step(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any: ...
    def pause(self) -> AbstractContextManager[None]: ...
    def take_reached(self) -> str: ...


class CallSampler:
    def __init__(self, order: WatchCalls, watcher: _Watcher) -> None:
        self.watcher = watcher
        self.origins = Origins(watcher.entries, spool.report)
        self.looking = 0.0
        # For each closure, the marks of the call that made it.
        self.makers: dict[int, set[int]] = {}
        self._touching = frozenset(order.touching)
        self._classes = frozenset(order.classes)
        self._sites = None if order.sites is None else frozenset(order.sites)
        self._watched = set(order.watched)
        self._reaching = set(order.watched)  # the names of calls that have reached the change
        self._passed: set[int] = set()

    def begin(self, entry: EntryPoint, arguments: Arguments, place: CallSite) -> WatchedCall | None:
        bits, share = (
            (_OUTER_BITS, _OUTER_SHARE) if place.outermost else (_INNER_BITS, _INNER_SHARE)
        )
        allowed = _LOOKING_SECONDS + share * process_time()
        sampled = place.number % (1 << max(0, place.number.bit_length() - bits)) == 0
        sampled = sampled and self.looking < allowed
        if self._sites is not None:
            sampled = place.site in self._sites
        if not (sampled or place.outermost):
            return None
        recording = WatchedCall(self, entry, arguments, place, sampled)
        if sampled:
            recording.prepare(entry.name in self._reaching or self._is_near(entry, arguments))
        return recording

    def is_wanted(
        self, entry: EntryPoint, arguments: Arguments, passed: set[int], sampled: bool
    ) -> bool:
        """One that is not sampled is still wanted for a mark that no other call has passed."""
        if not sampled and (passed <= self._passed or self._sites is not None):
            return False
        if self._touching.isdisjoint(passed) and not self._is_near(entry, arguments):
            return False
        self._reaching.add(entry.name)
        self._passed |= passed
        return True

    def _is_near(self, entry: EntryPoint, arguments: Arguments) -> bool:
        return entry.inner or entry.name in self._watched or bool(self.classes_among(arguments))

    def classes_among(self, arguments: Arguments) -> list[str]:
        values = (*arguments[0], *arguments[1].values()) if self._classes else ()
        kinds = (value if issubclass(type(value), type) else type(value) for value in values)
        return [b.__qualname__ for k in kinds for b in k.__mro__ if b.__qualname__ in self._classes]


class WatchedCall:
    def __init__(
        self,
        sampler: CallSampler,
        entry: EntryPoint,
        arguments: Arguments,
        place: CallSite,
        sampled: bool,
    ) -> None:
        self._sampler, self._watcher = sampler, sampler.watcher
        self._entry, self._arguments = entry, arguments
        self._place, self._sampled = place, sampled
        self._observation = self._watcher.observation(arguments)
        self._caller = ""
        self._call, self._size = None, 0
        self._prelude = sampler.origins.prelude
        self._passed = set(sampler.makers.get(id(entry.function), ()))
        self._seconds = 0.0
        self._yields = False

    def prepare(self, is_likely_wanted: bool) -> None:
        self._look(self._look_before, is_likely_wanted)

    def result(self) -> Any:
        args, kwargs = self._arguments
        try:
            result = self._step(self._entry.function, *args, **kwargs)
        except BaseException as error:
            self.ended(None, error)
            raise
        if steps.is_stepped(result):
            if type(result) is GeneratorType:
                self._yields = True
                self._observation.is_lazy()
            return steps.proxy(result, self._step, self)
        if self._size and self._place.outermost:
            self._sampler.origins.note(self._entry, args, self._call, self._size, result)
        self.ended(args[0] if self._entry.is_constructor else result, None)
        return result

    def made(self, closure: Any) -> None:
        self._sampler.makers[id(closure.__wrapped__)] = self._passed

    def yielded(self, item: Any) -> None:
        if self._yields and _is_flat(item):
            self._observation.yielded(item)
        elif self._yields:
            self._look(self._observation.yielded, item)

    def ended(self, result: Any, error: BaseException | None) -> None:
        if self._sampler.is_wanted(self._entry, self._arguments, self._passed, self._sampled):
            self._look(self._report, result, error)

    def _step(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        earlier, began = marks.take(), thread_time() - self._sampler.looking
        try:
            return self._watcher.step(function, *args, **kwargs)
        finally:
            self._seconds += thread_time() - self._sampler.looking - began
            self._passed |= marks.passed
            if not self._place.outermost:
                marks.passed.update(earlier)

    def _look(self, look: Callable[..., None], *arguments: Any) -> None:
        """Whatever a value does when it is looked at, the command must go on."""
        began = thread_time()
        with self._watcher.pause(), suppress(Exception):
            look(*arguments)
        self._sampler.looking += thread_time() - began

    def _look_before(self, is_likely_wanted: bool) -> None:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_globals.get("__name__", "").partition(".")[0] == _GUEST:
            frame = frame.f_back
        if frame and (path := self._watcher.entries.test_path(frame.f_code.co_filename)):
            self._caller = f"{path}:{frame.f_lineno}"
        self._watcher.take_reached()
        if is_likely_wanted:
            self._observation.look_before()
        self._call = self._sampler.origins.call(self._entry, *self._arguments)
        self._size = self._sampler.origins.size if self._call else 0

    def _report(self, result: Any, error: BaseException | None) -> None:
        observation, entry, place = self._observation, self._entry, self._place
        if not self._sampled:
            self._call = self._sampler.origins.call(entry, *self._arguments)
        if error is not None:
            observation.raised(error)
        elif not self._yields:
            observation.returned(result)
        # Looking at these would use them up, so they are left to a fork.
        if isinstance(error, (GeneratorExit, KeyboardInterrupt)) or lazy_items(result) is not None:
            observed = LiveOutcome("", marks=sorted(self._passed), seconds=self._seconds)
        else:
            reached = self._watcher.take_reached()
            observed = observation.finish(self._passed, self._seconds, reached, None)
        names = place.site, place.outer, self._watcher.way, place.test, entry.name, entry.label
        calls = self._sampler.classes_among(self._arguments), self._call, self._prelude
        spool.report(Seen(*names, place.number, self._caller, *calls, observed))
