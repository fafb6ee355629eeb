"""The attempts of one run, and which of them is the best."""

import math
from dataclasses import dataclass, field, replace

from optimizer.judge.types import Assessment, Verdict
from optimizer.privacy.mask import Mask
from optimizer.refine.types import Attempt, Move, Usage
from optimizer.source.analysis.index import Index
from optimizer.source.change.edits import names_files
from optimizer.source.types import Patch, Target
from optimizer.timing.command_profile import CommandProfile
from optimizer.timing.figures import Profile, Speedup

ORIGINAL = 0  # the round that stands for the original
CORRECT = frozenset({Verdict.FASTER, Verdict.NOT_FASTER, Verdict.SAME})

# Two candidates are timed at different moments, so a gap below this may be the machine's drift.
MIN_GAIN = 1.05
# Each costs a call and no round.
MAX_QUESTIONS = 3


@dataclass
class History:
    target: Target
    mask: Mask = field(default_factory=Mask)
    attempts: list[Attempt] = field(default_factory=list)
    patches: dict[int, Patch] = field(default_factory=dict)
    profiles: dict[int, Profile] = field(default_factory=dict)
    # Rounds that the model has criticised, even with an empty reply.
    criticised: set[int] = field(default_factory=set)
    # Rounds whose push gained nothing.
    exhausted: set[int] = field(default_factory=set)
    nothing_more: bool = False  # whether the model has said that no gain is left
    usage: Usage = field(default_factory=Usage)
    one_file: bool = False  # whether a reply may edit only the target's file
    command_profiles: dict[int, CommandProfile] = field(default_factory=dict)
    data: str = ""  # what the workload reads, in words
    replies: dict[int, str] = field(default_factory=dict)  # the code of each, as it was written
    asked: list[str] = field(default_factory=list)  # the names that the model wanted to see
    questions: int = 0  # the replies that only asked
    # A best that failed its confirmation, and the number of attempts at that time.
    reopened: int | None = None
    reopened_after: int = 0

    def __getitem__(self, round: int) -> Attempt:
        return self.attempts[round - 1]

    @property
    def next_round(self) -> int:
        return len(self.attempts) + 1

    @property
    def best(self) -> Attempt | None:
        """None while the original is the best."""
        return next((attempt for attempt in reversed(self.attempts) if attempt.best), None)

    @property
    def best_round(self) -> int:
        return self.best.round if self.best else ORIGINAL

    @property
    def base(self) -> Patch | None:
        """What the next edits are made on. A function is always rewritten from the original."""
        return self.patches[self.best.round] if self.best and not self.target.is_function else None

    @property
    def index(self) -> Index:
        return Index(self.target.project, self.base.change if self.base else self.target.original)

    @property
    def may_ask(self) -> bool:
        return self.questions < MAX_QUESTIONS

    def code_of(self, attempt: Attempt) -> str:
        """As a prompt shows it. A model reads its own edits more easily than their diff."""
        is_patched_in = self.target.is_function and not names_files(attempt.code)
        return attempt.code if is_patched_in else self.replies.get(attempt.round, attempt.code)

    def summary(self, attempt: Attempt) -> str:
        """The model's words for it, and for the earlier wins that it holds."""
        held = [] if self.target.is_function else self.attempts[: attempt.round - 1]
        return " ".join([*(each.summary for each in held if each.best), attempt.summary]).strip()

    def add(self, attempt: Attempt, patch: Patch | None) -> Attempt:
        """Record the attempt, and return it marked with whether it is the new best."""
        best = self.best
        wins = _is_finalist(attempt) and (
            best is None
            or beats(attempt.assessment, best.assessment)
            or (not self.target.is_function and _adds_to(attempt.assessment, best.assessment))
        )
        self.attempts.append(replace(attempt, best=wins))
        if patch:
            self.patches[attempt.round] = patch
        if attempt.critique:
            self.criticised.add(attempt.round)
        no_gain = attempt.assessment.verdict in CORRECT and not wins
        if no_gain and attempt.move is Move.PUSH and attempt.parent:
            self.exhausted.add(attempt.parent)
        return self.attempts[-1]

    def lacks_critique(self, round: int | None) -> bool:
        return round is not None and round not in self.criticised

    def add_critique(self, round: int, critique: str) -> None:
        self.criticised.add(round)
        self.attempts[round - 1] = replace(self[round], critique=critique)

    def overturn(self, round: int, assessment: Assessment) -> None:
        """A finalist failed its confirmation."""
        self.attempts[round - 1] = replace(self[round], assessment=assessment, best=False)

    def reopen(self, round: int) -> None:
        """The next move repairs this attempt, which was the best until it was overturned."""
        self.reopened, self.reopened_after = round, len(self.attempts)
        self.nothing_more = False
        self.criticised.discard(round)
        self.attempts[round - 1] = replace(self[round], critique="")

    def round_of(self, patch: Patch) -> int | None:
        """The first round that had this code."""
        same = (n for n, known in self.patches.items() if known.fingerprint == patch.fingerprint)
        return next(same, None)

    def finalists(self) -> list[Attempt]:
        """The best, then the other faster attempts from the fastest down."""
        best_round = self.best_round
        return sorted(
            filter(_is_finalist, self.attempts),
            key=lambda attempt: (attempt.round == best_round, _headline(attempt.assessment)),
            reverse=True,
        )


def beats(challenger: Assessment, holder: Assessment) -> bool:
    """Whether the challenger is clearly faster on a workload, and clearly slower on none."""
    held = {(timing.workload, timing.size): timing for timing in _timings(holder)}
    pairs = [
        (timing, held[timing.workload, timing.size])
        for timing in _timings(challenger)
        if (timing.workload, timing.size) in held
    ]
    wins = any(_clearly_above(new, old) for new, old in pairs)
    return wins and not any(_clearly_above(old, new) for new, old in pairs)


def _adds_to(later: Assessment, earlier: Assessment) -> bool:
    """The judge has raced a whole command against the best. Else one more entry point must gain."""
    gains = (
        {each.target for each in assessment.entry_points if each.verdict is Verdict.FASTER}
        for assessment in (later, earlier)
    )
    return later.command is not None or next(gains) > next(gains)


def _clearly_above(high: Speedup, low: Speedup) -> bool:
    # The two intervals are independent, so their half-widths add in quadrature.
    noise = math.hypot(math.log(high.estimate / high.low), math.log(low.high / low.estimate))
    return math.log(high.estimate / low.estimate) > max(noise, math.log(MIN_GAIN))


def _timings(assessment: Assessment) -> tuple[Speedup, ...]:
    return assessment.timings or ((assessment.speedup,) if assessment.speedup else ())


def _headline(assessment: Assessment) -> float:
    return assessment.speedup.estimate if assessment.speedup else 1.0


def _is_finalist(attempt: Attempt) -> bool:
    return attempt.assessment.verdict is Verdict.FASTER and attempt.repeat_of is None
