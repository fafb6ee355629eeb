"""The orders to import a version and to call one of its functions, and what comes back of them."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass, field
from typing import Any, Optional

from .codec import message
from .shapes import Recipe, rebuilt_recipe

# ruff: noqa: UP045  (annotations here are evaluated, and must work on Python 3.9)

# The outcomes of one sequence of calls. `observe.sequences` says what each is.
SEQUENCE_STEPS = 5


@message
@dataclass(frozen=True)
class Addition:
    """What a candidate adds to one module."""

    path: str
    names: list[str]
    code: str  # the statements that bind them, less the imports
    lost_imports: list[str]  # the original's, which an input may need


@message
@dataclass(frozen=True)
class Load:
    module: str
    path: str  # from the project's root, as are the others
    import_roots: list[str]
    files: dict[str, Optional[bytes]]
    additions: list[Addition] = field(default_factory=list)
    setup: str = ""
    is_async: bool = False
    watched: bool = False  # for what the import tries. The hook stays, and would slow a timing.


@message
@dataclass(frozen=True)
class Loaded:
    attempts: list[str]  # what the import tried and the sandbox refused
    marks: list[int]


@message
@dataclass(frozen=True)
class Entry:
    qualname: str
    kind: str = "function"
    sends: bool = False  # whether it is a generator that uses the value of a `yield`
    makes_a_function: bool = False  # which an input then has calls for


@message
@dataclass(frozen=True)
class Job:
    entry: Optional[Entry]
    order: Any  # one of the messages below, or a Describe or a Capture


@message
@dataclass(frozen=True)
class FindMissing:
    """Asks for the list of those dotted names that the module does not have."""

    names: list[str]


@message
@dataclass(frozen=True)
class Limits:
    seconds: float  # of processor time, for each call
    drain: int = 200  # items taken from a lazy result
    memory: int = 1 << 30
    total: float = math.inf  # for all calls of one job together

    def roomier(self) -> Limits:
        """For the one retry."""
        return Limits(self.seconds * 4 + 1, self.drain, self.memory * 4)


@message
@dataclass(frozen=True)
class Observe:
    """Asks for an outcome for each input, and then for a Finished."""

    inputs: list[str]
    limits: Limits
    watch: list[str]  # the names whose module-level variables are compared after every call
    assume: list[str]
    scatter: bool = False  # whether each call's objects are to get other addresses
    measured: list[int] = field(default_factory=list)  # comparisons whose every gap is wanted
    mutant: int = 0  # the one to switch on, in a version that holds several


@message
@dataclass(frozen=True)
class ObserveSequences:
    pairs: list[tuple[str, str]]
    limits: Limits
    watch: list[str]
    added: list[str]  # the attributes that only the candidate has


@message
@dataclass(frozen=True)
class FindKept:
    """Asks, for each input, whether a call keeps its first argument alive."""

    inputs: list[str]
    limits: Limits


@message
@dataclass(frozen=True)
class Finished:
    grown: dict[str, int] = field(default_factory=dict)  # items gained by each added variable
    patterns: list[str] = field(default_factory=list)  # the regular expressions compiled
    overran: bool = False  # it stopped between two calls, for `Limits.total`


class Status(str, enum.Enum):
    RETURNED = "returned"
    RAISED = "raised"
    MEANT = "meant"  # raised by a `raise` or an `assert` in the project
    TRIPPED = "tripped"  # a TypeError, AttributeError or NameError that nobody meant
    EXHAUSTED = "exhausted"  # out of stack or memory
    TIMED_OUT = "timed_out"
    CRASHED = "crashed"
    EXCLUDED = "excluded"  # by --assume
    UNBUILT = "unbuilt"  # a constructor refused the recipe


@message
@dataclass(frozen=True)
class Times:
    """What a timed fork measured beside the call itself."""

    cold: float  # its first timed call, which nothing can have remembered
    first_call: float  # what its first call of all cost beyond the later ones
    reset: float  # running the added definitions again


@message
@dataclass
class Facts:
    """The line that comes before the table of all that a call did."""

    status: Status = Status.RETURNED
    error: str = ""  # the exception's type
    seconds: float = 0.0
    cost: float = 0.0  # with building the arguments and looking at the result
    sort: str = ""  # a rough class of the result. One that starts with "=" is a single value.
    marks: list[int] = field(default_factory=list)  # that no earlier call of the job passed
    gaps: list[tuple[int, float]] = field(default_factory=list)  # likewise the nearest so far
    reach: int = 0  # how many marks it passed in all
    attempts: list[str] = field(default_factory=list)  # which the sandbox refused
    variables: list[str] = field(default_factory=list)  # of the environment, as first read here
    too_much: str = ""  # the limit on size that the table passed
    opaque: bool = False  # the table holds something that cannot be compared
    lazy: bool = False
    endless: bool = False
    edits: list[str] = field(default_factory=list)  # in a sequence, the statements that led to it
    times: Optional[Times] = None

    def __post_init__(self) -> None:
        self.status = Status(self.status)


@message
@dataclass(frozen=True)
class Time:
    """Asks for an outcome whose facts hold one figure for the time of the call."""

    input: str
    warm: str  # a small input to call first, if any
    limits: Limits
    lazy: bool
    check: bool  # whether the outcome is to hold the result and the arguments
    repeat_below: float  # a first call that is quicker than this is followed by more


@message
@dataclass(frozen=True)
class Cost:
    """Asks for a rough time for each input, or None where the call does not return normally."""

    inputs: list[str]
    limits: Limits
    lazy: bool
    assume: list[str]
    # Seconds. Once an input other than the first takes longer, the rest are left out.
    enough: float | None = None


@message
@dataclass(frozen=True)
class TraceLines:
    input: str
    limits: Limits
    lazy: bool


@message
@dataclass(frozen=True)
class LineTimes:
    lines: list[tuple[int, int, float]]  # each with its hits and its seconds
    floor: float  # about what it costs only to read the input and the output


@message
@dataclass(frozen=True)
class TraceMemory:
    input: str
    limits: Limits
    lazy: bool


@message
@dataclass(frozen=True)
class MemoryUse:
    peak: int
    retained: int


@message
@dataclass(frozen=True)
class RecordCalls:
    """The order for "record.recorder", in a command's processes."""

    module: str
    kind: str
    largest: int  # bytes of one call's arguments


@message
@dataclass(frozen=True)
class RecordedCall:
    pickled: str
    outcome: Optional[list[str]]  # fingerprints, or None where it drew random numbers
    taken: Optional[int]  # how many items the caller took of a generator
    weight: float  # the command's seconds that it stands for


@message
@dataclass(frozen=True)
class RecordedCalls:
    """From one process of the command."""

    count: int
    skipped: dict[str, int]  # by cause
    calls: list[RecordedCall]


@message
@dataclass(frozen=True)
class Revive:
    """Asks for a Revived for each."""

    pickles: list[str]
    limits: Limits


@message
@dataclass
class Revived:
    """A recorded call's arguments by parameter, in each of the forms that could be made: `whole`
    is one opaque leaf, `parts` is the same in recipes, and `likeness` is small and much like it."""

    forms: dict[str, dict[str, Recipe]] = field(default_factory=dict)
    size: int = 1
    error: str = ""

    def __post_init__(self) -> None:
        self.forms = {
            form: {name: rebuilt_recipe(data) for name, data in dict(arguments).items()}
            for form, arguments in dict(self.forms).items()
        }


@message
@dataclass(frozen=True)
class Replay:
    """Asks for a Replayed for each input, of whose result so many items are taken."""

    inputs: list[tuple[str, Optional[int]]]
    limits: Limits


@message
@dataclass
class Replayed:
    """What the recorder would have noted of a call."""

    arguments: str = ""
    outcome: list[str] = field(default_factory=list)
    returned: bool = False
    seconds: float = 0.0


def attribute_name(qualname: str) -> str:
    """The last part, as code outside its class has to spell it."""
    *owners, name = qualname.split(".")
    is_mangled = owners and name.startswith("__") and not name.endswith("__")
    return f"_{owners[-1].lstrip('_')}{name}" if is_mangled else name
