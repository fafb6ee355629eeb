"""Profiles a command, and names the project's functions in which it spends its time."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from optimizer.errors import BadInput
from optimizer.execution.commands import Execution, execute
from optimizer.source.analysis.syntax import first_line, last_line, outline
from optimizer.source.target import decode, parse_file, read_source, shown_path
from optimizer.source.types import Project, Target
from sandbox import Sandbox
from sandbox.guest.protocol.commands import SampleStacks, StackSample


@dataclass(frozen=True)
class Hotspot:
    """Time in a function's own lines and in the libraries that they call, not in the project's
    other functions. A nested function counts towards the one around it."""

    path: Path  # absolute
    qualname: str
    line: int
    share: float  # of the command's processor time, 0 to 1
    seconds: float

    @property
    def label(self) -> str:
        return f"{shown_path(self.path)}::{self.qualname}"


def hotspots(project: Project, sandbox: Sandbox, command: str) -> list[Hotspot]:
    """The hottest first. Raises BadInput where the command fails."""
    return CommandProfile(project, sandbox, command).hotspots()


class CommandProfile:
    def __init__(
        self,
        project: Project,
        sandbox: Sandbox,
        command: str,
        files: Mapping[Path, bytes] | None = None,
    ) -> None:
        self.execution: Execution = execute(
            project,
            sandbox,
            command,
            files=files,
            probes={"command.profiler": SampleStacks()},
            keep=True,
        )
        if self.execution.ending.status != 0:
            raise self.execution.failure()

        functions_in = cache(lambda name: _functions(project, name, files or {}))
        # Each is the project's functions on the stack, the innermost first, with its time.
        self._stacks: list[tuple[list[_Function], float]] = []
        for sample in self.execution.found(StackSample):
            frames, seconds = sample.frames, sample.seconds
            stack = [f for name, line in frames for f in functions_in(name) if line in f.lines]
            self._stacks.append((stack, seconds))
        self._total = max(self.execution.ending.cpu, sum(seconds for _, seconds in self._stacks))

    def hotspots(self, under: Target | None = None) -> list[Hotspot]:
        """With `under`, only the time during its calls counts."""
        spent: dict[_Function, float] = defaultdict(float)
        for stack, seconds in self._stacks:
            names = ((each.path, each.qualname) for each in stack)
            if stack and (under is None or (under.path, under.qualname) in names):
                spent[stack[0]] += seconds
        return [
            Hotspot(path, qualname, lines.start, seconds / self._total, seconds)
            for (path, qualname, lines), seconds in sorted(spent.items(), key=lambda s: -s[1])
        ]


class _Function(NamedTuple):
    path: Path
    qualname: str
    lines: range


def _functions(project: Project, name: str, files: Mapping[Path, bytes]) -> list[_Function]:
    path = (project.root / name).resolve()
    if not path.is_relative_to(project.root):
        return []
    try:
        tree = parse_file(decode(files.get(path) or read_source(path), name), name)
    except BadInput:
        # A file that the command wrote, or one too large to hold a target.
        return []
    return [
        _Function(path, qualname, range(first_line(node), last_line(node) + 1))
        for qualname, node in outline(tree).functions.items()
    ]
