"""The project's tests: those that pass with the original must pass with a patch."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from optimizer.errors import BadInput
from optimizer.execution.commands import LONGEST_COMMAND, Execution, execute, from_root
from optimizer.judge.baseline.recording import Recording
from optimizer.judge.types import Counterexample, Objection
from optimizer.source.types import Patch, Target
from sandbox import Sandbox
from sandbox.guest.protocol.commands import EndedTest, Ending, OutOfTime, WatchTests

# A test's arguments are toys. One this large is an accident, such as a whole session's state.
_LARGEST_CALL = 256 << 10
_OVERRUN = 3
# For tests that nobody asked for.
_FOUND_SECONDS = 10.0


class _Results(NamedTuple):
    ending: Ending
    passed: frozenset[str]
    failed: frozenset[str]

    @classmethod
    def of(cls, execution: Execution) -> "_Results":
        tests = [(test.name, test.passed) for test in execution.found(EndedTest)]
        failed = frozenset(name for name, passed in tests if not passed)
        passed = frozenset(name for name, _ in tests) - failed
        return cls(execution.ending, passed, failed)

    def lost(self, before: "_Results") -> frozenset[str]:
        """A test that is merely absent may have an address or a date in its name."""
        missing = before.passed - self.passed
        return missing if len(self.passed) < len(before.passed) else missing & self.failed

    def ends_worse(self, before: "_Results") -> bool:
        """All that there is to go by, where the runner is neither pytest nor unittest."""
        return before.ending.status == 0 and self.ending.status != 0


class Suite:
    def __init__(
        self, target: Target, sandbox: Sandbox, command: str, patience: float | None = None
    ) -> None:
        """Pytest starts no test after `patience` seconds.

        Raises BadInput where the command does not get as far as a test.
        """
        self._target, self._sandbox, self._command = target, sandbox, command
        probes = {"command.tests": WatchTests(patience)}
        seconds = _OVERRUN * patience if patience else LONGEST_COMMAND
        self.recording = Recording(
            target, sandbox, command, _LARGEST_CALL, probes=probes, seconds=seconds
        )
        self._recorded = recorded = _Results.of(self.recording.execution)
        # Where tests were left out for time: how many ran. Later runs stop at the same place.
        self._reached = (
            len(recorded.passed | recorded.failed)
            if self.recording.execution.found(OutOfTime)
            else None
        )
        status = recorded.ending.status
        if status is None or (status and not recorded.passed and not self.recording.count):
            raise self.recording.execution.failure()

    def notes(self) -> list[str]:
        recorded, notes = self._recorded, list(self.recording.notes())
        if recorded.failed:
            notes.append(
                f"{len(recorded.passed):,} test(s) pass with the original; "
                f"{len(recorded.failed):,} fail and do not count, such as {min(recorded.failed)}"
            )
        elif recorded.passed:
            notes.append(f"{len(recorded.passed):,} test(s) pass with the original")
        elif recorded.ending.status:
            notes.append(f"`{self._command}` fails with the original, so only its calls count")
        if self._reached is not None:
            notes.append(f"only the first {self._reached:,} test(s) had time; --tests runs all")
        return notes

    def objection(self, patch: Patch) -> Objection | None:
        after = self._run(patch.source)
        if after.ending.status == 0 and not after.lost(self._recorded):
            return None
        before = self._unrecorded
        if not after.lost(before) and not after.ends_worse(before):
            return None
        # A test that fails only now and then says nothing of the patch.
        again = self._run(patch.source)
        lost = after.lost(before) & again.lost(before)
        if lost := lost & again.failed or lost:
            others = f" and {len(lost) - 1:,} more" if len(lost) > 1 else ""
            reason = f"the test {min(lost)}{others} passed with the original, and no longer"
        elif again.ends_worse(before) and not before.passed:
            reason = f"`{self._command}` {again.ending.describe()}, and passed with the original"
        else:
            return None
        ended = f"{again.ending.describe()}\n{again.ending.last_words}".strip()
        return Objection(reason, Counterexample(f"# {self._command}", "passed", ended))

    @cached_property
    def _unrecorded(self) -> _Results:
        """The recorder's own frame can fail a test, which must then count all the same."""
        if self._recorded.ending.status == 0:
            return self._recorded
        return self._run(self._target.source)

    def _run(self, source: bytes) -> _Results:
        execution = execute(
            self._target.project,
            self._sandbox,
            self._command,
            files={self._target.path: source},
            probes={"command.tests": WatchTests(most=self._reached)},
            seconds=self.recording.execution.room,
        )
        return _Results.of(execution)


def found_suite(target: Target, sandbox: Sandbox, files: list[Path]) -> Suite | str:
    """These test files and the doctests of the target's module. Else a note, if any is due."""
    project = target.project
    paths = [f"./{path.relative_to(project.root).as_posix()}" for path in (target.path, *files)]
    doctests = ["--doctest-modules", paths[0]] if ">>>" in target.text else []
    commands = [["pytest", "-q", *doctests, *paths[1:]]] if files or doctests else []
    commands += [["python", "-m", "unittest", *(path[2:] for path in paths[1:])]] if files else []
    for words in commands:
        try:
            suite = Suite(target, sandbox, from_root(project, words), _FOUND_SECONDS)
        except BadInput as error:
            if "No module named pytest" not in error.message:
                break
        else:
            return suite if suite.recording.count else ""
    return "the project's tests did not run in the sandbox; --tests shows why" if files else ""
