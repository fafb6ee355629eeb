"""Tells quickly which of two versions runs a command sooner. No reported figure comes from here."""

import math
from typing import NamedTuple

from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.source.types import Change

_FEWEST_PAIRS, _MOST_PAIRS = 2, 6
# Further runs seldom move a ratio of shortest times by as much as this.
_CLEAR = 1.25


class VersionRun(NamedTuple):
    command: Command
    version: Change


def ratio(pool: Pool, first: VersionRun, second: VersionRun, bar: float, room: float) -> float:
    """The first's time over the second's, measured until it is clear of `bar`.

    A run that fails, or takes over `room` seconds, counts as endless.
    """
    # A file that is laid over has no bytecode, so both sides must compile the same ones.
    project, paths = first.command.project, {*first.version.files, *second.version.files}
    least = [math.inf, math.inf]
    with pool.quiet():
        for pair in range(1, _MOST_PAIRS + 1):
            for side, (command, version) in enumerate((first, second)):
                laid = Change({path: version.read(project, path) for path in paths})
                ending = command.execute(pool, laid, seconds=room).ending
                if ending.status != 0:
                    return 0.0 if side else math.inf
                least[side] = min(least[side], ending.wall)
            found = least[0] / least[1]
            if pair >= _FEWEST_PAIRS and not bar / _CLEAR < found < bar * _CLEAR:
                break
    return found
