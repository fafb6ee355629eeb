"""The probe that forks at a function's call, and times it on fewer items, or more like them."""

from __future__ import annotations

import gc
import inspect
import os
import signal
import sys
from collections import Counter, deque
from collections.abc import Iterator, MutableMapping

# Bound early, since tests replace these.
from os import _exit, fork, waitpid
from time import perf_counter, process_time
from types import CellType, CodeType, FrameType, FunctionType, GeneratorType
from typing import Any, NamedTuple

from ..command import spool
from ..protocol.in_place import TimedInPlace, TimeInPlace
from .copies import KEY_CHOICES, Copies, attributes
from .files import Notes, undone

_RESIZABLE = (list, tuple, deque, dict, set, frozenset)
# A shorter tuple is a record, and a collection this much smaller than the largest is a setting.
_SHORTEST_TUPLE, _SETTING = 8, 50
# A function is timed again where a call has this many times the items, up to so many times.
_MUCH_LARGER, _MOST_TIMINGS = 8, 3
_FIRST_SIZE = 16
# From here the processor's cache is outgrown, which over a short span would look like growth.
_WIDE_SPAN_FROM = 2**13
# Noise only adds time, so what looks steeper than linear gets the least of several rounds.
_ROUNDS, _STEEPER = 5, 1.3
_CALL_SECONDS = 2.0
_COUNTED_DEPTH = 3


class _Collection(NamedTuple):
    name: str
    holder: MutableMapping[str, Any]  # the arguments, or an argument's attributes
    key: str
    items: int


def start(order: TimeInPlace) -> None:
    sys.settrace(_Watcher(order).called)


class _Watcher:
    def __init__(self, order: TimeInPlace) -> None:
        self._order = order
        self._wanted = {
            (os.path.join(spool.project, path), line): path
            for path, lines in order.functions.items()
            for line in lines
        }
        self._calls: Counter[object] = Counter()
        self._first_offsets: dict[object, int] = {}
        self._timed: dict[object, list[int]] = {}
        self._spent = 0.0

    def called(self, frame: FrameType, event: str, argument: object) -> None:
        code = frame.f_code
        key = code.co_filename, code.co_firstlineno
        # A generator is "called" each time that it is resumed.
        if key not in self._wanted or code.co_name[0] == "<":
            return
        if self._first_offsets.setdefault(key, frame.f_lasti) != frame.f_lasti:
            return
        count = self._calls[key] = self._calls[key] + 1
        timed = self._timed.setdefault(key, [])
        # Looking at ever fewer of the calls keeps a function of a million calls cheap.
        if count & (count - 1) or len(timed) == _MOST_TIMINGS or self._spent > self._order.seconds:
            return
        call = _Call(frame)
        if call.size and call.size >= _MUCH_LARGER * max(timed, default=0):
            timed.append(call.size)
            began = perf_counter()
            if points := self._best_ladder(call):
                names = [each.name for each in call.collections]
                sizes, seconds, outputs = map(list, zip(*points))
                place = self._wanted[key], key[1]
                spool.report(TimedInPlace(*place, call.size, names, sizes, seconds, outputs))
            self._spent += perf_counter() - began

    def _best_ladder(self, call: _Call) -> list[tuple[int, float, int]]:
        """With the first kind of keys under which it still works on more items."""
        points: list[tuple[int, float, int]] = []
        for call.may_be_key in KEY_CHOICES:
            points = self._ladder(call) or points
            if points and (points[-1][0] > call.size or points[-1][1] >= self._order.long_enough):
                break
        return points

    def _ladder(self, call: _Call) -> list[tuple[int, float, int]]:
        order, size, top = self._order, _FIRST_SIZE, 0
        while size <= order.largest and (point := call.time(size)):
            top = size
            # One slow call may be noise, and a ladder that ends too soon says nothing.
            if point[1] >= order.long_enough:
                point = min(point, call.time(size) or point)
            if point[1] >= order.long_enough:
                break
            size *= 4 if point[1] * 16 < order.long_enough and size * 4 <= order.largest else 2
        step = 4 if top >= _WIDE_SPAN_FROM else 2
        sizes = (top // step**2, top // step, top)
        least: list[tuple[int, float, int]] = []
        for _ in range(_ROUNDS if top else 0):
            points = [point for point in map(call.time, sizes) if point]
            if len(points) < len(sizes):
                return []
            least = list(map(min, points, least or points))
            if least[-1][1] < least[0][1] * (step**2) ** _STEEPER:
                break
        return least


class _Call:
    def __init__(self, frame: FrameType) -> None:
        self._code, self._globals = frame.f_code, frame.f_globals
        self._values = dict(frame.f_locals)
        found = list(_collections(self._values))
        self.size = max((each.items for each in found), default=0)
        self.collections = [each for each in found if each.items * _SETTING >= self.size]
        self.may_be_key = KEY_CHOICES[0]

    def time(self, size: int) -> tuple[int, float, int] | None:
        """The size, the seconds and the result's items. None where the call did not return."""
        with undone() as journal:
            notes = Notes()
            if not (pid := fork()):
                try:
                    journal.start()
                    notes.add(self._in_fork(size))
                finally:
                    _exit(0)
            waitpid(pid, 0)
            return next(iter(notes.take()), None)

    def _in_fork(self, size: int) -> tuple[int, float, int]:
        gc.disable()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, _CALL_SECONDS)
        code, values = self._code, self._values
        plain = [v for each in self.collections if not _is_table(v := each.holder[each.key])]
        copies = Copies(plain, self.may_be_key, {*_texts_in(code, self._globals)})
        # Whole laps, so that no item refers to one that is left out.
        size += -size % self.size * (size > self.size)
        for each in self.collections:
            value, count = each.holder[each.key], max(1, each.items * size // self.size)
            made = _taken(value, count) if _is_table(value) else copies.resized(value, count)
            if len(made) < count:
                raise ValueError("its keys cannot be varied")
            each.holder[each.key] = made
        cells = tuple(CellType(values.get(name)) for name in code.co_freevars)
        function = FunctionType(code, self._globals, closure=cells)
        names = inspect.getargs(code)
        args = [values[name] for name in names.args[: code.co_argcount]]
        args += values.get(names.varargs or "", ())
        kwargs = {name: values[name] for name in names.args[code.co_argcount :]}
        kwargs.update(values.get(names.varkw or "", {}))
        began = process_time()
        result = function(*args, **kwargs)
        if isinstance(result, GeneratorType):
            result = list(result)
        seconds = process_time() - began
        # What a method adds to its own object is output too.
        kept = [each.holder[each.key] for each in _collections(values)]
        return size, max(seconds, 1e-9), _count([result, *kept], _COUNTED_DEPTH + 1)


def _texts_in(value: object, namespace: dict[str, Any]) -> Iterator[str]:
    """Of code, those that it spells and those of the constants that it names."""
    if type(value) is str:
        yield value
    elif type(value) is CodeType:
        for each in (*value.co_consts, *map(namespace.get, value.co_names)):
            yield from _texts_in(each, namespace)
    elif type(value) is tuple or type(value) is frozenset:
        yield from (each for each in value if type(each) is str)


def _collections(values: dict[str, Any]) -> Iterator[_Collection]:
    for name, value in values.items():
        if items := _length(value):
            yield _Collection(name, values, name, items)
        elif not _is_table(value):
            held = attributes(value)
            for key, attribute in list(held.items()):
                if items := _length(attribute):
                    yield _Collection(f"{name}.{key}", held, key, items)


def _length(value: Any) -> int:
    """0 for what cannot be resized."""
    kind = type(value)
    if kind in _RESIZABLE or _is_table(value):
        return len(value) if len(value) >= (_SHORTEST_TUPLE if kind is tuple else 2) else 0
    return 0


def _is_table(value: Any) -> bool:
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    is_array = (library, kind.__name__) == ("numpy", "ndarray") and value.ndim > 0
    return is_array or (library == "pandas" and kind.__name__ in ("DataFrame", "Series"))


def _taken(table: Any, count: int) -> Any:
    taken = table.take([place % len(table) for place in range(count)], axis=0)
    repeats_labels = count > len(table) and hasattr(table, "reset_index")
    return taken.reset_index(drop=True) if repeats_labels else taken


def _count(value: Any, depth: int) -> int:
    if _is_table(value):
        return int(value.size)
    if isinstance(value, (str, bytes)):
        return len(value) + 1
    if not depth or not isinstance(value, _RESIZABLE):
        return 1
    parts = value.values() if isinstance(value, dict) else value
    return 1 + sum(_count(part, depth - 1) for part in parts)
