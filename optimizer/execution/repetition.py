"""Many short runs of one command, each with its own files and variables."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby, pairwise, takewhile
from posixpath import join

from optimizer.execution.commands import Command, Execution, load, send, without_launchers
from optimizer.execution.pool import Pool
from optimizer.source.types import Change
from sandbox import End, Sandbox, Version
from sandbox.guest.protocol import codec
from sandbox.guest.protocol.commands import (
    Ending,
    FixChance,
    PythonStep,
    ReportMarks,
    RunInWorlds,
    WorldRuns,
)

# Words and quotes that a shell would not expand, joined by && alone.
_PLAIN_COMMAND = re.compile(r"""(?:[\w./=:,@%+ \t-]|'[^']*'|"[^"$`\\]*"|(?<= )&&(?= ))*""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_ENDING = codec.encode({"@": Ending.__name__})[:-1]


def steps_of(command: str) -> list[PythonStep]:
    """Its Python processes, or none where it does anything that takes a shell."""
    command = without_launchers(command).strip()
    if not _PLAIN_COMMAND.fullmatch(command):
        return []
    steps, folder = [], "."
    for is_joint, group in groupby(shlex.split(command), lambda word: word == "&&"):
        words = list(group)
        settings = [word.partition("=") for word in takewhile(_ASSIGNMENT.match, words)]
        match words[len(settings) :]:
            case ["cd", path]:
                folder = join(folder, path)
            case ["python" | "python3", *arguments] if _is_plain(arguments):
                steps.append(
                    PythonStep(folder, {name: value for name, _, value in settings}, arguments)
                )
            case _ if not is_joint:
                return []
    return steps


def _is_plain(arguments: list[str]) -> bool:
    match arguments:
        case ["-m" | "-c", _, *_]:
            return True
        case [script, *_]:
            return script.endswith(".py")
    return False


@dataclass
class Repetition:
    """Runs versions of a project in worlds. `stack` ends the processes that hold its libraries."""

    pool: Pool
    stack: ExitStack
    command: Command
    steps: list[PythonStep]  # with none, a shell runs the command
    libraries: list[str]
    versions: Sequence[Change]
    edited: Sequence[str]  # the paths in which they differ, marks aside
    limit: float  # for one run, in seconds
    _sites: dict[Sandbox, Version] = field(default_factory=dict)

    def run(self, worlds: Sequence[WorldRuns], seconds: float) -> list[list[Execution]]:
        """Each world's runs, up to the first that failed. It has none if `seconds` ran out."""
        count = min(self.pool.size, len(worlds))
        results: list[list[Execution]] = [[] for _ in worlds]
        shares = self.pool.map(lambda n: list(self._run(worlds[n::count], seconds)), range(count))
        for first, share in enumerate(shares):
            for place, runs in zip(range(first, len(worlds), count), share, strict=False):
                results[place] = runs
        return results

    def _run(self, worlds: Sequence[WorldRuns], seconds: float) -> Iterator[list[Execution]]:
        project = self.command.project
        paths = {path for version in self.versions for path in version.files}
        versions = [{path: each.read(project, path) for path in paths} for each in self.versions]
        probes = {"command.chance": FixChance(), "command.passed": ReportMarks()}
        once = self.command.order(Change(), probes, {}, True, self.limit)
        libraries = self.libraries if self.steps else []
        order = RunInWorlds(once, self.steps, libraries, versions, list(worlds), seconds)
        with self.pool.sandbox(self._sites) as sandbox:
            if sandbox not in self._sites:
                self._sites[sandbox] = self.stack.enter_context(load(sandbox, libraries))
            result = send(self._sites[sandbox], order, self.limit)
        executions = self._executions(result.items, is_whole=result.end is End.DONE)
        for world in worlds:
            runs = []
            for _, execution in zip(world.runs, executions, strict=False):
                runs.append(execution)
                if execution.ending.status != 0:
                    break
            yield runs

    def _executions(self, items: list[bytes], is_whole: bool) -> Iterator[Execution]:
        starts = [place for place, item in enumerate(items) if item.startswith(_ENDING)]
        for start, stop in pairwise([*starts, len(items)] if is_whole else starts):
            ending = codec.decode(items[start], Ending)
            yield Execution(self.command.text, ending, items[start + 1 : stop], self.edited)
