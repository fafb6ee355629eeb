"""Runs the command on either version with the probe in it, and reads what the probe found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from optimizer.execution.commands import Command, Execution
from optimizer.execution.pool import Pool
from optimizer.inputs.recipes import Node
from optimizer.judge.findings import Sides
from optimizer.judge.live.sources import source_of
from sandbox.guest.protocol.commands import OutOfTime, WatchTests
from sandbox.guest.protocol.live import (
    NO_SITE,
    WITHOUT_COMMAND,
    Batch,
    Compiled,
    Defaults,
    Imported,
    LeftOut,
    Observed,
    RanTest,
    Seen,
    Tried,
    WatchCalls,
)

Side = Literal["original", "candidate"]

# For the start of a command and the way to its sites, beyond the time that it is meant to take.
_SPARE_SECONDS, _ENDING_SECONDS = 40.0, 3.0
# A call's limit is so many times what its like took, and at least what a lazy import may take.
_CALL_ROOM, _LEAST_SECONDS = 10, 0.4
_CANDIDATE_ROOM = 2


class Run(NamedTuple):
    side: Side
    chance: int = 0  # the seed of hashes and of random numbers
    exact: bool = False  # without marks


BOTH = Run("original"), Run("candidate")


@dataclass(frozen=True)
class Trial:
    """Calls to make one after another in one fork. None is the call that the site itself makes."""

    site: Seen | None  # with none, they are made in a new interpreter
    calls: tuple[Node | None, ...]
    seconds: float  # about what the slowest takes


@dataclass(frozen=True)
class Report:
    """What the probe found in one run."""

    seen: dict[str, Seen]  # by site
    tried: dict[int, list[Observed]]  # by the trial's place
    trial_seconds: float
    tests: list[RanTest]
    defaults: list[Defaults]
    imported: frozenset[int]
    left_out: bool  # the command has tests in other files
    out_of_time: bool
    failed: bool


class Runs:
    def __init__(self, pool: Pool, command: Command, sides: Sides, order: WatchCalls) -> None:
        """`order` has what all runs share."""
        self._pool = pool
        self._command = command
        self.sides = sides
        self.order = order

    def on(self, sides: Sides) -> "Runs":
        return Runs(self._pool, self._command, sides, self.order)

    def watch(self, runs: Sequence[Run], patience: float, **order: Any) -> list[Report]:
        """No test is begun after `patience` seconds."""
        chosen = replace(self.order, record=True, **order)
        return self._execute(self._command, runs, chosen, patience)

    def attempt(
        self, runs: Sequence[Run], trials: Sequence[Trial], seconds: float, earlier: bool = False
    ) -> list[Report]:
        """Either all trials have a site, or none has. With `earlier`, other tests run too."""
        sites = [trial.site for trial in trials if trial.site]
        tests = sorted({site.test for site in sites})
        order = replace(
            self.order,
            only=tests if all(tests) and not earlier else None,
            batches=list(map(batch_of, trials)),
            seconds=seconds,
        )
        command = self._command
        if not sites:
            command = replace(command, text=f"python -c '{WITHOUT_COMMAND}'")
        return self._execute(command, runs, order, seconds + _SPARE_SECONDS)

    def _execute(
        self, command: Command, runs: Sequence[Run], order: WatchCalls, seconds: float
    ) -> list[Report]:
        def execute(run: Run) -> Execution:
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


def batch_of(trial: Trial) -> Batch:
    site = trial.site.site if trial.site else NO_SITE
    seconds = max(_LEAST_SECONDS, _CALL_ROOM * trial.seconds)
    return Batch(site, list(map(source_of, trial.calls)), seconds)


def _report(execution: Execution) -> Report:
    found: dict[str, Seen | None] = {}
    for seen in execution.found(Seen):
        # Where two processes have the same site, neither can be told from the other.
        found[seen.site] = None if seen.site in found else seen
    tried = execution.found(Tried)
    return Report(
        {site: seen for site, seen in found.items() if seen},
        {each.batch: each.observed for each in tried},
        sum(each.seconds for each in tried),
        execution.found(RanTest),
        execution.found(Defaults),
        frozenset(mark for each in execution.found(Imported) for mark in each.marks),
        bool(execution.found(LeftOut)),
        bool(execution.found(OutOfTime)) or execution.ending.status is None,
        bool(execution.ending.status),
    )
