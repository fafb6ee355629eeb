"""A table is a data frame, a series or a CSV file. Its rows vary, and its schema does not."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from itertools import count, islice

from optimizer.inputs.recipes import Node, Recipe
from sandbox.guest.protocol.shapes import BOOL, FLOAT, NONE, STR, Shape, form, of, union
from sandbox.guest.protocol.tables import Column, Schema, schema_of

_INTEGERS = re.compile(r"(u?)int(\d+)", re.IGNORECASE)
# Real columns are far from overflowing 64 bits, and so is a product of two such numbers.
_USUAL_BITS = 31
_LABELS = union([NONE, of("list", Shape("int", low=0, high=10**6))])


def table_shape(schema: Schema, seen: Sequence[Shape] = (), largest: int = 0) -> Shape:
    """`seen` is the shape of each column's examples, and `largest` their largest integer."""
    shown = seen or [STR] * len(schema.columns)
    cells = [
        _cell(column, each, largest) for column, each in zip(schema.columns, shown, strict=True)
    ]
    rows = of("list", Shape("tuple", "record", tuple(cells)))
    has_labels = schema.kind != "csv" and not schema.is_indexed
    return Shape("table", schema.text, (rows, _LABELS if has_labels else NONE))


def _cell(column: Column, seen: Shape, largest: int) -> Shape:
    """A cell may be missing, wherever its column's type can say so."""
    dtype = column.dtype.lower()
    if found := _INTEGERS.match(dtype):
        bits = min(int(found[2]) - (not found[1]), max(_USUAL_BITS, largest.bit_length()))
        present = Shape("int", low=0 if found[1] else -(2**bits), high=2**bits - 1)
    elif column.categories is not None:
        present = union([form(repr(each)) for each in column.categories] or [NONE])
    else:
        starts = {"float": FLOAT, "bool": BOOL, "datetime": Shape("datetime")}
        present = next((shape for start, shape in starts.items() if dtype.startswith(start)), seen)
    is_complete = column.dtype == "bool" or (found and column.dtype.islower())
    return present if is_complete else union([STR if present == NONE else present, NONE])


def rows_of(table: Node) -> list[tuple[Recipe, ...]]:
    rows = table.parts[0]
    return [row.parts for row in rows.parts if isinstance(row, Node)]  # type: ignore[union-attr]


def as_csv(table: Node) -> str:
    text = io.StringIO()
    header = [column.name for column in schema_of(table.text).columns]
    csv.writer(text, lineterminator="\n").writerows([header, *rows_of(table)])
    return text.getvalue()


def as_pandas(table: Node, write: Callable[[Recipe], str]) -> str:
    """The code that builds it."""
    schema, rows = schema_of(table.text), rows_of(table)
    pandas, built = schema.pandas, []
    for place, column in enumerate(schema.columns):
        cells = write(Node("list", "", tuple(row[place] for row in rows)))
        dtype = repr(column.dtype) if column.dtype else f"{pandas}.Series(['']).dtype"
        if column.categories is not None:
            dtype = f"{pandas}.CategoricalDtype({column.categories!r}, {column.ordered})"
        built.append((column.name, f"{cells}, dtype={dtype}"))
    index = ""
    if schema.is_indexed:
        name, cells = built.pop(0)
        index = f".set_axis({pandas}.Index({cells}, name={name!r}))"
    elif isinstance(labels := table.parts[1], Node):
        index = f".set_axis({write(labels.holding(_distinct(labels.parts, len(rows))))})"
    if schema.kind == "Series":
        [(name, cells)] = built
        return f"{pandas}.Series({cells}{f', name={name!r}' * (name is not None)}){index}"
    columns = ", ".join(f"{name!r}: {pandas}.Series({cells})" for name, cells in built)
    return f"{pandas}.DataFrame({{{columns}}}){index}"


def _distinct(labels: Sequence[Recipe], length: int) -> list[int]:
    """One for each row, as a filter or a sort leaves them."""
    given = [*dict.fromkeys(label for label in labels if isinstance(label, int))][:length]
    return [*given, *islice(count(max(given, default=0) + 1), length - len(given))]
