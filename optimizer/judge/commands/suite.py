"""The project's tests: those that pass on the original must pass on the candidate."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.execution.commands import LONGEST_COMMAND, Command
from optimizer.execution.pool import Pool
from optimizer.judge.commands.results import NOT_IMPORTED, TestResults
from optimizer.judge.commands.runs import missing_service
from optimizer.judge.findings import Findings, Sides
from optimizer.judge.types import Counterexample, Objection
from optimizer.source.project.ownership import is_test
from optimizer.source.types import Change
from sandbox.guest.protocol.commands import (
    EndedTest,
    ReportMarks,
    WatchServices,
    WatchTests,
)

# Of tests that nobody asked for, none starts after this long, and none may take longer.
_FOUND_SECONDS = 20.0
# A single test that takes longer on the original is taken to hang.
_LONGEST_TEST = 120.0
_PRIVATE_NAME = re.compile(
    r"(?:attribute|import name|module named) '(?:[\w.]+\.)?(\w+)'|^TypeError: (?:[\w.]+\.)?(\w+)\("
)


class Suite:
    def __init__(self, pool: Pool, command: Command, *, found: bool = False) -> None:
        """Tests that were `found` get a short time, and it is no error if they do not run.
        Those of them that have just passed while their calls were watched do not run again."""
        self._pool, self._command, self._found = pool, command, found
        self._originals: dict[tuple[Change, frozenset[str] | None], TestResults] = {}

    def examine(self, sides: Sides, seconds: float, progress: Callable[[str], None]) -> Findings:
        """Raises BadInput where the command gets to no test on the original, or hangs there."""
        text = self._command.text
        seen = sides.tests if self._found and sides.tests and sides.tests.passed else None
        only = seen.suspect if seen else None
        watched = Findings(notes=(self._passing(seen.passed),) if seen else ())
        if seen and not only:
            return watched
        progress(f"running `{text}` on the original")
        original, candidate = self._with_base_tests(sides)
        before = self._original(original, only)
        if not before.passed and before.status != 0:
            return watched if seen else self._without_results(before, sides)
        progress(f"running `{text}` on the candidate")
        after = self._run(candidate, before, only)
        lost, ends_worse = after.lost(before), after.ends_worse(before)
        outdated = {test for test in lost if self._is_outdated(after.failure_of(test), sides)}
        lost -= outdated
        if (lost or ends_worse) and not sides.mutant:
            # A test that fails only now and then says nothing of the candidate.
            progress(f"confirming a failure of `{text}`")
            again, after = self._pool.map(
                lambda c: self._run(c, before, only), (original, candidate)
            )
            lost, ends_worse = lost & after.lost(again), ends_worse and after.ends_worse(again)
        if lost or ends_worse:
            return Findings(self._objection(lost, after))
        return Findings(notes=tuple(self._notes(before, outdated, seen.passed if seen else 0)))

    def _with_base_tests(self, sides: Sides) -> tuple[Change, Change]:
        """The original's tests on both sides, and any new file of tests that the command names."""
        project, tests = self._command.project, {}
        for path in filter(is_test, {*sides.original.files, *sides.candidate.files}):
            tests[path] = sides.original.read(project, path)
            if tests[path] is None and Path(path).name in self._command.text:
                tests[path] = sides.candidate.read(project, path)
        return sides.original | Change(tests), sides.candidate | Change(tests)

    def _original(self, change: Change, only: frozenset[str] | None) -> TestResults:
        if (change, only) not in self._originals:
            limits = (
                (3 * _FOUND_SECONDS, _FOUND_SECONDS)
                if self._found
                else (LONGEST_COMMAND, _LONGEST_TEST)
            )
            order = WatchTests(_FOUND_SECONDS if self._found else None, only=_listed(only))
            self._originals[change, only] = self._execute(change, order, *limits)
        run = self._originals[change, only]
        if run.status is None and not self._found:
            place = f", in the test {run.started[-1]}" if run.started else ""
            raise BadInput(
                f"`{self._command.text}` hangs on the original: "
                f"it {run.execution.ending.describe()}{place}.",
                "Leave out the test that hangs, or name only the test files that matter.",
            )
        return run

    def _run(self, change: Change, like: TestResults, only: frozenset[str] | None) -> TestResults:
        order = WatchTests(most=like.most, only=_listed(only))
        return self._execute(change, order, like.execution.room, None)

    def _execute(
        self, change: Change, order: WatchTests, seconds: float, stall: float | None
    ) -> TestResults:
        probes = {"command.services": WatchServices(), "command.tests": order}
        return TestResults.of(
            self._command.execute(self._pool, change, probes=probes, seconds=seconds, stall=stall)
        )

    def _without_results(self, run: TestResults, sides: Sides) -> Findings:
        """Nothing passed on the original."""
        service = missing_service(run.execution)
        if self._found:
            cause = "no test of the project passed in the sandbox; --tests shows why"
            return Findings(notes=(service or cause,))
        if service:
            return Findings(doubts=(service,))
        if all(NOT_IMPORTED in test for test in run.started) and not self._reaches_change(sides):
            raise run.execution.failure()
        note = f"`{self._command.text}` fails with the original, so only its calls count"
        return Findings(notes=(note,))

    def _reaches_change(self, sides: Sides) -> bool:
        marked, probes = sides.original | sides.marked_original, {"command.passed": ReportMarks()}
        run = self._command.execute(self._pool, marked, probes=probes)
        return not run.marks.isdisjoint(sides.touching.original)

    def _is_outdated(self, failure: EndedTest | None, sides: Sides) -> bool:
        """A test that fails only at a private name, in a file that the change brings up to date."""
        if not failure or not is_test(file := failure.raised_in):
            return False
        project, found = self._command.project, _PRIVATE_NAME.search(failure.error)
        name = found[1] or found[2] if found else ""
        is_private = name in sides.private or (name.startswith("_") and not name.endswith("__"))
        old, new = (side.read(project, file) for side in (sides.original, sides.candidate))
        return is_private and old != new

    def _objection(self, lost: frozenset[str], after: TestResults) -> Objection:
        text, ending = self._command.text, after.execution.ending
        shown = f"{ending.describe()}\n{ending.last_words}".strip()
        reason = f"`{text}` {ending.describe()}, and passed with the original"
        if lost:
            test = min(lost & after.failed.keys() or lost & {*after.started} or lost)
            others = f" and {len(lost) - 1:,} more" if len(lost) > 1 else ""
            reason = f"the test {test}{others} passed with the original, and no longer"
            shown = failure.error or shown if (failure := after.failure_of(test)) else shown
        reason += " (--tests '' leaves the project's tests out)" * self._found
        call = "\n".join(f"# {line}" for line in text.splitlines())
        return Objection(reason, Counterexample(call, "passed", shown))

    def _passing(self, count: int) -> str:
        return f"{count:,} test(s) of `{self._command.text}` pass on both sides"

    def _notes(self, run: TestResults, outdated: set[str], others: int) -> Iterator[str]:
        if run.passed:
            yield self._passing(others + len(run.passed) - len(outdated))
        if outdated:
            yield (
                f"{len(outdated):,} test(s) use private names that the change takes away, "
                f"such as {min(outdated)}"
            )
        if run.failed:
            yield (
                f"{len(run.failed):,} test(s) fail with the original and do not count, "
                f"such as {min(run.failed)}"
            )
            yield from filter(None, [missing_service(run.execution)])
        if run.most is not None:
            yield f"only the first {run.most:,} test(s) had time; --tests runs all"


def _listed(tests: frozenset[str] | None) -> list[str] | None:
    return None if tests is None else sorted(tests)
