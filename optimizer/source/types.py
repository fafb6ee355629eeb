"""A project, a change, a target and a patch, as the later stages see them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

FunctionKind = Literal["function", "method", "classmethod", "staticmethod", "property"]
# A program is all that a workload runs. Its file is the one in which that starts.
TargetKind = FunctionKind | Literal["class", "module", "program"]


@dataclass(frozen=True)
class Project:
    root: Path
    # The folders that go on sys.path, relative to the root.
    import_roots: tuple[str, ...]


@dataclass(frozen=True, order=True)
class Location:
    path: str  # from the project's root, with forward slashes
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Change:
    """Files laid over the working tree, by their paths from the project's root. None removes one.

    Every version is a change: a rewrite, a mutant, and also a branch's merge base.
    """

    files: Mapping[str, bytes | None] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(frozenset(self.files.items()))

    def __or__(self, above: "Change") -> "Change":
        return Change({**self.files, **above.files})

    def read(self, project: Project, path: str) -> bytes | None:
        """The file in this version, or None where it has none."""
        if path in self.files:
            return self.files[path]
        file = project.root / path
        return file.read_bytes() if file.is_file() else None


@dataclass(frozen=True)
class Target:
    project: Project
    path: Path  # absolute
    module: str  # the dotted name under which the file is imported
    qualname: str  # "func", "Class.method" or "Class". Empty for a module or a program.
    kind: TargetKind
    source: bytes  # the whole file
    text: str  # the whole file, decoded, with "\n" line ends
    first_line: int  # of the definition, decorators included
    last_line: int
    label: str  # "path/to/module.py::func", from the working directory. A program's command.

    @property
    def file(self) -> str:
        """As a Location or a Change names it."""
        return self.path.relative_to(self.project.root).as_posix()

    @property
    def is_function(self) -> bool:
        return self.kind in get_args(FunctionKind)

    @property
    def original(self) -> Change:
        """The working tree, with the target's file as it was read."""
        return Change({self.file: self.source})


@dataclass(frozen=True)
class Patch:
    """The target's file with a rewrite spliced in. `source` is what is checked and applied."""

    target: Target
    source: bytes
    text: str
    code: str  # what is new or changed alone, or else a unified diff: a candidate that gives it
    fingerprint: str  # equal for rewrites that differ only in layout, comments or local names
    unused: tuple[str, ...] = ()  # imports and private helpers that the patch leaves unused
    others: Change = field(default_factory=Change)  # the other files that it changes

    @property
    def paths(self) -> list[str]:
        """The files that it changes."""
        return sorted(
            [*self.others.files, *[self.target.file] * (self.source != self.target.source)]
        )

    @property
    def change(self) -> Change:
        return self.others | Change({self.target.file: self.source})


@dataclass(frozen=True)
class BrokenRule:
    """Why a rewrite cannot become a patch, and what to do instead."""

    reason: str
