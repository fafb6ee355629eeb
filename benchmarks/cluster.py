"""How a scan's tasks spread over Dask workers. It adds its entry to reports/scan.json.

unshare -n sh -c 'ip link set lo up && python -m benchmarks.cluster [WORKERS TASKS]'

This is a simulation: each task only waits, so that one machine can stand for many. All else is the
scan's own: the copy of the project, a sandbox on each worker, and the loop that hands tasks out.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from optimizer.execution.cluster.client import ClusterWorkers
from optimizer.scan.functions.measuring import measure
from optimizer.scan.functions.tasks import Task
from optimizer.scan.types import Examined
from optimizer.source.target import find_target
from sandbox import Options

_ROOT = Path(__file__).parents[1]
# By default each of Dask's processes samples itself every few ms, and here all share one machine.
_LESS_IDLE_WORK = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "5s",
}
_ADDRESS = "tcp://127.0.0.1:8786"
_LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def wait_a_second(task: Task, pool: object) -> Examined:
    time.sleep(1)
    return Examined(task.target.label)


class _Waiting:
    """The cluster's workers, given a wait in place of each measurement."""

    def __init__(self, workers: ClusterWorkers) -> None:
        self._workers = workers

    @property
    def size(self) -> int:
        return self._workers.size

    def submit(self, work: object, task: Task) -> object:
        return self._workers.submit(wait_a_second, task)


def main() -> None:
    workers, tasks = map(int, sys.argv[1:] or (32, 2000))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (project := folder / "project").mkdir()
        (project / "slow.py").write_bytes((_ROOT / "benchmarks/seeded/slow.py").read_bytes())
        task = Task(find_target(f"{project / 'slow.py'}::singletons"))
        _start(stack, folder / "scheduler", "Scheduler at", "scheduler", "--port", "8786")
        for number in range(workers):
            worker = ("worker", _ADDRESS, "--nthreads", "1", "--no-nanny")
            _start(stack, folder / str(number), "Registered to", *worker)
        with closing(ClusterWorkers(_ADDRESS, project, Options("local"))) as cluster:
            began = time.perf_counter()
            done = sum(1 for _ in measure([task] * tasks, _Waiting(cluster), None, float("inf")))
            rate = done / (time.perf_counter() - began)
    # One worker does a task a second at best.
    found = {"workers": workers, "tasks": done, "share_of_ideal": round(rate / workers, 2)}
    report = _ROOT / "reports" / "scan.json"
    entries = json.loads(report.read_bytes()) | {"cluster_simulation": found}
    report.write_text(json.dumps(entries, indent=1) + "\n")


def _start(stack: ExitStack, folder: Path, ready: str, *arguments: str) -> None:
    """With a temporary folder of its own, a worker counts as a machine of its own."""
    folder.mkdir()
    log = folder / "log"
    variables = os.environ | _LESS_IDLE_WORK | {"TMPDIR": str(folder), "PYTHONPATH": str(_ROOT)}
    command = [sys.executable, "-m", "dask", *arguments, *_LOCAL]
    with log.open("w") as errors:
        process = stack.enter_context(subprocess.Popen(command, env=variables, stderr=errors))
    stack.callback(process.kill)
    while ready not in log.read_text():
        if process.poll() is not None:
            sys.exit(log.read_text())
        time.sleep(0.05)


if __name__ == "__main__":
    main()
