"""One run of a user's shell command in the sandbox, on a writable copy of the project."""

import base64
import json
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from optimizer.errors import BadInput, Unavailable
from optimizer.source.types import Project
from sandbox import End, LoadFailed, Sandbox

T = TypeVar("T")

LONGEST_COMMAND = 600.0
# For copying the project, and for reading what the command left.
_SPARE_SECONDS = 60.0
_MEMORY = 4 << 30
_LAST_LINES = 6


@dataclass(frozen=True)
class Ending:
    status: int | None  # None where the command was stopped
    wall: float
    cpu: float
    output: str
    errors: str

    @property
    def room(self) -> float:
        """The time allowed for the same command with a patch."""
        return 3 * self.wall + 10

    def describe(self) -> str:
        if self.status is None:
            return f"was stopped after {self.wall:,.0f} s"
        return f"exited with status {self.status}"

    def last_words(self) -> str:
        return "\n".join((self.errors.strip() or self.output.strip()).split("\n")[-_LAST_LINES:])


@dataclass(frozen=True)
class Execution:
    command: str
    ending: Ending
    # By kind, what the probes in the command's processes found. Their readers check the form.
    findings: Mapping[str, list[Any]] = field(default_factory=dict)

    def found(self, kind: str, form: type[T]) -> list[T]:
        # Slow to import, and most runs have no command.
        from pydantic import TypeAdapter, ValidationError

        try:
            return list(map(TypeAdapter(form).validate_python, self.findings.get(kind, ())))
        except ValidationError as error:
            raise Unavailable(f"`{self.command}` overwrote what was recorded of it.") from error

    def failure(self) -> BadInput:
        return BadInput(
            f"`{self.command}` {self.ending.describe()} in the sandbox.\n"
            + self.ending.last_words(),
            "It runs on a copy of the project, with no network and none of your variables. "
            "--python names the interpreter with its packages.",
        )


def from_root(project: Project, words: list[str]) -> str:
    """The shell command that runs these words in the project's root."""
    root, here = project.root, Path.cwd()
    below = here != root and here.is_relative_to(root)
    return f"cd {os.path.relpath(root)} && " * below + shlex.join(words)


def execute(
    project: Project,
    sandbox: Sandbox,
    command: str,
    *,
    files: Mapping[Path, bytes] | None = None,
    probes: Mapping[str, object] | None = None,
    seconds: float = LONGEST_COMMAND,
) -> Execution:
    """`files` replace the project's own. It runs in the working directory if that is in the
    project, and else in the project's root."""
    root, here = project.root, Path.cwd()
    job = {
        "command": command,
        "root": str(root),
        "folder": here.relative_to(root).as_posix() if here.is_relative_to(root) else ".",
        "import_roots": project.import_roots,
        "files": {
            path.relative_to(root).as_posix(): base64.b64encode(source).decode()
            for path, source in (files or {}).items()
        },
        "probes": probes or {},
        "seconds": seconds,
    }
    try:
        with sandbox.load({"commands": True}) as site:
            run = site.run(job, stall=seconds + _SPARE_SECONDS, memory=_MEMORY)
    except LoadFailed as error:
        raise Unavailable(f"The sandbox cannot run `{command}`: {error.message}") from error
    if run.end is not End.DONE:
        return Execution(command, Ending(None, run.wall, run.cpu, "", run.detail))
    findings: dict[str, list[Any]] = {}
    for item in run.items[1:]:
        with suppress(ValueError, TypeError, RecursionError):
            kind, finding = json.loads(item)
            findings.setdefault(kind, []).append(finding)
    return Execution(command, Ending(**json.loads(run.items[0])), findings)
