"""Measures one function, with the judge's own inputs and timing."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from optimizer.execution.pool import Pool
from optimizer.execution.runner import Runner
from optimizer.execution.versions import Versions
from optimizer.judge.baseline.preparation import declare, imports_of, with_baseline
from optimizer.judge.baseline.thinness import obstacle
from optimizer.judge.scope import Scope
from optimizer.judge.types import Criteria
from optimizer.scan.blame import Blame, blame
from optimizer.scan.findings import growth_finding, regression_finding
from optimizer.scan.growth import Growth, is_only_a_product, is_steep_too, steep_growth
from optimizer.scan.tasks import Task
from optimizer.scan.types import Examined, Finding
from optimizer.source.change.hunks.statements import nodes_in
from optimizer.source.types import Change, Target
from optimizer.timing import scaling
from optimizer.timing.race import Race
from optimizer.timing.workloads import Workload, Workloads
from sandbox import LoadFailed

# A smaller loss is the price of many an honest fix, and would flood a pull request.
_LEAST_SLOWDOWN = 1.25
_LEAST_LOSS_SECONDS = 1e-6


class _Unmeasurable(Exception):
    """Says why, in words that hold wherever the function moves in its file."""


class _Noisy(_Unmeasurable):
    pass


def examine(task: Task, pool: Pool) -> Examined:
    """Raises Unimportable."""
    try:
        with ExitStack() as stack:
            bench = _Bench(task.target, task.criteria, pool, stack)
            earlier = task.before if task.comparable else None
            before = bench.load(earlier) if earlier else None
            with pool.quiet():
                findings = list(bench.findings(task, before))
    except _Unmeasurable as error:
        return Examined(task.target.label, obstacle=str(error), noisy=isinstance(error, _Noisy))
    if findings and task.before and not task.comparable:
        # It was moved or has other parameters, so it needs inputs of its own.
        with Pool(task.before.project.root, pool.options, 1) as base:
            old = examine(Task(task.before, criteria=task.criteria), base)
        findings = [] if old.findings else findings
    return Examined(task.target.label, tuple(findings))


class _Bench:
    def __init__(self, target: Target, criteria: Criteria, pool: Pool, stack: ExitStack) -> None:
        self._target, self._pool, self._stack = target, pool, stack
        # One sandbox for all its jobs, since the others are measuring other functions.
        stack.enter_context(pool.sandbox())
        base = Change({target.file: target.source})
        scope = Scope(pool, target.project, base, criteria, target.project.root, target)
        declared = declare(scope, stack.enter_context(imports_of(scope)), target)
        [self._original] = with_baseline(scope, declared, light=True).originals
        self._runner, baseline = declared.runners.exact, self._original.baseline
        if baseline.doubt or not baseline.stock.normal:
            raise _Unmeasurable(obstacle(baseline))

    def load(self, before: Target) -> Runner | None:
        """None where the old version no longer imports, which leaves all of this one new."""
        pool = self._stack.enter_context(Pool(before.project.root, self._pool.options, 1))
        versions = self._stack.enter_context(Versions(pool))
        old = replace(
            self._runner, version=versions.of(before.project, Change(), before.file, before.module)
        )
        try:
            return old if old.version.loaded else None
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
                yield growth_finding(self._target, growth, inputs, cause)
                return
        self._require_reached(task.lines)

    def _growths(self, workloads: Workloads, growing: list[Workload]) -> Iterator[Growth]:
        runner = self._runner
        return filter(None, (steep_growth(workloads, each, runner) for each in growing))

    def _regression(self, workloads: Workloads, before: Runner) -> Finding | None:
        original = self._original
        threshold = max(_LEAST_SLOWDOWN, original.survey.criteria.min_speedup)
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
        # The tracer is slow, and the last rung but one shows the same lines.
        smaller = replace(workload, rungs=workload.rungs[:-1] or workload.rungs)
        workloads, curves = self._original.workloads, [scaling.curve(smaller)]
        found = scaling.profile(workloads, smaller, self._runner, self._target.text, curves)
        return blame(self._target, found.hot_lines if found else ())

    def _require_reached(self, lines: Sequence[int]) -> None:
        code, passed = self._original.survey.code, self._original.baseline.stock.passed
        ran = [s.node for _, s in code.statements(code.files) if s.mark in passed]
        places = {getattr(part, "lineno", 0) for node in ran for part in nodes_in(node)}
        if lines and places.isdisjoint(lines):
            line = code.line(self._target.file, lines[0])
            raise _Unmeasurable(f"no input reached `{line}`; give a call that does with --example")
