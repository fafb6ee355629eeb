"""Runs the command on either version with the probe in it, and reads what the probe found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from optimizer.execution.commands import Command, Execution
from optimizer.execution.pool import Pool
from optimizer.inputs.recipes import Node
from optimizer.judge.commands.results import TestResults
from optimizer.judge.findings import Sides
from optimizer.judge.live.sources import source_of
from optimizer.source.change.hunks.hunk import Side
from sandbox.guest.protocol.commands import PatienceRanOut, WatchTests
from sandbox.guest.protocol.live import (
    NO_SITE,
    WITHOUT_COMMAND,
    Compiled,
    Defaults,
    ForkedCalls,
    Imported,
    LeftOut,
    LiveOutcome,
    RanTest,
    Seen,
    Tried,
    WatchCalls,
)

# For the start of a command and the way to its sites, beyond the time that it is meant to take.
_SPARE_SECONDS, _ENDING_SECONDS = 40.0, 3.0
# A call's limit is so many times what its like took, and at least what a lazy import may take.
_CALL_ROOM, _LEAST_SECONDS = 10, 0.4
_CANDIDATE_ROOM = 2


class SideRun(NamedTuple):
    side: Side
    chance: int = 0  # the seed of hashes and of random numbers
    exact: bool = False  # without marks


BOTH = SideRun("original"), SideRun("candidate")


@dataclass(frozen=True)
class Trial:
    """Calls to make one after another in one fork. None is the call that the site itself makes."""

    site: Seen
    calls: tuple[Node | None, ...]
    seconds: float  # about what the slowest takes
    alone: bool = False  # they are made in a new interpreter instead,
    prelude: bool = False  # after what the command had called to set things up


@dataclass(frozen=True)
class Report:
    """What the probe found in one run."""

    seen: dict[str, Seen]  # by site
    tried: dict[int, list[LiveOutcome]]  # by the trial's place
    trial_seconds: float
    replaced: dict[int, str]  # by the trial's place: a name that its test had mocked
    tests: list[RanTest]
    defaults: list[Defaults]
    imported: frozenset[int]
    left_out: bool  # the command has tests in other files
    out_of_time: bool
    failed: bool
    results: TestResults


class Runs:
    def __init__(self, pool: Pool, command: Command, sides: Sides, order: WatchCalls) -> None:
        """`order` has what all runs share."""
        self._pool = pool
        self._command = command
        self.sides = sides
        self.order = order

    def original_source(self, path: str) -> bytes | None:
        return self.sides.original.read(self._command.project, path)

    def on(self, sides: Sides) -> "Runs":
        return Runs(self._pool, self._command, sides, self.order)

    def watch(self, runs: Sequence[SideRun], patience: float, **order: Any) -> list[Report]:
        """No test is begun after `patience` seconds."""
        chosen = replace(self.order, record=True, **order)
        return self._execute(self._command, runs, chosen, patience)

    def attempt(
        self,
        runs: Sequence[SideRun],
        trials: Sequence[Trial],
        seconds: float,
        others: Iterable[str] = (),
    ) -> list[Report]:
        """Either all trials are made alone, or none is. `others` are tests to run as well."""
        tests = sorted({*others, *(trial.site.test for trial in trials)})
        order = replace(
            self.order,
            only=tests if all(tests) else None,
            batches=list(map(_batch, trials)),
            seconds=seconds,
        )
        command = self._command
        if trials[0].alone:
            command = replace(command, text=f"python -c '{WITHOUT_COMMAND}'")
        return self._execute(command, runs, order, seconds + _SPARE_SECONDS)

    def _execute(
        self, command: Command, runs: Sequence[SideRun], order: WatchCalls, seconds: float
    ) -> list[Report]:
        def execute(run: SideRun) -> Execution:
            exact = getattr(self.sides, run.side)
            room = _CANDIDATE_ROOM if run.side == "candidate" else 1
            own = replace(
                order,
                touching=sorted(getattr(self.sides.touching, run.side)),
                batches=[replace(b, seconds=b.seconds * room) for b in order.batches],
                chance=run.chance,
                # A candidate must not hand code to a later run of the original.
                compiles=order.compiles and run.side == "original",
            )
            return command.execute(
                self._pool,
                exact if run.exact else exact | getattr(self.sides, f"marked_{run.side}"),
                probes={"command.tests": WatchTests(patience=seconds), "live.probe": own},
                variables={"PYTHONHASHSEED": str(run.chance)},
                seconds=1.5 * seconds + _ENDING_SECONDS,
            )

        executions = list(self._pool.map(execute, runs))
        if order.compiles:
            originals = (
                e for run, e in zip(runs, executions, strict=True) if run.side == "original"
            )
            new = [each.modules for execution in originals for each in execution.found(Compiled)]
            self.order = replace(self.order, compiled=[*self.order.compiled, *new])
        return list(map(_report, executions))


def _batch(trial: Trial) -> ForkedCalls:
    site = NO_SITE if trial.alone else trial.site.site
    seconds = max(_LEAST_SECONDS, _CALL_ROOM * trial.seconds)
    setup = "\n".join(map(source_of, trial.site.prelude)) if trial.prelude else ""
    return ForkedCalls(site, list(map(source_of, trial.calls)), seconds, setup)


def _report(execution: Execution) -> Report:
    found: dict[str, Seen | None] = {}
    for seen in execution.found(Seen):
        # Where two processes make other calls at one site, neither can be told from the other.
        first = found.setdefault(seen.site, seen)
        if first and first is not seen and not seen.observed.before == first.observed.before != "":
            found[seen.site] = None
    tried = execution.found(Tried)
    return Report(
        {site: seen for site, seen in found.items() if seen},
        {each.batch: each.observed for each in tried},
        sum(each.seconds for each in tried),
        {each.batch: each.replaced for each in tried},
        execution.found(RanTest),
        execution.found(Defaults),
        frozenset(mark for each in execution.found(Imported) for mark in each.marks),
        bool(execution.found(LeftOut)),
        bool(execution.found(PatienceRanOut)) or execution.ending.status is None,
        bool(execution.ending.status),
        TestResults.of(execution),
    )
