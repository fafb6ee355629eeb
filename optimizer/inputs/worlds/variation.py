"""Small cuts of a program's data, and variations of them that keep its schema."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from random import Random
from typing import Any

from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.worlds import cells
from optimizer.inputs.worlds.tables import MOST_ROWS, DataTable, Link, Row, World

# A cut starts from this many rows of a table. Few rows tie often, and run quickly.
_CUT_SIZES = (1, 2, 3, 5, 8, 12)
# A table this small is often one of rates or settings, which the program needs whole.
_SMALL_TABLE = 12
_MOST_RELATED = 6
# Variations are stacked, since a run costs far more than making one. Each may spoil the world.
_STACKS = (1, 1, 2, 2, 3, 4, 6)
_VARIABLE_SHARE = 0.08
# In POSIX form, since a sandbox may have no zone files: with summer time, and on a half hour.
_TIME_ZONES = ("EST5EDT,M3.2.0,M11.1.0", "IST-5:30", "NZST-12NZDT,M9.5.0,M4.1.0/3")
# Of a column's values, this share must be found in another table's key for them to be linked.
_LINKED_SHARE = 0.5


def link_by_name(tables: Sequence[DataTable]) -> None:
    """Files declare no links, so `customer_id` is matched with a key `customer_id` or `id`."""
    for child, parent in permutations((t for t in tables if not t.is_typed), 2):
        for column, values in child.columns.items():
            key = (
                "id" if column.lower().endswith("_id") and column not in parent.columns else column
            )
            if len(parent.columns.get(key, ())) == len(parent.rows) and not key.isdigit():
                found = sum(bool(parent.having(key, value)) for value in values)
                if found >= _LINKED_SHARE * len(values):
                    child.links.append(Link(column, parent, key))


@dataclass
class WorldVariation:
    tables: Sequence[DataTable]
    variables: Sequence[str]  # those that the program looks up
    literals: Literals
    random: Random

    def cut(self) -> World:
        """A few neighbouring rows of each table, with those that they refer to."""
        world = World({})
        # Now and then only the largest table is cut, for a program that needs the others whole.
        largest = max((len(table.rows) for table in self.tables), default=0)
        whole = self.random.choice(
            (0, _SMALL_TABLE, _SMALL_TABLE, _SMALL_TABLE, min(largest - 1, 500))
        )
        for table in self.tables:
            is_whole = len(table.rows) <= whole and len(table.rows) < largest
            size = len(table.rows) if is_whole else self.random.choice(_CUT_SIZES)
            start = self.random.randint(0, max(0, len(table.rows) - size))
            world = world.with_rows(table, table.rows[start : start + size])
        return _with_linked_rows(world)

    def varied(self, world: World) -> World:
        steps, weights = zip(*_ROW_VARIATIONS, strict=True)
        for _ in range(self.random.choice(_STACKS)):
            filled = [table for table, rows in world.rows.items() if rows]
            if not filled or self.random.random() < _VARIABLE_SHARE:
                world = self._with_a_variable(world)
            else:
                [step] = self.random.choices(steps, weights)
                world = step(self, world, self.random.choice(filled))
        return world

    def with_gaps(self, world: World) -> Iterator[World]:
        """A value missing from each column in turn, which chance would take long to try."""
        for table, rows in world.rows.items():
            for column, nothing in table.missing.items() if rows else ():
                gap = {**rows[-1], column: nothing}
                yield _with_linked_rows(world.with_rows(table, [*rows[:-1], gap]), only_typed=True)

    def of_size(self, world: World, size: int) -> Iterator[World]:
        """For each kind of table, just more rows than `size`: the user's own, and rows alike.

        After those alike come runs that each differ in one column, which a sample would miss.
        """
        kinds = {tuple(table.columns): table for table in reversed(self.tables) if table.rows}
        for table in kinds.values():
            first = (world.rows[table] or table.rows)[0]
            rows = [first] * (size + 1)
            for column in (each for each in first if each not in table.unique):
                rows += [{**first, column: max(table.columns[column], key=_rank)}] * (size // 4)
            rows = [_with_fresh_keys(table, row, n) for n, row in enumerate(rows[:MOST_ROWS])]
            yield _with_linked_rows(world.with_rows(table, rows))
            if len(table.rows) > size:
                yield _with_linked_rows(world.with_rows(table, table.rows[: size + 1]))

    def _with_a_variable(self, world: World) -> World:
        name = self.random.choice(["TZ", *self.variables])
        named = [str(value) for value in (*self.literals.texts, *self.literals.numbers)]
        values = [["1", "0", "", "true"], [text for text in named if text.isprintable()] or ["2"]]
        value = self.random.choice(_TIME_ZONES if name == "TZ" else self.random.choice(values))
        return World(world.rows, {**world.variables, name: value})

    def repeat(self, world: World, table: DataTable) -> World:
        return self._inserted(world, table, self.random.choice(world.rows[table]))

    def copy_and_change(self, world: World, table: DataTable) -> World:
        row = self._changed(world, table, self.random.choice(world.rows[table]))
        return self._inserted(world, table, row)

    def change(self, world: World, table: DataTable) -> World:
        return self._replaced(world, table, lambda row: self._changed(world, table, row))

    def tie(self, world: World, table: DataTable) -> World:
        """Some of one row's values, in other rows."""
        model = self.random.choice(world.rows[table])
        free = [column for column in model if column not in table.unique]
        tied = self.random.sample(free, min(len(free), self.random.randint(1, 2)))
        share = self.random.choice((0.3, 1))
        rows = [
            {c: model[c] if c in tied else value for c, value in row.items()}
            if self.random.random() < share
            else row
            for row in world.rows[table]
        ]
        return world.with_rows(table, rows)

    def blank(self, world: World, table: DataTable) -> World:
        def blanked(row: Row) -> Row:
            columns = [column for column in row if column in table.missing]
            column = self.random.choice(columns or [""])
            return {**row, column: table.missing[column]} if columns else row

        return self._replaced(world, table, blanked)

    def drop(self, world: World, table: DataTable) -> World:
        share = self.random.choice((0.3, 0.3, 0.7, 1))
        return world.with_rows(
            table, [r for r in world.rows[table] if self.random.random() > share]
        )

    def reorder(self, world: World, table: DataTable) -> World:
        return world.with_rows(table, self.random.sample(world.rows[table], len(world.rows[table])))

    def add_related(self, world: World, table: DataTable) -> World:
        """More of the user's rows, that share a value with one of these or refer to it."""
        row = self.random.choice(world.rows[table])
        ways = [(table, column, value) for column, value in row.items()]
        for child in self.tables:
            ways += [(child, k.column, row.get(k.key)) for k in child.links if k.table is table] * 3
        if not ways:
            return world
        other, column, value = self.random.choice(ways)
        new = [each for each in other.having(column, value) if each not in world.rows[other]]
        return _with_linked_rows(world.with_rows(other, [*world.rows[other], *new[:_MOST_RELATED]]))

    def _changed(self, world: World, table: DataTable, row: Row) -> Row:
        """With another value in one cell. The variation is drawn first, so each has its turn."""
        linked = {link.column for link in table.links} if table.is_typed else set()
        choices = []
        for fits, vary, weight in cells.VARIATIONS:
            fixed = (
                table.unique
                if vary is cells.from_another_row
                else table.unique | table.flags | linked
            )
            if columns := [column for column in row if column not in fixed and fits(row[column])]:
                choices += [(vary, columns)] * weight
        if not choices:
            return row
        vary, columns = self.random.choice(choices)
        column = self.random.choice(columns)
        near = list(self.random.choice(world.rows[table]).values())
        others = [
            each[column]
            for each in world.rows[table]
            if each.get(column, row[column]) != row[column]
        ]
        others = others if others and self.random.getrandbits(1) else list(table.columns[column])
        cell = cells.Cell(row[column], others, near, table.is_typed, self.literals)
        return {**row, column: vary(cell, self.random)}

    def _inserted(self, world: World, table: DataTable, row: Row) -> World:
        rows = list(world.rows[table])
        fresh = _with_fresh_keys(table, row, self.random.randrange(MOST_ROWS))
        rows.insert(self.random.choice((len(rows), self.random.randint(0, len(rows)))), fresh)
        return _with_linked_rows(world.with_rows(table, rows), only_typed=True)

    def _replaced(self, world: World, table: DataTable, change: Callable[[Row], Row]) -> World:
        rows = list(world.rows[table])
        place = self.random.randrange(len(rows))
        rows[place] = change(rows[place])
        return _with_linked_rows(world.with_rows(table, rows), only_typed=True)


# With their weights.
_ROW_VARIATIONS = (
    (WorldVariation.change, 6),
    (WorldVariation.copy_and_change, 5),
    (WorldVariation.repeat, 3),
    (WorldVariation.tie, 2),
    (WorldVariation.add_related, 2),
    (WorldVariation.drop, 2),
    (WorldVariation.reorder, 1),
    (WorldVariation.blank, 1),
)


def _with_linked_rows(world: World, only_typed: bool = False) -> World:
    rows = {table: list(some) for table, some in world.rows.items()}
    keys: dict[tuple[DataTable, str], set[str]] = {}
    pending = [(t, row) for t in rows if t.is_typed or not only_typed for row in rows[t]]
    for table, row in pending:
        for column, parent, key in table.links:
            if parent in rows:
                if (parent, key) not in keys:
                    keys[parent, key] = {str(each.get(key)) for each in rows[parent]}
                if (value := str(row.get(column))) not in keys[parent, key]:
                    keys[parent, key].add(value)
                    rows[parent] += parent.having(key, value)
                    pending += [(parent, each) for each in parent.having(key, value)]
    return World({table: tuple(some) for table, some in rows.items()}, world.variables)


def _with_fresh_keys(table: DataTable, row: Row, number: int) -> Row:
    def fresh(value: Any) -> Any:
        if isinstance(value, str):
            return f"{value[:-4]}{number:04x}"
        return value + MOST_ROWS + number if isinstance(value, int) else value

    return {**row, **{c: fresh(row[c]) for c in table.unique}} if table.unique else row


def _rank(value: Any) -> tuple[bool, float, int, str]:
    """Numbers by their value, and texts so that `120ms` comes after `95ms`."""
    number = float(value) if cells.is_number(value) else 0
    return value is not None, number, len(str(value)), str(value)
