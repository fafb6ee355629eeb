"""Clocks that both versions read alike. The wall clock stands still during a call, and the timers
move by one tick each time that the project reads them."""

from __future__ import annotations

import ctypes
import datetime
import gc
import math
import sys
import time
from collections.abc import Callable
from typing import Any

START = 1_718_454_645.25
# More than a day, so that a remembered date or time goes stale between two calls.
STEP = 93_784.5
_TIMERS = ("monotonic", "perf_counter", "process_time", "thread_time")
# A power of two, so that a duration does not depend on when it began.
_TICK = 2.0**-10
# From one call to the next. A timer never goes back.
_PAUSES = (0, 1, 64, 4096)
_FIRST_READING = 4096.0

_now = START
_elapsed = _FIRST_READING


def move_to(call_number: int) -> None:
    global _now, _elapsed
    _now = START + call_number * STEP
    _elapsed += _PAUSES[call_number % len(_PAUSES)]


def rewind_timers() -> None:
    """For an input that makes its own objects. They keep readings, which must not depend on the
    calls before it."""
    global _elapsed
    _elapsed = _FIRST_READING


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
    replace_method(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(_now, tz))
    replace_method(
        datetime.datetime,
        "utcnow",
        lambda cls: cls.fromtimestamp(_now, datetime.timezone.utc).replace(tzinfo=None),
    )
    replace_method(datetime.date, "today", lambda cls: cls.fromtimestamp(_now))


def install_timers(project: str) -> None:
    """As bound methods, which like built-in functions take no `self` where a class holds them."""
    for name in _TIMERS:
        vars(time)[name] = _Timer(project, vars(time)[name]).seconds
        vars(time)[f"{name}_ns"] = _Timer(project, vars(time)[f"{name}_ns"]).nanoseconds
    vars(time)["sleep"] = _Timer(project, time.sleep).sleep


class _Timer:
    """Libraries wait by the timers, and keep the real ones."""

    def __init__(self, project: str, real: Callable[..., Any]) -> None:
        self._project, self._real = project, real

    def seconds(self) -> Any:
        return _elapsed if self._passes(1) else self._real()

    def nanoseconds(self) -> Any:
        return int(_elapsed / _TICK) * int(_TICK * 1e9) if self._passes(1) else self._real()

    def sleep(self, seconds: float) -> None:
        self._real(seconds)
        self._passes(math.ceil(seconds / _TICK))

    def _passes(self, ticks: int) -> bool:
        """They pass only where the project's own code asks."""
        global _elapsed
        file = (sys._getframe(1).f_back or sys._getframe()).f_code.co_filename
        is_ours = file.startswith(self._project) and "site-packages" not in file
        _elapsed += ticks * _TICK * is_ours
        return is_ours


def replace_method(owner: type, name: str, method: Any) -> None:
    # These types are read-only, and a stand-in subclass would change the type of every date.
    gc.get_referents(vars(owner))[0][name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))
