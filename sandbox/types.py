"""What a caller gives a sandbox and gets back from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path


@dataclass(frozen=True)
class Options:
    engine: str = "auto"
    python: Path | None = None
    image: str | None = None
    # For each import of the project. A large framework takes many seconds on a cold disk.
    import_seconds: float = 60.0
    # Variables for the project's code. Their values may be credentials.
    env: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)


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
