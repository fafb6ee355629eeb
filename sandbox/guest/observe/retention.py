"""Whether a call keeps its object alive, as a cache that has it for a key does."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ..load.subject import Subject
from ..protocol.calls import FindKept
from .calls import Observer, limit_time, prepare
from .results import awaited, lazy_items


def find_kept(subject: Subject, order: FindKept) -> Iterator[bool]:
    Observer(subject, order.limits, [], thorough=False)  # takes over the streams
    for source in order.inputs:
        limit_time(order.limits.seconds)
        yield _is_kept(subject, source, order.limits.drain)


def _is_kept(subject: Subject, source: str, drain: int) -> bool:
    args, kwargs = subject.build(prepare(source))
    identity, kind, before = id(args[0]), type(args[0]), sys.getrefcount(args[0])
    with suppress(Exception):
        list(islice(lazy_items(awaited(subject.function(*args, **kwargs))) or (), drain))
    if sys.getrefcount(args[0]) <= before:
        return False
    # It may only refer to itself. An object with slots has no weak reference to tell by.
    del args, kwargs
    gc.collect()
    return any(id(each) == identity and type(each) is kind for each in gc.get_objects())
