"""The supervisor: it starts versions, watches their jobs and talks to the host.

It runs no user code, and believes a version only about that version's own jobs.
"""

from __future__ import annotations

import fcntl
import json
import marshal
import os
import signal
import sys
from contextlib import suppress

from ..protocol import codec, frames
from ..protocol.supervision import (
    DropOrder,
    GuestSettings,
    ImportDone,
    JobEnded,
    JobOrder,
    JobReaped,
    LoadOrder,
    LoadReply,
    SupervisorStarted,
    VersionFailed,
)
from . import bytecode, limits, scratch
from .forks import Pipes
from .watch import FROM_HOST, PIPE_BYTES, TO_HOST, Relay, VersionProcess, Watch, has_unread


def supervise(settings: GuestSettings) -> Pipes:
    """Serve the host until it hangs up. Returns only in a new version's process."""
    limits.become_supervisor()
    supervisor = _Supervisor(settings)
    started = SupervisorStarted(".".join(map(str, sys.version_info[:3])), limits.missing_guards())
    try:
        frames.write(TO_HOST, frames.pack_message(started))
        return supervisor.serve()
    except (EOFError, ConnectionError):
        supervisor.drop_all()
        os._exit(0)
    except BaseException:
        supervisor.drop_all()
        raise


class _Supervisor:
    def __init__(self, settings: GuestSettings) -> None:
        self._settings = settings
        self._versions: dict[int, VersionProcess] = {}
        self._relay = Relay()
        self._cache: bytecode.Cache = {}
        self._uncached: list[str] = []

    def serve(self) -> Pipes:
        while True:
            order = codec.trust(frames.read(FROM_HOST)[1])
            if isinstance(order, (DropOrder, LoadOrder)):
                self._drop(order.version)
            if isinstance(order, JobOrder):
                self._reply(self._run(order, frames.read(FROM_HOST)[1]))
            elif isinstance(order, LoadOrder):
                if pipes := self._fork(order):
                    return pipes
                self._reply(self._load(order, frames.read(FROM_HOST)[1]))

    def _reply(self, reply: LoadReply | JobEnded) -> None:
        self._relay.flush(then=frames.pack_message(reply))
        for folder in self._settings.writable:
            scratch.empty(folder)

    def _fork(self, order: LoadOrder) -> Pipes | None:
        """Start a version's process. Returns its ends of the pipes, in that process alone."""
        orders, reports, job, output = (os.pipe() for _ in Pipes._fields)
        ours = Pipes(orders[1], reports[0], job[1], output[0])
        theirs = Pipes(orders[0], reports[1], job[0], output[1])
        if sys.platform == "linux":
            with suppress(PermissionError):
                fcntl.fcntl(ours.output, getattr(fcntl, "F_SETPIPE_SZ", 1031), PIPE_BYTES)
        pid = os.fork()
        if pid == 0:
            self._versions[order.version] = VersionProcess(0, ours)
            self._leave_supervisor()
            if order.environment:
                _restart(order.environment, theirs)
            return theirs
        for fd in theirs:
            os.close(fd)
        os.set_blocking(ours.job, False)
        os.set_blocking(ours.output, False)
        self._versions[order.version] = VersionProcess(pid, ours)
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

    def _load(self, order: LoadOrder, spec: bytes) -> LoadReply:
        bytecode.fill(self._cache, self._uncached)
        self._uncached = []
        version = self._versions[order.version]
        watch = Watch(version, self._relay, self._settings.writable, order)
        report = watch.follow(marshal.dumps((spec, self._cache)))
        if not isinstance(report, ImportDone):
            status, _ = version.kill()
            self._versions.pop(order.version).close()
            error = report.error if isinstance(report, VersionFailed) else ""
            return VersionFailed(error, watch.stopped, status)
        version.import_cpu, self._uncached = report.cpu, report.compiled
        # Threads of the import may not run beside another version's job.
        if not (report.loaded.forkable or order.job_follows):
            self._drop(order.version)
        return report.loaded

    def _run(self, order: JobOrder, job: bytes) -> JobEnded:
        version = self._versions[order.version]
        watch = Watch(version, self._relay, self._settings.writable, order)
        # Where the kernel cannot confine signals, another version's job may have stopped it.
        os.kill(version.pid, signal.SIGCONT)
        with suppress(BrokenPipeError):
            frames.write(version.pipes.orders, frames.pack(frames.PAYLOAD, b"%d" % order.memory))
        report = watch.follow(job)
        if isinstance(report, JobReaped):
            status, cpu = report.status, report.cpu
            # A job that was killed early may have left some of its input in the pipe.
            alive = not (report.left_children or watch.unsent or has_unread(version.pipes.job))
            if not alive:
                version.kill()
        else:
            (status, cpu), alive = version.kill(), False
        watch.drain()
        if not alive:
            self._versions.pop(order.version).close()
        forked = watch.job is not None
        return JobEnded(status, watch.stopped, watch.wall, cpu, forked, alive, version.strays)

    def _drop(self, number: int) -> None:
        if version := self._versions.pop(number, None):
            version.kill()
            version.close()

    def drop_all(self) -> None:
        for number in list(self._versions):
            self._drop(number)


def _restart(environment: dict[str, str], pipes: Pipes) -> None:
    """Some variables, such as the hash seed, are read only as an interpreter starts."""
    for fd in pipes:
        os.set_inheritable(fd, True)
    command = [sys.executable, "-S", "-B", *sys.argv, json.dumps(pipes)]
    os.execve(sys.executable, command, {**os.environ, **environment})
