"""Runs one of the user's shell commands on a writable copy of the project."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from time import perf_counter, time
from typing import NamedTuple

from ..load.packages import STAGE
from ..protocol import codec
from ..protocol.commands import ERRORS, OUTPUT, Ending, FixChance, Preload, RunCommand, RunInWorlds
from . import copies, forked, spool, written

_LAST_BYTES, _LAST_LINES = 4000, 6

# Every Python process of the command imports this. The guest's folder must not stay on the path,
# where the package that is lent to it would hide the user's own.
_SITE_CUSTOMIZE = f"""\
import sys
sys.path.insert(0, {STAGE!r})
import {__package__}
del sys.path[0]
import {__package__}.startup
{__package__}.startup.start"""
# A command that sets PYTHONPATH must still get the probes, and the copy's modules.
_SHELL_FUNCTIONS = """\
python() {{ PYTHONPATH={probes}:"${{PYTHONPATH:+$PYTHONPATH:}}"{path} {python} "$@"; }}
python3() {{ python "$@"; }}
pytest() {{ python -m pytest "$@"; }}
"""
# How often a running command is checked against its limits.
_TICK = 0.25


class Site(NamedTuple):
    """A version that imports nothing, so that no code of the project's watches the command."""

    project: str
    scratch: str


def load(order: Preload, project: str, scratch: str) -> Site:
    forked.preload(order.libraries, project)
    return Site(project, scratch)


def run(site: Site, order: RunCommand | RunInWorlds, emit: Callable[[bytes], None]) -> None:
    for item in _run_once(site, order) if isinstance(order, RunCommand) else _run_all(site, order):
        emit(item)


def _run_once(site: Site, order: RunCommand) -> Iterator[bytes]:
    shell = Shell(site, order)
    shell.prepare()
    yield from shell.results(shell.execute(order.variables))


def _run_all(site: Site, order: RunInWorlds) -> Iterator[bytes]:
    can_fork = order.steps and forked.preload(order.libraries, site.project)
    shell, began = Shell(site, order.command), perf_counter()
    shell.prepare()
    for world in order.worlds:
        for version, pace in world.runs:
            shell.lay({**order.versions[version], **world.files})
            copies.lay_over(shell.probes, {"command.chance": codec.encode(FixChance(pace))})
            if can_fork:
                ending = shell.watch(partial(forked.start, shell, order.steps, world.variables))
            else:
                ending = shell.execute(world.variables)
            yield from shell.results(ending)
            shell.restore()
            if ending.status != 0:
                break
        if perf_counter() - began > order.seconds:
            break


class Shell:
    """The folders in which a command runs."""

    def __init__(self, site: Site, order: RunCommand) -> None:
        self.site, self.order = site, order
        self.copy = os.path.join(site.scratch, "work", os.path.basename(site.project))
        self.cwd = os.path.normpath(os.path.join(self.copy, order.folder))
        self.probes = os.path.join(site.scratch, "probes")
        self.startup = self.probes, self.copy, list(order.probes), order.setup
        self._streams = {OUTPUT: f"{self.probes}/out", ERRORS: f"{self.probes}/err"}
        # For each file of the copy, its content or the path of its source.
        self._before: dict[str, str | bytes] = {}
        self._folders: set[str] = set()
        self._changed: dict[str, str] = {}
        self._since = 0

    def prepare(self) -> None:
        copies.copy_tree(self.site.project, self.copy)
        for name in written.files_under(self.copy) if self.order.keep else ():
            self._before[name] = os.path.join(self.site.project, name)
        customize = f"{_SITE_CUSTOMIZE}{self.startup!a}\n".encode()
        copies.lay_over(self.probes, {**self.order.probes, "sitecustomize.py": customize})
        self.lay(self.order.files)

    def lay(self, files: Mapping[str, bytes | None]) -> None:
        copies.lay_over(self.copy, files)
        # A folder that the snapshot leaves out, such as a hidden one.
        os.makedirs(self.cwd, exist_ok=True)
        for name, content in files.items():
            self._before.pop(name, None)
            if content is not None:
                self._before[name] = content
        if self.order.keep:
            self._folders = {folder for folder, _, _ in os.walk(self.site.scratch)}

    def restore(self) -> None:
        """Undoes what the last run did."""
        for folder, inner, _ in os.walk(self.site.scratch):
            if folder not in self._folders:
                shutil.rmtree(folder, ignore_errors=True)
                inner.clear()
        for name, path in self._changed.items():
            for each in (path, *(path + journal for journal in written.JOURNALS)):
                with suppress(FileNotFoundError):
                    os.unlink(each)
            if isinstance(old := self._before.get(name), bytes):
                copies.lay_over(self.copy, {name: old})
            elif old:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                copies.copy_file(old, path)

    def in_copy(self, text: str) -> str:
        return text.replace(self.order.root + os.sep, self.copy + os.sep)

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The command's own `.pth` files name folders outside the sandbox. Ours were redirected."""
        project, roots = self.site.project, self.order.import_roots
        path = [self.probes, *(os.path.normpath(os.path.join(self.copy, root)) for root in roots)]
        for entry in sys.path:
            if (entry + os.sep).startswith(project + os.sep) and "site-packages" not in entry:
                path.append(self.copy + entry[len(project) :])
            elif not entry.startswith((sys.prefix, sys.base_prefix)):
                path.append(entry)
        return {**os.environ, **variables, "PYTHONPATH": os.pathsep.join(dict.fromkeys(path))}

    def execute(self, variables: Mapping[str, str]) -> Ending:
        environment = self.environment(variables)
        words = {"python": sys.executable, "probes": self.probes, "path": environment["PYTHONPATH"]}
        script = _SHELL_FUNCTIONS.format_map({k: shlex.quote(v) for k, v in words.items()})
        script += self.in_copy(self.order.command)

        def start(output: int, errors: int) -> int:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", script],
                cwd=self.cwd,
                env=environment,
                stdout=output,
                stderr=errors,
            )
            return self._shell.pid

        return self.watch(start)

    def watch(self, start: Callable[[int, int], int]) -> Ending:
        """`start` is given the two streams, and returns the process to wait for."""
        with (
            open(self._streams[OUTPUT], "wb") as output,
            open(self._streams[ERRORS], "wb") as errors,
        ):
            self._since = os.fstat(output.fileno()).st_ctime_ns
            began = perf_counter()
            pid = start(output.fileno(), errors.fileno())
        stopped = False

        def keep_limits(*_: object) -> None:
            nonlocal stopped
            if perf_counter() - began > self.order.seconds or self._has_stalled():
                stopped = True
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

        # Waiting with a time-out polls, which would blur the time of a short command.
        signal.signal(signal.SIGALRM, keep_limits)
        signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
        _, status, usage = os.wait4(pid, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
        wall, cpu = perf_counter() - began, usage.ru_utime + usage.ru_stime
        last_words = _tail(self._streams[ERRORS]) or _tail(self._streams[OUTPUT])
        return Ending(
            None if stopped else os.waitstatus_to_exitcode(status),
            wall,
            cpu,
            last_words.replace(self.copy + os.sep, ""),
        )

    def _has_stalled(self) -> bool:
        stall = self.order.stall
        return bool(stall and (last := spool.last_report(self.probes)) and time() - last > stall)

    def results(self, ending: Ending) -> Iterator[bytes]:
        """How the command ended, what it wrote, and what the probes in its processes found."""
        yield codec.encode(ending)
        if self.order.keep:
            places = {self.copy: self.order.root, self.site.scratch: "~"}
            self._changed = self._find_changed()
            yield from map(codec.encode, written.contents(self._streams | self._changed, places))
        yield from spool.collect(self.probes)

    def _find_changed(self) -> dict[str, str]:
        """In the copy, and elsewhere in the scratch folder, which is the home folder too."""
        found = written.changed(self.copy, self._before, self._since)
        for parent, folders, names in os.walk(self.site.scratch):
            ours = (self.copy, self.probes)
            folders[:] = [
                f for f in folders if f not in written.CACHES and f"{parent}/{f}" not in ours
            ]
            paths = (os.path.join(parent, name) for name in names)
            found.update({"~" + path[len(self.site.scratch) :]: path for path in paths})
        return found


def _tail(path: str) -> str:
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LAST_BYTES))
        return "\n".join(file.read().decode(errors="replace").strip().split("\n")[-_LAST_LINES:])
