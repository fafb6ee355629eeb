"""The order to run a command, and what comes back of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Optional

from .codec import message

# ruff: noqa: UP045  (annotations here are evaluated, and must work on Python 3.9)

# Among the paths of what a command wrote.
OUTPUT, ERRORS = "<standard output>", "<standard error>"


@message
@dataclass(frozen=True)
class RunCommand:
    command: str
    root: str  # the project's folder on the host, which the command may name
    folder: str  # where it runs, from the root
    import_roots: list[str]
    files: dict[str, Optional[bytes]]
    setup: str
    variables: dict[str, str]
    probes: dict[str, bytes]  # the encoded order for each guest module, such as "command.tests"
    keep: bool  # whether to send all that it wrote
    seconds: float
    stall: Optional[float]  # it is stopped once its probes have spoken, and then not for so long


@message
@dataclass(frozen=True)
class PythonStep:
    """One Python process of a command, as in `cd FOLDER && NAME=VALUE python ARGUMENTS`."""

    folder: str  # from where the command starts
    variables: dict[str, str]
    arguments: list[str]


@message
@dataclass(frozen=True)
class WorldRuns:
    files: dict[str, Optional[bytes]]
    variables: dict[str, str]
    # For each run, a version and the clocks' pace. The runs end at the first that fails.
    runs: list[tuple[int, float]]


@message
@dataclass(frozen=True)
class RunInWorlds:
    """Answered as RunCommand is, once for each run."""

    command: RunCommand
    steps: list[PythonStep]  # with none, a shell runs the command
    libraries: list[str]  # to import once, for all of the steps
    versions: list[dict[str, Optional[bytes]]]  # all name the same files
    worlds: list[WorldRuns]
    seconds: float  # after which no further world starts


@message
@dataclass(frozen=True)
class Preload:
    """What a sandbox loads for commands: nothing of the project's."""

    libraries: list[str]


@message
@dataclass(frozen=True)
class Ending:
    status: Optional[int]  # None where the command was stopped
    wall: float
    cpu: float
    last_words: str

    def describe(self) -> str:
        if self.status is None:
            return f"was stopped after {self.wall:,.0f} s"
        return f"exited with status {self.status}"


@message
@dataclass(frozen=True)
class Written:
    """A stream, or a file that the command made, changed or removed. A database comes as text."""

    path: str
    digest: str  # empty where the file was removed
    data: Optional[bytes]  # None where it is too large to send


@message
@dataclass(frozen=True)
class ReportMarks:
    """The order for "command.passed"."""


@message
@dataclass(frozen=True)
class PassedMarks:
    marks: list[int]


@message
@dataclass(frozen=True)
class WatchTests:
    """The order for "command.tests"."""

    patience: Optional[float] = None  # seconds after which no test starts
    most: Optional[int] = None  # how many tests start
    limit: Optional[float] = None  # seconds after which the process ends, and its probes report
    only: Optional[list[str]] = None  # the tests that matter. Only pytest leaves out the others.


@message
@dataclass(frozen=True)
class StartedTest:
    name: str


@message
@dataclass(frozen=True)
class EndedTest:
    name: str  # a file's, where it could not be collected
    passed: bool
    error: str = ""  # "Type: message"
    raised_in: str = ""  # the innermost file of the project, from its root


@message
@dataclass(frozen=True)
class PatienceRanOut:
    """Tests were left out, since the patience had run out."""


@message
@dataclass(frozen=True)
class SampleStacks:
    """The order for "command.profiler"."""


@message
@dataclass(frozen=True)
class StackSample:
    frames: list[tuple[str, int]]  # the project's files and lines, the innermost first
    seconds: float


@message
@dataclass(frozen=True)
class CountCalls:
    """The order for "command.counts"."""


@message
@dataclass(frozen=True)
class CallCount:
    path: str
    line: int  # where the function begins
    calls: int
    repeated: int  # how many had the plain arguments of an earlier call


@message
@dataclass(frozen=True)
class FixChance:
    """The order for "command.chance": seed the random numbers, and set the clocks' pace."""

    pace: float = 1.0


@message
@dataclass(frozen=True)
class WatchReads:
    """The order for "command.reads"."""


@message
@dataclass(frozen=True)
class Reads:
    files: list[str]  # the project's, databases included
    variables: list[str]  # those that the project's own code looked up
    libraries: list[str]  # the installed modules that were imported, in order


@message
@dataclass(frozen=True)
class WatchServices:
    """The order for "command.services"."""


@message
@dataclass(frozen=True)
class Service:
    name: str  # such as "the network (example.org:443)"


@message
@dataclass(frozen=True)
class CountQueries:
    """The order for "command.queries"."""


@message
@dataclass(frozen=True)
class QueryCount:
    statement: str  # with ? for its values
    frames: list[tuple[str, int]]  # as in a StackSample
    count: int
