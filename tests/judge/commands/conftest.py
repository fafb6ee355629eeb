import textwrap

import pytest

from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.judge.commands.suite import Suite
from optimizer.judge.findings import Sides
from optimizer.judge.sides import sides_of
from optimizer.judge.types import Criteria
from optimizer.source.change.hunks.analysis import analyse
from optimizer.source.types import Change, Project
from sandbox import Options
from tests.sandbox.driving import require


class Place:
    """An empty project in a real sandbox. Each test lays its own files over it."""

    def __init__(self, pool):
        self.pool, self.project = pool, Project(pool.root, (".",))

    def examiner(self, kind, command, **options):
        criteria = options.pop("criteria", Criteria())
        command = Command(self.project, command, self.project.root, criteria.setup)
        if kind is Suite:
            return Suite(self.pool, command, **options)
        return kind(self.pool, command, criteria)

    def change(self, files):
        return Change(
            {
                path: textwrap.dedent(text).encode() if isinstance(text, str) else text
                for path, text in files.items()
            }
        )

    def sides(self, files, edits, marked=False):
        original, candidate = self.change(files), self.change(files | edits)
        if not marked:
            return Sides(original, candidate)
        analysis = analyse(self.project, original, candidate)
        return sides_of(self.project, original, candidate, analysis)

    def examine(self, kind, command, files, edits, marked=False, seconds=0, **options):
        examiner = self.examiner(kind, command, **options)
        return examiner.examine(self.sides(files, edits, marked), seconds, lambda text: None)


@pytest.fixture(scope="session")
def place(tmp_path_factory):
    root = tmp_path_factory.mktemp("commands") / "project"
    root.mkdir()
    with Pool(root, Options(require("local"))) as pool:
        yield Place(pool)
