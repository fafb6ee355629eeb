"""What a timing measures. Plain data, cheap to import."""

from dataclasses import dataclass
from typing import Literal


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
    # With its 95% interval. A release's record has none.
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
class Profile:
    """Where one version spends its time, on the workload that is hardest for the original."""

    hot_lines: tuple[HotLine, ...]  # the costliest first
    curves: tuple[Curve, ...]
    description: str  # the workload
    seconds: float  # one call on it
    floor_seconds: float  # about what it costs only to read that input and build the output
