"""More items like those of a real call, with keys of their own.

Plain repeats would make a search for repeats look linear, and a join by key look quadratic.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import count, islice
from types import ModuleType
from typing import Any

_NUMBERS = (int, float, Decimal)
_SCALARS = (*_NUMBERS, date, datetime, str)
# Which values may be keys. A text with digits may have to be parsed, and a number may be a place in
# a list, so each of these has a try.
KEY_CHOICES: tuple[Callable[[Any], bool], ...] = (
    lambda value: True,
    lambda value: type(value) is not str or not any(map(str.isdigit, value)),
    lambda value: type(value) is str,
)
_DEEPEST, _SAMPLED = 3, 500


class Copies:
    """Each lap through the items has other keys, and they agree between the collections."""

    def __init__(
        self,
        collections: Iterable[Any],
        may_be_key: Callable[[Any], bool],
        spelt: Collection[object],
    ) -> None:
        """What the code has `spelt` is a kind of thing, such as "paid", and no key."""
        columns: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
        for place, collection in enumerate(collections):
            for item in islice(_items(collection), _SAMPLED):
                for way, value in self._scalars(item, (place,)):
                    columns[way].append(value)
        self._keys = {
            value
            for way, values in columns.items()
            if len(way) == 1 or 2 * len({*values}) > len(values)
            for value in values
            if may_be_key(value) and not (type(value) is str and value in spelt)
        }
        numbers = [abs(each) for each in self._keys if type(each) is int]
        self._step = max(numbers, default=1000) + 1

    def resized(self, collection: Any, size: int) -> Any:
        laps = (self._other(item, lap, 0) for lap in count() for item in _items(collection))
        return type(collection)(islice(laps, size))

    def _scalars(self, value: Any, way: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
        if type(value) in _SCALARS:
            yield way, value
        elif len(way) <= _DEEPEST:
            for name, part in _parts(value):
                yield from self._scalars(part, (*way, name))

    def _other(self, value: Any, lap: int, depth: int) -> Any:
        kind = type(value)
        if not lap or (kind in _SCALARS and value not in self._keys):
            return value
        if kind in _SCALARS:
            if kind is str:
                return f"{value}{lap}"
            return value + (lap * self._step if kind in _NUMBERS else timedelta(days=7 * lap))
        parts = {n: self._other(p, lap, depth + 1) for n, p in _parts(value) if depth < _DEEPEST}
        if not parts:
            return value
        if kind is dict:
            return parts
        if isinstance(value, (list, tuple)):
            return getattr(kind, "_make", kind)(parts.values())
        made = copy.copy(value)
        # What cannot be copied, such as a member of an enumeration, stays as it is.
        if made is not value:
            attributes(made).update(parts)
        return made


def _items(collection: Any) -> Iterable[Any]:
    items: Iterable[Any] = collection.items() if type(collection) is dict else collection
    return items


def _parts(value: Any) -> Iterable[tuple[Any, Any]]:
    kind = type(value)
    if kind is dict:
        return list(value.items())
    if kind is list or kind is tuple or (issubclass(kind, tuple) and hasattr(kind, "_make")):
        return enumerate(value)
    return list(attributes(value).items())


def attributes(value: object) -> dict[str, Any]:
    """By its type, since a lazy object does its work when it is asked for anything."""
    kind = type(value)
    with suppress(AttributeError, TypeError):
        if kind.__dictoffset__ and not issubclass(kind, (type, ModuleType)):
            found = object.__getattribute__(value, "__dict__")
            return found if type(found) is dict else {}
    return {}
