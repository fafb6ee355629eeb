"""The project's tests: those that pass on the original must pass on the candidate."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.execution.commands import LONGEST_COMMAND, Command, Execution
from optimizer.execution.pool import Pool
from optimizer.judge.commands.runs import missing_service
from optimizer.judge.findings import Findings, Sides
from optimizer.judge.types import Counterexample, Objection
from optimizer.source.project.ownership import is_test
from optimizer.source.types import Change
from sandbox.guest.protocol.commands import (
    EndedTest,
    PatienceRanOut,
    ReportMarks,
    StartedTest,
    WatchServices,
    WatchTests,
)

# Of tests that nobody asked for, none starts after this long, and none may take longer.
_FOUND_SECONDS = 20.0
# A single test that takes longer on the original is taken to hang.
_LONGEST_TEST = 120.0
_NOT_IMPORTED = "unittest.loader._FailedTest."
_PRIVATE_NAME = re.compile(
    r"(?:attribute|import name|module named) '(?:[\w.]+\.)?(\w+)'|^TypeError: (?:[\w.]+\.)?(\w+)\("
)


@dataclass(frozen=True)
class _Results:
    execution: Execution
    started: list[str]
    passed: frozenset[str]
    failed: Mapping[str, EndedTest]

    @classmethod
    def of(cls, execution: Execution) -> "_Results":
        ended = execution.found(EndedTest)
        failures = sorted((test for test in ended if not test.passed), key=lambda t: bool(t.error))
        failed = {test.name: test for test in failures}
        passed = frozenset(test.name for test in ended) - failed.keys()
        started = [test.name for test in execution.found(StartedTest)]
        return cls(execution, started, passed, failed)

    @property
    def status(self) -> int | None:
        return self.execution.ending.status

    @property
    def most(self) -> int | None:
        """How many tests had their time, where some had none."""
        if self.status is None:
            return max(0, len(set(self.started)) - 1)
        return len(set(self.started)) if self.execution.found(PatienceRanOut) else None

    def lost(self, before: "_Results") -> frozenset[str]:
        """A test that is merely absent may have an address or a date in its name."""
        missing = before.passed - self.passed
        is_renamed = len(missing - self.failed.keys()) <= len(self.passed - {*before.started})
        return missing & self.failed.keys() if is_renamed else missing

    def ends_worse(self, before: "_Results") -> bool:
        """All that there is to go by, where the runner is neither pytest nor unittest."""
        return not before.started and before.status == 0 and self.status != 0

    def failure_of(self, test: str) -> EndedTest | None:
        """Its own, or that of its file, where that could not be imported."""
        file = test.partition("::")[0]
        modules = (_NOT_IMPORTED + part for part in test.split("."))
        return next(filter(None, map(self.failed.get, (test, file, *modules))), None)


class Suite:
    def __init__(self, pool: Pool, command: Command, *, found: bool = False) -> None:
        """Tests that were `found` get a short time, and it is no error if they do not run."""
        self._pool, self._command, self._found = pool, command, found
        self._originals: dict[Change, _Results] = {}

    def examine(self, sides: Sides, seconds: float, progress: Callable[[str], None]) -> Findings:
        """Raises BadInput where the command gets to no test on the original, or hangs there."""
        text = self._command.text
        progress(f"running `{text}` on the original")
        original, candidate = self._with_base_tests(sides)
        before = self._original(original)
        if not before.passed and before.status != 0:
            return self._without_results(before, sides)
        progress(f"running `{text}` on the candidate")
        after = self._run(candidate, before)
        lost, ends_worse = after.lost(before), after.ends_worse(before)
        outdated = {test for test in lost if self._is_outdated(after.failure_of(test), sides)}
        lost -= outdated
        if (lost or ends_worse) and not sides.mutant:
            # A test that fails only now and then says nothing of the candidate.
            progress(f"confirming a failure of `{text}`")
            again, after = self._pool.map(lambda c: self._run(c, before), (original, candidate))
            lost, ends_worse = lost & after.lost(again), ends_worse and after.ends_worse(again)
        if lost or ends_worse:
            return Findings(self._objection(lost, after))
        return Findings(notes=tuple(self._notes(before, outdated)))

    def _with_base_tests(self, sides: Sides) -> tuple[Change, Change]:
        """The original's tests on both sides, and any new file of tests that the command names."""
        project, tests = self._command.project, {}
        for path in filter(is_test, {*sides.original.files, *sides.candidate.files}):
            tests[path] = sides.original.read(project, path)
            if tests[path] is None and Path(path).name in self._command.text:
                tests[path] = sides.candidate.read(project, path)
        return sides.original | Change(tests), sides.candidate | Change(tests)

    def _original(self, change: Change) -> _Results:
        if change not in self._originals:
            limits = (
                (3 * _FOUND_SECONDS, _FOUND_SECONDS)
                if self._found
                else (LONGEST_COMMAND, _LONGEST_TEST)
            )
            order = WatchTests(_FOUND_SECONDS if self._found else None)
            self._originals[change] = self._execute(change, order, *limits)
        run = self._originals[change]
        if run.status is None and not self._found:
            place = f", in the test {run.started[-1]}" if run.started else ""
            raise BadInput(
                f"`{self._command.text}` hangs on the original: "
                f"it {run.execution.ending.describe()}{place}.",
                "Leave out the test that hangs, or name only the test files that matter.",
            )
        return run

    def _run(self, change: Change, like: _Results) -> _Results:
        return self._execute(change, WatchTests(most=like.most), like.execution.room, None)

    def _execute(
        self, change: Change, order: WatchTests, seconds: float, stall: float | None
    ) -> _Results:
        probes = {"command.services": WatchServices(), "command.tests": order}
        return _Results.of(
            self._command.execute(self._pool, change, probes=probes, seconds=seconds, stall=stall)
        )

    def _without_results(self, run: _Results, sides: Sides) -> Findings:
        """Nothing passed on the original."""
        service = missing_service(run.execution)
        if self._found:
            cause = "no test of the project passed in the sandbox; --tests shows why"
            return Findings(notes=(service or cause,))
        if service:
            return Findings(doubts=(service,))
        if all(_NOT_IMPORTED in test for test in run.started) and not self._reaches_change(sides):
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

    def _objection(self, lost: frozenset[str], after: _Results) -> Objection:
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

    def _notes(self, run: _Results, outdated: set[str]) -> Iterator[str]:
        if run.passed:
            count = len(run.passed) - len(outdated)
            yield f"{count:,} test(s) of `{self._command.text}` pass on both sides"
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
