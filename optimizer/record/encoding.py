"""Events and results as JSON, one document a line."""

import json
import math
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from optimizer.events import NAMES, SCHEMA, Event
from optimizer.source.target import shown_path

# Thousands of numbers, which the record keeps in files of their own instead.
LEFT_OUT = frozenset({"original_samples", "candidate_samples", "excerpt", "timed_call"})


def document(value: object, **first: object) -> str:
    line = json.dumps({"schema": SCHEMA, **first, **_plain(value)})
    # The same JSON, in which a CI runner finds no `##[` to obey.
    return line.replace("##", "#\\u0023") + "\n"


def event_line(event: Event) -> str:
    return document(event, event=NAMES[type(event)])


def relative(path: Path) -> Path:
    return Path(shown_path(path.absolute()))


def _plain(value: object) -> Any:
    if is_dataclass(value):
        names = (field.name for field in fields(value) if field.name not in LEFT_OUT)
        return {name: _plain(getattr(value, name)) for name in names}
    match value:
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case tuple() | list():
            return [_plain(item) for item in value]
        case Path():
            return value.as_posix()
        case str():
            # Many JSON readers refuse a lone surrogate.
            return value.encode(errors="backslashreplace").decode()
        case float() if not math.isfinite(value):
            return None
    return value
