"""Records a generator that is an argument. It cannot be copied, but what is read from it can."""

from __future__ import annotations

import pickle
import types
from collections.abc import Callable, Generator
from typing import Any

from .subject import Arguments

_MOST_ITEMS = 300


class Taps:
    """Stands between a call and its generators. `copy` pickles a value, or gives nothing."""

    def __init__(self, arguments: Arguments, copy: Callable[[Any], bytes]) -> None:
        self._copy = copy
        self.is_whole = True  # whether every item so far could be copied
        self._read: dict[int | str, list[bytes]] = {}
        self.arguments = _mapped(arguments, self._tapped)
        # What can be copied at once.
        self.others = _mapped(arguments, lambda key, value: None if key in self._read else value)

    def __bool__(self) -> bool:
        return bool(self._read)

    def _tapped(self, key: int | str, value: Any) -> Any:
        if type(value) is not types.GeneratorType or value.gi_frame is None:
            return value
        return self._pass_on(value, self._read.setdefault(key, []))

    def _pass_on(self, source: Any, read: list[bytes]) -> Generator[Any, Any, Any]:
        given = None
        while True:
            try:
                item = source.send(given)
            except StopIteration as stop:
                return stop.value
            if len(read) < _MOST_ITEMS and self.is_whole:
                read.append(self._copy(item))
                self.is_whole = bool(read[-1])
            given = yield item

    def completed(self, others: bytes) -> Arguments:
        """The arguments as they began, with an iterator over what was read for each generator."""

        def filled(key: int | str, value: Any) -> Any:
            return iter(list(map(pickle.loads, self._read[key]))) if key in self._read else value

        return _mapped(pickle.loads(others), filled)


def _mapped(arguments: Arguments, change: Callable[[int | str, Any], Any]) -> Arguments:
    args, kwargs = arguments
    changed = tuple(change(place, value) for place, value in enumerate(args))
    return changed, {name: change(name, value) for name, value in kwargs.items()}
