"""A target and a patch, as the later stages see them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

TargetKind = Literal["function", "method", "classmethod", "staticmethod", "property"]


@dataclass(frozen=True)
class Project:
    root: Path
    # The folders that go on sys.path, relative to the root.
    import_roots: tuple[str, ...]


@dataclass(frozen=True)
class Target:
    project: Project
    path: Path  # absolute
    module: str  # the dotted name under which the file is imported
    qualname: str  # "func" or "Class.method"
    kind: TargetKind
    source: bytes  # the whole file
    text: str  # the whole file, decoded, with "\n" line ends
    first_line: int  # of the definition, decorators included
    last_line: int
    label: str  # "path/to/module.py::func", relative to the working directory


@dataclass(frozen=True)
class Patch:
    """The target's file with a rewrite spliced in. `source` is what is checked and applied."""

    target: Target
    source: bytes
    text: str
    code: str  # the additions and the new function alone, as a prompt shows them
    added_names: frozenset[str]  # module-level names that the original does not have
    added_code: str  # the module-level statements that the patch adds, less its imports
    fingerprint: str  # equal for rewrites that differ only in layout, comments or local names
    unused: tuple[str, ...] = ()  # imports and private helpers that the patch leaves unused
    bound_by_rules: bool = True  # False for a whole file that somebody has already written


@dataclass(frozen=True)
class BrokenRule:
    """Why a rewrite cannot become a patch, and what to do instead."""

    reason: str
