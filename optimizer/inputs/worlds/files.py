"""Reads CSV, JSON, JSON Lines and logs as tables, and writes them again with other rows.

A file that is not understood is left as it is, and costs the search only that file.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice
from statistics import mode
from typing import Any

from optimizer.inputs.worlds.tables import MOST_ROWS, DataTable, Row, Rows

_SEPARATED = re.compile(r"\.[ct]sv$", re.IGNORECASE)
_LINES = re.compile(r"\.(jsonl|ndjson|json|log|txt|dat)(\.\d+)?$", re.IGNORECASE)
# Parsing a larger document takes longer than the search has.
_LARGEST_DOCUMENT = 16 << 20
# A JSON object with more members than this is a table by key, and not a record.
_WIDEST_RECORD = 24
_SNIFFED_LINES = 20
# The one column of a row that is no JSON object.
_WHOLE = "\0"


@dataclass(frozen=True)
class TextFile:
    path: str
    tables: Sequence[DataTable]
    lines: Callable[[Mapping[DataTable, Rows]], list[str]]

    def files(self, rows: Mapping[DataTable, Rows]) -> Mapping[str, bytes | None]:
        return {self.path: _encoded("".join(self.lines(rows)))}

    def python(self, rows: Mapping[DataTable, Rows]) -> str:
        runs = ((_encoded(line), len(list(same))) for line, same in groupby(self.lines(rows)))
        parts = [f"{line!r}{f' * {count}' * (count > 1)}" for line, count in runs]
        content = "\n    " + "\n    + ".join(parts) + "\n" if parts else 'b""'
        return f"(copy / {self.path!r}).write_bytes({content})"


def read_text_file(path: str, content: bytes) -> TextFile | None:
    if b"\0" in content or not (_SEPARATED.search(path) or _LINES.search(path)):
        return None
    text = content.decode(errors="surrogateescape")
    readers = (_separated,) if _SEPARATED.search(path) else (_json_lines, _document, _log)
    for read in readers[:2] if path.lower().endswith("json") else readers:
        with suppress(ValueError, csv.Error, RecursionError):
            found = read(path, text)
            return found if any(table.rows for table in found.tables) else None
    return None


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _first_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text, newline=""), MOST_ROWS))


def _line_end(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def _separated(path: str, text: str) -> TextFile:
    """The first line of the usual width is kept as the header, with all that stands above it."""
    lines = _first_lines(text)
    widths = {
        mark: [len(row) for row in csv.reader(lines[:_SNIFFED_LINES], delimiter=mark) if row]
        for mark in ",;\t|"
    }
    delimiter = max(
        widths,
        key=lambda mark: (min(usual := mode(widths[mark]), 2), widths[mark].count(usual), usual),
    )
    reader = csv.reader(lines, delimiter=delimiter)
    names = next(row for row in reader if len(row) == mode(widths[delimiter]))
    head = "".join(lines[: reader.line_num])
    columns = [name if names.count(name) == 1 else f"{name} {n}" for n, name in enumerate(names)]
    rows = tuple(dict(zip(columns, row, strict=True)) for row in reader if len(row) == len(columns))
    table = DataTable("", rows, dict.fromkeys(columns, ""))

    def line(row: Row) -> str:
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, lineterminator=_line_end(head)).writerow(row.values())
        return out.getvalue()

    return TextFile(path, [table], lambda rows: [head, *map(line, rows[table])])


def _log(path: str, text: str) -> TextFile:
    words = (line.rstrip("\r\n").split(" ") for line in _first_lines(text))
    table = DataTable(
        "", tuple({str(n): word for n, word in enumerate(each)} for each in words), {}
    )
    end = _line_end(text)
    return TextFile(path, [table], lambda rows: [" ".join(r.values()) + end for r in rows[table]])


def _json_lines(path: str, text: str) -> TextFile:
    values = [json.loads(line) for line in _first_lines(text) if line.strip()]
    if len(values) < 2 and not path.lower().endswith(("jsonl", "ndjson")):
        raise ValueError("this is one document")
    table = _json_table("", values)
    return TextFile(path, [table], lambda rows: [json.dumps(_value(r)) + "\n" for r in rows[table]])


def _document(path: str, text: str) -> TextFile:
    if len(text) > _LARGEST_DOCUMENT:
        raise ValueError("too large")
    tables: list[DataTable] = []

    def with_tables(value: Any, name: str) -> Any:
        if isinstance(value, dict) and len(value) <= _WIDEST_RECORD:
            return {key: with_tables(part, key) for key, part in value.items()}
        if isinstance(value, dict):
            members = [{"key": key, "value": part} for key, part in value.items()]
            tables.append(
                DataTable(name, tuple(members[:MOST_ROWS]), {}, unique=frozenset({"key"}))
            )
        elif isinstance(value, list):
            tables.append(_json_table(name, value[:MOST_ROWS]))
        else:
            return value
        return tables[-1]

    outline = with_tables(json.loads(text.removeprefix("\ufeff")), "")

    def lines(rows: Mapping[DataTable, Rows]) -> list[str]:
        def filled(table: DataTable) -> Any:
            if table.unique:
                return {row["key"]: row["value"] for row in rows[table]}
            return [_value(row) for row in rows[table]]

        return [json.dumps(outline, default=filled) + "\n"]

    return TextFile(path, tables, lines)


def _json_table(name: str, values: list[Any]) -> DataTable:
    rows = tuple(value if isinstance(value, dict) else {_WHOLE: value} for value in values)
    return DataTable(
        name, rows, {column: None for row in rows for column in row if column != _WHOLE}
    )


def _value(row: Row) -> Any:
    return row.get(_WHOLE, row)
