"""The probe that counts the calls of the project's functions, and those that repeat another."""

from __future__ import annotations

import inspect
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any

from ..protocol.commands import CallCount, CountCalls
from . import spool

_PLAIN = frozenset({int, float, bool, str, bytes, type(None)})
_CONTAINERS = frozenset({tuple, list, set, frozenset})
_RESUMED = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# These two bound what a function's count costs in memory, and each call in time.
_MOST_REMEMBERED, _LARGEST_CONTAINER = 100_000, 16
# Where so many calls had arguments that cannot be compared, and no others, the rest are not read.
_HOPELESS = 1000


class _Count:
    def __init__(self, code: CodeType) -> None:
        starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(
            code.co_flags & inspect.CO_VARKEYWORDS
        )
        self.parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
        self.calls = self.repeated = 0
        self.first_offset: int | None = None
        self.seen: set[int] = set()


_counts: dict[tuple[str, int, str], _Count] = {}


def start(order: CountCalls) -> None:
    prefix = spool.project + os.sep

    def called(frame: FrameType, event: str, argument: object) -> None:
        code = frame.f_code
        if code.co_filename.startswith(prefix) and code.co_name[0] != "<":
            _note(frame, code)

    # Unlike a profile function, this hears of nothing but the start of a Python frame.
    sys.settrace(called)
    threading.settrace(called)
    os.register_at_fork(after_in_child=_counts.clear)
    spool.at_end(_report)


def _note(frame: FrameType, code: CodeType) -> None:
    key = code.co_filename, code.co_firstlineno, code.co_name
    count = _counts.get(key) or _counts.setdefault(key, _Count(code))
    if code.co_flags & _RESUMED:
        if count.first_offset is None:
            count.first_offset = frame.f_lasti
        if frame.f_lasti != count.first_offset:
            return
    count.calls += 1
    if count.calls > _HOPELESS and not count.seen:
        return
    values = frame.f_locals
    try:
        arguments = hash(tuple([_plain(values.get(name)) for name in count.parameters]))
    except (TypeError, RecursionError):
        return
    if arguments in count.seen:
        count.repeated += 1
    elif len(count.seen) < _MOST_REMEMBERED:
        count.seen.add(arguments)


def _plain(value: Any) -> object:
    """Raises TypeError for what only the project's own code could compare."""
    kind = type(value)
    if kind in _PLAIN:
        # hash(-1) is hash(-2).
        return kind, value, value == -1
    if kind in _CONTAINERS and len(value) <= _LARGEST_CONTAINER:
        return kind, *map(_plain, value)
    if kind is dict:
        return kind, _plain(list(value.items()))
    if kind.__module__ in ("datetime", "decimal", "fractions", "pathlib"):
        return value
    raise TypeError


def _report() -> None:
    sys.settrace(None)
    while _counts:
        (file, line, _), count = _counts.popitem()
        spool.report(CallCount(file[len(spool.project) + 1 :], line, count.calls, count.repeated))
