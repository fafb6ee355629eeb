"""A wall clock that stands still during a call, so that both versions read the same time."""

from __future__ import annotations

import ctypes
import datetime
import gc
import time
from typing import Any

START = 1_718_454_645.25
# More than a day, so that a remembered date or time goes stale between two calls.
STEP = 93_784.5

_now = START


def move_to(call_number: int) -> None:
    global _now
    _now = START + call_number * STEP


def install() -> None:
    """Call before the project is imported, so that `from time import time` gets this clock."""
    localtime, gmtime, strftime, ctime = time.localtime, time.gmtime, time.strftime, time.ctime
    vars(time).update(
        time=lambda: _now,
        time_ns=lambda: int(_now * 1e9),
        localtime=lambda seconds=None: localtime(_now if seconds is None else seconds),
        gmtime=lambda seconds=None: gmtime(_now if seconds is None else seconds),
        ctime=lambda seconds=None: ctime(_now if seconds is None else seconds),
        strftime=lambda form, when=None: strftime(form, when or localtime(_now)),
    )
    _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(_now, tz))
    _replace(datetime.datetime, "utcnow", lambda cls: cls.fromtimestamp(_now))  # the zone is UTC
    _replace(datetime.date, "today", lambda cls: cls.fromtimestamp(_now))


def _replace(owner: type, name: str, method: Any) -> None:
    # These types are read-only, and a stand-in subclass would change the type of every date.
    gc.get_referents(vars(owner))[0][name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
