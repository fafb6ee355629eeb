"""Measures one function, with the judge's own inputs and timing."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from optimizer.execution.runner import Runner
from optimizer.execution.versions import Versions
from optimizer.inputs.recipes import OMITTED
from optimizer.inputs.shapes import Shape
from optimizer.judge.baseline import survey
from optimizer.judge.baseline.corpus import glance, take_baseline
from optimizer.judge.baseline.original import Original
from optimizer.judge.baseline.preparation import declare
from optimizer.judge.baseline.sufficiency import obstacle
from optimizer.judge.scope import Scope
from optimizer.scan.blame import MOST_OF_A_CALL, Blame, blame, row_loops
from optimizer.scan.findings import growth_finding, regression_finding, rows_finding
from optimizer.scan.functions.growth import is_only_a_product, is_steep, steep_line
from optimizer.scan.functions.ladder import Ladder, ladders
from optimizer.scan.functions.tasks import Task
from optimizer.scan.steepness import CLEARLY_STEEP, LEAST_SLOWDOWN
from optimizer.scan.types import Finding
from optimizer.source.analysis.patterns import find_patterns
from optimizer.source.change.hunks.statements import nodes_in
from optimizer.timing import scaling
from optimizer.timing.figures import HotLine
from optimizer.timing.race import Race
from optimizer.timing.workloads import Workload, Workloads
from sandbox import LoadFailed

# Nobody feels less, however large the ratio.
_LEAST_LOSS_SECONDS = 1e-6
# Of a glance's inputs.
_ENOUGH_NORMAL = 8
_NOT_GROWN = "no input could be grown; give a larger call with --example"


class Unmeasurable(Exception):
    """Says why, in words that hold wherever the function moves in its file."""


class Noisy(Unmeasurable):
    pass


class Bench:
    def __init__(self, task: Task, scope: Scope, versions: Versions) -> None:
        self._task, self._target, self._versions = task, task.target, versions
        declared = declare(scope, versions, task.target, light=True)
        self._runners, self._runner = declared.runners, declared.runners.exact
        self._survey = _without(task.added, survey.typed(declared.declared, self._runners.marked))
        self.notes: list[str] = []

    def findings(self) -> Iterator[Finding]:
        before = self._before()
        original, climbed = self._first_climb(may_glance=not before)
        with self._versions.pool.quiet():
            if before and original.workloads.all:
                if not (regression := self._regression(original, before)):
                    return
                yield regression
            tried = []
            for ladder in climbed:
                tried.append(ladder)
                if is_steep(ladder) and (found := self._growth(ladder, before)):
                    yield found
                    return
            if not (original.workloads.all if before else tried):
                if self._task.suspected or before:
                    raise Unmeasurable(_NOT_GROWN)
            elif not before and (found := self._line(tried[0]) or self._rows(tried[0])):
                yield found
            elif (lines := self._task.lines) and len(self._unreached(original)) == len(lines):
                line = self._survey.code.line(self._target.file, lines[0])
                raise Unmeasurable(
                    f"no input reached `{line}`; give a call that does with --example"
                )

    def _before(self) -> Runner | None:
        """None where the old version no longer imports, which leaves all of this one new."""
        if not (before := self._task.before):
            return None
        uncompared = f"{self._target.label} was not timed against the merge base"
        if not self._task.comparable:
            self.notes += [f"{uncompared}, where it takes other calls."] * (
                before.label == self._target.label
            )
            return None
        version = self._versions.of(before.project, self._task.base, before.file, before.module)
        try:
            return replace(self._runner, version=version) if version.loaded else None
        except LoadFailed:
            self.notes.append(f"{uncompared}, where it cannot be imported.")
            return None

    def _first_climb(self, may_glance: bool) -> tuple[Original, Iterator[Ladder]]:
        """From a glance where that reaches every suspect line and can be grown."""
        runners = self._runners
        if may_glance and not self._survey.literals.patterns:
            original = Original(runners, glance(runners, self._survey))
            if len(original.baseline.stock.normal) >= _ENOUGH_NORMAL and not self._unreached(
                original
            ):
                climbed = ladders(original.no_workloads, self._runner)
                with self._versions.pool.quiet():
                    if typical := next(climbed, None):
                        return original, chain([typical], climbed)
        completed = survey.completed(self._survey, runners.marked)
        original = Original(runners, take_baseline(runners, completed, light=True))
        # An answer that varies from run to run can still be timed.
        if not original.baseline.stock.normal:
            raise Unmeasurable(obstacle(original.baseline))
        return original, ladders(original.no_workloads, self._runner)

    def _growth(self, ladder: Ladder, before: Runner | None) -> Finding | None:
        workloads, workload = ladder.workloads, ladder.workload
        cause = self._blame(workloads, workload)
        needed = cause.inherent or is_only_a_product(ladder, searches=cause.searches)
        if needed or (before and ladder.is_steep_with(ladder.plan, before)):
            return None
        inputs = workloads.describe(workload, workload.size)
        return growth_finding(self._target, ladder.curve, inputs, cause)

    def _line(self, ladder: Ladder) -> Finding | None:
        patterns = find_patterns(self._survey.code.definition)
        problems = {each.line: each.problem for each in patterns if each.promise}
        if not (found := steep_line(ladder, problems)):
            return None
        line, curve = found
        inputs = ladder.workloads.describe(ladder.workload, curve.rungs[-1].size)
        cause = Blame(line, problems[line])
        return growth_finding(self._target, curve, f"{inputs}, on this line alone", cause)

    def _rows(self, ladder: Ladder) -> Finding | None:
        workloads, workload = ladder.workloads, ladder.workload
        loops = row_loops(self._survey.code.definition)
        hot = self._hot_lines(workloads, workload) if loops and ladder.is_long else ()
        for line, body in loops.items():
            share = sum(each.share for each in hot if each.line in body)
            if share >= MOST_OF_A_CALL:
                inputs = workloads.describe(workload, workload.size)
                return rows_finding(self._target, line, workload.rungs[-1], inputs)
        return None

    def _regression(self, original: Original, before: Runner) -> Finding | None:
        workloads = original.workloads
        threshold = max(LEAST_SLOWDOWN, original.survey.criteria.min_speedup)
        race = Race(workloads, self._runner, original.runners.twin, before, threshold)
        doubt = ""
        for workload in workloads.all:
            timing = race.run(workload, workload.size, workload.rungs[-1].seconds)
            if timing is None or timing.noise:
                doubt = timing.noise if timing else "it did not return normally when it was timed"
                continue
            loss = timing.speedup
            lost = loss.original_seconds - loss.candidate_seconds
            if loss.low > threshold and lost > _LEAST_LOSS_SECONDS:
                return regression_finding(self._target, loss, self._blame(workloads, workload))
        if doubt:
            raise Noisy(doubt)
        return None

    def _blame(self, workloads: Workloads, workload: Workload) -> Blame:
        return blame(self._target, self._hot_lines(workloads, workload))

    def _hot_lines(self, workloads: Workloads, workload: Workload) -> Sequence[HotLine]:
        # The tracer is slow. The last rung but one shows the same lines, and so does the first
        # where the time rises steeply from there.
        first = replace(workload, rungs=workload.rungs[:2])
        rises = (scaling.curve(first).exponent or 0.0) >= CLEARLY_STEEP
        smaller = replace(workload, rungs=workload.rungs[: 1 if rises else -1] or workload.rungs)
        curves = [scaling.curve(smaller)]
        found = scaling.profile(workloads, smaller, self._runner, self._target.text, curves)
        return found.hot_lines if found else ()

    def _unreached(self, original: Original) -> list[int]:
        """Of the suspect lines."""
        code, passed = self._survey.code, original.baseline.stock.passed
        ran = [s.node for _, s in code.statements(code.files) if s.mark in passed]
        places = {getattr(part, "lineno", 0) for node in ran for part in nodes_in(node)}
        return [line for line in self._task.lines if line not in places]


def _without(names: Collection[str], found: survey.Survey) -> survey.Survey:
    """With no call that gives these parameters."""
    if not names:
        return found
    given = found.domain.parameters
    kept = tuple(replace(p, shape=Shape("omitted")) if p.name in names else p for p in given)
    examples = (
        call.holding(
            OMITTED if p.name in names else v for p, v in zip(given, call.parts, strict=True)
        )
        for call in found.examples
    )
    return replace(found, domain=replace(found.domain, parameters=kept), examples=tuple(examples))
