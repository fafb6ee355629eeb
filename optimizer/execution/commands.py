"""One run of a user's shell command in the sandbox, on a writable copy of the project."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from optimizer.errors import BadInput, Unavailable
from optimizer.execution.pool import Pool
from optimizer.source.project.roots import module_of
from optimizer.source.types import Change, Project
from sandbox import End, JobResult, LoadFailed, Sandbox, Version
from sandbox.guest.protocol import codec
from sandbox.guest.protocol.commands import Ending, PassedMarks, Preload, RunCommand

T = TypeVar("T")

LONGEST_COMMAND = 600.0
# For copying the project, and for reading what the command left.
_SPARE_SECONDS = 60.0
_MEMORY = 4 << 30
WORKING_TREE = Change()

_START = r"(?P<start>(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|env|time|timeout\s+\S+)\s+)*)"
# Of the options of `uv run` and its like, these take a value.
_VALUED = (
    "-[pwPC]|--(?:with|with-editable|with-requirements|python|(?:no-)?extra|(?:no-|only-)?group"
    "|package|project|env-file|index|index-url|default-index|resolution|cache-dir|color)"
)
_LAUNCHER = re.compile(
    rf"{_START}(?:uv|poetry|pdm|pipenv|hatch)\s+(?:-\S+\s+)*run\s+"
    rf"(?:(?:(?:{_VALUED})\s+\S+|(?!-m\s|--directory)-\S+)\s+)*(?P<script>-m\s|\S+\.py\b)?"
)
_ENVIRONMENT = re.compile(rf"{_START}\S*env[^\s/]*/bin/(?=(?:python3?|pytest)\b(?!\.))")


@dataclass(frozen=True)
class Execution:
    command: str
    ending: Ending
    findings: Sequence[bytes] = ()  # messages, as the guest encoded them
    laid_over: Sequence[str] = ()  # the paths of its version's files

    @property
    def room(self) -> float:
        """The time allowed for the same command on another version."""
        return 3 * self.ending.wall + 10

    @property
    def marks(self) -> frozenset[int]:
        """Those that its processes passed, where they ran with the probe for that."""
        return frozenset(mark for each in self.found(PassedMarks) for mark in each.marks)

    def found(self, kind: type[T]) -> list[T]:
        """The messages of one kind, in order within each process."""
        tag = codec.encode({"@": kind.__name__})[:-1]
        try:
            return [codec.decode(each, kind) for each in self.findings if each.startswith(tag)]
        except codec.Garbled as error:
            raise Unavailable(f"`{self.command}` overwrote what was recorded of it.") from error

    def failure(self) -> BadInput:
        return BadInput(
            f"`{self.command}` {self.ending.describe()} in the sandbox.\n{self.ending.last_words}",
            "It runs on a copy of the project, with no network and none of your variables. "
            "--python names the interpreter with its packages.",
        )


@dataclass(frozen=True)
class Command:
    project: Project
    text: str
    folder: Path  # where it runs. One outside the project stands for the project's root.
    setup: str = ""  # Python that each of its Python processes runs first
    files: Change = WORKING_TREE  # its own, which lie over every version

    def execute(
        self,
        pool: Pool,
        change: Change = WORKING_TREE,
        *,
        probes: Mapping[str, object] = {},
        variables: Mapping[str, str] = {},
        keep: bool = False,
        seconds: float = LONGEST_COMMAND,
        stall: float | None = None,
    ) -> Execution:
        """`probes` has a message for each guest module to start in every Python process, such as
        {"command.passed": ReportMarks()}. With `keep`, all that it wrote is found as Written."""
        order = self.order(change, probes, variables, keep, seconds, stall)
        with pool.sandbox() as sandbox:
            return _execute(sandbox, order)

    def order(
        self,
        change: Change,
        probes: Mapping[str, object],
        variables: Mapping[str, str],
        keep: bool,
        seconds: float,
        stall: float | None = None,
    ) -> RunCommand:
        root = self.project.root
        folder = self.folder if self.folder.is_relative_to(root) else root
        return RunCommand(
            without_launchers(self.text),
            str(root),
            folder.relative_to(root).as_posix(),
            list(self.project.import_roots),
            dict((change | self.files).files),
            self.setup,
            dict(variables),
            {module: codec.encode(order) for module, order in probes.items()},
            keep,
            seconds,
            stall,
        )


def from_root(project: Project, words: list[str], folder: Path) -> str:
    """The shell command that runs these words in the project's root, when started in `folder`."""
    root = project.root
    below = folder != root and folder.is_relative_to(root)
    return f"cd {os.path.relpath(root, folder)} && " * below + shlex.join(words)


def running_script(project: Project, path: str, folder: Path) -> str:
    """The shell command for a script. One that lies in a package is run as a module."""
    module = module_of(project, path)
    words = ["-m", module.removesuffix(".__main__")] if "." in module else [path]
    return from_root(project, ["python", *words], folder)


def runs_script(command: str, project: Project, path: str) -> bool:
    """Whether one of the command's words names it, as a file or as a module."""
    module = module_of(project, path).removesuffix(".__main__")
    words = map(os.path.normpath, words_of(command))
    return any(word == module or f"/{path}".endswith(f"/{word}") for word in words)


def words_of(command: str) -> list[str]:
    return re.findall(r"[^\s'\";&|<>()]+", command)


def without_launchers(command: str) -> str:
    """The sandbox has the project's environment, and no tool that manages it."""
    command = _LAUNCHER.sub(
        lambda found: found["start"] + (f"python {found['script']}" if found["script"] else ""),
        command,
    )
    return _ENVIRONMENT.sub(r"\g<start>", command)


def load(sandbox: Sandbox, libraries: Sequence[str] = ()) -> Version:
    try:
        return sandbox.load(Preload(list(libraries)))
    except LoadFailed as error:
        raise Unavailable(f"The sandbox cannot run commands: {error.message}") from error


def send(site: Version, order: object, seconds: float) -> JobResult:
    """`seconds` is the limit for one run of the command."""
    return site.run(order, stall=seconds + _SPARE_SECONDS, memory=_MEMORY)


def _execute(sandbox: Sandbox, order: RunCommand) -> Execution:
    with load(sandbox) as site:
        run = send(site, order, order.seconds)
    if run.end is not End.DONE:
        return Execution(order.command, Ending(None, run.wall, run.cpu, run.detail))
    ending = codec.decode(run.items[0], Ending)
    return Execution(order.command, ending, run.items[1:], [*order.files])
