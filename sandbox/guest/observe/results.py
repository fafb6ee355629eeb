"""Finishes what a call began: awaits a coroutine, and steps through a lazy result."""

from __future__ import annotations

import functools
import types
from collections.abc import Iterator
from typing import Any

from ..values.anatomy import dissect

_EAGER = frozenset({type(None), bool, int, float, str, bytes, list, tuple, dict, set})


@functools.cache
def _loop() -> Any:
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def awaited(result: Any) -> Any:
    if type(result) is types.CoroutineType:
        return _loop().run_until_complete(result)
    return result


def lazy_items(result: Any) -> Iterator[Any] | None:
    """The result as an iterator, if it is lazy."""
    if type(result) in _EAGER:
        return None
    if type(result).__module__ == "contextlib" and hasattr(result, "gen"):
        # Entering and leaving a context manager is stepping through its generator.
        result = result.gen
    if type(result) is types.AsyncGeneratorType:
        return _each(result)
    if hasattr(type(result), "__next__") and dissect(result).kind == "iterator":
        iterator: Iterator[Any] = result
        return iterator
    return None


def _each(generator: Any) -> Iterator[Any]:
    while True:
        try:
            yield _loop().run_until_complete(generator.__anext__())
        except StopAsyncIteration:
            return
