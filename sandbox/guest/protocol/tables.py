"""The schema of a data frame, a series or a CSV file. It is the text of a "table" node."""

from __future__ import annotations

import functools
import json
from typing import Any, NamedTuple


class Column(NamedTuple):
    name: Any  # a scalar
    dtype: str  # as pandas names it; empty for what pandas makes of texts
    categories: list[Any] | None = None
    ordered: bool = False


class Schema(NamedTuple):
    kind: str  # DataFrame, Series or csv
    pandas: str  # the expression that reaches that module
    columns: list[Column]
    is_indexed: bool = False  # whether the first column is the index

    @property
    def text(self) -> str:
        return json.dumps(self)


@functools.lru_cache
def schema_of(text: str) -> Schema:
    kind, pandas, columns, is_indexed = json.loads(text)
    return Schema(kind, pandas, [Column(*column) for column in columns], is_indexed)
