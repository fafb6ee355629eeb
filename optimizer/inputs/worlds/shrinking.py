"""Simpler worlds: fewer rows and variables, and less of the user's own text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from string import ascii_lowercase

from optimizer.inputs.worlds.cells import is_text
from optimizer.inputs.worlds.tables import DataTable, Rows, World

# A table is cut into at most this many parts, to try without each. More would take too many runs.
_MOST_PARTS = 16


def smaller(world: World) -> Iterator[World]:
    """The boldest first."""
    for name in world.variables:
        yield World(world.rows, {k: v for k, v in world.variables.items() if k != name})
    tables = sorted(world.rows, key=lambda table: -len(world.rows[table]))
    for table in tables:
        yield from (
            world.with_rows(table, rows) for rows in _without_a_run(table, world.rows[table])
        )
    parts = 1
    while parts <= _MOST_PARTS:
        for table in tables:
            rows = world.rows[table]
            if len(rows) > parts // 2:
                size = -(-len(rows) // parts)
                for start in range(0, len(rows), size):
                    yield world.with_rows(table, rows[:start] + rows[start + size :])
        parts *= 2


def common(worlds: Sequence[World]) -> World:
    """Only what all of these have kept, of the world that each was made from."""
    first, *others = worlds
    for other in others:
        rows = {table: _kept(some, other.rows[table]) for table, some in first.rows.items()}
        first = World(rows, dict(first.variables.items() & other.variables.items()))
    return first


def _kept(rows: Rows, others: Rows) -> Rows:
    left, kept = Counter(map(id, others)), []
    for row in rows:
        left[id(row)] -= 1
        kept += [row] * (left[id(row)] >= 0)
    return tuple(kept)


def _without_a_run(table: DataTable, rows: Rows) -> Iterator[Rows]:
    """Where there are many rows in a few runs of equal ones."""
    alike = groupby(
        rows, lambda row: [v for column, v in row.items() if column not in table.unique]
    )
    runs = [tuple(run) for _, run in alike]
    if 1 < len(runs) <= _MOST_PARTS < len(rows):
        for place in range(len(runs)):
            yield tuple(row for run in (*runs[:place], *runs[place + 1 :]) for row in run)


def texts_by_column(world: World) -> list[list[str]]:
    """Those that may tell of a person or a thing."""
    found = [
        list(dict.fromkeys(row[column] for row in rows if is_text(row.get(column)) and row[column]))
        for table, rows in world.rows.items()
        for column in table.columns
        if not table.holds_kinds(column)
    ]
    return [texts for texts in found if 0 < len(texts) <= len(ascii_lowercase)]


def without_texts(world: World, texts: list[str]) -> World:
    """Each becomes a letter wherever it stands, so that ties, links and their order remain."""
    letters = dict(zip(sorted(texts), ascii_lowercase, strict=False))
    rows = {
        table: tuple(
            {c: letters.get(v, v) if isinstance(v, str) else v for c, v in row.items()}
            for row in some
        )
        for table, some in world.rows.items()
    }
    return World(rows, world.variables)
