"""Turns example calls into recipes, so that the host can vary and grow them.

A recipe is a JSON scalar or `[kind, text, parts]`, with the kinds of shapes.
"""

from __future__ import annotations

import ast
import collections
import csv
import datetime
import decimal
import json
import pathlib
from contextlib import suppress
from typing import Any

from ..load.subject import Subject
from ..observe.calls import limit_time
from ..protocol.shapes import HOLE, INNER, Captured
from ..values.naming import name_of
from ..values.signatures import signature_of
from .moments import moment_recipe
from .tables import is_table, of_csv, of_pandas

_SECONDS = 10.0
# A larger table or file is used as it is, since varying it would be slow.
_MOST_CELLS, _MOST_BYTES = 50_000, 200_000
_JSON = "__import__('json').dumps({}, ensure_ascii=False)"
_JSON_LINES = f"''.join({_JSON.format('row')} + '\\n' for row in {HOLE})"
_SEQUENCES = {ast.List: "list", ast.Tuple: "tuple", ast.Set: "set"}


class NoRecipe(Exception):
    pass


def capture(subject: Subject, text: str, exact: bool = False) -> Captured:
    limit_time(_SECONDS)
    try:
        arguments = _Capture(subject, exact).call(text)
        json.dumps(arguments)  # refuses a very long integer
    except Exception as error:
        return Captured({}, f"{type(error).__name__}: {error}")
    return Captured(arguments)


class _Capture:
    def __init__(self, subject: Subject, exact: bool) -> None:
        self._subject, self._exact = subject, exact
        self._namespace = subject.namespace
        self._value = Recipes(subject.namespace).of

    def call(self, text: str) -> dict[str, Any]:
        subject = self._subject
        node = ast.parse(text.strip(), mode="eval").body
        head = node.func if isinstance(node, ast.Call) and subject.kind != "property" else node
        if getattr(head, "id", getattr(head, "attr", None)) != subject.name:
            raise ValueError(f"it is not a call of {subject.name}")
        self._evaluate(head if subject.kind != "property" else ast.Constant(None))
        args = []
        if subject.kind in ("method", "property") and isinstance(head, ast.Attribute):
            if not isinstance(self._evaluate(head.value), type):
                args.append(self._expression(head.value))
            if subject.kind == "property":
                return bind(subject, args, {})
        assert isinstance(node, ast.Call), "it is not a call"
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                args += map(self._value, self._evaluate(argument.value))
            else:
                args.append(self._expression(argument))
        kwargs = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                kwargs.update({k: self._value(v) for k, v in self._evaluate(keyword.value).items()})
            else:
                kwargs[keyword.arg] = self._expression(keyword.value)
        return bind(subject, args, kwargs)

    def _evaluate(self, node: ast.expr) -> Any:
        return eval(ast.unparse(node), self._namespace)

    def _file(self, path: pathlib.Path) -> Any:
        """A copy of one of the project's files, so that what it holds can vary."""
        file = pathlib.Path(self._subject.project, path).resolve()
        if not self._subject.owns(str(file)) or not file.is_file():
            raise NoRecipe
        if file.stat().st_size > _MOST_BYTES or not file.suffix[1:].isalnum():
            raise NoRecipe
        data = file.read_bytes()
        *path_recipe, [content] = Recipes(self._namespace).of_file(file.suffix, data)
        if self._exact and isinstance(content, list) and content[0] != "bytes":
            content = ["form", repr(data.decode()), []]
        return [*path_recipe, [content]]

    def _expression(self, node: ast.expr) -> Any:
        try:
            value = self._evaluate(node)
            return self._file(value) if isinstance(value, pathlib.Path) else self._value(value)
        except NoRecipe:
            pass
        parts = (
            [*getattr(node, "elts", ()), *getattr(node, "args", ())]
            if not isinstance(node, ast.Lambda)
            else []
        )
        if any(isinstance(part, ast.Starred) for part in parts):
            return ["form", ast.unparse(node), []]
        if type(node) in _SEQUENCES:
            return [_SEQUENCES[type(node)], "", [self._expression(part) for part in parts]]
        if isinstance(node, ast.Dict) and all(node.keys):
            pairs = zip(filter(None, node.keys), node.values)
            return dict_recipe([(self._expression(k), self._expression(v)) for k, v in pairs])
        if isinstance(node, ast.Call) and all(keyword.arg for keyword in node.keywords):
            places = [HOLE] * len(parts) + [f"{keyword.arg}={HOLE}" for keyword in node.keywords]
            parts += [keyword.value for keyword in node.keywords]
            text = f"{ast.unparse(node.func)}({', '.join(places)})"
            return ["form", text, [self._expression(part) for part in parts]]
        if isinstance(node, ast.Lambda):
            return ["function", ast.unparse(node), []]
        return ["form", ast.unparse(node), []]


def bind(subject: Subject, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The recipes of a call's arguments, by the names of their parameters."""
    if subject.kind == "property":
        return {"self": args[0]}
    bound = dict(signature_of(subject.function).bind(*args, **kwargs).arguments)
    for name, value in bound.items():
        if isinstance(value, tuple):
            bound[name] = ["tuple", "", list(value)]
        elif isinstance(value, dict):
            bound[name] = dict_recipe(list(value.items()))
    return bound


class Recipes:
    """Writes the recipes of built-in values. Raises NoRecipe for the others."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace

    def of(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is bytes:
            return ["bytes", value.hex(), []]
        if kind in (list, tuple, set, frozenset):
            return [kind.__name__, "", [self.of(item) for item in value]]
        if kind is dict:
            return dict_recipe([(self.of(k), self.of(v)) for k, v in value.items()])
        if kind is decimal.Decimal:
            return ["form", f"{name_of(kind, self.namespace)}({HOLE})", [str(value)]]
        if kind is collections.deque and value.maxlen is None:
            return ["form", f"{name_of(kind, self.namespace)}({HOLE})", [self.of(list(value))]]
        if kind.__name__ == "ndarray" and value.ndim and value.dtype.kind in "biuf":
            numpy = name_of(__import__("numpy"), self.namespace)
            text = f"{numpy}.array({HOLE}, dtype={value.dtype.name!r})"
            return ["form", text, [self.of(value.tolist())]]
        if recipe := self._library_value(value):
            return recipe
        raise NoRecipe

    def of_file(self, suffix: str, data: bytes) -> Any:
        """A path, behind which a file holds this."""
        kind = name_of(pathlib.Path, self.namespace)
        return ["file", f"{kind}('{INNER}{suffix}')", [self.of_content(suffix, data)]]

    def of_content(self, suffix: str, data: bytes) -> Any:
        content = self.of(data)
        with suppress(ValueError, csv.Error):
            content = text = data.decode()
            if suffix == ".json":
                content = ["form", _JSON.format(HOLE), [self.of(json.loads(text))]]
            elif suffix in (".jsonl", ".ndjson"):
                rows = [json.loads(line) for line in text.split("\n") if line.strip()]
                content = ["form", _JSON_LINES, [self.of(rows)]]
            elif suffix == ".csv":
                content = of_csv(text) or text
        return content

    def _library_value(self, value: Any) -> Any:
        if type(value) in (datetime.date, datetime.datetime):
            return moment_recipe(value, lambda thing: name_of(thing, self.namespace))
        if is_table(type(value)):
            # Where a subclass cuts a list short, it cuts the rows as short.
            value = value.iloc[: len(self.of(list(range(min(len(value), _MOST_CELLS + 1))))[2])]
            return of_pandas(value, self.namespace) if value.size <= _MOST_CELLS else None
        return None


def dict_recipe(pairs: list[tuple[Any, Any]]) -> list[Any]:
    return ["dict", "", [["pair", "", list(pair)] for pair in pairs]]
