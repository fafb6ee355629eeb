"""Recipes for data frames, series and CSV files, which keep their columns and types."""

from __future__ import annotations

import csv
import io
import sys
from typing import Any

from ..protocol.tables import Column, Schema
from ..values.naming import name_of

_CELLS = (bool, int, float, str, type(None))


def is_table(kind: type) -> bool:
    return kind.__module__.startswith("pandas") and kind.__name__ in ("DataFrame", "Series")


def of_pandas(table: Any, namespace: dict[str, Any]) -> list[Any] | None:
    """None where a cell, a name or the index is more than a schema can say."""
    index, kind = table.index, type(table).__name__
    named = [(table.name, table)] if kind == "Series" else list(table.items())
    is_numbered = index.dtype == "int64" and index.name is None and index.is_unique
    if not is_numbered:
        named.insert(0, (index.name, index.to_series()))
    columns = [_column(name, series) for name, series in named]
    cells = [_cells(series) for _, series in named]
    names = [column.name for column in columns[not is_numbered :]]
    scalars = [[c.name for c in columns], *cells, *(c.categories or () for c in columns)]
    if not names or len(set(names)) < len(names) or table.attrs:
        return None
    if any(type(value) not in _CELLS for values in scalars for value in values):
        return None
    labels = index.tolist() if is_numbered else None
    is_default = labels is None or labels == list(range(len(index)))
    schema = Schema(kind, name_of(sys.modules["pandas"], namespace), columns, not is_numbered)
    return _recipe(schema, cells, None if is_default else ["list", "", labels])


def _column(name: Any, series: Any) -> Column:
    if series.dtype == "category":
        return Column(name, "category", series.cat.categories.tolist(), bool(series.cat.ordered))
    return Column(name, str(series.dtype))


def _cells(series: Any) -> list[Any]:
    if series.dtype == object:
        return list(series)
    is_time = series.dtype.kind == "M"
    values = (series.dt.tz_localize(None) if is_time else series).tolist()
    return [
        None if is_missing else value.isoformat() if is_time else value
        for value, is_missing in zip(values, series.isna())
    ]


def of_csv(text: str) -> list[Any] | None:
    """None unless it has a header and rows of that length."""
    header, *rows = [row for row in csv.reader(io.StringIO(text, newline="")) if row] or [[]]
    if len(header) < 2 or {len(row) for row in rows} != {len(header)}:
        return None
    dtypes, cells = zip(*map(_typed, zip(*rows)))
    return _recipe(Schema("csv", "", list(map(Column, header, dtypes))), cells, None)


def _typed(texts: tuple[str, ...]) -> tuple[str, list[Any]]:
    """As numbers, where those are written the same again."""
    for dtype, kind in (("Int64", int), ("float64", float)):
        try:
            numbers = [kind(text) if text else None for text in texts]
        except ValueError:
            continue
        if all(str(number) == text for number, text in zip(numbers, texts) if text):
            return dtype, numbers
    return "", [text or None for text in texts]


def _recipe(schema: Schema, cells: Any, labels: Any) -> list[Any]:
    rows = [["tuple", "", list(row)] for row in zip(*cells)]
    return ["table", schema.text, [["list", "", rows], labels]]
