"""The probe that gives every run the same random numbers, and can change the clocks' pace.

What a program prints differently at another pace is what it took from a clock.
"""

from __future__ import annotations

import os
import random
import secrets
import sys
import time
from collections.abc import Callable
from typing import Any

from ..protocol.commands import FixChance
from . import spool

_CLOCKS = ("time", "perf_counter", "process_time", "thread_time", "monotonic")


def start(order: FixChance) -> None:
    random.seed(0)
    # NumPy seeds its generators from this.
    secrets.randbits = random.Random(0).getrandbits  # type: ignore[assignment]
    if "numpy.random" in sys.modules:
        vars(sys.modules["numpy.random.bit_generator"]).update(randbits=secrets.randbits)
        sys.modules["numpy.random"].seed(0)
    if order.pace != 1:
        _set_pace(order.pace)


def _set_pace(pace: float) -> None:
    import datetime

    from ..load.clock import _replace

    for name in _CLOCKS:
        # Libraries wait by the monotonic clock, and would give up too soon.
        clock = _paced(getattr(time, name), pace, own_code_only=name == "monotonic")
        setattr(time, name, lambda clock=clock: clock())
        setattr(time, f"{name}_ns", lambda clock=clock: int(clock() * 1e9))
    now, utc = time.time, datetime.timezone.utc
    _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    _replace(datetime.datetime, "utcnow", lambda cls: cls.now(utc).replace(tzinfo=None))


def _paced(clock: Callable[[], Any], pace: float, own_code_only: bool) -> Callable[[], Any]:
    began, prefix = clock(), spool.project + os.sep

    def read() -> Any:
        if own_code_only and not sys._getframe(2).f_code.co_filename.startswith(prefix):
            return clock()
        return began + (clock() - began) * pace

    return read
