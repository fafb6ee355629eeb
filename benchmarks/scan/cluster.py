"""How a scan spreads over Dask workers. Needs root, `ip` and `openssl`.

unshare -n python -m benchmarks.scan.cluster real
unshare -n python -m benchmarks.scan.cluster simulated [WORKERS TASKS]

`real` scans the seeded project with two workers. Each has a folder and a network namespace of its
own, and reaches the scheduler over TLS through a bridge that leads nowhere else.

In `simulated`, each task only waits, so that one machine can stand for many. All else is the scan's
own: the copy of the project, a sandbox on each worker, and the loop that hands tasks out.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.scan.running import ROOT, SEEDED, Scanning, store
from optimizer.execution.cluster.client import ClusterWorkers
from optimizer.scan.functions.measuring import measure
from optimizer.scan.functions.tasks import Task
from optimizer.scan.types import Examined
from optimizer.source.target import find_target
from sandbox import Options

# By default each of Dask's processes samples itself every few ms, and here all share one machine.
_LESS_IDLE_WORK = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "5s",
}
_LOOPBACK, _BRIDGE, _PORT = "127.0.0.1", "192.0.2.1", "8786"
_MIDWAY = 30  # functions
_PATIENCE = 10.0


def main() -> None:
    if subprocess.check_output(["ip", "route"]):
        sys.exit("Run this under `unshare -n`: a scheduler runs any code that it is sent.")
    kind, *sizes = sys.argv[1:]
    _ip("link set lo up")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        project = Path(shutil.copytree(SEEDED, folder / "project"))
        (project / "pyproject.toml").touch()
        if kind == "real":
            store("cluster", _real(stack, project))
        else:
            store("cluster_simulation", _simulated(stack, project, *map(int, sizes)))


def _real(stack: ExitStack, project: Path) -> dict[str, Any]:
    folder, address = project.parent, f"tls://{_BRIDGE}:{_PORT}"
    tls = _certificates(folder)
    _ip("link add name hub type bridge", f"address add {_BRIDGE}/24 dev hub", "link set hub up")
    _start(stack, folder / "scheduler", _BRIDGE, "scheduler", "--port", _PORT, *tls)

    def worker(number: int) -> subprocess.Popen[bytes]:
        host = f"192.0.2.{10 + number}"
        inside = _namespace(stack, f"wire{number}", host)
        arguments = "worker", address, "--nthreads", "1", "--no-nanny", *tls
        return _start(stack, folder / f"worker{number}", host, *arguments, inside=inside)

    def scan(*options: str) -> Scanning:
        return Scanning(project, ["--no-cache", *options])

    def disturbed(action: Callable[[subprocess.Popen[bytes]], None]) -> Scanning:
        steps = (run := scan("--scheduler", address)).steps()
        *_, process = islice(steps, _MIDWAY)
        action(process)
        for _ in steps:
            pass
        return run

    runs = {"local": scan().finished()}
    worker(1)
    runs["one worker"] = scan("--scheduler", address).finished()
    second = worker(2)
    runs["two workers"] = scan("--scheduler", address).finished()
    seen: list[int] = []

    def interrupt(process: subprocess.Popen[bytes]) -> None:
        seen.append(_sandboxes(folder))
        process.send_signal(signal.SIGINT)

    disturbed(interrupt)
    deadline = time.monotonic() + _PATIENCE
    while (left := _sandboxes(folder)) and time.monotonic() < deadline:
        time.sleep(0.1)
    runs["two workers, one killed"] = disturbed(lambda _: second.kill())
    return {
        "runs": {
            name: {
                "seconds": run.seconds,
                "measured": run.result["measured"],
                "findings": len(run.found),
                "unlike_local": sorted(run.found ^ runs["local"].found),
            }
            for name, run in runs.items()
        },
        "sandboxes_before_an_interrupt": seen[0],
        "sandboxes_after_it": left,
    }


def _sandboxes(folder: Path) -> int:
    """The workers that have a container, a sandbox's files or a copy of the project."""
    mounts = subprocess.check_output(["docker", "ps", "-a", "--no-trunc", "--format={{.Mounts}}"])
    return sum(
        bytes(each) in mounts or any([*each.glob("optimize-*"), *each.rglob("slow.py")])
        for each in folder.glob("worker*")
    )


def _certificates(folder: Path) -> list[str]:
    """Gives Dask's options for them, and names them to the scan."""
    key, certificate = str(folder / "key"), str(folder / "certificate")
    request = "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=benchmark"
    command = ["openssl", *request, "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    files = {"CA_FILE": certificate, "CLIENT__CERT": certificate, "CLIENT__KEY": key}
    os.environ.update({f"DASK_DISTRIBUTED__COMM__TLS__{name}": f for name, f in files.items()})
    return ["--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key]


def _namespace(stack: ExitStack, wire: str, host: str) -> list[str]:
    """A new one on the bridge. Gives the words that run a command in it."""
    command = ["unshare", "-n", "sh", "-c", "echo; exec cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    holder = stack.enter_context(subprocess.Popen(command, **pipes))
    holder.stdout.readline()
    inside = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
    _ip(f"link add name {wire} master hub up type veth peer name own netns {holder.pid}")
    _ip(f"address add {host}/24 dev own", "link set own up", "link set lo up", inside=inside)
    return inside


def _ip(*commands: str, inside: Sequence[str] = ()) -> None:
    for command in commands:
        subprocess.run([*inside, "ip", *command.split()], check=True)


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


def _simulated(
    stack: ExitStack, project: Path, workers: int = 32, tasks: int = 2000
) -> dict[str, Any]:
    folder, address = project.parent, f"tcp://{_LOOPBACK}:{_PORT}"
    task = Task(find_target(f"{project / 'slow.py'}::singletons"))
    _start(stack, folder / "scheduler", _LOOPBACK, "scheduler", "--port", _PORT)
    for number in range(workers):
        arguments = "worker", address, "--nthreads", "1", "--no-nanny"
        _start(stack, folder / f"worker{number}", _LOOPBACK, *arguments)
    with closing(ClusterWorkers(address, project, Options("local"))) as cluster:
        began = time.perf_counter()
        done = sum(1 for _ in measure([task] * tasks, _Waiting(cluster), None, float("inf")))
        rate = done / (time.perf_counter() - began)
    # One worker does a task a second at best.
    return {"workers": workers, "tasks": done, "share_of_ideal": round(rate / workers, 2)}


def _start(
    stack: ExitStack, folder: Path, host: str, *arguments: str, inside: Sequence[str] = ()
) -> subprocess.Popen[bytes]:
    """With a temporary folder of its own, a worker counts as a machine of its own."""
    folder.mkdir()
    log = folder / "log"
    variables = os.environ | _LESS_IDLE_WORK | {"TMPDIR": str(folder), "PYTHONPATH": str(ROOT)}
    command = [*inside, sys.executable, "-m", "dask", *arguments, "--host", host]
    command += ["--no-dashboard", "--dashboard-address", f"{_LOOPBACK}:0"]
    with log.open("w") as errors:
        process = subprocess.Popen(command, cwd=folder, env=variables, stderr=errors)
    stack.enter_context(process)
    stack.callback(process.kill)
    while not any(words in log.read_text() for words in ("Scheduler at", "Registered to")):
        if process.poll() is not None:
            sys.exit(log.read_text())
        time.sleep(0.05)
    return process


if __name__ == "__main__":
    main()
