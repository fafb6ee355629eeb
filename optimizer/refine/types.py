"""What the loop is given and what it emits. Plain data, cheap to import."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Protocol, runtime_checkable

from optimizer.judge.types import Assessment, BaselineReport
from optimizer.model.types import Message, Reply
from optimizer.source.types import Change, Patch
from optimizer.timing.command_profile import CommandProfile
from optimizer.timing.figures import Profile

DEFAULT_ROUNDS = 5

Role = Literal["propose", "critique", "inputs"]
Stage = Literal[
    "baseline", "profile", "prepare", "inputs", "propose", "judge", "critique", "confirm"
]


class LoopJudge(Protocol):
    """All that the loop needs of a judge."""

    @property
    def baseline(self) -> BaselineReport: ...

    def assess(self, change: Change) -> Assessment: ...

    def profile(self, change: Change | None = None) -> Profile | CommandProfile | None: ...

    def confirm(self, change: Change) -> Assessment: ...


@runtime_checkable
class TakesInputs(Protocol):
    """The judge of a function."""

    def add_inputs(self, generator: str) -> None: ...


@runtime_checkable
class Defers(Protocol):
    """A judge whose `assess` is brief, so that only a confirmed change has been judged."""

    deferred_seconds: float  # of search, which `confirm` has on top


@runtime_checkable
class Trims(Protocol):
    """A judge that can tell which edits of a change gain nothing."""

    def trimmed(self, change: Change) -> Change: ...


@dataclass(frozen=True)
class Budget:
    """Limits on one run. A resumed run has all of them afresh, less the rounds already made."""

    # Proposals. None means DEFAULT_ROUNDS, or fewer where the signs are that nothing is left to
    # gain. A number turns those guesses off.
    rounds: int | None = None
    max_time: float = 600.0  # seconds for the whole job, but for the model's download and loading
    max_cost: float | None = None  # US dollars
    max_calls: int | None = None  # of every role


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None  # None where the model has no known price
    seconds: float = 0.0  # spent waiting for the model

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            sum(costs) if costs else None,
            self.seconds + other.seconds,
        )


class Move(StrEnum):
    FRESH = "fresh"  # start from the original, with another idea
    REPAIR = "repair"  # mend a candidate that failed
    PUSH = "push"  # make a correct candidate faster


@dataclass(frozen=True)
class Claim:
    """What the model said of its own rewrite. It never decides a verdict."""

    confidence: float | None = None  # that the behaviour is the same, 0 to 1
    speedup: float | None = None


@dataclass(frozen=True)
class Attempt:
    round: int  # from 1; one proposal is one round
    move: Move
    code: str  # as patched in; as replied where it made no patch; empty where there was none
    claim: Claim
    summary: str  # the model's sentence on what it changed, or empty
    assessment: Assessment
    critique: str = ""  # written only where a later prompt builds on this attempt
    usage: Usage = Usage()  # of the proposal, and of the critique that led to it
    parent: int | None = None  # the round that it repairs or pushes
    repeat_of: int | None = None  # the round whose code it repeats, 0 for the original
    best: bool = False  # whether it became the best so far
    judge_seconds: float = 0.0


class StopRule(StrEnum):
    ROUNDS = "rounds"
    MAX_TIME = "max_time"
    MAX_COST = "max_cost"
    MAX_CALLS = "max_calls"
    PLATEAU = "plateau"
    AT_FLOOR = "at_floor"
    NOTHING_MORE = "nothing_more"
    UNJUDGEABLE = "unjudgeable"  # see BaselineReport.obstacle
    MODEL_LOST = "model_lost"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Failure:
    """An `OptimizeError`, as plain data."""

    message: str
    hint: str
    exit_code: int


@dataclass(frozen=True)
class StageChanged:
    stage: Stage
    round: int = 0


@dataclass(frozen=True)
class Baselined:
    baseline: BaselineReport


@dataclass(frozen=True)
class Profiled:
    round: int  # 0 for the original, else the round of a new best
    profile: Profile


@dataclass(frozen=True)
class CommandProfiled:
    round: int
    profile: CommandProfile


@dataclass(frozen=True)
class Prompted:
    round: int  # for a critique, the round that it prepares
    role: Role
    messages: tuple[Message, ...]


@dataclass(frozen=True)
class Replied:
    round: int
    role: Role
    reply: Reply


@dataclass(frozen=True)
class Judged:
    """Also emitted, first of all, for each attempt of a run that is resumed."""

    attempt: Attempt


@dataclass(frozen=True)
class Critiqued:
    round: int  # of the attempt that is criticised
    critique: str


@dataclass(frozen=True)
class Stopped:
    rule: StopRule
    reason: str  # the rule in words, with its figures


@dataclass(frozen=True)
class Confirmed:
    """The second judgement of a finalist. It won if the verdict is `faster`."""

    round: int
    assessment: Assessment


@dataclass(frozen=True)
class Winner:
    round: int
    patch: Patch
    assessment: Assessment
    summary: str  # the model's words
    confirmed: bool = True  # False where an interrupt or the clock left only the first judgement
    is_trimmed: bool = False  # whether edits of its round were dropped, since they gain nothing


@dataclass(frozen=True)
class LoopFinished:
    """Always the last event."""

    winner: Winner | None
    stop: Stopped
    attempts: tuple[Attempt, ...]  # with their critiques; what `earlier` takes to resume
    usage: Usage  # of this run alone
    interrupted: bool = False
    error: Failure | None = None  # why the model was lost


LoopEvent = (
    StageChanged
    | Baselined
    | Profiled
    | CommandProfiled
    | Prompted
    | Replied
    | Judged
    | Critiqued
    | Stopped
    | Confirmed
    | LoopFinished
)
