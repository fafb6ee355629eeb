"""Which tests passed in one run of a command."""

from collections.abc import Mapping
from dataclasses import dataclass

from optimizer.execution.commands import Execution
from sandbox.guest.protocol.commands import EndedTest, PatienceRanOut, StartedTest

NOT_IMPORTED = "unittest.loader._FailedTest."


@dataclass(frozen=True)
class TestResults:
    execution: Execution
    started: list[str]
    passed: frozenset[str]
    failed: Mapping[str, EndedTest]

    @classmethod
    def of(cls, execution: Execution) -> "TestResults":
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

    def lost(self, before: "TestResults") -> frozenset[str]:
        """A test that is merely absent may have an address or a date in its name."""
        missing = before.passed - self.passed
        is_renamed = len(missing - self.failed.keys()) <= len(self.passed - {*before.started})
        return missing & self.failed.keys() if is_renamed else missing

    def ends_worse(self, before: "TestResults") -> bool:
        """All that there is to go by, where the runner is neither pytest nor unittest."""
        return not before.started and before.status == 0 and self.status != 0

    def failure_of(self, test: str) -> EndedTest | None:
        """Its own, or that of its file, where that could not be imported."""
        file = test.partition("::")[0]
        modules = (NOT_IMPORTED + part for part in test.split("."))
        return next(filter(None, map(self.failed.get, (test, file, *modules))), None)
