"""How a command's processes get their orders, and leave their findings for the job to collect."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

ORDERS = "OPTIMIZE_PROBES"
_SUFFIX = ".jsonl"

# Read at the start of the process, since tests replace the environment, and `open` too.
orders: dict[str, Any] = json.loads(os.environ.get(ORDERS, "{}"))
_open = open


def write(kind: str, finding: Any) -> None:
    path = os.path.join(orders["spool"], f"{os.getpid()}{_SUFFIX}")
    with _open(path, "a", encoding="ascii") as file:
        file.write(json.dumps([kind, finding]) + "\n")


def read(folder: str) -> Iterator[bytes]:
    names = [name for name in os.listdir(folder) if name.endswith(_SUFFIX)]
    for name in sorted(names, key=lambda name: (len(name), name)):
        with open(os.path.join(folder, name), "rb") as file:
            # A process that was killed may have left half a line.
            yield from (line for line in file if line.endswith(b"\n"))
