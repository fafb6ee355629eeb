"""The one stream that the display, `--events` and the run record read, and the results in it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from optimizer.judge.types import Assessment, Criteria, Verdict
from optimizer.model.types import Progress
from optimizer.refine.types import (
    Baselined,
    Claim,
    CommandProfiled,
    Confirmed,
    Critiqued,
    Failure,
    Judged,
    Move,
    Profiled,
    Prompted,
    Replied,
    StageChanged,
    Stopped,
    Usage,
)
from optimizer.scan.types import Examined, Scan, Skipped
from optimizer.source.change.diff import TextEdit
from optimizer.timing.figures import Speedup

# Of the JSON, the events and the record. A new key or kind of event does not change it.
SCHEMA = 1

INTERRUPTED = Failure("Interrupted.", "", 130)


def overall(codes: Iterable[int]) -> int:
    """The exit code of mixed results."""
    return min(codes, key=(130, 2, 3, 1, 0).index, default=0)


def _exit_code(verdicts: Iterable[Verdict]) -> int:
    codes = {Verdict.FASTER: 0, Verdict.SAME: 0, Verdict.UNVERIFIED: 3}
    return overall(codes.get(verdict, 1) for verdict in verdicts)


@dataclass(frozen=True, kw_only=True)
class Candidate(Assessment):
    """A rewrite and its verdict."""

    path: Path
    accept_command: str | None = None  # what would take a near miss, with no model call


@dataclass(frozen=True, kw_only=True)
class Proposal(Candidate):
    """A candidate that the model wrote, with what it claimed and what it cost."""

    round: int
    move: Move
    summary: str
    claim: Claim
    usage: Usage
    judge_seconds: float


@dataclass(frozen=True, kw_only=True)
class Result:
    """What `optimize` and `verify` both answer for a target."""

    target: str
    path: Path
    line: int
    sandbox: str
    run_dir: Path
    criteria: Criteria
    project_settings: dict[str, float | tuple[str, ...]]
    notes: tuple[str, ...]
    interrupted: bool
    seconds: float
    # These describe the winner, and are empty where there is none.
    best: Candidate | None
    diff: str
    edits: tuple[TextEdit, ...]
    unused: tuple[str, ...]
    applied: bool
    paths: tuple[Path, ...] = ()  # the files that it changes. A release's record has none.


@dataclass(frozen=True, kw_only=True)
class Verification(Result):
    candidates: tuple[Candidate, ...]

    @property
    def exit_code(self) -> int:
        verdicts = [candidate.verdict for candidate in self.candidates]
        return INTERRUPTED.exit_code if self.interrupted else _exit_code(verdicts)


@dataclass(frozen=True, kw_only=True)
class Optimization(Result):
    model: str
    outcome: Literal["improved", "unchanged", "unverified"]
    reason: str
    speedup: Speedup | None
    summary: str  # the model's words
    confirmed: bool  # whether the winner was judged again on fresh inputs
    stop: Stopped
    candidates: tuple[Proposal, ...]
    usage: Usage

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return INTERRUPTED.exit_code
        return {"improved": 0, "unchanged": 1, "unverified": 3}[self.outcome]


@dataclass(frozen=True, kw_only=True)
class Review(Assessment):
    """What `verify --since` answers: one verdict for a whole branch."""

    since: str
    merge_base: str
    sandbox: str
    criteria: Criteria
    project_settings: dict[str, float | tuple[str, ...]]
    notes: tuple[str, ...]
    interrupted: bool
    seconds: float

    @property
    def exit_code(self) -> int:
        return INTERRUPTED.exit_code if self.interrupted else _exit_code([self.verdict])


@dataclass(frozen=True, kw_only=True)
class Fixed(Scan):
    """A scan, and what the main job made of its findings."""

    fixes: tuple[Optimization, ...]
    not_tried: tuple[Skipped, ...]
    # The last that kept a function from its turn, or the patch from its files.
    error: Failure | None
    diff: str  # every winner, in one patch
    patch: Path | None  # the file that holds it
    applied: bool

    @property
    def exit_code(self) -> int:
        if self.interrupted or not self.findings:
            return super().exit_code or 1
        left = self.error.exit_code if self.error else int(bool(self.not_tried))
        return overall([2 if self.unread else left, *(each.exit_code for each in self.fixes)])


@dataclass(frozen=True)
class Selected:
    """A scan's static pass is done."""

    files: int
    functions: int
    suspects: int


@dataclass(frozen=True, kw_only=True)
class Started:
    job: Literal["optimize", "verify"]
    version: str
    target: str
    path: Path
    line: int
    code: str  # the original function
    sandbox: str
    model: str | None  # as the user named it
    run_dir: Path
    criteria: Criteria
    project_settings: dict[str, float | tuple[str, ...]]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Judging:
    """The judge's step within the current stage."""

    step: str


@dataclass(frozen=True)
class Checked:
    """One candidate of `verify` has its verdict."""

    number: int
    candidate: Candidate
    code: str


@dataclass(frozen=True)
class Ended:
    result: Optimization | Verification | Scan | Fixed | Review


@dataclass(frozen=True)
class Failed:
    error: Failure
    target: str | None = None


Event = (
    Started
    | StageChanged
    | Judging
    | Progress
    | Baselined
    | Profiled
    | CommandProfiled
    | Prompted
    | Replied
    | Judged
    | Critiqued
    | Checked
    | Stopped
    | Confirmed
    | Selected
    | Examined
    | Ended
    | Failed
)
Listener = Callable[[Event], None]

NAMES: dict[type[Event], str] = {
    Started: "started",
    StageChanged: "stage",
    Judging: "step",
    Progress: "progress",
    Baselined: "baseline",
    Profiled: "profile",
    CommandProfiled: "command_profile",
    Prompted: "prompt",
    Replied: "reply",
    Judged: "attempt",
    Critiqued: "critique",
    Checked: "candidate",
    Stopped: "stopped",
    Confirmed: "confirmed",
    Selected: "selected",
    Examined: "examined",
    Ended: "result",
    Failed: "error",
}
