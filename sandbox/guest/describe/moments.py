"""Dates and times. Each is built from its ISO text, which the host can move by any span."""

from __future__ import annotations

import datetime
import importlib
from collections.abc import Callable
from typing import Any

from ..protocol.shapes import HOLE, Shape, form, union

Namer = Callable[[Any], str]

# Their clocks change on different days. The host knows which.
_ZONES = ("Europe/Berlin", "America/New_York")


def moment_shape(kind: type, name: Namer) -> Shape:
    plain, text = f"{name(kind)}.fromisoformat({HOLE})", Shape(kind.__name__)
    if kind is datetime.date:
        return form(plain, text)
    offset = f"{name(datetime.timezone)}({name(datetime.timedelta)}(hours={HOLE}))"
    zoneinfo = importlib.import_module("zoneinfo")
    zones = [f"{name(zoneinfo.ZoneInfo)}({key!r})" for key in _ZONES if _has(zoneinfo, key)]
    return union(
        [
            form(plain, text),
            form(f"{plain}.replace(tzinfo={offset})", text, Shape("int", low=-12, high=14)),
            *(form(f"{plain}.replace(tzinfo={zone})", text) for zone in zones),
        ]
    )


def _has(zoneinfo: Any, key: str) -> bool:
    try:
        return bool(zoneinfo.ZoneInfo(key))
    except zoneinfo.ZoneInfoNotFoundError:
        return False


def moment_recipe(value: datetime.date, name: Namer) -> list[Any] | None:
    """None where its time zone is of a class that is not the standard library's."""
    plain = f"{name(type(value))}.fromisoformat({HOLE})"
    if not isinstance(value, datetime.datetime):
        return ["form", plain, [value.isoformat()]]
    zone, text = value.tzinfo, value.replace(tzinfo=None).isoformat()
    if zone is None:
        return ["form", plain, [text]]
    if type(zone).__module__ == "zoneinfo" and (key := getattr(zone, "key", None)):
        made = f"{name(type(zone))}({key!r})" + ", fold=1" * value.fold
    elif zone is datetime.timezone.utc:
        made = f"{name(datetime.timezone)}.utc"
    elif type(zone) is datetime.timezone and zone.tzname(None).startswith("UTC"):
        seconds = zone.utcoffset(None).total_seconds()
        made = f"{name(datetime.timezone)}({name(datetime.timedelta)}(seconds={seconds:g}))"
    else:
        return None
    return ["form", f"{plain}.replace(tzinfo={made})", [text]]
