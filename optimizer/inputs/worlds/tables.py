"""Data as tables of rows, and a world as a choice of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

# Never changed in place. A cell is text, a number, None, bytes, or what JSON can hold.
Row = Mapping[str, Any]
Rows = tuple[Row, ...]

# Enough to draw any value and any size from, and read in a few milliseconds.
MOST_ROWS = 20_000
_MOST_KINDS = 12


class Link(NamedTuple):
    """A column whose values are found in a column of another table."""

    column: str
    table: "DataTable"
    key: str


@dataclass(eq=False)
class DataTable:
    name: str  # within its file
    rows: Rows  # the user's own, or the first of them
    missing: Mapping[str, Any]  # what stands for no value, in each column that can have none
    is_typed: bool = False  # a database's: a date has one spelling, and a link always holds
    unique: frozenset[str] = frozenset()
    flags: frozenset[str] = frozenset()  # the columns that hold only 0 and 1
    links: list[Link] = field(default_factory=list)

    @cached_property
    def columns(self) -> Mapping[str, Sequence[Any]]:
        """The distinct values in each."""
        found: dict[str, dict[str, Any]] = {}
        for row in self.rows:
            for column, value in row.items():
                found.setdefault(column, {})[repr(value)] = value
        return {column: list(values.values()) for column, values in found.items()}

    def holds_kinds(self, column: str) -> bool:
        """Such as `paid` and `open`, without which a row makes no sense."""
        return len(self.columns[column]) <= _MOST_KINDS < len(self.rows)

    def having(self, column: str, value: Any) -> Rows:
        return tuple(self._by_value.get((column, str(value)), ()))

    @cached_property
    def _by_value(self) -> Mapping[tuple[str, str], list[Row]]:
        found: dict[tuple[str, str], list[Row]] = {}
        for row in self.rows:
            for column, value in row.items():
                found.setdefault((column, str(value)), []).append(row)
        return found


class DataFile(Protocol):
    @property
    def path(self) -> str:
        """From the project's root."""

    @property
    def tables(self) -> Sequence[DataTable]: ...

    def files(self, rows: Mapping[DataTable, Rows]) -> Mapping[str, bytes | None]:
        """The file with these rows, and None for any that must then go."""

    def python(self, rows: Mapping[DataTable, Rows]) -> str:
        """Statements that write the same, in the folder `copy`."""


@dataclass(frozen=True)
class World:
    rows: Mapping[DataTable, Rows]
    variables: Mapping[str, str] = field(default_factory=dict)

    def with_rows(self, table: DataTable, rows: Sequence[Row]) -> "World":
        return World({**self.rows, table: tuple(rows)}, self.variables)

    @property
    def size(self) -> int:
        return sum(map(len, self.rows.values()))
