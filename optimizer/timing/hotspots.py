"""Profiles a command, and names the project's functions in which it spends its time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from optimizer.errors import BadInput
from optimizer.execution.commands import WORKING_TREE, Command, Execution
from optimizer.execution.pool import Pool
from optimizer.source.analysis.syntax import first_line, last_line, outline
from optimizer.source.project.ownership import is_own_source, is_test
from optimizer.source.target import decode, parse_file, shown_path
from optimizer.source.types import Change, Project
from sandbox.guest.protocol.commands import SampleStacks, StackSample

TOP_LEVEL = "<module>"


class Function(NamedTuple):
    """A nested function counts as the one around it."""

    file: str  # from the project's root
    qualname: str  # or TOP_LEVEL
    line: int


class Frame(NamedTuple):
    function: Function
    line: int


@dataclass(frozen=True)
class Hotspot:
    """Time in a function's own lines and in the libraries that they call, not in the project's
    other functions."""

    path: Path  # absolute
    qualname: str
    line: int
    share: float  # of the command's processor time, 0 to 1
    seconds: float

    @property
    def label(self) -> str:
        return f"{shown_path(self.path)}::{self.qualname}"


class OwnCode:
    """Finds lines in one version's own source. Tests and installed packages are not part of it."""

    def __init__(self, project: Project, change: Change) -> None:
        self._project, self._change = project, change
        self._files: dict[str, list[tuple[str, Function]]] = {}

    def frames(self, places: Iterable[Sequence[str | int]]) -> tuple[Frame, ...]:
        lines = ((str(file), int(line)) for file, line in places)
        return tuple(
            Frame(self._lines(file)[line - 1][1], line)
            for file, line in lines
            if 0 < line <= len(self._lines(file))
        )

    def text(self, frame: Frame) -> str:
        return self._lines(frame.function.file)[frame.line - 1][0].strip()

    def _lines(self, file: str) -> list[tuple[str, Function]]:
        if file not in self._files:
            self._files[file] = self._read(file)
        return self._files[file]

    def _read(self, file: str) -> list[tuple[str, Function]]:
        if is_test(file) or not is_own_source(self._project, file):
            return []
        try:
            text = decode(self._change.read(self._project, file) or b"", file)
            tree = parse_file(text, file)
        except BadInput:
            # A template, or a file too large to hold a target.
            return []
        lines = text.split("\n")
        owners = [Function(file, TOP_LEVEL, 1)] * len(lines)
        for qualname, node in outline(tree).functions.items():
            first, last = first_line(node), last_line(node)
            owners[first - 1 : last] = [Function(file, qualname, first)] * (last - first + 1)
        return list(zip(lines, owners, strict=True))


@dataclass(frozen=True)
class Samples:
    """What one run of a command did, with the project's frames on each stack, innermost first."""

    project: Project
    execution: Execution
    stacks: Sequence[tuple[tuple[Frame, ...], float]]  # with their processor seconds

    @property
    def total(self) -> float:
        return max(self.execution.ending.cpu, sum(seconds for _, seconds in self.stacks))

    def hotspots(self, under: tuple[str, str] | None = None) -> list[Hotspot]:
        """The hottest first. With a file and a qualname, only the time in its calls counts."""
        spent: dict[Function, float] = defaultdict(float)
        for stack, seconds in self.stacks:
            if stack and (under is None or any(f.function[:2] == under for f in stack)):
                spent[stack[0].function] += seconds
        total = self.total
        return [
            Hotspot(self.project.root / file, qualname, line, seconds / total, seconds)
            for (file, qualname, line), seconds in sorted(spent.items(), key=lambda s: -s[1])
            if qualname != TOP_LEVEL
        ]

    @classmethod
    def of(cls, project: Project, change: Change, execution: Execution) -> "Samples":
        """Raises BadInput where the command failed."""
        if execution.ending.status != 0:
            raise execution.failure()
        code = OwnCode(project, change)
        stacks = [(code.frames(s.frames), s.seconds) for s in execution.found(StackSample)]
        return cls(project, execution, stacks)


def sample(pool: Pool, command: Command, change: Change = WORKING_TREE) -> Samples:
    """Raises BadInput where the command fails."""
    execution = command.execute(pool, change, probes={"command.profiler": SampleStacks()})
    return Samples.of(command.project, change, execution)
