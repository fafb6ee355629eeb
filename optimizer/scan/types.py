"""What a scan reports. Plain data, cheap to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

Kind = Literal["growth", "hot", "regression", "rows", "queries"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, kw_only=True)
class Finding:
    target: str
    path: Path
    line: int  # the one responsible, always within the target
    column: int
    kind: Kind
    message: str
    code: str  # that line
    command: str  # what to run next
    seconds: float  # of one call at `size`, or under the workload
    at_stake: float = 0.0  # seconds: of the workload, lost in a call, or of one on 10,000 items
    size: int | None = None
    growth: str | None = None
    slowdown: float | None = None  # against the merge base
    share: float | None = None  # of the workload's time
    helper: str | None = None  # the function of the same file in which the time is spent


@dataclass(frozen=True)
class Skipped:
    target: str  # a function, or a whole file
    reason: str


@dataclass(frozen=True)
class Examined:
    """One function has had its turn."""

    target: str
    findings: tuple[Finding, ...] = ()
    obstacle: str = ""  # why it could not be measured
    noisy: bool = False  # whether the obstacle may be gone next time, with the code as it is
    cached: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Scan:
    files: int
    functions: int
    suspects: int
    silenced: int
    measured: int
    cached: int  # suspects whose result came from the cache
    findings: tuple[Finding, ...]
    skipped: tuple[Skipped, ...]
    fail_on: tuple[Kind, ...]
    merge_base: str | None
    project_settings: dict[str, float | tuple[str, ...]]
    notes: tuple[str, ...]
    interrupted: bool
    seconds: float
    # No suspect could be measured, or a changed function was not although it could have been.
    inconclusive: bool = False
    unread: tuple[str, ...] = ()  # the skipped files that could not be read as Python

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        if any(finding.kind in self.fail_on for finding in self.findings):
            return 1
        return 2 if self.unread else 3 if self.inconclusive else 0
