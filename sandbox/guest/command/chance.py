"""The probe that gives every run the same random numbers, and can change the clocks' pace.

What a program prints differently at another pace is what it took from a clock.
"""

from __future__ import annotations

import random
import secrets
import sys
import time
from collections.abc import Callable
from functools import partial

from ..protocol.commands import FixChance
from . import spool

_CLOCKS = {
    name: getattr(time, name)
    for name in ("time", "perf_counter", "process_time", "thread_time", "monotonic")
}
_pace = 1.0
_began: dict[str, float] = {}


def start(order: FixChance) -> None:
    global _pace
    random.seed(0)
    # NumPy seeds its generators from this.
    secrets.randbits = random.Random(0).getrandbits  # type: ignore[assignment]
    if "numpy.random" in sys.modules:
        vars(sys.modules["numpy.random.bit_generator"]).update(randbits=secrets.randbits)
        sys.modules["numpy.random"].seed(0)
    if order.pace != 1:
        replace_clocks()
        _pace = order.pace
        _began.update((name, clock()) for name, clock in _CLOCKS.items())


def replace_clocks() -> None:
    """Call before a library is imported, which may bind a clock to a name of its own."""
    import datetime

    from ..load.clock import replace_method

    for name in _CLOCKS:
        setattr(time, name, partial(_read, name, float))
        setattr(time, f"{name}_ns", partial(_read, name, lambda seconds: int(seconds * 1e9)))
    now, utc = time.time, datetime.timezone.utc
    replace_method(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
    replace_method(datetime.datetime, "utcnow", lambda cls: cls.now(utc).replace(tzinfo=None))


def _read(name: str, in_unit: Callable[[float], float]) -> float:
    now = _CLOCKS[name]()
    # Libraries wait by the monotonic clock, and would give up too soon.
    if name == "monotonic" and not sys._getframe(1).f_code.co_filename.startswith(spool.project):
        return in_unit(now)
    began = _began.get(name, now)
    return in_unit(began + (now - began) * _pace)
