"""The examiner of live calls."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.judge.compare.allowances import Allowances
from optimizer.judge.findings import Findings, Sides
from optimizer.judge.live.comparison import Comparer
from optimizer.judge.live.examination import Examination
from optimizer.judge.live.mutants import MutantReplay
from optimizer.judge.live.runs import Report
from optimizer.judge.live.survey import CallSurvey
from optimizer.judge.live.variants import Variants
from optimizer.judge.types import Criteria
from optimizer.source.project.ownership import is_test
from optimizer.source.types import Change, Project


class LiveCalls:
    def __init__(self, pool: Pool, command: Command, criteria: Criteria) -> None:
        self._pool, self._command, self._criteria = pool, command, criteria
        self._replay: MutantReplay | None = None  # from the last candidate, for its mutants

    def examine(self, sides: Sides, seconds: float, progress: Callable[[str], None]) -> Findings:
        sides = _with_the_same_tests(self._command.project, sides)
        if sides.mutant and self._replay:
            return self._replay.examine(sides)
        criteria, allowed = self._criteria, Allowances(self._criteria.allow)
        comparer = Comparer(criteria.float_tolerance, allowed, sides.private)
        survey = CallSurvey(self._pool, self._command, sides, sides.private | allowed.ignored_state)
        variants = Variants(sides.literals, sides.touching, Random(criteria.seed))
        examination = Examination(survey.runs, comparer, variants, progress)

        def compare(reports: list[Report]) -> None:
            if reports:
                variants.learn(reports[0], survey.texts(reports[0]))
                examination.compare_in_place(reports)

        progress(f"watching the calls of `{survey.command}` on both versions")
        compare(survey.likeliest())
        if not examination.objection:
            progress(f"{len(survey.sites):,} calls reach the change so far")
            compare(survey.others(bool(examination.wanted)))
        examination.compare_in_forks()
        # What the user assumes of one function's arguments cannot be asked of every call.
        if not criteria.assume:
            examination.search(seconds)
        self._replay = MutantReplay(
            survey.runs,
            comparer,
            survey.sites,
            survey.classes,
            variants.test_seconds,
            examination.trials,
        )
        found = examination.findings()
        doubts, notes = (*survey.doubts(), *found.doubts), (*survey.notes(), *found.notes)
        return replace(found, doubts=doubts, notes=notes, tests=survey.tests())


def _with_the_same_tests(project: Project, sides: Sides) -> Sides:
    """The original's, and new files beside them. An edited test would make other calls."""
    tests = {}
    for path in filter(
        is_test, {*sides.original.files, *sides.candidate.files} - sides.marked_files
    ):
        tests[path] = sides.original.read(project, path)
        if tests[path] is None and not path.endswith("conftest.py"):
            tests[path] = sides.candidate.read(project, path)
    names = "original", "candidate", "marked_original", "marked_candidate"
    return replace(sides, **{name: getattr(sides, name) | Change(tests) for name in names})
