"""Times a change that behaves the same: on the workload, or else at its entry points."""

from dataclasses import dataclass, replace
from importlib.util import decode_source

from optimizer.execution.outcome import Outcome
from optimizer.execution.runner import Input, Limits
from optimizer.judge.baseline.preparation import Prepared
from optimizer.judge.baseline.runners import Runners
from optimizer.judge.compare.allowances import Allowances
from optimizer.judge.entry_points import EntryPoints
from optimizer.judge.examiners import Examiners
from optimizer.judge.findings import Sides
from optimizer.judge.ruling import of_command, of_entry_points, rule, rule_on
from optimizer.judge.scope import Scope
from optimizer.judge.search.counterexample import Differs, Investigation, Refutation
from optimizer.judge.search.sameness import Call, Sameness
from optimizer.judge.types import Assessment, Verdict
from optimizer.timing import scaling
from optimizer.timing.figures import Profile
from optimizer.timing.race import Race, Timing
from optimizer.timing.recorded import combined, recorded_workloads
from optimizer.timing.workloads import Workloads

# The original's time for the one rung past a size at which the candidate switches path.
_SWITCH_SECONDS = 1.0


@dataclass(frozen=True)
class Speed:
    scope: Scope
    examiners: Examiners

    def timed(self, same: Assessment, sides: Sides, entry_points: EntryPoints) -> Assessment:
        scope = self.scope
        if not same.evidence.inputs:
            return same
        scope.on_step("time")
        judged = {each.target for each in same.entry_points if each.verdict is Verdict.SAME}
        ready = [
            p
            for label, p in entry_points.prepared.items()
            if label in judged and isinstance(p, Prepared)
            if p.originals[-1] in p.suiting(sides)
        ]
        if command := scope.criteria.workload:
            # A target's own calls show a gain that the rest of the command would drown.
            is_alone = scope.target and len(sides.entry_points) == 1
            if is_alone and ready and ready[0].workload and not ready[0].workload.count:
                return replace(
                    same, verdict=Verdict.UNVERIFIED, reason=ready[0].workload.why_untimed
                )
            if not (is_alone and ready and self._workloads(ready[0]).all):
                gain = self.examiners.program(command).gain(sides.original, sides.candidate)
                return of_command(same, gain, scope.criteria.min_speedup)
        with scope.pool.quiet():
            timings = {
                p.declared.target.label: self._raced(same, p, sides, entry_points) for p in ready
            }
        return of_entry_points(same, timings, is_named=scope.target is not None)

    def detailed(
        self, assessment: Assessment, sides: Sides, entry_points: EntryPoints
    ) -> Assessment:
        headline, command = assessment.speedup, self.scope.criteria.workload
        prepared = entry_points.prepared.get(self.scope.target.label if self.scope.target else "")
        if (
            headline is None
            or assessment.command
            or len(sides.entry_points) > 1
            or not isinstance(prepared, Prepared)
        ):
            return assessment
        workloads = self._workloads(prepared)
        runners = prepared.runners.exact, entry_points.candidate(prepared, sides).exact
        timed = next(
            (each for each in workloads.all if each.kind == headline.workload), workloads.all[0]
        )
        if command:
            gain = self.examiners.program(command).gain(sides.original, sides.candidate)
            assessment = replace(assessment, command=gain)
            if gain.ratio and gain.high and gain.high < 1 / self.scope.criteria.min_speedup:
                reason = f"`{gain.command}` as a whole takes {1 / gain.ratio:.1f} times as long"
                assessment = replace(assessment, verdict=Verdict.NOT_FASTER, reason=reason)
        with self.scope.pool.quiet():
            return replace(
                assessment,
                scaling=tuple(
                    scaling.scaling(workloads, w, *runners) for w in workloads.all if not command
                ),
                timed_call=prepared.originals[-1].survey.show(
                    workloads.input(timed.plan, headline.size)
                ),
                memory=scaling.memory(workloads, timed, headline.size, runners),
            )

    def profile(self, prepared: Prepared, sides: Sides | None) -> Profile | None:
        workloads, target = self._workloads(prepared), prepared.declared.target
        ladders = workloads.all[:1] if prepared.workload else workloads.all
        if not ladders:
            return None
        runners = (
            self.examiners.entry_points.candidate(prepared, sides) if sides else prepared.runners
        )
        text = decode_source(runners.change.read(target.project, target.file) or b"")
        with self.scope.pool.quiet():
            curves = [
                scaling.measured_curve(workloads, w, runners.exact) if sides else scaling.curve(w)
                for w in ladders
            ]
            return scaling.profile(workloads, ladders[-1], runners.exact, text, curves)

    def advice(self) -> str:
        """Where another function would be the better target."""
        scope = self.scope
        if not (scope.criteria.workload and scope.target):
            return ""
        return self.examiners.program(scope.criteria.workload).advice(scope.base, scope.target)

    def _workloads(self, prepared: Prepared) -> Workloads:
        original, recording = prepared.originals[-1], prepared.workload
        if recording:
            return recorded_workloads(original.no_workloads, recording.command, recording.calls)
        if prepared.timed_like:
            # The same shapes and sizes, filled with this baseline's own values.
            return replace(original.no_workloads, all=prepared.timed_like.workloads.all)
        return original.workloads

    def _raced(
        self, same: Assessment, prepared: Prepared, sides: Sides, entry_points: EntryPoints
    ) -> Assessment:
        original, criteria = prepared.originals[-1], self.scope.criteria
        candidate = entry_points.candidate(prepared, sides)
        sameness = Sameness(original, Allowances.parse(criteria.allow), sides.private)

        def compare(each: Input, expected: Outcome, actual: Outcome, limits: Limits) -> None:
            call = Call(each, expected, actual)
            for _, found in sameness.differences([call], limits):
                found = replace(found, reason=f"when it is timed, {found.reason}")
                raise Differs(Refutation(found, call, limits, original.survey.show(each), original))

        workloads = self._workloads(prepared)
        race = Race(
            workloads,
            original.runners.exact,
            original.runners.twin,
            candidate.exact,
            criteria.min_speedup,
            compare,
        )
        try:
            if recording := prepared.workload:
                runs = ((race.run(w, w.size, w.rungs[-1].seconds), w.share) for w in workloads.all)
                timings = [(timing, share) for timing, share in runs if timing]
                description = (
                    f"{len(timings)} of the {recording.count:,} call(s) in `{recording.command}`"
                )
                return rule_on(
                    same, [combined(timings, description)] if timings else [], race.threshold
                )
            return rule(same, race, _past_switch(race, prepared, candidate))
        except Differs as error:
            suspect = error.refutation
            found = Investigation(original, candidate, sameness).confirm(
                [suspect.call.input], suspect.limits
            )
            if found is None and not suspect.call.actual.in_domain:
                return replace(same, verdict=Verdict.NOT_FASTER, reason=suspect.difference.reason)
            reason, shown = (found or suspect).objection
            return replace(same, verdict=Verdict.DIFFERENT, reason=reason, counterexample=shown)


def _past_switch(race: Race, prepared: Prepared, candidate: Runners) -> list[Timing]:
    code = prepared.declared.code
    own = code.in_version(candidate.change).literals - code.literals
    for workload in race.workloads.all[:1]:
        for size in [size * 5 // 4 for size in own.sizes if size >= workload.size][:1]:
            each = race.workloads.input(workload.plan, size)
            [cost] = race.workloads.costs(race.original, [each], _SWITCH_SECONDS)
            if cost and cost < _SWITCH_SECONDS and (timing := race.run(workload, size, cost)):
                return [timing]
    return []
