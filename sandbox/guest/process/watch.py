"""Following one import or one job: passing on its output, and holding it to its limits."""

from __future__ import annotations

import fcntl
import mmap
import os
import select
import signal
import termios
from contextlib import suppress
from time import monotonic

from ..protocol import codec, frames
from ..protocol.supervision import JobForked, JobOrder, LoadOrder, Stopped, VersionReport
from . import scratch
from .forks import Pipes

FROM_HOST, TO_HOST = 0, 1
_LARGEST_REPORT = 32 << 20
PIPE_BYTES = 1 << 18
# How often the scratch folder is measured, and the host is told that all is well.
_TICK = 0.2
# Reading each small item as it comes would take a core from the job that is being timed.
_READ_PAUSE = 0.002
# How long a version may take to report on a job that was killed.
_GRACE = 2.0


class VersionProcess:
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


class Relay:
    """Passes a job's output to the host through a buffer that no later version inherits."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 4 * PIPE_BYTES)
        self._used = 0

    def pull(self, fd: int) -> int | None:
        """How many bytes were waiting, or None if nothing can write any more."""
        if self._used + PIPE_BYTES > len(self._memory):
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
        sent = os.writev(TO_HOST, [*parts, then])
        for part in (*parts, then):
            if sent < len(part):
                frames.write(TO_HOST, part[sent:])
            sent = max(0, sent - len(part))
        self._used = 0

    def close(self) -> None:
        self._memory.close()


class Watch:
    """One import or one job, from its input to the version's last report."""

    def __init__(
        self, version: VersionProcess, relay: Relay, folders: list[str], order: LoadOrder | JobOrder
    ) -> None:
        self._version, self._relay, self._folders = version, relay, folders
        self._stall = order.stall
        self._room = order.output
        self._began = monotonic()
        self._deadline = self._began + self._stall
        self._tick = self._began + _TICK
        self._read_after = 0.0
        self.unsent = memoryview(b"")
        self.job: int | None = None
        self.stopped: Stopped = ""
        self._stop_asked = False
        self.wall = 0.0

    def follow(self, payload: bytes) -> VersionReport | None:
        """The version's report, or None if it died, hung or made no sense."""
        self.unsent = memoryview(frames.pack(frames.PAYLOAD, payload))
        try:
            return self._await_report()
        except (frames.BadFrame, codec.Garbled):
            return None
        finally:
            self.wall = monotonic() - self._began

    def _await_report(self) -> VersionReport | None:
        pipes = self._version.pipes
        while True:
            self._send_input()
            ready = self._wait()
            if FROM_HOST in ready:
                # All that the host sends meanwhile is a StopOrder, or the end of its stream.
                frames.read(FROM_HOST)
                self._stop_asked = True
            if pipes.output in ready:
                self._read_output()
            if pipes.reports in ready:
                data = os.read(pipes.reports, 1 << 16)
                if not data:
                    return None
                self._version.reports.feed(data)
                while frame := self._version.reports.take():
                    report: VersionReport = codec.decode(frame[1], VersionReport)
                    if not isinstance(report, JobForked):
                        return report
                    self.job = report.pid
            if not self._keep_limits():
                return None

    def _send_input(self) -> None:
        if self.unsent:
            with suppress(BlockingIOError, BrokenPipeError):
                self.unsent = self.unsent[os.write(self._version.pipes.job, self.unsent) :]

    def _wait(self) -> list[int]:
        pipes, now = self._version.pipes, monotonic()
        readers, until = [FROM_HOST, pipes.reports], min(self._deadline, self._tick)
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
        if count < PIPE_BYTES // 8:
            self._read_after = monotonic() + _READ_PAUSE
        if not self.stopped:
            self._deadline = monotonic() + self._stall
        self._room -= count
        return True

    def _keep_limits(self) -> bool:
        """Stop a job that is over a limit. False once the whole version has to go."""
        now = monotonic()
        broken: Stopped = "host" if self._stop_asked else "output" if self._room < 0 else ""
        if now >= self._tick:
            if self._version.has_exited() and not has_unread(self._version.pipes.reports):
                return False
            self._relay.flush()
            broken = "scratch" if scratch.is_full(self._folders) else broken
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


def has_unread(pipe: int) -> bool:
    return fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)) != bytes(4)
