"""Stands in for a generator or a coroutine, so that each of its steps can be watched."""

from __future__ import annotations

import types
from collections.abc import Callable, Generator
from typing import Any, Protocol


class Listener(Protocol):
    def yielded(self, item: Any) -> None: ...
    def ended(self, result: Any, error: BaseException | None) -> None: ...


def is_stepped(result: Any) -> bool:
    return type(result) in (types.GeneratorType, types.CoroutineType)


def proxy(result: Any, step: Callable[..., Any], listener: Listener | None = None) -> Any:
    """`step` is given a function and its arguments, and calls it. Other results stay."""
    if type(result) is types.CoroutineType:
        return _awaiting(_stepping(result, step, listener))
    return _stepping(result, step, listener) if is_stepped(result) else result


class _Awaitable:
    def __init__(self, steps: Generator[Any, Any, Any]) -> None:
        self._steps = steps

    def __await__(self) -> Generator[Any, Any, Any]:
        return self._steps


async def _awaiting(steps: Generator[Any, Any, Any]) -> Any:
    return await _Awaitable(steps)


def _stepping(
    inner: Any, step: Callable[..., Any], listener: Listener | None
) -> Generator[Any, Any, Any]:
    resume, sent = inner.send, None
    while True:
        try:
            item = step(resume, sent)
        except StopIteration as stop:
            if listener:
                listener.ended(stop.value, None)
            return stop.value
        except BaseException as error:
            if listener:
                listener.ended(None, error)
            raise
        if listener:
            listener.yielded(item)
        try:
            resume, sent = inner.send, (yield item)
        except BaseException as error:
            resume, sent = inner.throw, error
