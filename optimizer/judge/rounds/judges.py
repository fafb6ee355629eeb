"""The judge as the loop sees it, for a class, a module or a whole program."""

import time
from functools import cached_property

from optimizer.judge.commands.program import objection
from optimizer.judge.commands.reading import Reading, reading_of
from optimizer.judge.commands.runs import Reference, missing_service
from optimizer.judge.judge import Judge
from optimizer.judge.rounds.dependence import Dependence
from optimizer.judge.rounds.schema import described
from optimizer.judge.rounds.stopwatch import VersionRun, ratio
from optimizer.judge.scope import Scope
from optimizer.judge.types import Assessment, BaselineReport, Evidence, Verdict
from optimizer.source.analysis.index import Index
from optimizer.source.change.edits import combined, split
from optimizer.source.types import Change
from optimizer.timing.command_profile import CommandProfile
from optimizer.timing.profile import profile_command

# Two runs of one version differ by less.
_LEAST_GAIN = 1.05
# The most that all the dropped edits together may cost, as a ratio of times.
_NO_LOSS = 1.03
# Edits that have had no turn by then stay.
_TRIMMING_SECONDS = 20.0


class ChangeJudge:
    """With no workload, each change is timed at its entry points."""

    def __init__(self, scope: Scope, judge: Judge) -> None:
        self.scope, self.judge = scope, judge

    @cached_property
    def baseline(self) -> BaselineReport:
        return BaselineReport(Evidence(), self.scope.pool.first.python_version)

    def assess(self, change: Change) -> Assessment:
        return self.judge.assess(change)

    def confirm(self, change: Change) -> Assessment:
        return self.judge.confirm(change)

    def profile(self, change: Change | None = None) -> CommandProfile | None:
        return None


class WorkloadJudge(ChangeJudge):
    """The workload's time decides. A change that beats the best so far gets a brief search,
    and the one that is confirmed the whole."""

    def __init__(self, scope: Scope, judge: Judge) -> None:
        super().__init__(scope, judge)
        self._command = scope.command(scope.criteria.workload)
        self._reference = Reference(scope.pool, self._command, scope.base, scope.criteria)
        self._wins = [scope.base]
        self.deferred_seconds = judge.search_seconds

    @cached_property
    def baseline(self) -> BaselineReport:
        """Raises BadInput where the command fails."""
        scope, first = self.scope, self._reference.first
        obstacle = missing_service(first)
        if first.ending.status != 0 and not obstacle:
            raise first.failure()
        data = described(self._reading, Index(scope.project, scope.base)) if self._reading else ""
        python = scope.pool.first.python_version
        return BaselineReport(Evidence(inputs=1, domain=data), python, obstacle, is_recorded=True)

    def assess(self, change: Change) -> Assessment:
        change = self.scope.base | change
        assessment = (
            self._other_output(change)
            or self._no_gain(change)
            or self._dependence.objection(change)
            or self.judge.assess(change)
        )
        if assessment.verdict is Verdict.FASTER:
            self._wins.append(change)
        return assessment

    def confirm(self, change: Change) -> Assessment:
        change = self.scope.base | change
        is_trimmed = change not in self._wins
        assessment = (is_trimmed and self._dependence.objection(change)) or self.judge.confirm(
            change
        )
        if assessment.verdict is not Verdict.FASTER and change in self._wins[1:]:
            self._wins.remove(change)
        return assessment

    def profile(self, change: Change | None = None) -> CommandProfile:
        if change is None:
            return self._original_profile
        return profile_command(self.scope.pool, self._command, self.scope.base | change)

    def trimmed(self, change: Change) -> Change:
        """Without the edits that gain nothing. What is left has not been judged."""
        project, base = self.scope.project, self.scope.base
        deadline, change = time.monotonic() + _TRIMMING_SECONDS, base | change
        kept, result = split(project, base, change), change
        for part in tuple(kept):
            if len(kept) == 1 or time.monotonic() > deadline:
                break
            self.scope.on_step("timing it without one of its edits")
            rest = [each for each in kept if each is not part]
            without = combined(project, base, change, rest)
            if self._ratio(without, change, _NO_LOSS) <= _NO_LOSS:
                kept, result = rest, without
        return result

    def _other_output(self, change: Change) -> Assessment | None:
        self.scope.on_step(f"running `{self._command.text}`")
        run = self._reference.run(change)
        found = self._reference.compare(run) and self._reference.confirm(change, run)
        if not (found and found.is_sure):
            return None
        return Assessment(Verdict.DIFFERENT, *objection(self._command.text, found))

    def _no_gain(self, change: Change) -> Assessment | None:
        self.scope.on_step("time")
        if (gain := self._ratio(self._wins[-1], change, _LEAST_GAIN)) > _LEAST_GAIN:
            return None
        best = "the best so far" if self._wins[1:] else "the original"
        reason = f"`{self._command.text}` runs at about {gain:.2f}x the speed of {best}"
        return Assessment(Verdict.NOT_FASTER, f"{reason}, so it was checked no further")

    def _ratio(self, first: Change, second: Change, bar: float) -> float:
        jobs = VersionRun(self._command, first), VersionRun(self._command, second)
        return ratio(self.scope.pool, *jobs, bar, self._reference.first.room)

    @cached_property
    def _original_profile(self) -> CommandProfile:
        return profile_command(self.scope.pool, self._command, self.scope.base)

    @cached_property
    def _reading(self) -> Reading | None:
        return reading_of(self.scope.pool, self._command, self.scope.base)

    @cached_property
    def _dependence(self) -> Dependence:
        return Dependence(self.scope, self._original_profile, self._reference.first, self._reading)
