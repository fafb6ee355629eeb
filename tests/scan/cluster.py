"""A real Dask cluster on the loopback of a network namespace that has no other interface."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ADDRESS = "tcp://127.0.0.1:8786"
_LOOPBACK_UP = """
import fcntl, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
print(flush=True)
sys.stdin.read()
"""
_LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def can_isolate():
    unshare = shutil.which("unshare")
    return (
        bool(unshare)
        and not subprocess.run([unshare, "-n", "true"], capture_output=True).returncode
    )


class Cluster:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = subprocess.Popen(["unshare", "-n", sys.executable, "-c", _LOOPBACK_UP], **pipes)
        assert holder.stdout.readline()
        self.inside = ("nsenter", f"--net=/proc/{holder.pid}/ns/net")
        self.folder = Path(tempfile.mkdtemp())
        self.folder.chmod(0o755)
        self._processes = [holder]

    def start_scheduler(self, *options):
        return self._start("scheduler", ("scheduler", "--port", "8786", *options), "Scheduler at")

    def start_worker(self, name, *options, address=ADDRESS, **variables):
        """It has a folder of its own, as on another machine."""
        command = ("worker", address, "--nthreads", "1", "--no-nanny", *options)
        return self._start(name, command, "Registered to", **variables)

    def sandboxes(self, name):
        """What a scan has left on that worker."""
        own = self.folder / name
        return [*own.glob("optimize-*"), *own.glob("dask-*/worker-*/*/pyproject.toml")]

    def optimize(self, project, *arguments, address=ADDRESS):
        command = [*self.inside, "optimize", *arguments, "--scheduler", address, "--events"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=project.root, env=project.env, text=True, **pipes)

    def close(self):
        for process in reversed(self._processes):
            process.kill()
            process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _start(self, name, arguments, ready, **variables):
        own, log = self.folder / name, self.folder / f"{name}.log"
        own.mkdir(exist_ok=True)
        variables = [f"{key}={value}" for key, value in {"TMPDIR": own, **variables}.items()]
        command = [*self.inside, "env", *variables, sys.executable, "-m", "dask", *arguments]
        with log.open("w") as errors:
            process = subprocess.Popen([*command, *_LOCAL], cwd=own, stderr=errors)
        self._processes.append(process)
        wait_until(lambda: ready in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return process


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def first_examined(process):
    """Reads byte by byte, so that the rest of the stream is left for `communicate`."""
    while line := process.stdout.buffer.raw.readline():
        if (event := json.loads(line))["event"] == "examined":
            return event
    raise AssertionError(process.stderr.read())
