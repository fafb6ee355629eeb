"""Measures one function, with the judge's own inputs and timing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

from optimizer.errors import Unimportable
from optimizer.execution.pool import Pool
from optimizer.execution.runner import Runner
from optimizer.execution.versions import Versions
from optimizer.judge.baseline import survey
from optimizer.judge.baseline.corpus import glance, take_baseline
from optimizer.judge.baseline.original import Original
from optimizer.judge.baseline.preparation import declare, imports_of
from optimizer.judge.baseline.sufficiency import obstacle
from optimizer.judge.scope import Scope
from optimizer.scan.blame import MOST_OF_A_CALL, Blame, blame, row_loops
from optimizer.scan.findings import growth_finding, regression_finding, rows_finding
from optimizer.scan.functions.growth import is_only_a_product, is_steep
from optimizer.scan.functions.ladder import Ladder, ladders
from optimizer.scan.functions.tasks import Task
from optimizer.scan.steepness import CLEARLY_STEEP, LEAST_SLOWDOWN
from optimizer.scan.types import Examined, Finding
from optimizer.source.change.hunks.statements import nodes_in
from optimizer.source.project.roots import Sources, reading_once
from optimizer.source.types import Change
from optimizer.timing import scaling
from optimizer.timing.figures import HotLine
from optimizer.timing.race import Race
from optimizer.timing.workloads import Workload, Workloads
from sandbox import LoadFailed

# Nobody feels less, however large the ratio.
_LEAST_LOSS_SECONDS = 1e-6
# Two files, each with marks and without.
_KEPT_VERSIONS = 4
# Of a glance's inputs.
_ENOUGH_NORMAL = 8


class _Unmeasurable(Exception):
    """Says why, in words that hold wherever the function moves in its file."""


class _Noisy(_Unmeasurable):
    pass


def examine(task: Task, pool: Pool) -> Examined:
    """Raises Unimportable."""
    examined = _examine(task, pool, Change({task.target.file: task.target.source}))
    if examined.findings and task.before and not task.comparable:
        # It was moved or has other parameters, so it needs inputs of its own.
        with suppress(Unimportable):
            if _examine(Task(task.before, criteria=task.criteria), pool, task.base).findings:
                return Examined(task.target.label)
    return examined


@dataclass
class _Kept:
    """From one task to the next, since importing and reading are what a large project costs."""

    versions: dict[str, Versions] = field(default_factory=dict)  # by their set-up
    sources: Sources = field(default_factory=dict)


def _examine(task: Task, pool: Pool, version: Change) -> Examined:
    target, kept = task.target, vars(pool.kept).setdefault("scan", _Kept())
    scope = Scope(pool, target.project, version, task.criteria, target.project.root, target)
    if (setup := task.criteria.setup) not in kept.versions:
        kept.versions[setup] = imports_of(scope)
    versions = kept.versions[setup]
    try:
        # One sandbox for all its jobs, since the others are measuring other functions.
        with pool.sandbox(), reading_once(kept.sources):
            bench = _Bench(task, scope, versions)
            return Examined(target.label, tuple(bench.findings()))
    except _Unmeasurable as error:
        return Examined(target.label, obstacle=str(error), noisy=isinstance(error, _Noisy))
    finally:
        versions.keep_only(_KEPT_VERSIONS)


class _Bench:
    def __init__(self, task: Task, scope: Scope, versions: Versions) -> None:
        self._task, self._target, self._versions = task, task.target, versions
        declared = declare(scope, versions, task.target, light=True)
        self._runners, self._runner = declared.runners, declared.runners.exact
        self._survey = survey.typed(declared.declared, self._runners.marked)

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
            if not tried and not (before and original.workloads.all):
                if self._task.suspected:
                    raise _Unmeasurable(
                        "no input could be grown; give a larger call with --example"
                    )
            elif not before and (found := self._rows(tried[0])):
                yield found
            elif (lines := self._task.lines) and len(self._unreached(original)) == len(lines):
                line = self._survey.code.line(self._target.file, lines[0])
                raise _Unmeasurable(
                    f"no input reached `{line}`; give a call that does with --example"
                )

    def _before(self) -> Runner | None:
        """None where the old version no longer imports, which leaves all of this one new."""
        if not (before := self._task.before) or not self._task.comparable:
            return None
        version = self._versions.of(before.project, self._task.base, before.file, before.module)
        try:
            return replace(self._runner, version=version) if version.loaded else None
        except LoadFailed:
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
            raise _Unmeasurable(obstacle(original.baseline))
        return original, ladders(original.no_workloads, self._runner)

    def _growth(self, ladder: Ladder, before: Runner | None) -> Finding | None:
        workloads, workload = ladder.workloads, ladder.workload
        cause = self._blame(workloads, workload)
        needed = cause.inherent or is_only_a_product(ladder, searches=cause.searches)
        if needed or (before and ladder.is_steep_with(ladder.plan, before)):
            return None
        inputs = workloads.describe(workload, workload.size)
        return growth_finding(self._target, ladder.curve, inputs, cause)

    def _rows(self, ladder: Ladder) -> Finding | None:
        workloads, workload = ladder.workloads, ladder.workload
        loops = row_loops(self._survey.code.definition)
        hot = self._hot_lines(workloads, workload) if loops else ()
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
            raise _Noisy(doubt)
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
