"""New inputs, made of the parts of the run's inputs."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from hypothesis import strategies as st

# With fewer different values than this, a place may take only those, as a Literal does.
_OPEN_ENDED = 12
# A number may be a size, and a huge one can exhaust memory before any timer stops the call.
_LARGEST_NEW_INT, _LARGEST_ARGUMENT = 1_000, 1_000_000
# New calls are small, so that hundreds take seconds.
_LONGEST_MODEL, _MOST_ITEMS = 1_000, 12


def calls_like(calls: list[str]) -> st.SearchStrategy[str]:
    """It needs no annotations, and builds objects as the calls do."""
    trees = [ast.parse(call) for call in calls if len(call) <= _LONGEST_MODEL]
    if trees := [tree for tree in trees if not _has_huge_argument(tree)]:
        return _like(trees).map(lambda tree: ast.unparse(ast.fix_missing_locations(tree)))
    return st.sampled_from(calls)


def _has_huge_argument(tree: ast.Module) -> bool:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    arguments = (each for call in calls for each in (*call.args, *(k.value for k in call.keywords)))
    values = (each.value for each in arguments if isinstance(each, ast.Constant))
    return any(type(value) is int and value > _LARGEST_ARGUMENT for value in values)


def _like(parts: Iterable[Any]) -> st.SearchStrategy[Any]:
    """What could stand where these stood: nodes, lists of them, or a node's plain fields."""
    groups = defaultdict(list)
    for part in parts:
        groups[_form(part)].append(part)
    return st.one_of([_like_one_form(group) for group in groups.values()])


def _form(part: Any) -> object:
    """All of it but its constants' values and its collections' items."""
    match part:
        case ast.Constant(value):
            return type(value)
        case ast.List() | ast.Set() | ast.Dict():
            return type(part)
        case ast.AST():
            return type(part), *(_form(field) for _, field in ast.iter_fields(part))
        case list():
            return tuple(map(_form, part))
    return part


def _like_one_form(parts: list[Any]) -> st.SearchStrategy[Any]:
    match first := parts[0]:
        case ast.Constant():
            return _values_like([part.value for part in parts]).map(ast.Constant)
        case ast.List() | ast.Set():
            return _items_like([part.elts for part in parts]).map(type(first))
        case ast.Dict():
            rows = [list(map(list, zip(part.keys, part.values, strict=True))) for part in parts]
            return _items_like(rows).map(
                lambda new: ast.Dict([key for key, _ in new], [value for _, value in new])
            )
        case ast.AST():
            fields = {name: _like(getattr(part, name) for part in parts) for name in first._fields}
            return st.builds(type(first), **fields)
        case list():
            return st.tuples(*map(_like, zip(*parts, strict=True))).map(list)
    return st.just(first)


def _items_like(rows: list[list[Any]]) -> st.SearchStrategy[Any]:
    lengths = {len(row) for row in rows}
    # Where all had one length, that may be part of the type.
    most = max(lengths) if len(lengths) == 1 else max(_MOST_ITEMS, min(lengths))
    items = _like(item for row in rows for item in row)
    return st.lists(items, min_size=min(lengths), max_size=most) if most else st.just([])


def _values_like(values: list[Any]) -> st.SearchStrategy[Any]:
    known = list({ascii(value): value for value in values}.values())
    seen, kind = st.sampled_from(known), type(known[0])
    if len(known) < _OPEN_ENDED:
        return seen
    if kind is int and min(known) < _LARGEST_NEW_INT:
        return st.integers(min(known), min(max(known), _LARGEST_NEW_INT)) | seen
    if kind is float:
        return st.floats(min(known), max(known)) | seen
    if kind is str and "" in known:
        return st.text(sorted(set("".join(known))), max_size=max(map(len, known))) | seen
    return seen
