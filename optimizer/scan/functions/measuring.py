"""Gets each task measured, from the cache or by the workers, until time runs out."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from optimizer.errors import Unimportable
from optimizer.execution.workers import Workers, WorkersDied
from optimizer.scan.functions.cache import Cache
from optimizer.scan.functions.tasks import Task, run
from optimizer.scan.types import Examined

# How often the deadline and the workers are looked at while every task is still running.
_POLL_SECONDS = 0.5


def measure(
    tasks: Iterable[Task], workers: Workers, cache: Cache | None, deadline: float
) -> Iterator[Examined]:
    """A task is not looked at before a worker is free for it. `deadline` is monotonic time."""
    waiting = iter(tasks)
    running: dict[Future[Examined], Task] = {}
    unimportable: dict[Path, str] = {}

    def refused(task: Task) -> Examined:
        return Examined(task.target.label, obstacle=unimportable[task.target.path], noisy=True)

    while time.monotonic() < deadline:
        if (not running or len(running) < workers.size) and (task := next(waiting, None)):
            if task.target.path in unimportable:
                yield refused(task)
            elif cache and (known := cache.read(task)):
                yield known
            else:
                running[workers.submit(run, task)] = task
            continue
        if not running:
            return
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            task = running.pop(future)
            try:
                examined = future.result()
            except Unimportable as error:
                unimportable[task.target.path] = error.message
                examined = refused(task)
            except WorkersDied:
                why = "each worker that took it died"
                examined = Examined(task.target.label, obstacle=why, noisy=True)
            if cache and not examined.noisy:
                cache.write(task, examined)
            yield examined
