"""Reads a copy of a SQLite database as tables, and builds it again with other rows."""

import re
import sqlite3
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from optimizer.inputs.worlds.cells import is_text
from optimizer.inputs.worlds.tables import MOST_ROWS, DataTable, Link, Rows

HEADER = b"SQLite format 3\0"
_JOURNALS = ("-wal", "-shm", "-journal")
_SETTINGS = ("user_version", "application_id")
# Tables that the command never names, such as those of migrations, keep this many rows.
_MOST_UNUSED_ROWS = 100
_SCHEMA = (
    "SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL AND name NOT LIKE 'sqlite_%'"
)


@dataclass(frozen=True)
class Database:
    path: str
    tables: Sequence[DataTable]  # those that the command uses, and those that they are linked to
    empty: bytes  # the whole schema but its triggers, with the rows of the other tables
    triggers: Sequence[tuple[str, str]]  # their names and their SQL

    def files(self, rows: Mapping[DataTable, Rows]) -> Mapping[str, bytes | None]:
        with closing(self._built(rows)) as database:
            for _, sql in self.triggers:
                database.execute(sql)
            return {self.path: database.serialize()} | {self.path + j: None for j in _JOURNALS}

    def python(self, rows: Mapping[DataTable, Rows]) -> str:
        statements = [f"DROP TRIGGER {_quoted(name)}" for name, _ in self.triggers]
        with closing(self._built(rows)) as database:
            for table in self.tables:
                name, columns = _quoted(table.name), list(map(_quoted, table.columns))
                statements.append(f"DELETE FROM {name}")
                values = " || ', ' || ".join(f"quote({column})" for column in columns)
                statements += [
                    f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({row})"
                    for (row,) in database.execute(f"SELECT {values} FROM {name}")
                ]
            if database.execute(
                "SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"
            ).fetchone():
                statements.insert(0, "DELETE FROM sqlite_sequence")
        statements += [sql for _, sql in self.triggers]
        script = "".join(f"    {statement + ';'!r}\n" for statement in statements)
        return f"sqlite3.connect(copy / {self.path!r}).executescript(\n{script})"

    def updates(self) -> list[str]:
        """For each table, SQL that alters its numbers and texts. Its keys and its kinds stay, since
        they decide which rows are shown at all."""
        found = []
        for table in self.tables:
            fixed = table.unique | table.flags | {link.column for link in table.links}
            settings = []
            for column, values in table.columns.items():
                given, name = [each for each in values if each is not None], _quoted(column)
                if column in fixed or not given:
                    continue
                if all(type(each) in (int, float) for each in given):
                    settings.append(f"{name} = {name} + 1")
                elif all(map(is_text, given)) and not table.holds_kinds(column):
                    settings.append(f"{name} = upper({name}) || 1")
            if settings:
                found.append(f"UPDATE OR IGNORE {_quoted(table.name)} SET {', '.join(settings)}")
        return found

    def _built(self, rows: Mapping[DataTable, Rows]) -> sqlite3.Connection:
        """Without the rows that break a constraint."""
        database = sqlite3.connect(":memory:", isolation_level=None)
        database.deserialize(self.empty)
        for table in self.tables:
            _insert(database, table.name, rows[table])
        deletions = [_without_orphans(table, link) for table in self.tables for link in table.links]
        while any(database.execute(deletion).rowcount for deletion in deletions):
            pass
        return database


def read_database(
    path: str, content: bytes, log: bytes | None, statements: Collection[str]
) -> Database | None:
    """`log` is its write-ahead log, and `statements` are those that the command sent."""
    used = {word.lower() for statement in statements for word in re.findall(r"\w+", statement)}
    with tempfile.TemporaryDirectory() as folder, suppress(sqlite3.Error):
        Path(folder, "copy").write_bytes(content)
        Path(folder, "copy-wal").write_bytes(log or b"")
        with closing(sqlite3.connect(Path(folder, "copy"))) as source:
            return _read(path, source, used)
    # It needs the program's own functions or extensions.
    return None


def _read(path: str, source: sqlite3.Connection, used: set[str]) -> Database | None:
    schema = source.execute(_SCHEMA).fetchall()
    # What a view or a trigger names is used with it.
    for kind, name, sql in schema:
        if kind == "trigger" or (kind == "view" and name.lower() in used):
            used |= set(re.findall(r"\w+", sql.lower()))
    tables = {name.lower(): _table(source, name) for kind, name, _ in schema if kind == "table"}
    for table in tables.values():
        keys = source.execute(f"PRAGMA foreign_key_list({_quoted(table.name)})").fetchall()
        for _, _, other, column, key, *_ in keys:
            if parent := tables.get(other.lower()):
                table.links.append(Link(column, parent, key or _primary(source, other)))
    varied = [t for name, t in tables.items() if t.rows and set(re.findall(r"\w+", name)) <= used]
    for table in varied:
        varied += {link.table: None for link in table.links if link.table not in varied}
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as empty:
        # Each table takes a page, and the whole file is sent for each world.
        empty.execute("PRAGMA page_size = 512")
        for setting in _SETTINGS:
            empty.execute(f"PRAGMA {setting} = {source.execute(f'PRAGMA {setting}').fetchone()[0]}")
        for kind, _, sql in schema:
            if kind != "trigger":
                empty.execute(sql)
        for table in tables.values():
            if table not in varied:
                _insert(empty, table.name, table.rows[:_MOST_UNUSED_ROWS])
        triggers = [(name, sql) for kind, name, sql in schema if kind == "trigger"]
        varied = [table for table in varied if table.rows]
        return Database(path, varied, empty.serialize(), triggers) if varied else None


def _table(source: sqlite3.Connection, name: str) -> DataTable:
    columns = source.execute(f"PRAGMA table_info({_quoted(name)})").fetchall()
    names = [column for _, column, *_ in columns]
    selection = f"SELECT {', '.join(map(_quoted, names))} FROM {_quoted(name)} LIMIT {MOST_ROWS}"
    keys = [[column for _, column, *_, place in columns if place]]
    for _, index, is_unique, *_ in source.execute(f"PRAGMA index_list({_quoted(name)})").fetchall():
        if is_unique:
            keys.append(
                [each[2] for each in source.execute(f"PRAGMA index_info({_quoted(index)})")]
            )
    return DataTable(
        name,
        tuple(dict(zip(names, row, strict=True)) for row in source.execute(selection)),
        {column: None for _, column, _, needed, _, place in columns if not (needed or place)},
        is_typed=True,
        unique=frozenset(key[0] for key in keys if len(key) == 1 and key[0]),
        flags=frozenset(column for _, column, kind, *_ in columns if "bool" in kind.lower()),
    )


def _primary(source: sqlite3.Connection, table: str) -> str:
    columns = source.execute(f"PRAGMA table_info({_quoted(table)})")
    return next((name for _, name, *_, place in columns if place), "rowid")


def _insert(database: sqlite3.Connection, table: str, rows: Rows) -> None:
    for row in rows:
        columns, places = ", ".join(map(_quoted, row)), ", ".join("?" * len(row))
        with suppress(sqlite3.IntegrityError, OverflowError, UnicodeError):
            insert = f"INSERT INTO {_quoted(table)} ({columns}) VALUES ({places})"
            database.execute(insert, tuple(row.values()))


def _without_orphans(table: DataTable, link: Link) -> str:
    keys = f"SELECT {_quoted(link.key)} FROM {_quoted(link.table.name)}"
    column = _quoted(link.column)
    return f"DELETE FROM {_quoted(table.name)} WHERE {column} NOT NULL AND {column} NOT IN ({keys})"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
