"""Sequences of calls in one process, with arguments and results edited between them.

Each outcome says which statements led to it, so that the host can print a sequence to paste.
"""

from __future__ import annotations

import collections
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..load.subject import Arguments, Subject
from ..protocol.calls import Facts, Finished, ObserveSequences
from ..values.anatomy import is_plain, stored_state
from ..values.snapshot import Snapshot
from .calls import Observer, limit_time, outcome, prepare
from .results import lazy_items

# Enough to reach every part of a small input, and to keep the printed sequence short.
_MOST_EDITS = 12


def observe(subject: Subject, order: ObserveSequences) -> Iterator[bytes | Finished]:
    observer = Observer(subject, order.limits, order.watch, thorough=True)
    for first, second in order.pairs:
        limit_time(observer.seconds * 4)
        yield from _sequence(observer, first, second, order.added)
    yield Finished()


def _sequence(observer: Observer, first: str, second: str, added: list[str]) -> Iterator[bytes]:
    """Always five outcomes. `a0`, `a1`... are the first input's arguments, `b0`... the second's."""
    arguments = observer.build(prepare(first))
    item, result = observer.call(arguments, Facts())
    yield item

    edits = _apply(_spoil(result, "result"), {"result": result})
    arguments = observer.build(prepare(first, 1))
    yield observer.call(arguments, Facts(edits=edits))[0]

    later, others = observer.subject.later, observer.build(prepare(second, 2))
    observer.subject.later = later
    names = {**_named("a", arguments), **_named("b", others)}
    places = range(len(names) // 2)
    edits = _apply(
        (edit for i in places for edit in _morph(names[f"a{i}"], names[f"b{i}"], str(i), added)),
        names,
    )
    yield observer.call(arguments, Facts(edits=edits))[0]

    lazy = _reads_lazily(observer, first) if lazy_items(result) else None
    yield outcome(Facts(), {"lazy": lazy}, Snapshot())

    if lazy_items(result):
        yield observer.call(observer.build(prepare(first)), Facts(), abandon=True)[0]
    elif later:
        yield _with_arguments_edited(observer, first)
    else:
        yield outcome(Facts(), {}, Snapshot())


def _with_arguments_edited(observer: Observer, source: str) -> bytes:
    """Before the function that the call makes is used. It may hold them, or copies of them."""
    arguments, facts = observer.build(prepare(source)), Facts()
    names = _named("a", arguments)
    edits = (edit for name, value in [*names.items()] for edit in _spoil(value, name))
    observer.subject.before_later = lambda: facts.edits.extend(_apply(edits, names))
    item, _ = observer.call(arguments, facts)
    observer.subject.before_later = int
    return item


def _named(prefix: str, arguments: Arguments) -> dict[str, Any]:
    values = [*arguments[0], *arguments[1].values()]
    return {f"{prefix}{place}": value for place, value in enumerate(values)}


def _apply(statements: Iterator[str], names: dict[str, Any]) -> list[str]:
    done = []
    for statement in list(islice(statements, _MOST_EDITS)):
        try:
            exec(statement, names)
        except Exception:  # frozen, read-only or of another shape: a caller could not either
            continue
        done.append(statement)
    return done


def _public(value: Any) -> dict[str, Any]:
    if not is_plain(type(value)):
        return {}
    return {k: v for k, v in stored_state(value).items() if k.isidentifier() and k[0] != "_"}


def _spoil(value: Any, path: str, depth: int = 4) -> Iterator[str]:
    """Statements that change each mutable part of a result, the inner ones first."""
    parts = {f".{name}": part for name, part in _public(value).items()}
    if isinstance(value, (list, tuple, collections.deque)):
        parts = {f"[{place}]": part for place, part in enumerate(islice(value, 2))}
    elif isinstance(value, dict):
        parts = {f"[{k!r}]": v for k, v in islice(value.items(), 2) if type(k) in (int, str)}
    for step, part in parts.items():
        if depth:
            yield from _spoil(part, path + step, depth - 1)
        if step[0] == "." and type(part) in (int, float, str):
            yield f"{path}{step} += {'1' if type(part) is not str else repr('x')}"
    if isinstance(value, (list, collections.deque, bytearray)):
        yield f"{path}.clear()" if value else f"{path}.append(0)"
    elif isinstance(value, (set, dict)):
        filling = "{0}" if isinstance(value, set) else "{0: 0}"
        yield f"{path}.clear()" if value else f"{path}.update({filling})"
    elif type(value).__name__ == "ndarray":
        yield f"{path}[...] = {path} == 0"


def _morph(old: Any, new: Any, path: str, added: list[str], depth: int = 3) -> Iterator[str]:
    """Statements that give `a<path>` the content of `b<path>`, keeping its identity."""
    if type(old) is not type(new):
        return
    if isinstance(old, (list, tuple)) and depth and len(old) == len(new) <= 4:
        inner = [
            list(_morph(was, now, f"{path}[{place}]", added, depth - 1))
            for place, (was, now) in enumerate(zip(old, new))
        ]
        if inner and all(inner):
            yield from (edit for edits in inner for edit in edits)
            return
    if isinstance(old, (list, bytearray)) or type(old).__name__ == "ndarray":
        yield f"a{path}[:] = b{path}"
    elif isinstance(old, (dict, set, collections.deque)):
        fill = "extend" if isinstance(old, collections.deque) else "update"
        yield f"a{path}.clear(); a{path}.{fill}(b{path})"
    elif depth and _public(old) and stored_state(old).keys() <= {*_public(old), *added}:
        # The original's private state may depend on the public, so such an object is left alone.
        for name, was in (pair for pair in _public(old).items() if pair[0] not in added):
            edits = list(_morph(was, getattr(new, name, None), f"{path}.{name}", added, depth - 1))
            yield from edits or [f"a{path}.{name} = b{path}.{name}"]


def _reads_lazily(observer: Observer, source: str) -> bool | None:
    """Whether a lazy result notices that its lists were emptied after its first item."""
    subject = observer.subject
    counts = []
    for emptied in (False, True):
        args, kwargs = observer.build(prepare(source))
        try:
            items = lazy_items(subject.function(*args, **kwargs)) or iter(())
            next(items)
            for value in [*args, *kwargs.values()]:
                if emptied and type(value) is list:
                    value.clear()
            counts.append(len(list(islice(items, observer.drain))))
        except Exception:
            if not emptied:
                return None
            counts.append(-1)
    # Reading one item ahead is not eagerness, so a short result says nothing.
    return counts[0] != counts[1] if counts[0] >= 3 else None
