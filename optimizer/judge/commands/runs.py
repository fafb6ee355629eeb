"""Runs of a workload on exact bytes, and the differences between them that can be believed."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field

from optimizer.execution.commands import LONGEST_COMMAND, Command, Execution
from optimizer.execution.pool import Pool
from optimizer.judge.commands.outputs import CommandResult, Divergence, difference, only_reorders
from optimizer.judge.types import Criteria
from optimizer.source.types import Change
from sandbox.guest.protocol.commands import FixChance, Service, WatchServices

# At the quick pace the whole run seems to take about this long, so that the date seldom changes.
_SEEMING_SECONDS = 900
_LEAST_PACE, SLOW_PACE = 3, 1 / 101
# Two items of a set keep their order under this many seeds once in a thousand times.
_HASH_SEEDS, _HASH_SEEDS_FOR_ORDER = 2, 10


@dataclass
class Reference:
    """The original's runs in one world. More are made only when there is something to explain."""

    pool: Pool
    command: Command
    original: Change
    criteria: Criteria
    variables: Mapping[str, str] = field(default_factory=dict)
    probes: Mapping[str, object] = field(default_factory=dict)
    again: list[CommandResult] = field(default_factory=list)
    _first: Execution | None = None
    _knows_clock: bool = False

    @property
    def first(self) -> Execution:
        if self._first is None:
            self._first = self.run(self.original)
        return self._first

    def run(self, change: Change, pace: float = 1, hash_seed: int = 0) -> Execution:
        probes = {"command.chance": FixChance(pace), "command.services": WatchServices()}
        return self.command.execute(
            self.pool,
            change,
            probes={**probes, **self.probes},
            variables={**self.variables, "PYTHONHASHSEED": str(hash_seed)},
            keep=True,
            seconds=self._first.room if self._first else LONGEST_COMMAND,
        )

    def compare(self, execution: Execution) -> Divergence | None:
        """With what varies between the original's runs set aside."""
        expected, actual = CommandResult.of(self.first), CommandResult.of(execution)
        if difference(expected, actual, self.again, self.criteria):
            self.learn_noise()
        return difference(expected, actual, self.again, self.criteria)

    def confirm(self, candidate: Change, earlier: Execution) -> Divergence | None:
        """Runs both again. The original comes last, so that a time which both print shows as noise.
        A difference that comes and goes is not sure."""
        runs = earlier, self.run(candidate)
        last = CommandResult.of(self.run(self.original))
        is_steady = last.ending.status == 0
        self.again += [last] * is_steady
        once, twice = map(self.compare, runs)
        if once and twice and is_steady:
            return self._under_other_hashes(twice, CommandResult.of(earlier))
        return found._replace(is_sure=False) if (found := twice or once) else None

    def _under_other_hashes(self, found: Divergence, actual: CommandResult) -> Divergence | None:
        """An order that the hash seed decides is free. Anything else that it decides is unsure."""
        expected, runs = CommandResult.of(self.first), list(self.again)
        if not found.is_sure or actual.ending.status != 0:
            return found
        is_reordered = only_reorders(expected, actual, runs)
        seeds = range(1, 1 + (_HASH_SEEDS_FOR_ORDER if is_reordered else _HASH_SEEDS))
        with closing(self.pool.map(lambda n: self.run(self.original, hash_seed=n), seeds)) as more:
            for run in more:
                runs += [CommandResult.of(run)] * (run.ending.status == 0)
                if not (left := difference(expected, actual, runs, self.criteria)):
                    return None if is_reordered else found._replace(is_sure=False)
        return left

    def learn_noise(self) -> None:
        """Whatever a clock decides is another thing at a quicker or a slower pace."""
        if not self._knows_clock:
            self._knows_clock = True
            quick = max(_LEAST_PACE, _SEEMING_SECONDS / max(1, self.first.ending.wall))
            runs = self.pool.map(lambda pace: self.run(self.original, pace), (quick, SLOW_PACE))
            self.again += [CommandResult.of(run) for run in runs if run.ending.status == 0]


def missing_service(execution: Execution) -> str:
    """A doubt, where the command asked for what the sandbox does not have."""
    names = [each.name for each in execution.found(Service)]
    return f"`{execution.command}` needs {names[0]}, which the sandbox lacks" if names else ""
