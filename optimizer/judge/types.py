"""What the judge is asked, and what it answers. Plain data, cheap to import."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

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
class Speedup:
    """A ratio of times with its 95% interval, on one workload."""

    estimate: float
    low: float
    high: float
    workload: Literal["typical", "hardest", "recorded", "command"]
    size: int
    description: str  # such as "items: 2,048 distinct ints"
    original_seconds: float
    candidate_seconds: float
    original_samples: tuple[float, ...] = ()
    candidate_samples: tuple[float, ...] = ()


@dataclass(frozen=True)
class Rung:
    size: int
    seconds: float


@dataclass(frozen=True)
class Curve:
    """One version's time per call against size, on one workload."""

    workload: Literal["typical", "hardest"]
    rungs: tuple[Rung, ...]
    exponent: float | None  # the fitted k of size**k; None where too few rungs tell
    growth: str  # "constant", "linear", "quadratic", "cubic", "exponential", "n^1.5", "unknown"


@dataclass(frozen=True)
class Scaling:
    original: Curve
    candidate: Curve
    slower_at: tuple[int, ...]  # sizes at which the candidate loses
    crossover: int | None  # the size from which it wins, where it loses below


@dataclass(frozen=True)
class Memory:
    """Bytes on the headline workload: the peak in a call, and what stays after it."""

    original_peak: int
    candidate_peak: int
    original_retained: int
    candidate_retained: int


@dataclass(frozen=True)
class CommandGain:
    """The whole `--workload` command's wall time, as the median of each version's runs."""

    command: str
    share: float  # of its processor time, in the code that changed: 0 to 1
    original_seconds: float
    candidate_seconds: float
    runs: int
    # With its 95% interval, and never more than the share allows. A release's record has none.
    ratio: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class HotLine:
    line: int
    code: str
    hits: int
    share: float  # of the call's time, 0 to 1


@dataclass(frozen=True)
class Evidence:
    inputs: int = 0
    branch_coverage: float = 0.0
    largest_input: int = 0
    domain: str = ""  # what was tested, such as "items: list[int] (annotation)"
    allowed: tuple[str, ...] = ()  # the --allow kinds in force
    bit_identical: bool = True
    notes: tuple[str, ...] = ()  # unrun lines, recorded calls, refused attempts at import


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
class Profile:
    """Where one version spends its time, on the workload that is hardest for the original."""

    hot_lines: tuple[HotLine, ...]  # the costliest first
    curves: tuple[Curve, ...]
    description: str  # the workload
    seconds: float  # one call on it
    floor_seconds: float  # about what it costs only to read that input and build the output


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
