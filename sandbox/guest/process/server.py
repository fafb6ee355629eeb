"""The supervisor: it starts versions, watches their jobs and talks to the host.

It runs no user code, and believes a version only about that version's own jobs.
"""

from __future__ import annotations

import fcntl
import json
import marshal
import mmap
import os
import select
import signal
import sys
import termios
from contextlib import suppress
from time import monotonic
from typing import Any

from ..protocol import frames
from . import bytecode, limits, scratch
from .forks import Pipes, Settings

_FROM_HOST, _TO_HOST = 0, 1
_LARGEST_REPORT = 32 << 20
_PIPE_BYTES = 1 << 18
# How often the scratch folder is measured, and the host is told that all is well.
_TICK = 0.2
# Reading each small item as it comes would take a core from the job that is being timed.
_READ_PAUSE = 0.002
# How long a version may take to report on a job that was killed.
_GRACE = 2.0


def supervise(settings: Settings) -> Pipes:
    """Serve the host until it hangs up. Returns only in a new version's process."""
    limits.become_supervisor()
    supervisor = _Supervisor(settings)
    hello = {"python": ".".join(map(str, sys.version_info[:3])), "notes": limits.missing_guards()}
    try:
        frames.write(_TO_HOST, frames.pack_json(frames.HELLO, hello))
        return supervisor.serve()
    except (EOFError, ConnectionError):
        supervisor.drop_all()
        os._exit(0)
    except BaseException:
        supervisor.drop_all()
        raise


class _Version:
    """The supervisor's side of a version's process, which leads a process group."""

    def __init__(self, pid: int, pipes: Pipes) -> None:
        self.pid = pid
        self.pipes = pipes
        self.import_cpu = 0.0
        self.strays = 0
        self.reports = frames.Reader(_LARGEST_REPORT)

    def kill(self) -> tuple[int, float]:
        """End it with all its descendants. Returns its wait status and its time since loading."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        # It may not have made its group yet.
        os.kill(self.pid, signal.SIGKILL)
        _, status, usage = os.wait4(self.pid, 0)
        with suppress(ChildProcessError):
            while True:
                os.waitpid(-self.pid, 0)
                self.strays += 1
        return status, max(0.0, usage.ru_utime + usage.ru_stime - self.import_cpu)

    def has_exited(self) -> bool:
        """Its pipes say so sooner, unless a child of the import holds them open."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return hasattr(os, "waitid") and os.waitid(os.P_PID, self.pid, flags) is not None

    def close(self) -> None:
        for fd in self.pipes:
            os.close(fd)


class _Relay:
    """Passes a job's output to the host through a buffer that no later version inherits."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 4 * _PIPE_BYTES)
        self._used = 0

    def pull(self, fd: int) -> int | None:
        """How many bytes were waiting, or None if nothing can write any more."""
        if self._used + _PIPE_BYTES > len(self._memory):
            self.flush()
        try:
            count = os.readv(fd, [memoryview(self._memory)[self._used :]])
        except BlockingIOError:
            return 0
        self._used += count
        return count or None

    def flush(self, then: bytes = b"") -> None:
        parts = (
            frames.HEADER.pack(frames.OUTPUT, self._used),
            memoryview(self._memory)[: self._used],
        )
        sent = os.writev(_TO_HOST, [*parts, then])
        for part in (*parts, then):
            if sent < len(part):
                frames.write(_TO_HOST, part[sent:])
            sent = max(0, sent - len(part))
        self._used = 0

    def close(self) -> None:
        self._memory.close()


class _Watch:
    """One import or one job, from its input to the version's last report."""

    def __init__(
        self, version: _Version, relay: _Relay, folder: str, order: dict[str, Any]
    ) -> None:
        self._version, self._relay, self._folder = version, relay, folder
        self._stall: float = order["stall"]
        self._room: int = order["output"]
        self._began = monotonic()
        self._deadline = self._began + self._stall
        self._tick = self._began + _TICK
        self._read_after = 0.0
        self.unsent = memoryview(b"")
        self.job: int | None = None
        self.stopped = ""
        self.wall = 0.0

    def follow(self, payload: bytes) -> dict[str, Any] | None:
        """The version's report, or None if it died, hung or made no sense."""
        self.unsent = memoryview(frames.pack(frames.PAYLOAD, payload))
        try:
            return self._await_report()
        except frames.BadFrame:
            return None
        finally:
            self.wall = monotonic() - self._began

    def _await_report(self) -> dict[str, Any] | None:
        pipes = self._version.pipes
        while True:
            self._send_input()
            ready = self._wait()
            if _FROM_HOST in ready:
                raise EOFError
            if pipes.output in ready:
                self._read_output()
            if pipes.reports in ready:
                data = os.read(pipes.reports, 1 << 16)
                if not data:
                    return None
                self._version.reports.feed(data)
                while frame := self._version.reports.take():
                    report = frames.parse_object(frame[1])
                    if not isinstance(report.get("pid"), int):
                        return report
                    self.job = report["pid"]
            if not self._keep_limits():
                return None

    def _send_input(self) -> None:
        if self.unsent:
            with suppress(BlockingIOError, BrokenPipeError):
                self.unsent = self.unsent[os.write(self._version.pipes.job, self.unsent) :]

    def _wait(self) -> list[int]:
        pipes, now = self._version.pipes, monotonic()
        readers, until = [_FROM_HOST, pipes.reports], min(self._deadline, self._tick)
        if now >= self._read_after:
            readers.append(pipes.output)
        else:
            until = min(until, self._read_after)
        writers = [pipes.job] if self.unsent else []
        return select.select(readers, writers, [], max(0.0, until - now))[0]

    def _read_output(self) -> bool:
        count = self._relay.pull(self._version.pipes.output)
        if not count:
            self._read_after = monotonic() + _READ_PAUSE
            return False
        if count < _PIPE_BYTES // 8:
            self._read_after = monotonic() + _READ_PAUSE
        if not self.stopped:
            self._deadline = monotonic() + self._stall
        self._room -= count
        return True

    def _keep_limits(self) -> bool:
        """Stop a job that is over a limit. False once the whole version has to go."""
        now = monotonic()
        broken = "output" if self._room < 0 else ""
        if now >= self._tick:
            if self._version.has_exited() and not _unread(self._version.pipes.reports):
                return False
            self._relay.flush()
            broken = "scratch" if scratch.is_full(self._folder) else broken
            self._tick = monotonic() + _TICK
        if now >= self._deadline and (self.stopped or not self._read_output()):
            if self.stopped:
                return False
            broken = "stall"
        if not broken or self.stopped:
            return True
        self.stopped, self._deadline = broken, monotonic() + _GRACE
        self._read_after = float("inf")
        return self._kill_job()

    def _kill_job(self) -> bool:
        if self.job is None or self.job <= 0:
            return False
        with suppress(ProcessLookupError, OverflowError):
            if os.getpgid(self.job) == self._version.pid:
                os.kill(self.job, signal.SIGKILL)
        return True

    def drain(self) -> None:
        """Take what is left in the pipe, once nothing can add to it."""
        while self._room >= 0 and self._read_output():
            pass
        if self._room < 0:
            self.stopped = self.stopped or "output"


class _Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._versions: dict[int, _Version] = {}
        self._relay = _Relay()
        self._cache: bytecode.Cache = {}
        self._uncached: list[str] = []

    def serve(self) -> Pipes:
        while True:
            kind, body = frames.read(_FROM_HOST)
            order = json.loads(body)
            if kind == frames.DROP:
                self._drop(order["id"])
                continue
            if kind == frames.RUN:
                reply = self._run(order, frames.read(_FROM_HOST)[1])
            elif pipes := self._fork(order):
                return pipes
            else:
                reply = self._load(order, frames.read(_FROM_HOST)[1])
            self._relay.flush(then=frames.pack_json(frames.REPLY, reply))
            scratch.empty(self._settings.scratch)

    def _fork(self, order: dict[str, Any]) -> Pipes | None:
        """Start a version's process. Returns its ends of the pipes, in that process alone."""
        orders, reports, job, output = (os.pipe() for _ in Pipes._fields)
        ours = Pipes(orders[1], reports[0], job[1], output[0])
        theirs = Pipes(orders[0], reports[1], job[0], output[1])
        if sys.platform == "linux":
            with suppress(PermissionError):
                fcntl.fcntl(ours.output, getattr(fcntl, "F_SETPIPE_SZ", 1031), _PIPE_BYTES)
        pid = os.fork()
        if pid == 0:
            self._versions[order["id"]] = _Version(0, ours)
            self._leave_supervisor()
            if order["hash_seed"]:
                _restart_with_hash_seed(order["hash_seed"], theirs)
            return theirs
        for fd in theirs:
            os.close(fd)
        os.set_blocking(ours.job, False)
        os.set_blocking(ours.output, False)
        self._versions[order["id"]] = _Version(pid, ours)
        return None

    def _leave_supervisor(self) -> None:
        while self._versions:
            self._versions.popitem()[1].close()
        self._relay.close()
        os.setpgid(0, 0)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for fd in (0, 1, 2):
            os.dup2(nowhere, fd)
        os.close(nowhere)

    def _load(self, order: dict[str, Any], spec: bytes) -> dict[str, Any]:
        bytecode.fill(self._cache, self._uncached)
        self._uncached = []
        version = self._versions[order["id"]]
        watch = _Watch(version, self._relay, self._settings.scratch, order)
        report = watch.follow(marshal.dumps((spec, self._cache)))
        if report is None or "info" not in report:
            status, _ = version.kill()
            self._versions.pop(order["id"]).close()
            return {
                "error": (report or {}).get("error"),
                "stopped": watch.stopped,
                "status": status,
            }
        with suppress(KeyError, TypeError, ValueError):
            version.import_cpu = float(report["cpu"])
            self._uncached = [str(path) for path in report["compiled"]]
        # Threads of the import may not run beside another version's job.
        alive = bool(report.get("forkable") or order["run_follows"])
        if not alive:
            self._drop(order["id"])
        return {"info": report["info"], "alive": alive, "forkable": bool(report.get("forkable"))}

    def _run(self, order: dict[str, Any], job: bytes) -> dict[str, Any]:
        version = self._versions[order["id"]]
        watch = _Watch(version, self._relay, self._settings.scratch, order)
        # Where the kernel cannot confine signals, another version's job may have stopped it.
        os.kill(version.pid, signal.SIGCONT)
        with suppress(BrokenPipeError):
            frames.write(version.pipes.orders, frames.pack(frames.RUN, b"%d" % order["memory"]))
        report = watch.follow(job) or {}
        status, cpu = report.get("status"), report.get("cpu")
        # A job that was killed early may have left some of its input in the pipe.
        alive = bool(report.get("tidy")) and not watch.unsent and not _unread(version.pipes.job)
        if not alive:
            ending = version.kill()
            if not report:
                status, cpu = ending
        watch.drain()
        if not alive:
            self._versions.pop(order["id"]).close()
        return {
            "status": status,
            "cpu": cpu,
            "wall": watch.wall,
            "stopped": watch.stopped,
            "alive": alive,
            "strays": version.strays,
            "forked": watch.job is not None,
        }

    def _drop(self, number: int) -> None:
        if version := self._versions.pop(number, None):
            version.kill()
            version.close()

    def drop_all(self) -> None:
        for number in list(self._versions):
            self._drop(number)


def _unread(pipe: int) -> bool:
    return fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)) != bytes(4)


def _restart_with_hash_seed(seed: int, pipes: Pipes) -> None:
    for fd in pipes:
        os.set_inheritable(fd, True)
    command = [sys.executable, "-S", "-B", *sys.argv, json.dumps(pipes)]
    os.execve(sys.executable, command, {**os.environ, "PYTHONHASHSEED": str(seed)})
