"""Takes drafts to the judge, and enters its verdicts in the history."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

from optimizer.judge.types import Assessment, Verdict
from optimizer.model.types import OutOfTime
from optimizer.privacy.credentials import PLACEHOLDER
from optimizer.refine.author import Draft
from optimizer.refine.clock import Clock
from optimizer.refine.history import ORIGINAL, History
from optimizer.refine.types import (
    Attempt,
    CommandProfiled,
    Confirmed,
    Defers,
    Judged,
    LoopEvent,
    LoopJudge,
    Profiled,
    StageChanged,
    Trims,
    Winner,
)
from optimizer.source.analysis.context import prompt_context
from optimizer.source.change.patch import make_patch, patch_of
from optimizer.source.change.rules import beyond
from optimizer.source.types import BrokenRule, Patch
from optimizer.timing.command_profile import CommandProfile

# Of the time that the best took to judge: what is kept for its confirmation, and what must be
# left for dropping its idle edits, after which it is judged anew.
_CONFIRMING, _TRIMMING = 1.5, 4.0


class Assessor:
    def __init__(self, judge: LoopJudge, history: History, clock: Clock) -> None:
        self._judge = judge
        self._history = history
        self._clock = clock
        self._deferred = judge.deferred_seconds if isinstance(judge, Defers) else 0.0
        self._profiled: int | None = None
        target = history.target
        if target.is_function:
            unchanged = self._patch(prompt_context(target, max_chars=0).function)
        else:
            unchanged = patch_of(target, target.original)
        if isinstance(unchanged, Patch):
            history.patches[ORIGINAL] = unchanged

    def assess(self, draft: Draft) -> Iterator[LoopEvent]:
        """A draft that makes no patch, or repeats one, costs no time in the sandbox."""
        history, step, answer = self._history, draft.step, draft.answer
        started = time.monotonic()
        patch = _unusable(draft) or self._patch(answer.code, history.base)
        repeat_of = None
        if isinstance(patch, BrokenRule):
            assessment = Assessment(Verdict.INVALID, patch.reason)
        elif (repeat_of := history.round_of(patch)) == ORIGINAL:
            assessment = Assessment(Verdict.NOT_FASTER, "the same code as the original")
        elif repeat_of is not None:
            reason = f"the same code as round {repeat_of}"
            assessment = replace(history[repeat_of].assessment, reason=reason)
        else:
            yield StageChanged("judge", step.round)
            with self._clock.limit():
                assessment = self._judge.assess(patch.change)
        history.replies[step.round] = answer.code
        attempt = Attempt(
            step.round,
            step.move,
            patch.code if isinstance(patch, Patch) else answer.code,
            answer.claim,
            answer.summary,
            assessment,
            usage=draft.usage,
            parent=step.parent,
            repeat_of=repeat_of,
            judge_seconds=time.monotonic() - started,
        )
        yield self._entered(attempt, patch)

    def restore(self, attempt: Attempt) -> Iterator[LoopEvent]:
        """Enter an attempt of an earlier run.

        One that was faster is judged again, since speedups compare only on the same workloads. So
        is a near miss, which the user may now allow.
        """
        patch = self._patch(attempt.code)
        earlier = attempt.assessment
        if (earlier.verdict is Verdict.FASTER or earlier.near_miss) and attempt.repeat_of is None:
            if isinstance(patch, BrokenRule):
                attempt = replace(attempt, assessment=Assessment(Verdict.INVALID, patch.reason))
            else:
                yield StageChanged("judge", attempt.round)
                with self._clock.limit():
                    attempt = replace(attempt, assessment=self._judge.assess(patch.change))
        yield self._entered(attempt, patch)

    def _entered(self, attempt: Attempt, patch: Patch | BrokenRule) -> Judged:
        attempt = self._history.add(attempt, patch if isinstance(patch, Patch) else None)
        if attempt.best:
            self._clock.reserved = _CONFIRMING * (attempt.judge_seconds + self._deferred)
        return Judged(attempt)

    def profile_best(self) -> Iterator[LoopEvent]:
        """Profile the best version, once, so that the next round attacks what is slow now."""
        round = self._history.best_round
        if round == self._profiled:
            return
        self._profiled = round
        yield StageChanged("profile", round)
        patch = None if round == ORIGINAL else self._history.patches[round]
        with self._clock.limit():
            profile = self._judge.profile(patch.change if patch else None)
        if isinstance(profile, CommandProfile):
            self._history.command_profiles[round] = profile
            yield CommandProfiled(round, profile)
        elif profile:
            self._history.profiles[round] = profile
            yield Profiled(round, profile)

    def confirm(self, finalists: Sequence[Attempt]) -> Generator[LoopEvent, None, Winner | None]:
        """Give them their second judgement in turn, until one holds."""
        reserved, self._clock.reserved = self._clock.reserved, 0.0
        try:
            for attempt in finalists:
                yield StageChanged("confirm", attempt.round)
                if winner := (yield from self._confirmed(attempt)):
                    return winner
        except OutOfTime:
            return self.unconfirmed()
        self._clock.reserved = reserved
        return None

    def _confirmed(self, attempt: Attempt) -> Generator[LoopEvent, None, Winner | None]:
        history, whole = self._history, self._history.patches[attempt.round]
        for patch in (*self._trimmed(attempt), whole):
            with self._clock.limit():
                assessment = self._judge.confirm(patch.change)
            if assessment.verdict is Verdict.FASTER:
                yield Confirmed(attempt.round, assessment)
                summary, is_trimmed = history.summary(attempt), patch is not whole
                return Winner(attempt.round, patch, assessment, summary, is_trimmed=is_trimmed)
        history.overturn(attempt.round, assessment)
        yield Confirmed(attempt.round, assessment)
        return None

    def _trimmed(self, attempt: Attempt) -> list[Patch]:
        """The best without the edits that gain nothing, if it has any and there is time."""
        whole = self._history.patches[attempt.round]
        has_time = self._clock.left > _TRIMMING * (attempt.judge_seconds + self._deferred)
        if not (attempt.best and has_time and isinstance(self._judge, Trims)):
            return []
        with self._clock.limit():
            less = patch_of(whole.target, self._judge.trimmed(whole.change))
        return [less] if isinstance(less, Patch) and less.change != whole.change else []

    def unconfirmed(self) -> Winner | None:
        """The best so far, on its first judgement alone, unless that was a brief one."""
        for attempt in () if self._deferred else self._history.finalists():
            patch, summary = self._history.patches[attempt.round], self._history.summary(attempt)
            return Winner(attempt.round, patch, attempt.assessment, summary, confirmed=False)
        return None

    def _patch(self, code: str, on: Patch | None = None) -> Patch | BrokenRule:
        target = self._history.target
        for mark in PLACEHOLDER.findall(code):
            if mark not in target.text:
                return BrokenRule(f"{mark} stands for a hidden value; use the name that holds it")
        patch = make_patch(target, code, lenient=True, on=on)
        if isinstance(patch, Patch) and patch.others.files and self._history.one_file:
            return BrokenRule(f"it changes {min(patch.others.files)}; change only {target.file}")
        if isinstance(patch, Patch) and target.is_function and (other := beyond(target, patch)):
            return BrokenRule(f"it changes {other}; change only {target.qualname} and private code")
        return patch


def _unusable(draft: Draft) -> BrokenRule | None:
    if draft.cut_off and not draft.answer.closed:
        return BrokenRule("the reply was cut off before the code ended; write less")
    if not draft.answer.code:
        return BrokenRule("the reply holds no code; give it in one code block")
    return None
