"""Chooses the functions to measure: the suspects in some files, or all that a branch changed."""

import math
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.inputs.infer.usage import attributes_used
from optimizer.scan.functions.tasks import Task
from optimizer.scan.suspects import is_silenced, suspects
from optimizer.scan.types import Skipped
from optimizer.source.analysis.index import is_test
from optimizer.source.analysis.names import Function, parameters
from optimizer.source.analysis.syntax import find_definition, outline, parse, statements
from optimizer.source.project.files import exclusions, walk
from optimizer.source.target import (
    NewerSyntax,
    decode,
    parse_file,
    read_source,
    shown_path,
    targets_in,
)
from optimizer.source.types import Target

LATE = "--max-time ran out before its turn"
# That an argument can be made and grown: by whether it is annotated, and whether it is no builtin.
_ODDS = {(True, False): 1.0, (False, False): 0.6, (True, True): 0.4, (False, True): 0.12}
_OF_A_METHOD = 0.36
# It asks more of its inputs, and takes longer to tell.
_OF_A_LONG_ONE, _MANY_STATEMENTS = 0.5, 12
# Nobody waits for a test's helper.
_IN_A_TEST = 0.1
_SUFFIXES = (".py", ".pyi", ".pyw")


@dataclass
class Selection:
    files: int = 0
    functions: int = 0
    silenced: int = 0
    tasks: list[Task] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)  # whole files
    unread: list[str] = field(default_factory=list)  # those of them that are at fault


def require_python(paths: Iterable[str | Path], files: Sequence[Path]) -> None:
    """A notebook or a JSON file parses as Python with no function, and would pass as fine."""
    hint = "Only Python source is scanned. Export a notebook with `jupytext --to py`."
    for path in map(Path, paths):
        if path.is_dir() and not any(walk(path.absolute())):
            raise BadInput(f"{path} holds no Python file.", hint)
    for file in files:
        if file.suffix not in _SUFFIXES and not read_source(file).startswith(b"#!"):
            raise BadInput(f"{shown_path(file)} is not a Python file.", hint)


def not_excluded(files: Iterable[Path], patterns: Sequence[str], root: Path) -> list[Path]:
    """A project's patterns start from its root, wherever the command is run."""
    excluded = exclusions(patterns, "`exclude` in pyproject.toml")
    return [
        file
        for file in files
        if not (
            (real := file.resolve()).is_relative_to(root)
            and excluded.match_file(real.relative_to(root))
        )
    ]


def in_shard(files: Iterable[Path], index: int, count: int) -> list[Path]:
    """By each file's name, so that a file keeps its shard, and its cache, as others come and go."""
    names = ((file, shown_path(file).encode(errors="surrogateescape")) for file in files)
    return [file for file, name in names if zlib.crc32(name) % count == index - 1]


def select_suspects(files: Iterable[Path], deadline: float = math.inf) -> Selection:
    """`deadline` is monotonic time."""
    selection = Selection()
    for file in files:
        selection.files += 1
        shown = shown_path(file)
        if time.monotonic() > deadline:
            selection.skipped.append(Skipped(shown, LATE))
            continue
        try:
            text = decode(read_source(file), shown)
            tree, lines = parse_file(text, shown), text.split("\n")
            functions, found = outline(tree).functions, suspects(tree, lines)
            wanted = [name for name in found if not is_silenced(functions[name], lines)]
            targets = {each.qualname: each for each in targets_in(file)} if wanted else {}
        except BadInput as error:
            selection.skipped.append(Skipped(shown, error.message))
            selection.unread += [] if isinstance(error, NewerSyntax) else [shown]
            continue
        selection.functions += len(functions)
        selection.silenced += len(found) - len(wanted)
        for name in wanted:
            promise = _promise(targets[name], functions[name], found[name])
            selection.tasks.append(Task(targets[name], tuple(found[name]), promise=promise))
    return selection


def _promise(target: Target, function: Function, lines: Mapping[int, int]) -> float:
    """The strongest pattern, less the odds that no input can be made or grown."""
    given = parameters(function)
    objects, is_method = attributes_used(function), target.kind != "function"
    odds = math.prod(_ODDS[bool(p.annotation), p.arg in objects] for p in given[is_method:])
    odds *= _OF_A_METHOD if is_method else 1
    odds *= _OF_A_LONG_ONE if len([*statements(function.body)]) > _MANY_STATEMENTS else 1
    return max(lines.values()) * odds * bool(given) * (_IN_A_TEST if is_test(target.file) else 1)


def silenced(target: Target) -> bool:
    definition = find_definition(parse(target.text), target.qualname)
    return is_silenced(definition, target.text.split("\n"))
