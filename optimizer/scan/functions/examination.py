"""Gives one function its turn, among the imports that the last turns have left."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from optimizer.errors import Unimportable
from optimizer.execution.pool import Pool
from optimizer.execution.versions import Versions
from optimizer.judge.baseline.preparation import imports_of
from optimizer.judge.scope import Scope
from optimizer.scan.functions.bench import Bench, Noisy, Unmeasurable
from optimizer.scan.functions.tasks import Task
from optimizer.scan.types import Examined
from optimizer.source.project.roots import Sources, reading_once
from optimizer.source.types import Change
from sandbox import scheduling
from sandbox.errors import LimitReached

# Two files, each with marks and without.
_KEPT_VERSIONS = 4
# Beside its import. One that sleeps or waits would hold up all the others for minutes.
_SECONDS = 10.0


def examine(task: Task, pool: Pool) -> Examined:
    """Raises Unimportable."""
    examined = _examine(task, pool, Change({task.target.file: task.target.source}))
    if task.added and not examined.findings:
        # The race left out the new parameters, and so whatever they lead to.
        wider = examine(replace(task, comparable=False, added=()), pool)
        return replace(wider, notes=examined.notes) if wider.findings else examined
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
    # It waits while the other workers are timing, and a race between two versions takes longer.
    seconds = (pool.options.import_seconds + _SECONDS) * pool.size * (1 + 3 * bool(task.before))
    try:
        # One sandbox for all its jobs, since the others are measuring other functions.
        with pool.sandbox(), reading_once(kept.sources), scheduling.limited(seconds):
            bench = Bench(task, scope, versions)
            return Examined(target.label, tuple(bench.findings()), notes=tuple(bench.notes))
    except Unmeasurable as error:
        return Examined(target.label, obstacle=str(error), noisy=isinstance(error, Noisy))
    except LimitReached:
        return Examined(target.label, obstacle=f"it took over {seconds:.0f} s", noisy=True)
    finally:
        versions.keep_only(_KEPT_VERSIONS)
