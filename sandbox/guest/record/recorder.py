"""Records a bounded sample of the target's calls, inside a process of the user's command.

The host puts `watch` on the target as its innermost decorator, in the command's copy of the file.
"""

from __future__ import annotations

import functools
import inspect
import os
import random
import sys
import types
from collections.abc import Callable, Generator
from contextlib import suppress
from time import perf_counter
from typing import Any

from ..command import spool
from ..load.subject import Arguments
from ..observe.trace import Tracer
from ..protocol.calls import RecordCalls
from ..values.fingerprint import LAZY_ITEMS, fingerprint, result_fingerprint
from ..values.importable import Importables
from ..values.pickling import TooLarge, dumps
from ..values.signatures import signature_of
from .generators import GeneratorCopies
from .sample import CallSample, SampledCall

_TRACED_LINES = 3000
# While recording has cost less than this, and this share of the time so far, every call is tried.
_FREE_SECONDS, _FREE_SHARE = 0.5, 0.2
_orders: list[RecordCalls] = []
start = _orders.append


def watch(function: Any) -> Any:
    recorder = _recorder(function.__module__, function.__code__.co_filename)

    def plain(*args: Any, **kwargs: Any) -> Any:
        if recorder.busy:
            return function(*args, **kwargs)
        with recorder.begin(args, kwargs) as watched:
            args, kwargs = watched.arguments
            return watched.returns(watched.step(function, *args, **kwargs))

    def generator(*args: Any, **kwargs: Any) -> Any:
        if recorder.busy:
            return (yield from function(*args, **kwargs))
        with recorder.begin(args, kwargs) as watched:
            args, kwargs = watched.arguments
            return (yield from watched.follow(function(*args, **kwargs), lazy=True))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        if recorder.busy:
            return await function(*args, **kwargs)
        with recorder.begin(args, kwargs) as watched:
            args, kwargs = watched.arguments
            return watched.returns(await watched.follow(function(*args, **kwargs), lazy=False))

    wrapper: Any = plain
    if inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.iscoroutinefunction(function):
        wrapper = coroutine
    functools.update_wrapper(wrapper, function)
    # For the decorators above, some of which do not follow __wrapped__.
    wrapper.__defaults__, wrapper.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    with suppress(NameError):
        wrapper.__signature__ = signature_of(function)
    return wrapper


@functools.cache
def _recorder(module: str, filename: str) -> _Recorder:
    # The wrapper doubles the depth of a recursion.
    sys.setrecursionlimit(2 * sys.getrecursionlimit())
    return _Recorder(module, filename)


class _Recorder:
    def __init__(self, module: str, filename: str) -> None:
        [order] = _orders
        # Set while the target or the recorder runs: only the outermost call is one of its own.
        self.busy = False
        self.filename = filename
        self.sample = CallSample()
        self.overhead = 0.0
        self.importables = Importables(spool.project, order.module, module)
        self._limit = order.largest
        self._first = int(order.kind == "classmethod")
        self._began = perf_counter()
        self._test = ""
        spool.at_end(lambda: spool.report(self.sample.report()))
        os.register_at_fork(after_in_child=self.sample.clear)

    def begin(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Watched:
        began, self.busy = perf_counter(), True
        arguments = args[self._first :], kwargs
        call = self.sample.count(*arguments)
        test = os.environ.get("PYTEST_CURRENT_TEST", "")
        allowance = _FREE_SECONDS + _FREE_SHARE * (began - self._began)
        is_new_test, self._test = test != self._test, test
        copies = None
        if call.is_due or self.overhead < allowance * (1 + is_new_test):
            copies = GeneratorCopies(
                arguments, lambda item: dumps(item, self.importables, self._limit), self._limit
            )
            call.pickled = self.copy(lambda: copies.others if copies else arguments)
        self.busy = False
        self.overhead += perf_counter() - began
        if copies and call.pickled:
            given = (*args[: self._first], *copies.arguments[0]), copies.arguments[1]
            return _Watched(self, call, arguments, given, copies)
        return _Watched(self, call, arguments, (args, kwargs))

    def copy(self, value: Callable[[], Any]) -> bytes:
        """Nothing, with the cause counted, where the value cannot be made or pickled."""
        was_busy, self.busy = self.busy, True
        try:
            return dumps(value(), self.importables, self._limit)
        except TooLarge:
            self.sample.skip(f"the arguments take more than {self._limit >> 10:,} KiB")
        except Exception as error:
            self.sample.skip(f"an argument cannot be copied ({str(error)[:80]})")
        finally:
            self.busy = was_busy
        return b""


class _Watched:
    """One call, from its start to its last step."""

    def __init__(
        self,
        recorder: _Recorder,
        call: SampledCall,
        recorded: Arguments,
        arguments: Arguments,
        copies: GeneratorCopies | None = None,
    ) -> None:
        """`arguments` are those to make the call with."""
        self._recorder, self._call, self._arguments = recorder, call, recorded
        self.arguments, self._copies = arguments, copies
        self._tracer = Tracer(recorder.filename, _TRACED_LINES)
        self._random = random.getstate() if call.pickled else None

    def __enter__(self) -> _Watched:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        call = self._call
        if kind and not call.taken and kind is not GeneratorExit:
            call.taken = None if call.taken is None else 1
            call.outcome.append(kind.__name__)
        # The replay has another seed, so nothing can be said of what it should give.
        call.is_random = bool(call.pickled) and self._random != random.getstate()
        if (copies := self._copies) and call.pickled:
            call.pickled = self._recorder.copy(lambda: copies.completed(call.pickled))
        self._recorder.sample.offer(call, set(self._tracer.hits))

    def step(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        recorder = self._recorder
        was_busy, recorder.busy, began = recorder.busy, True, perf_counter()
        try:
            if not self._call.pickled or sys.gettrace():
                return function(*args, **kwargs)
            with self._tracer:
                return function(*args, **kwargs)
        finally:
            self._call.seconds += perf_counter() - began
            recorder.busy = was_busy

    def returns(self, result: Any) -> Any:
        if self._copies:
            self._copies.returned(result)
        self._note(lambda: result_fingerprint(result, self._arguments, self._recorder.importables))
        return result

    @types.coroutine
    def follow(self, steps: Any, lazy: bool) -> Generator[Any, Any, Any]:
        """`yield from`, with each step timed."""
        self._call.taken = 0 if lazy else None
        resume, given = steps.send, None
        while True:
            try:
                item = self.step(resume, given)
            except StopIteration as stop:
                return stop.value
            if self._call.taken is not None:
                self._call.taken += 1
                if self._call.taken <= LAZY_ITEMS:
                    self._note(functools.partial(fingerprint, item, self._recorder.importables))
            try:
                resume, given = steps.send, (yield item)
            except GeneratorExit:
                steps.close()
                raise
            except BaseException as error:
                resume, given = steps.throw, error

    def _note(self, describe: Callable[[], str]) -> None:
        recorder = self._recorder
        if not self._call.pickled:
            return
        was_busy, recorder.busy, began = recorder.busy, True, perf_counter()
        try:
            self._call.outcome.append(describe())
        except Exception:
            self._call.pickled = b""
            recorder.sample.skip("the result cannot be inspected")
        finally:
            recorder.busy = was_busy
            recorder.overhead += perf_counter() - began
