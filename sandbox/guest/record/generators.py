"""Records a generator that is an argument. It cannot be copied, but what is read from it can."""

from __future__ import annotations

import inspect
import pickle
from collections.abc import Callable, Generator
from typing import Any

from ..load.subject import Arguments
from ..values.pickling import TooLarge

_SCALARS = (type(None), bool, int, float, str)
# A result of these types cannot go on reading.
_FINISHED = (*_SCALARS, bytes, list, tuple, dict, set, frozenset)


class GeneratorCopies:
    """Stands between a call and its generators. `copy` pickles a value of up to `limit` bytes."""

    def __init__(self, arguments: Arguments, copy: Callable[[Any], bytes], limit: int) -> None:
        self._copy, self._room = copy, limit
        self._failure: Exception | None = None
        self._open = 0
        # Scalars as they are, and other items pickled.
        self._read: dict[int | str, list[Any]] = {}
        self.arguments = _mapped(arguments, self._copying)
        # What can be copied at once.
        self.others = _mapped(arguments, lambda key, value: None if key in self._read else value)

    def __bool__(self) -> bool:
        return bool(self._read)

    def _copying(self, key: int | str, value: Any) -> Any:
        if not inspect.isgenerator(value) or inspect.getgeneratorstate(value) != "GEN_CREATED":
            return value
        self._open += 1
        return self._pass_on(value, self._read.setdefault(key, []))

    def _pass_on(self, source: Any, read: list[Any]) -> Generator[Any, Any, Any]:
        given = None
        while True:
            try:
                item = source.send(given)
            except StopIteration as stop:
                self._open -= 1
                return stop.value
            if not self._failure:
                self._keep(item, read)
            given = yield item

    def _keep(self, item: Any, read: list[Any]) -> None:
        try:
            read.append(item if type(item) in _SCALARS else self._copy(item))
            self._room -= len(read[-1]) if type(read[-1]) in (str, bytes) else 4
            if self._room < 0:
                raise TooLarge
        except Exception as error:
            self._failure = error
            read.clear()

    def returned(self, result: Any) -> None:
        if self._open and type(result) not in _FINISHED:
            self._failure = TypeError("a generator may be read after the call")

    def completed(self, others: bytes) -> Arguments:
        """The arguments as they began, with an iterator over what was read for each generator."""

        def filled(key: int | str, value: Any) -> Any:
            if key not in self._read:
                return value
            return iter([pickle.loads(i) if type(i) is bytes else i for i in self._read[key]])

        if self._failure:
            raise self._failure
        return _mapped(pickle.loads(others), filled)


def _mapped(arguments: Arguments, change: Callable[[int | str, Any], Any]) -> Arguments:
    args, kwargs = arguments
    changed = tuple(change(place, value) for place, value in enumerate(args))
    return changed, {name: change(name, value) for name, value in kwargs.items()}
