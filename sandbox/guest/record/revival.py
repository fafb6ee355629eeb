"""Opens recorded calls, writes recipes for them, and replays those."""

from __future__ import annotations

import base64
import copy
import enum
import json
import pickle
import sys
import types
from collections.abc import Iterator
from itertools import islice
from operator import length_hint
from time import perf_counter
from typing import Any

from ..describe.capture import NoRecipe, Recipes, bind
from ..load.subject import Subject
from ..observe.calls import limit_time, prepare
from ..observe.effects import seed_generators
from ..observe.results import awaited
from ..protocol.calls import Replay, Replayed, Revive, Revived
from ..protocol.shapes import HOLE
from ..values.constructors import constructions
from ..values.fingerprint import LAZY_ITEMS, fingerprint, result_fingerprint
from ..values.importable import Importables
from ..values.naming import name_of
from ..values.pickling import TooLarge, dumps
from ..values.signatures import signature_of
from .sample import SIZED

# A call with more than this is too much to vary, and is cut down to serve as an example.
_SMALL_BYTES = 6000
_CUT_ITEMS, _CUT_TEXT = 8, 200
_LARGEST_LEAF = 40_000
_MOST_PARTS = 5000
_ITERATORS: tuple[type, ...] = (type(iter([])), type(iter(())))


def revive(subject: Subject, order: Revive) -> Iterator[Revived]:
    importables = _importables(subject)
    for text in order.pickles:
        limit_time(order.limits.seconds)
        found = Revived()
        try:
            pickled = base64.b64decode(text)
            args, kwargs = pickle.loads(pickled)
            sized = [v for v in (*args, *kwargs.values()) if type(v) in (*SIZED, *_ITERATORS)]
            found.size = max([1, *map(length_hint, sized)])
            found.forms["whole"] = bind(
                subject,
                [_part_of_whole(value, f"[0][{place}]") for place, value in enumerate(args)],
                {name: _part_of_whole(value, f"[1][{name!r}]") for name, value in kwargs.items()},
            )
            if len(pickled) <= _SMALL_BYTES:
                exact = _RecordedRecipes(subject, importables, exact=True)
                found.forms["parts"] = exact.call(args, kwargs)
            if len(pickled) > _SMALL_BYTES or exact.leaves:
                found.forms["likeness"] = _RecordedRecipes(subject, importables, exact=False).call(
                    args, kwargs
                )
        except Exception as error:
            found.error = f"{type(error).__name__}: {error}"[:120]
        yield found


def _importables(subject: Subject) -> Importables:
    importables = Importables(subject.project, subject.module.__name__)
    importables.refresh()
    return importables


def _part_of_whole(value: Any, path: str) -> Any:
    """The host has the pickle already, and fills it in."""
    kind = type(value)
    if value is None or kind in (bool, float) or (kind is int and value.bit_length() < 64):
        return value
    if kind is str and len(value) <= _CUT_TEXT:
        return value
    return ["form", HOLE + path, [["whole", "", []]]]


class _RecordedRecipes(Recipes):
    """Gives an object a recipe where a constructor makes its like, and else an opaque leaf."""

    def __init__(self, subject: Subject, importables: Importables, exact: bool) -> None:
        """Unless `exact`, long values are cut short and a constructor may miss some state."""
        super().__init__(subject.namespace)
        self._importables = importables
        self._subject = subject
        self._exact = exact
        self.leaves = 0
        # By id: the object, which keeps the id taken, and its recipe once that is finished.
        self._seen: dict[int, tuple[Any, list[Any] | None]] = {}
        self._room = _MOST_PARTS

    def call(self, args: Any, kwargs: Any) -> dict[str, Any]:
        positional = list(map(self.of, args))
        found = bind(self._subject, positional, {k: self.of(v) for k, v in kwargs.items()})
        json.dumps(found)  # refuses a very long integer
        return found

    def of(self, value: Any) -> Any:
        kind = type(value)
        if kind in (str, bytes) and not self._exact:
            return super().of(value[:_CUT_TEXT])
        if value is None or kind in (bool, int, float, str, bytes):
            return super().of(value)
        if reference := self._reference(value):
            return ["form", reference, []]
        if id(value) in self._seen and kind is not tuple:
            return self._again(value)
        self._seen[id(value)] = value, None
        try:
            recipe = self._composed(value)
        except NoRecipe:
            recipe = self._leaf(value)
        self._seen[id(value)] = value, recipe
        return recipe

    def _again(self, value: Any) -> list[Any]:
        recipe = self._seen[id(value)][1]
        if recipe is None:
            raise NoRecipe("the value holds itself")
        if recipe[0] != "shared":
            # In place, since the first use holds this very list.
            recipe[:] = ["shared", str(list(self._seen).index(id(value))), [list(recipe)]]
        return recipe

    def _reference(self, value: Any) -> str:
        if isinstance(value, enum.Enum) and value.name in type(value).__members__:
            owner = self._reference(type(value))
            return owner and f"{owner}.{value.name}"
        if not (import_path := self._importables.of(value)):
            return ""
        if isinstance(value, type) and import_path == (value.__module__, value.__qualname__):
            return name_of(value, self.namespace)
        module = sys.modules[import_path.module]
        top = import_path.name.partition(".")[0]
        if self.namespace.get(top, self) is getattr(module, top):
            return import_path.name
        return f"__import__('importlib').import_module({import_path.module!r}).{import_path.name}"

    def _composed(self, value: Any) -> list[Any]:
        self._room -= 1
        if self._room < 0:
            raise NoRecipe("the value has too many parts")
        kind = type(value)
        if not self._exact and kind in (list, tuple, set, frozenset, dict):
            value = kind(islice(value.items() if kind is dict else value, _CUT_ITEMS))
        elif not self._exact and kind.__name__ == "ndarray":
            value = value[(slice(_CUT_ITEMS),) * value.ndim]
        if kind in _ITERATORS:
            return ["form", f"iter({HOLE})", [self.of(list(copy.copy(value)))]]
        try:
            recipe: list[Any] = super().of(value)
        except NoRecipe:
            return self._constructed(value)
        return recipe

    def _constructed(self, value: Any) -> list[Any]:
        if head := self._reference(type(value)):
            for args, kwargs in constructions(value, self._importables, exact=self._exact):
                places = [HOLE] * len(args) + [f"{name}={HOLE}" for name in kwargs]
                parts = [self.of(part) for part in (*args, *kwargs.values())]
                return ["form", f"{head}({', '.join(places)})", parts]
        raise NoRecipe("no constructor makes its like")

    def _leaf(self, value: Any) -> list[Any]:
        try:
            text = base64.b64encode(dumps(value, self._importables, _LARGEST_LEAF)).decode()
        except TooLarge:
            raise ValueError(f"a {type(value).__name__} is too large to vary") from None
        self.leaves += not callable(value)
        kind = "callable" if isinstance(value, types.FunctionType) else "pickled"
        return [kind, text, []]


def replay(subject: Subject, order: Replay) -> Iterator[Replayed]:
    importables = _importables(subject)
    for source, taken in order.inputs:
        limit_time(order.limits.seconds)
        found = Replayed()
        try:
            seed_generators()
            args, kwargs = arguments = subject.build(prepare(source))
            subject.later = None  # the recorder saw the result itself
            bound = signature_of(subject.function).bind(*args, **kwargs)
            found.arguments = fingerprint(list(bound.arguments.values()), importables)
            began = perf_counter()
            result = awaited(subject.function(*args, **kwargs))
            if taken is not None:
                for item in islice(result, min(taken, LAZY_ITEMS)):
                    found.outcome.append(fingerprint(item, importables))
                for _ in islice(result, max(0, taken - LAZY_ITEMS)):
                    pass
            found.returned, found.seconds = True, perf_counter() - began
            if taken is None:
                found.outcome.append(result_fingerprint(result, arguments, importables))
        except BaseException as error:
            found.outcome.append(type(error).__name__)
        yield found
