"""What the host, the supervisor and a version's process say to one another about processes."""

from dataclasses import dataclass, field
from typing import Literal, Union

from .codec import message

# Why the supervisor ended a process: the limit that it broke, or the host's wish.
Stopped = Literal["", "stall", "output", "scratch", "host"]


@message
@dataclass
class GuestSettings:
    """On the guest's command line."""

    project: str
    # The scratch folder, and then /dev/shm where the guest has one of its own.
    writable: list[str]
    # Each folder of the host's with its snapshot, and the interpreter's own folders within them.
    copies: dict[str, str] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    import_path: list[str] = field(default_factory=list)

    @property
    def scratch(self) -> str:
        return self.writable[0]


@message
@dataclass
class LoadOrder:
    """Followed by the spec. Answered by VersionLoaded or VersionFailed."""

    version: int
    stall: float
    output: int
    # Variables that the supervisor lacks. For those, the version starts an interpreter of its own.
    environment: dict[str, str]
    job_follows: bool


@message
@dataclass
class JobOrder:
    """Followed by the job. Answered by JobEnded."""

    version: int
    stall: float
    output: int
    memory: int


@message
@dataclass
class DropOrder:
    version: int


@message
@dataclass
class StopOrder:
    """Ends the import or the job that is running, if one still is."""


@message
@dataclass
class SupervisorStarted:
    python: str
    notes: list[str]


@message
@dataclass
class VersionLoaded:
    answer: bytes
    forkable: bool


@message
@dataclass
class VersionFailed:
    error: str
    stopped: Stopped = ""
    status: int = 0


@message
@dataclass
class JobEnded:
    status: int
    stopped: Stopped
    wall: float
    cpu: float
    forked: bool
    version_alive: bool
    strays: int


@message
@dataclass
class ImportDone:
    loaded: VersionLoaded
    cpu: float
    compiled: list[str]


@message
@dataclass
class JobForked:
    pid: int


@message
@dataclass
class JobReaped:
    status: int
    cpu: float
    left_children: bool


LoadReply = Union[VersionLoaded, VersionFailed]
# From a version's process, which runs user code, so the supervisor checks it.
VersionReport = Union[ImportDone, VersionFailed, JobForked, JobReaped]
