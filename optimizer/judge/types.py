"""What the judge is asked, and what it answers. Plain data, cheap to import."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from optimizer.timing.figures import CommandGain, Memory, Scaling, Speedup

# The name of the function that an input generator defines.
GENERATOR = "exercise"


@dataclass(frozen=True)
class Criteria:
    """The user's say in what is tested, what is the same and what is faster."""

    seed: int = 0
    examples: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    float_tolerance: float = 1e-9
    min_speedup: float = 1.10
    # Shell commands, or empty.
    tests: str = ""
    workload: str = ""
    # Whether, with neither command, the project's tests are looked for where inputs are short.
    find_tests: bool = True
    setup: str = ""  # Python that runs before the project is imported
    search_time: float | None = None  # the most seconds that the search for a difference may take


class Verdict(StrEnum):
    FASTER = "faster"
    NOT_FASTER = "not_faster"
    SAME = "same"
    DIFFERENT = "different"
    INVALID = "invalid"
    UNVERIFIED = "unverified"


@dataclass(frozen=True)
class Counterexample:
    call: str  # Python to paste into the module's namespace, never cut
    original: str
    candidate: str


class Objection(NamedTuple):
    """A confirmed difference."""

    reason: str
    counterexample: Counterexample  # for a command, its call is a comment that holds the command


@dataclass(frozen=True)
class Evidence:
    inputs: int = 0
    branch_coverage: float = 0.0
    largest_input: int = 0
    domain: str = ""  # what was tested, such as "items: list[int] (annotation)"
    allowed: tuple[str, ...] = ()  # the --allow kinds in force
    bit_identical: bool = True
    notes: tuple[str, ...] = ()  # unrun lines, recorded calls, refused attempts at import
    private: tuple[str, ...] = ()  # the attributes and globals that were free to differ
    # Of the change, on both sides. A release's record has none of these.
    conditions: int = 0
    conditions_both_ways: int = 0
    mutants: int = 0  # of the changed statements, and only where the verdict is final
    mutants_left: tuple[str, ...] = ()  # those that no input tells apart from the change


@dataclass(frozen=True)
class EntryVerdict:
    target: str  # "file.py::name", or a command
    verdict: Verdict
    reason: str = ""  # why it is `unverified`
    line: int = 0  # of a function, in the original


@dataclass(frozen=True)
class Unjudged:
    """A hunk of the change that no comparison has reached."""

    path: str  # from the project's root
    line: int
    reason: str


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    reason: str
    counterexample: Counterexample | None = None
    # The --allow kinds under which a `different` candidate showed no other difference.
    near_miss: tuple[str, ...] = ()
    evidence: Evidence = Evidence()
    speedup: Speedup | None = None  # the headline, one of `timings`
    timings: tuple[Speedup, ...] = ()
    import_seconds: float = 0.0  # what the patch's own definitions cost at import
    first_call_seconds: float = 0.0  # what its first call costs beyond the original's
    entry_points: tuple[EntryVerdict, ...] = ()
    unjudged: tuple[Unjudged, ...] = ()
    added: tuple[str, ...] = ()  # new public names and parameters, which are no difference
    # Only Judge.confirm and Judge.detail fill these three.
    scaling: tuple[Scaling, ...] = ()
    memory: Memory | None = None
    timed_call: str = ""  # the headline's input, as Python. The same two fill it.
    command: CommandGain | None = None


@dataclass(frozen=True)
class BaselineReport:
    evidence: Evidence
    python: str  # the version that was tested, such as "3.11.7"
    # Why no candidate could be judged, and what would help. Empty where all is well.
    obstacle: str = ""
    excerpt: tuple[str, ...] = ()  # a sample of the corpus, as Python
    # What more inputs could mend, such as lines that never ran. Empty where none are wanted.
    shortfall: str = ""
    is_recorded: bool = False  # whether inputs come from what a command really passed
