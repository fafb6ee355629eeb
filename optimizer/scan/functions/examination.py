"""Measures one function, with the judge's own inputs and timing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from optimizer.errors import Unimportable
from optimizer.execution.pool import Pool
from optimizer.execution.runner import Runner
from optimizer.execution.versions import Versions
from optimizer.judge.baseline.preparation import declare, imports_of, with_baseline
from optimizer.judge.baseline.sufficiency import obstacle
from optimizer.judge.scope import Scope
from optimizer.scan.blame import MOST_OF_A_CALL, Blame, blame, row_loops
from optimizer.scan.findings import growth_finding, regression_finding, rows_finding
from optimizer.scan.functions.growth import Growth, is_only_a_product, is_steep_too, steep_growth
from optimizer.scan.functions.tasks import Task
from optimizer.scan.steepness import LEAST_SLOWDOWN
from optimizer.scan.types import Examined, Finding
from optimizer.source.change.hunks.statements import nodes_in
from optimizer.source.types import Change, Target
from optimizer.timing import scaling
from optimizer.timing.figures import HotLine
from optimizer.timing.race import Race
from optimizer.timing.workloads import Workload, Workloads
from sandbox import LoadFailed

# Nobody feels less, however large the ratio.
_LEAST_LOSS_SECONDS = 1e-6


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


def _examine(task: Task, pool: Pool, version: Change) -> Examined:
    target = task.target
    scope = Scope(pool, target.project, version, task.criteria, target.project.root, target)
    try:
        # One sandbox for all its jobs, since the others are measuring other functions.
        with pool.sandbox(), imports_of(scope) as versions:
            bench = _Bench(target, scope, versions)
            before = bench.load(task.before, task.base) if task.before and task.comparable else None
            with pool.quiet():
                return Examined(target.label, tuple(bench.findings(task, before)))
    except _Unmeasurable as error:
        return Examined(target.label, obstacle=str(error), noisy=isinstance(error, _Noisy))


class _Bench:
    def __init__(self, target: Target, scope: Scope, versions: Versions) -> None:
        self._target, self._versions = target, versions
        declared = declare(scope, versions, target)
        [self._original] = with_baseline(scope, declared, light=True).originals
        self._runner, baseline = declared.runners.exact, self._original.baseline
        # An answer that varies from run to run can still be timed.
        if not baseline.stock.normal:
            raise _Unmeasurable(obstacle(baseline))

    def load(self, before: Target, base: Change) -> Runner | None:
        """None where the old version no longer imports, which leaves all of this one new."""
        version = self._versions.of(before.project, base, before.file, before.module)
        try:
            return replace(self._runner, version=version) if version.loaded else None
        except LoadFailed:
            return None

    def findings(self, task: Task, before: Runner | None) -> Iterator[Finding]:
        workloads = self._original.workloads
        growing = [each for each in workloads.all if len(each.rungs) > 1]
        if not (workloads.all if before else growing):
            if not task.suspected:
                return
            raise _Unmeasurable("no input could be grown; give a larger call with --example")
        if before:
            if not (regression := self._regression(workloads, before)):
                return
            yield regression
        for growth in self._growths(workloads, growing):
            cause = self._blame(growth.workload)
            needed = cause.inherent or (
                not cause.searches and is_only_a_product(workloads, growth, self._runner)
            )
            if not needed and not (before and is_steep_too(workloads, growth, before)):
                inputs = workloads.describe(growth.workload, growth.workload.size)
                yield growth_finding(self._target, growth.curve, inputs, cause)
                return
        if not before and growing and (found := self._rows(workloads, growing[0])):
            yield found
        else:
            self._require_reached(task.lines)

    def _rows(self, workloads: Workloads, workload: Workload) -> Finding | None:
        loops = row_loops(self._original.survey.code.definition)
        hot = self._hot_lines(workload) if loops else ()
        for line, body in loops.items():
            share = sum(each.share for each in hot if each.line in body)
            if share >= MOST_OF_A_CALL:
                inputs = workloads.describe(workload, workload.size)
                return rows_finding(self._target, line, workload.rungs[-1], inputs)
        return None

    def _growths(self, workloads: Workloads, growing: list[Workload]) -> Iterator[Growth]:
        runner = self._runner
        return filter(None, (steep_growth(workloads, each, runner) for each in growing))

    def _regression(self, workloads: Workloads, before: Runner) -> Finding | None:
        original = self._original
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
                return regression_finding(self._target, loss, self._blame(workload))
        if doubt:
            raise _Noisy(doubt)
        return None

    def _blame(self, workload: Workload) -> Blame:
        return blame(self._target, self._hot_lines(workload))

    def _hot_lines(self, workload: Workload) -> Sequence[HotLine]:
        # The tracer is slow, and the last rung but one shows the same lines.
        smaller = replace(workload, rungs=workload.rungs[:-1] or workload.rungs)
        workloads, curves = self._original.workloads, [scaling.curve(smaller)]
        found = scaling.profile(workloads, smaller, self._runner, self._target.text, curves)
        return found.hot_lines if found else ()

    def _require_reached(self, lines: Sequence[int]) -> None:
        code, passed = self._original.survey.code, self._original.baseline.stock.passed
        ran = [s.node for _, s in code.statements(code.files) if s.mark in passed]
        places = {getattr(part, "lineno", 0) for node in ran for part in nodes_in(node)}
        if lines and places.isdisjoint(lines):
            line = code.line(self._target.file, lines[0])
            raise _Unmeasurable(f"no input reached `{line}`; give a call that does with --example")
