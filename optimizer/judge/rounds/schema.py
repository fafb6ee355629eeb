"""A workload's data in words that hold none of its values."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from optimizer.inputs.worlds.tables import MOST_ROWS
from optimizer.judge.commands.reading import Reading
from optimizer.source.analysis.index import Index

_MOST_TABLES = 12


def described(reading: Reading, index: Index) -> str:
    """Only the columns that the source names, since a file's first row need not be a header."""
    return "\n".join([*_tables(reading, index)][:_MOST_TABLES])


def _tables(reading: Reading, index: Index) -> Iterator[str]:
    for file in reading.data:
        for table in (each for each in file.tables if each.rows):
            name = f"{file.path} {table.name}" if table.is_typed else file.path
            rows = f"{len(table.rows):,}{' or more' * (len(table.rows) == MOST_ROWS)} rows"
            columns = ", ".join(
                f"{column} ({_kinds(values)}, {len(values):,} distinct)"
                for column, values in table.columns.items()
                if column.isidentifier() and index.mentions(column)
            )
            yield f"{name}: {rows}{f' with {columns}' * bool(columns)}"


def _kinds(values: Sequence[object]) -> str:
    return " or ".join(sorted(set(map(_kind, values))))


def _kind(value: object) -> str:
    if value is None or value == "":
        return "missing"
    for number in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return type(number(str(value))).__name__
    return type(value).__name__
