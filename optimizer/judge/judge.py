"""The judge: gives each change to one original a verdict."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

from optimizer.execution.outcome import Garbled
from optimizer.judge import speed, verdicts
from optimizer.judge.baseline import preparation
from optimizer.judge.baseline.preparation import Prepared
from optimizer.judge.compare.allowances import Allowances
from optimizer.judge.entry_points import EntryPoints
from optimizer.judge.examiners import Examiners
from optimizer.judge.findings import Findings, Sides
from optimizer.judge.scope import Scope
from optimizer.judge.sides import sides_of
from optimizer.judge.suggestions import Ask, with_suggestions
from optimizer.judge.types import Assessment, BaselineReport, Verdict
from optimizer.source.change.hunks.analysis import Analysis, analyse
from optimizer.source.change.hunks.faults import mutants_of
from optimizer.source.types import Change
from optimizer.timing.figures import Profile
from sandbox import LoadFailed

# Added to the seed for the second judgement of a winner.
_FRESH_SEED = 1_000_003
# An earlier winner is judged again before it is confirmed.
_KEPT_EVIDENCE = 16


class Judge:
    def __init__(self, scope: Scope) -> None:
        Allowances.parse(scope.criteria.allow)
        self._scope = scope
        self._stack = ExitStack()
        self._examiners = Examiners(scope, self._stack)
        self._speed = speed.Speed(scope, self._examiners)
        # Of the changes that were faster, since evidence adds up.
        self._evidence: dict[Change, Findings] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def assess(
        self, change: Change, *, timing: bool = True, final: bool = False, ask: Ask | None = None
    ) -> Assessment:
        """Raises BadInput where a command, an example or an assumption is at fault.

        A `final` verdict, which no `confirm` will follow, also tries mutants of the change. Any
        other on a program has only a brief search. `ask` is for further inputs, where the others
        have shown no difference.
        """
        sides, analysis = self._sides(change)
        sides = self._with_mutants(sides, analysis) if final else sides
        try:
            is_brief = self._is_a_program and not final
            findings = self._examiners.examine(sides, analysis, is_brief=is_brief)
            if ask and analysis.hunks and not findings.objection:
                lacks = partial(verdicts.lacks, analysis.hunks)
                entry_points = self._examiners.entry_points
                findings = with_suggestions(findings, ask, entry_points, sides, lacks)
            assessment = self._verdict(sides, analysis, findings)
            if timing and assessment.verdict is Verdict.SAME:
                assessment = self._speed.timed(assessment, sides, self._examiners.entry_points)
        except LoadFailed as error:
            return Assessment(Verdict.INVALID, f"it cannot be imported: {error.message}")
        except Garbled:
            return Assessment(Verdict.INVALID, "it writes to the harness's own channel")
        if assessment.verdict is Verdict.FASTER:
            self._evidence[change] = findings
            if len(self._evidence) > _KEPT_EVIDENCE:
                del self._evidence[next(iter(self._evidence))]
        return assessment

    def _sides(self, change: Change) -> tuple[Sides, Analysis]:
        scope, candidate = self._scope, self._scope.base | change
        analysis = analyse(scope.project, scope.base, candidate, scope.target)
        code = self._target.declared.code if scope.target else None
        files = code.files if code else frozenset[str]()
        return sides_of(
            scope.project, scope.base, candidate, analysis, scope.target, files
        ), analysis

    def _with_mutants(self, sides: Sides, analysis: Analysis) -> Sides:
        changed = analysis.statements[1], sides.wanted.candidate
        return replace(sides, mutants=mutants_of(self._scope.project, sides.candidate, *changed))

    def _verdict(self, sides: Sides, analysis: Analysis, findings: Findings) -> Assessment:
        unjudged = [] if findings.objection else verdicts.unpassed(analysis.hunks, findings)
        if not findings.doubts:
            unjudged = self._examiners.unjudged(unjudged, sides, analysis)
        prepared = self._target if self._scope.target else None
        return verdicts.assessment(findings, unjudged, sides, analysis, self._scope, prepared)

    def confirm(self, change: Change) -> Assessment:
        """Check and time again, on inputs that no prompt has shown and under another hash seed."""
        if (
            change not in self._evidence
            and (first := self.assess(change)).verdict is not Verdict.FASTER
        ):
            return first
        sides, analysis = self._sides(change)
        sides = self._with_mutants(sides, analysis)
        first_findings = self._evidence[change]
        rest = replace(sides, wanted=sides.wanted - first_findings.passed)
        if self._is_a_program:
            fresh = self._examiners.examine(rest, analysis, entry_points=self._fresh)
        else:
            fresh = self._fresh.examine(rest, self._examiners.seconds, self._scope.on_step)
        # A change to a script has no fresh inputs.
        findings = (replace(first_findings, inputs=0) if fresh.inputs else first_findings) | fresh
        assessment = self._verdict(sides, replace(analysis, hunks=()), findings)
        if assessment.verdict is Verdict.SAME:
            assessment = self._speed.timed(assessment, sides, self._fresh)
        return self._speed.detailed(assessment, sides, self._fresh)

    def detail(self, change: Change, assessment: Assessment) -> Assessment:
        """Add the memory figures to a timed assessment, and the ladder or the command's time."""
        return self._speed.detailed(
            assessment, self._sides(change)[0], self._examiners.entry_points
        )

    def profile(self, change: Change | None = None) -> Profile | None:
        """Where the target spends its time, in the original or with a change that passed."""
        return self._speed.profile(self._target, self._sides(change)[0] if change else None)

    @property
    def search_seconds(self) -> float:
        return self._examiners.seconds

    @property
    def baseline(self) -> BaselineReport:
        """Of the target. Raises BadInput where its module, an example or a command is at fault."""
        return verdicts.baseline_report(self._target, self._scope, self._speed.advice())

    def add_inputs(self, generator: str) -> None:
        """Take one more baseline of the target, with the calls that this code makes."""
        richer = preparation.with_generator(self._scope, self._target, generator)
        self._examiners.entry_points.prepared[richer.declared.target.label] = richer

    @property
    def _target(self) -> Prepared:
        target, entry_points = self._scope.target, self._examiners.entry_points
        assert target
        if target.label not in entry_points.prepared:
            recordings = entry_points.prepare(target).recordings
            if any(each.has_failed for each in recordings):
                self._examiners.try_commands()
        prepared = entry_points.prepared[target.label]
        assert isinstance(prepared, Prepared)
        return prepared

    @cached_property
    def _fresh(self) -> EntryPoints:
        criteria = replace(self._scope.criteria, seed=self._scope.criteria.seed + _FRESH_SEED)
        scope = replace(self._scope, criteria=criteria)
        return EntryPoints(scope, self._stack, self._examiners.entry_points.prepared)

    @property
    def _is_a_program(self) -> bool:
        """Its wins add up, and only the last needs the whole search."""
        return bool(self._scope.criteria.workload) and not self._scope.target
