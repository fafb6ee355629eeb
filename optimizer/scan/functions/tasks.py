"""One function to measure, as plain data that any worker can run."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from optimizer.errors import OptimizeError, Unavailable, Unimportable
from optimizer.execution.outcome import Garbled
from optimizer.execution.pool import Pool
from optimizer.judge.types import Criteria
from optimizer.scan.types import Examined
from optimizer.source.types import Change, Target


@dataclass(frozen=True)
class Task:
    target: Target
    lines: tuple[int, ...] = ()  # those that the static pass suspects
    before: Target | None = None  # at the merge base
    base: Change = field(default_factory=Change)  # the merge base
    comparable: bool = False  # whether `before` takes the same calls
    added: tuple[str, ...] = ()  # the optional parameters that those calls must leave out
    suspected: bool = True  # False where it is measured only because it changed
    criteria: Criteria = field(default_factory=Criteria)
    promise: float = 0.0  # how likely a finding is, to put the tasks in order


def run(task: Task, pool: Pool) -> Examined:
    """Raises Unimportable, which holds for the whole file."""
    # Hypothesis is slow to import, and a scan that the cache answers has no use for it.
    from optimizer.scan.functions.examination import examine

    label = task.target.label
    # On a cluster, the project lies in a folder of the worker's.
    before = task.before and _moved(task.before, pool.root)
    task = replace(task, target=_moved(task.target, pool.root), before=before)
    try:
        examined = examine(task, pool)
    except Garbled:
        examined = Examined(label, obstacle="it writes to the harness's own channel")
    except RecursionError:
        examined = Examined(label, obstacle="its code or its input is nested too deeply")
    except Unimportable:
        raise
    except OptimizeError as error:
        examined = Examined(label, obstacle=error.message, noisy=isinstance(error, Unavailable))
    return replace(examined, notes=(*pool.first.notes, *examined.notes))


def _moved(target: Target, root: Path) -> Target:
    return replace(target, project=replace(target.project, root=root), path=root / target.file)
