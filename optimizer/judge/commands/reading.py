"""What a workload reads, found by one run of the original."""

import ast
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.inputs.infer import literals
from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.worlds.databases import HEADER, read_database
from optimizer.inputs.worlds.files import read_text_file
from optimizer.inputs.worlds.tables import DataFile, World
from optimizer.inputs.worlds.variation import link_by_name
from optimizer.judge.commands.runs import missing_service
from optimizer.source.project.ownership import is_own_source, is_test
from optimizer.source.project.roots import sources
from optimizer.source.types import Change, Project
from sandbox.guest.protocol.commands import (
    CountQueries,
    QueryCount,
    Reads,
    WatchReads,
    WatchServices,
    WorldRuns,
)
from sandbox.staging.snapshot import listed

# Each is written again for every run, and each pair is tried for a link.
_MOST_FILES = 40
# A smaller file that holds no rows is taken for settings, whose numbers may be limits.
_LARGEST_SETTINGS = 10_000
_MOST_TEST_FILES = 20


@dataclass(frozen=True)
class Reading:
    data: Sequence[DataFile]
    variables: Sequence[str]
    libraries: Sequence[str]
    literals: Literals  # of its settings, and of the project's tests
    seconds: float  # that the command may take

    def without(self, paths: Iterable[str]) -> "Reading":
        left_out = set(paths)
        return replace(self, data=[each for each in self.data if each.path not in left_out])

    def files(self, world: World) -> dict[str, bytes | None]:
        return {path: data for each in self.data for path, data in each.files(world.rows).items()}

    def runs(self, world: World, *runs: tuple[int, float]) -> WorldRuns:
        return WorldRuns(self.files(world), dict(world.variables), list(runs))


def reading_of(pool: Pool, command: Command, original: Change) -> Reading | None:
    """None where the command fails, or needs a server."""
    project = command.project
    probes = {
        "command.reads": WatchReads(),
        "command.queries": CountQueries(),
        "command.services": WatchServices(),
    }
    execution = command.execute(pool, original, probes=probes)
    if execution.ending.status != 0 or missing_service(execution):
        return None
    reads = execution.found(Reads)
    statements = {each.statement for each in execution.found(QueryCount)}
    # A file that the command merely asked for may be one that the sandbox is never given.
    given = {*listed(project.root), *original.files}
    data: list[DataFile] = []
    numbers: list[int] = []
    for path in sorted({path for each in reads for path in each.files}):
        if len(data) == _MOST_FILES or path not in given or not is_own_source(project, path):
            continue
        content = original.read(project, path) or b""
        if content.startswith(HEADER):
            log = original.read(project, f"{path}-wal")
            data += filter(None, [read_database(path, content, log, statements)])
        elif found := read_text_file(path, content):
            data.append(found)
        elif len(content) < _LARGEST_SETTINGS:
            numbers += map(int, re.findall(rb"\b\d{1,9}\b", content))
    link_by_name([table for each in data for table in each.tables])
    return Reading(
        data,
        sorted({name for each in reads for name in each.variables}),
        list(dict.fromkeys(name for each in reads for name in each.libraries)),
        literals.from_values(numbers) | _literals_of_tests(project),
        execution.room,
    )


def _literals_of_tests(project: Project) -> Literals:
    files = sources(project.root)
    tests = (text for path, text in files if is_test(path.relative_to(project.root).as_posix()))
    trees = []
    for text in islice(tests, _MOST_TEST_FILES):
        with suppress(SyntaxError, ValueError, RecursionError):
            trees.append(ast.parse(text))
    return literals.from_code(trees)
