"""What a caller gives a sandbox and gets back from it."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path


@dataclass(frozen=True)
class Options:
    engine: str = "auto"
    python: Path | None = None
    image: str | None = None


class End(Enum):
    DONE = "done"
    TIMED_OUT = "timed_out"
    OUT_OF_MEMORY = "out_of_memory"
    CRASHED = "crashed"
    FLOODED = "flooded"


@dataclass(frozen=True)
class JobResult:
    """All that a job emitted, however it ended. Times are in seconds, measured outside it."""

    items: list[bytes]
    end: End
    detail: str
    wall: float
    cpu: float
