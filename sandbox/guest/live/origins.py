"""Writes a live call as a recipe. An object is written as the public calls that made it."""

from __future__ import annotations

import dataclasses
import enum
import io
import os
import pathlib
import sys
from collections.abc import Callable
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

from ..describe.capture import NoRecipe, Recipes, dict_recipe
from ..protocol.live import GIVEN, Defaults
from ..protocol.shapes import HOLE
from ..values.anatomy import is_plain, stored_state
from ..values.naming import holes
from ..values.signatures import signature_of
from .clients import is_client
from .entries import Entries, EntryPoint, is_public, is_public_module

# A recipe is only a start for variations, so of a large value it holds the beginning.
_MOST_ITEMS, _LONGEST_TEXT, _MOST_PARTS = 40, 20_000, 1500
_MOST_STEPS, _MOST_PRELUDE = 8, 3
# Each is kept alive, so that its id stays its own.
_MOST_OBJECTS = 2000
_ITEMS_WITH_ORIGIN = 3
_SMALL = 8
_MOST_FILES, _MOST_BYTES = 4, 4000
_SCALARS = (bool, int, float, str)
_PLAIN = frozenset({*_SCALARS, type(None), bytes, list, tuple, dict, set, frozenset})


def public_name(thing: Any) -> str:
    """An expression for a class or a function, or nothing where it has no public name."""
    module, name = sys.modules.get(thing.__module__), thing.__qualname__
    top = name.partition(".")[0]
    if not module or not all(word.isidentifier() and is_public(word) for word in name.split(".")):
        return ""
    words = _import_name(module).split(".")
    for count in range(1, len(words) + 1):
        place = ".".join(words[:count])
        found = vars(sys.modules.get(place, sys)).get(top)
        if found is not None and found is vars(module).get(top) and is_public_module(place):
            return name if place == "builtins" else f"__import__({place!r}, fromlist='_').{name}"
    return ""


def _import_name(module: ModuleType) -> str:
    if module.__name__ != "__main__":
        return module.__name__
    stem = os.path.basename(vars(module).get("__file__", "__main__")).partition(".")[0]
    name = module.__spec__.name if module.__spec__ else stem
    sys.modules.setdefault(name, module)
    return name


def _is_given(field: dataclasses.Field[Any], owner: Any) -> bool:
    value = getattr(owner, field.name, None)
    factory: object = field.default_factory
    is_empty = factory is type(value) and not value
    if not field.init or is_empty or value is field.default:
        return False
    if not is_public(field.name):
        raise NoRecipe
    return True


def _beginning(path: pathlib.Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MOST_BYTES) + file.readline(_MOST_BYTES)


class Origins(Recipes):
    def __init__(self, entries: Entries, report: Callable[[object], None]) -> None:
        super().__init__({})
        self._is_test, self._is_own = entries.test_path, entries.modules.__contains__
        self._named = entries.named
        self._report = report
        self._known: dict[int, tuple[Any, Any, int]] = {}  # each object, its recipe and its size
        self._heads: set[tuple[str, str]] = set()
        self._scratch = os.environ.get("TMPDIR", HOLE)
        # The last calls of functions that return nothing, and so may have set something up.
        self.prelude: list[Any] = []
        self._size = 0
        self._closed = True

    def call(self, entry: EntryPoint, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Its recipe, or None. An argument that has none stays the one that was given."""
        self._size, self._closed = 0, True
        given: list[tuple[int | str, Any]] = list(enumerate(args))
        if entry.kind == "closure":
            if id(entry.function) not in self._known:
                return None
            given.insert(0, ("", entry.function))
        try:
            head = self._head(entry, args)
        except NoRecipe:
            return None
        if entry.kind == "classmethod" or entry.is_constructor:
            del given[0]
        parts = [self._argument(*pair) for pair in (*given, *kwargs.items())]
        if entry.kind == "property":
            return ["form", head, parts]
        self._report_defaults(entry, head, max(0, len(args) - len(given)))
        places = [HOLE] * (len(given) - head.count(HOLE))
        places += [f"{k}={HOLE}" if k.isidentifier() else f"**{{{k!r}: {HOLE}}}" for k in kwargs]
        return ["form", f"{head}({', '.join(places)})", parts]

    @property
    def size(self) -> int:
        """Of the last call's recipe. It is 0 where that needs the arguments that were given."""
        return self._closed * (self._size + 1)

    def note(
        self, entry: EntryPoint, args: tuple[Any, ...], call: Any, size: int, result: Any
    ) -> None:
        """Remembers the call as the origin of what it made, or as a step in its object's."""
        if entry.is_constructor:
            self._remember(args[0], call, size)
        elif type(result) not in _PLAIN and id(result) not in self._known:
            self._remember(result, call, size)
        elif type(result) in (list, tuple) and result and type(result[0]) not in _PLAIN:
            for place, item in enumerate(result[:_ITEMS_WITH_ORIGIN]):
                if id(item) not in self._known and type(item) not in _PLAIN:
                    self._remember(item, ["form", f"{HOLE}[{place}]", [call]], size)
        elif result is None and entry.kind == "function" and size < _SMALL:
            self.prelude = [*(c for c in self.prelude if c[1] != call[1]), call][-_MOST_PRELUDE:]
        elif entry.kind == "method" and id(args[0]) in self._known and entry.name[0] != "_":
            made = self._known[id(args[0])][1]
            made, steps = (made[2][0], made[2][1][2]) if made[0] == "steps" else (made, [])
            if len(steps) < _MOST_STEPS:
                steps = [*steps, ["form", call[1][1:], call[2][1:]]]
                self._remember(args[0], ["steps", "", [made, ["list", "", steps]]], size)

    def _remember(self, value: Any, recipe: Any, size: int) -> None:
        self._known[id(value)] = value, recipe, size
        if len(self._known) > _MOST_OBJECTS:
            del self._known[next(iter(self._known))]

    def _head(self, entry: EntryPoint, args: tuple[Any, ...]) -> str:
        if entry.kind == "function":
            named = public_name(entry.function) if entry.function.__name__ == entry.name else ""
            module = f"__import__({_import_name(entry.owner)!r}, fromlist='_')"
            return named or f"{module}.{entry.name}"
        if entry.kind == "closure":
            return f"{HOLE}.__call__"
        if entry.kind == "staticmethod":
            return f"{self._name(entry.owner)}.{entry.name}"
        if not args:
            raise NoRecipe
        if entry.kind == "classmethod":
            return f"{self._name(args[0])}.{entry.name}"
        return self._name(type(args[0])) if entry.is_constructor else f"{HOLE}.{entry.name}"

    def _name(self, thing: Any) -> str:
        file = getattr(sys.modules.get(thing.__module__), "__file__", None) or "<>"
        if self._is_test(file) or not (name := public_name(thing)):
            raise NoRecipe
        return name

    def _argument(self, key: int | str, value: Any) -> Any:
        size = self._size
        try:
            return self.of(value)
        except (NoRecipe, RecursionError, OSError, ValueError):
            self._size, self._closed = size, False
            return ["form", f"{GIVEN}[{key!r}]", []]

    def of(self, value: Any) -> Any:
        kind = type(value)
        self._size += self._known[id(value)][2] if id(value) in self._known else 1
        if self._size > _MOST_PARTS or (kind is int and value.bit_length() > _MOST_PARTS):
            raise NoRecipe
        if kind is str and self._scratch in value:
            raise NoRecipe
        if kind is str or kind is bytes:
            return super().of(value[:_LONGEST_TEXT])
        if kind in (list, tuple, set, frozenset, dict) and len(value) > _MOST_ITEMS:
            return super().of(kind(islice(value.items() if kind is dict else value, _MOST_ITEMS)))
        if id(value) in self._known:
            return self._known[id(value)][1]
        return self._object(value) if kind not in _PLAIN else super().of(value)

    def _object(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, (type, FunctionType)):
            return ["form", self._name(value), []]
        if id(value) in self._named and not issubclass(kind, (tuple, pathlib.Path)):
            module, name, _ = self._named[id(value)]
            return ["form", f"__import__({_import_name(module)!r}, fromlist='_').{name}", []]
        if issubclass(kind, enum.Enum) and str(value.name).isidentifier():
            return ["form", f"{self._name(kind)}.{value.name}", []]
        if is_client(kind):
            apps = [self.of(getattr(value, n)) for n in ("app", "application") if hasattr(value, n)]
            return ["form", f"{self._name(kind)}({holes(len(apps))})", apps]
        if issubclass(kind, pathlib.Path):
            return self._path(value)
        if kind is io.StringIO or kind is io.BytesIO:
            content = [] if value.closed or value.tell() else [self.of(value.getvalue())]
            return ["form", f"__import__('io').{kind.__name__}({HOLE * len(content)})", content]
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return ["form", f"{self._name(kind)}({holes(len(value))})", list(map(self.of, value))]
        if dataclasses.is_dataclass(kind):
            names = [field.name for field in dataclasses.fields(kind) if _is_given(field, value)]
            places = ", ".join(f"{name}={HOLE}" for name in names)
            parts = [self.of(getattr(value, name, None)) for name in names]
            return ["form", f"{self._name(kind)}({places})", parts]
        return self._constructed(value) if self._is_own(kind.__module__) else super().of(value)

    def _constructed(self, value: Any) -> Any:
        """Where an object holds little more than its constructor's arguments, under their names."""
        kind, parts = type(value), {}
        if not is_plain(kind):
            raise NoRecipe
        state = {name.lstrip("_"): part for name, part in stored_state(value).items()}
        for name, parameter in signature_of(kind).parameters.items():
            is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if not is_named or (name not in state and parameter.default is parameter.empty):
                raise NoRecipe
            if (part := state.pop(name, parameter.default)) is not parameter.default:
                parts[name] = self.of(part)
        if any(type(part) not in _PLAIN or part for part in state.values()):
            raise NoRecipe
        places = ", ".join(f"{name}={HOLE}" for name in parts)
        return ["form", f"{self._name(kind)}({places})", list(parts.values())]

    def _path(self, path: pathlib.Path) -> Any:
        """A file's first lines, or those of a folder's first files."""
        if path.is_file() and path.suffix[1:].isalnum():
            return self.of_file(path.suffix, _beginning(path))
        files = sorted(filter(pathlib.Path.is_file, path.iterdir())) if path.is_dir() else []
        if not files:
            raise NoRecipe
        contents = ((f.name, self.of_content(f.suffix, _beginning(f))) for f in files[:_MOST_FILES])
        return [*self.of_file("", b"")[:2], [dict_recipe(list(contents))]]

    def _report_defaults(self, entry: EntryPoint, head: str, implicit: int) -> None:
        if (head, entry.label) in self._heads:
            return
        self._heads.add((head, entry.label))
        parameters = list(signature_of(entry.function).parameters.values())[implicit:]
        plain = [
            (each.name, place if each.kind != each.KEYWORD_ONLY else _MOST_PARTS, each.default)
            for place, each in enumerate(parameters)
            if type(each.default) in _SCALARS and is_public(each.name)
        ]
        if plain:
            self._report(Defaults(head, plain))
