"""The probe that counts the statements sent to SQLite, through whatever library."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from typing import Any

from ..protocol.commands import CountQueries, QueryCount
from . import spool

_VALUE = re.compile(r"""[xX]?'(?:[^']|'')*'|(?<![\w"])-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\bNULL\b""")
_LIST = re.compile(r"\?(?:[\s,()]+\?)+")
_HOUSEKEEPING = ("BEGIN", "COMMIT", "PRAGMA", "SAVEPOINT", "RELEASE", "--")
_LONGEST_STATEMENT = 1000

_counts: Counter[tuple[str, tuple[tuple[str, int], ...]]] = Counter()


def start(order: CountQueries) -> None:
    try:
        import sqlite3
    except ImportError:
        return
    connect = sqlite3.connect

    def traced(*args: Any, **kwargs: Any) -> Any:
        connection = connect(*args, **kwargs)
        connection.set_trace_callback(_count)
        return connection

    vars(sqlite3)["connect"] = vars(sqlite3.dbapi2)["connect"] = traced
    os.register_at_fork(after_in_child=_counts.clear)
    spool.at_end(_report)


def _count(statement: str) -> None:
    if not statement.lstrip().upper().startswith(_HOUSEKEEPING):
        bare = _LIST.sub("?, ...", _VALUE.sub("?", " ".join(statement.split())))
        _counts[bare[:_LONGEST_STATEMENT], spool.own_frames(sys._getframe(1))] += 1


def _report() -> None:
    while _counts:
        (statement, frames), count = _counts.popitem()
        spool.report(QueryCount(statement, list(frames), count))
