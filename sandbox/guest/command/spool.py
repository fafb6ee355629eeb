"""How the probes in a command's processes leave their findings for the job to collect."""

from __future__ import annotations

import atexit
import os
import signal
import sys
from collections.abc import Callable, Iterator

# Bound early, since tests replace these.
from io import FileIO
from os import getpid
from types import FrameType
from typing import NoReturn

from ..protocol import codec

_SUFFIX = ".jsonl"
# Deeper frames are nearly always the same recursion again, and cost time at every look.
_DEEPEST = 200

# Set before any probe starts: where the findings go, and the root of the command's copy.
folder = project = ""
_last_duties: list[Callable[[], None]] = []


def report(finding: object) -> None:
    """`finding` is a message. The host gets it from `Execution.found`."""
    with FileIO(f"{folder}/{getpid()}{_SUFFIX}", "a") as file:
        file.write(codec.encode(finding) + b"\n")


def at_end(duty: Callable[[], None]) -> None:
    """Like `atexit`, but also where a worker ends: by `os._exit`, `exec` or SIGTERM."""
    if not _last_duties:
        _watch_for_the_end()
    _last_duties.append(duty)


def _watch_for_the_end() -> None:
    leave = os._exit

    def finish() -> None:
        for duty in _last_duties:
            duty()

    def finish_and_leave(status: int) -> NoReturn:
        try:
            finish()
        finally:
            leave(status)

    def terminated(*_: object) -> None:
        finish()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.kill(getpid(), signal.SIGTERM)

    atexit.register(finish)
    vars(os)["_exit"] = finish_and_leave
    sys.addaudithook(lambda event, _: finish() if event == "os.exec" else None)
    signal.signal(signal.SIGTERM, terminated)


def last_report(where: str) -> float | None:
    files = [entry for entry in os.scandir(where) if entry.name.endswith(_SUFFIX)]
    return max((file.stat().st_mtime for file in files), default=None)


def own_frames(frame: FrameType | None) -> tuple[tuple[str, int], ...]:
    """The project's files and lines on a stack, the innermost first and each once."""
    found: dict[tuple[str, int], None] = {}
    prefix = project + os.sep
    for _ in range(_DEEPEST):
        if frame is None:
            break
        code = frame.f_code
        if code.co_filename.startswith(prefix):
            found[code.co_filename[len(prefix) :], frame.f_lineno or _line_before(frame)] = None
        frame = frame.f_back
    return tuple(found)


def _line_before(frame: FrameType) -> int:
    """A signal is handled at the jump back in a loop, which may have no line of its own."""
    starts = frame.f_code.co_lines()
    lines = [line for start, _, line in starts if line and start <= frame.f_lasti]
    return lines[-1] if lines else frame.f_code.co_firstlineno


def collect(where: str) -> Iterator[bytes]:
    """Takes the findings away."""
    names = [name for name in os.listdir(where) if name.endswith(_SUFFIX)]
    for name in sorted(names, key=lambda name: (len(name), name)):
        with open(os.path.join(where, name), "rb") as file:
            # A process that was killed may have left half a line.
            yield from (line for line in file if line.endswith(b"\n"))
        os.unlink(file.name)
