"""The two kinds of process that run user code: a version, and the fork of it that does a job."""

from __future__ import annotations

import gc
import marshal
import os
import signal
import sys
import traceback

# Bound early, since user code may replace what these modules hold.
from os import _exit, fork, getpid, wait4, waitpid
from time import process_time
from typing import Any, NamedTuple, NoReturn

from .. import jobs
from ..load import packages
from ..protocol import codec, frames
from ..protocol.supervision import (
    GuestSettings,
    ImportDone,
    JobForked,
    JobReaped,
    VersionFailed,
    VersionLoaded,
    VersionReport,
)
from . import bytecode, limits

# An import may map large libraries and models, so it gets more room than a job.
_IMPORT_MEMORY = 4 << 30
_LONGEST_MESSAGE = 20_000
# Allocators start these for housekeeping, and handle forks themselves.
_HARMLESS_THREADS = (b"jemalloc_bg_thd",)


class Pipes(NamedTuple):
    """One end of each pipe between the supervisor and a version."""

    orders: int
    reports: int
    job: int
    output: int


def serve_version(settings: GuestSettings, pipes: Pipes) -> tuple[Any, int]:
    """Import the project, then fork for each order. Returns the context and the memory allowed,
    in the process that is to do the job."""
    for fd in pipes:
        os.set_inheritable(fd, False)
    context, forkable = _load(settings, pipes)
    if forkable:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        # Otherwise a full collection in a job would copy every page of the import.
        gc.freeze()
    while True:
        try:
            memory = int(frames.read(pipes.orders)[1])
            pid = fork() if forkable else 0
        except (EOFError, OSError):
            _exit(1)
        if pid == 0:
            os.close(pipes.orders)
            # Where the version does the job itself, the end of this pipe announces its exit.
            if forkable:
                os.close(pipes.reports)
            return context, memory
        _report(pipes, JobForked(pid))
        _, status, usage = wait4(pid, 0)
        cpu = usage.ru_utime + usage.ru_stime
        _report(pipes, JobReaped(status, cpu, _has_children()))


def _load(settings: GuestSettings, pipes: Pipes) -> tuple[Any, bool]:
    limits.become_version(settings.scratch)
    limits.limit_memory(_IMPORT_MEMORY, for_good=False)
    os.chdir(settings.scratch)
    del sys.argv[1:]
    spec, cache = marshal.loads(frames.read(pipes.job)[1])
    compiled = bytecode.serve(cache)
    pid = getpid()
    try:
        packages.add_site_packages(settings.copies, settings.kept)
        sys.path += settings.import_path
        context, answer = jobs.load(codec.trust(spec), settings.project, settings.scratch)
        if getpid() != pid:
            _exit(0)
        forkable = not (_has_threads() or _has_children() or _has_shared_memory())
        loaded = VersionLoaded(codec.encode(answer), forkable)
        _report(pipes, ImportDone(loaded, process_time(), compiled))
    except BaseException as error:
        try:
            _report(pipes, VersionFailed((str(error) or type(error).__name__)[:_LONGEST_MESSAGE]))
        finally:
            _exit(1)
    return context, forkable


def _report(pipes: Pipes, report: VersionReport) -> None:
    frames.write(pipes.reports, frames.pack_message(report))


def _has_children() -> bool:
    try:
        while waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _has_threads() -> bool:
    try:
        others = [task for task in os.listdir("/proc/self/task") if int(task) != getpid()]
        for task in others:
            with open(f"/proc/self/task/{task}/comm", "rb") as name:
                if name.read().strip() not in _HARMLESS_THREADS:
                    return True
    except OSError:
        return len(sys._current_frames()) > 1
    return False


def _has_shared_memory() -> bool:
    """Forks would share it, so that one job's lock or counter would still be there in the next."""
    try:
        with open("/proc/self/maps", "rb") as maps:
            return b" rw-s " in maps.read()
    except OSError:
        return False


def run_job(settings: GuestSettings, pipes: Pipes, context: Any, memory: int) -> NoReturn:
    pid = getpid()

    def send(kind: int, body: bytes) -> None:
        # A fork made by user code returns here too, and must not speak for the job.
        if getpid() != pid:
            _exit(0)
        frames.write(pipes.output, frames.pack(kind, body))

    def emit(item: bytes) -> None:
        send(frames.ITEM, item)

    try:
        limits.separate_from_parent(settings.scratch)
        os.chdir(settings.scratch)
        job = codec.trust(frames.read(pipes.job)[1])
        os.close(pipes.job)
        limits.limit_memory(memory, for_good=True)
        jobs.run(context, job, emit)
        send(frames.FINISHED, b"")
    except MemoryError as error:
        # The traceback keeps alive whatever filled the memory.
        error.__traceback__ = None
        send(frames.EXHAUSTED, b"")
    except BaseException:
        detail = traceback.format_exc()[-_LONGEST_MESSAGE:]
        send(frames.RAISED, detail.encode(errors="backslashreplace"))
    finally:
        _exit(0)
