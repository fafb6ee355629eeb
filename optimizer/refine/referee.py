"""Takes drafts to the judge, and enters its verdicts in the history."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace

from optimizer.judge.types import Assessment, Verdict
from optimizer.privacy.credentials import PLACEHOLDER
from optimizer.refine.author import Draft
from optimizer.refine.history import ORIGINAL, History
from optimizer.refine.types import (
    Attempt,
    Confirmed,
    Judge,
    Judged,
    LoopEvent,
    Profiled,
    StageChanged,
    Winner,
)
from optimizer.source.analysis.context import prompt_context
from optimizer.source.change.patch import make_patch
from optimizer.source.types import BrokenRule, Patch


class Referee:
    def __init__(self, judge: Judge, history: History) -> None:
        self._judge = judge
        self._history = history
        self._profiled: int | None = None
        original = prompt_context(history.target, max_chars=0).function
        if isinstance(unchanged := self._patch(original), Patch):
            history.patches[ORIGINAL] = unchanged

    def assess(self, draft: Draft) -> Iterator[LoopEvent]:
        """A draft that makes no patch, or repeats one, costs no time in the sandbox."""
        history, step, answer = self._history, draft.step, draft.answer
        started = time.monotonic()
        patch = _unusable(draft) or self._patch(answer.code)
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
            assessment = self._judge.assess(patch.change)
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
        yield Judged(history.add(attempt, patch if isinstance(patch, Patch) else None))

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
                attempt = replace(attempt, assessment=self._judge.assess(patch.change))
        yield Judged(self._history.add(attempt, patch if isinstance(patch, Patch) else None))

    def profile_best(self) -> Iterator[LoopEvent]:
        """Profile the best version, once, so that the next round attacks what is slow now."""
        round = self._history.best_round
        if round == self._profiled:
            return
        self._profiled = round
        yield StageChanged("profile", round)
        patch = None if round == ORIGINAL else self._history.patches[round]
        if profile := self._judge.profile(patch.change if patch else None):
            self._history.profiles[round] = profile
            yield Profiled(round, profile)

    def confirm(self) -> Generator[LoopEvent, None, Winner | None]:
        """Give the finalists their second judgement, best first, until one holds."""
        for attempt in self._history.finalists():
            yield StageChanged("confirm", attempt.round)
            patch = self._history.patches[attempt.round]
            assessment = self._judge.confirm(patch.change)
            if assessment.verdict is not Verdict.FASTER:
                self._history.overturn(attempt.round, assessment)
            yield Confirmed(attempt.round, assessment)
            if assessment.verdict is Verdict.FASTER:
                return Winner(attempt.round, patch, assessment, attempt.summary)
        return None

    def unconfirmed(self) -> Winner | None:
        """The best so far, on its first judgement alone."""
        for attempt in self._history.finalists():
            patch = self._history.patches[attempt.round]
            return Winner(
                attempt.round, patch, attempt.assessment, attempt.summary, confirmed=False
            )
        return None

    def _patch(self, code: str) -> Patch | BrokenRule:
        target = self._history.target
        for mark in PLACEHOLDER.findall(code):
            if mark not in target.text:
                return BrokenRule(f"{mark} stands for a hidden value; use the name that holds it")
        return make_patch(target, code, lenient=True)


def _unusable(draft: Draft) -> BrokenRule | None:
    if draft.cut_off and not draft.answer.closed:
        return BrokenRule("the reply was cut off before the code ended; write less")
    if not draft.answer.code:
        return BrokenRule("the reply holds no code; give the whole function in one code block")
    return None
