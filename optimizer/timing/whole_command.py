"""How much faster a whole command runs with a change."""

import ast
import statistics
from collections.abc import Sequence

from optimizer.errors import BadInput
from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.source.analysis.syntax import outline
from optimizer.source.project.ownership import is_test
from optimizer.source.target import decode, parse_file
from optimizer.source.types import Change
from optimizer.timing.figures import CommandGain
from optimizer.timing.hotspots import Samples
from optimizer.timing.interval import LOOKS, interval
from sandbox.guest.protocol.commands import Ending

# After the first look, another is taken only if all runs then fit into this time.
_TIMING_SECONDS = 20.0
# A gain that the changed functions cannot account for has so many times as long for a second look.
_SURPRISE_ROOM = 4


def command_gain(
    pool: Pool,
    command: Command,
    original: Change,
    candidate: Change,
    samples: Samples,
    least: float,
) -> CommandGain:
    """`samples` are of the original. Runs go on until the ratio is clear of `least`, or time is up.

    Raises BadInput where the command fails.
    """
    project, room = command.project, samples.execution.room
    # A file that is laid over has no bytecode, so both sides must compile the same ones.
    paths = {*original.files, *candidate.files}
    sides = [Change({p: side.read(project, p) for p in paths}) for side in (original, candidate)]
    runs: tuple[list[Ending], list[Ending]] = [], []
    changed, allowed = _changed_functions(*sides), _TIMING_SECONDS
    with pool.quiet():
        for look in sorted(LOOKS):
            spent = sum(run.wall for side in runs for run in side)
            if runs[0] and spent * look / len(runs[0]) > allowed:
                break
            for pair in range(len(runs[0]), look):
                for side in (1, 0) if pair % 2 else (0, 1):
                    execution = command.execute(pool, sides[side], seconds=room)
                    if execution.ending.status != 0:
                        raise execution.failure()
                    runs[side].append(execution.ending)
            before, after = ([run.wall for run in side] for side in runs)
            ratio = interval(before, after)
            share = _share(samples, changed, *runs)
            # It may be real, as where a query that runs later now fetches more at once.
            if look == min(LOOKS) and ratio.low > least and ratio.low * (1 - share) > 1:
                allowed *= _SURPRISE_ROOM
            elif ratio.low > least or ratio.high < least:
                break
    medians = statistics.median(before), statistics.median(after)
    return CommandGain(command.text, share, *medians, len(before), *ratio)


def _share(
    samples: Samples,
    changed: set[tuple[str, str]] | None,
    before: Sequence[Ending],
    after: Sequence[Ending],
) -> float:
    """Of the original's time: the work in the changed functions, and the waiting that has gone."""
    if changed is None:
        return 1.0
    inside = (s for stack, s in samples.stacks if any(f.function[:2] in changed for f in stack))
    # The least of each, since a busy machine adds waiting of its own.
    waited, waits = (max(0, min(run.wall - run.cpu for run in side)) for side in (before, after))
    wall = min(run.wall for run in before)
    working = sum(inside) / samples.total * (wall - waited)
    return min(1.0, (working + max(0, waited - waits)) / wall)


def _changed_functions(old: Change, new: Change) -> set[tuple[str, str]] | None:
    """None where more than functions changed, which may speed up any part of the program."""
    changed = set()
    for path, source in old.files.items():
        if source == new.files[path] or is_test(path) or source is None:
            continue
        try:
            (functions, rest), (new_functions, new_rest) = (
                _parts(parse_file(decode(side.files[path] or b"", path), path))
                for side in (old, new)
            )
        except BadInput:
            return None
        if not path.endswith(".py") or not rest <= new_rest:
            return None
        changed |= {
            (path, name) for name in functions if functions[name] != new_functions.get(name)
        }
    return changed or None


def _parts(tree: ast.Module) -> tuple[dict[str, str], set[str]]:
    """Each function's code by its name, and the statements outside them."""
    functions = {name: ast.dump(node) for name, node in outline(tree).functions.items()}
    rest, pending = set(), list(tree.body)
    for node in pending:
        if isinstance(node, ast.ClassDef):
            pending += node.body
            rest.add(f"{node.name} {[ast.dump(n) for n in (*node.bases, *node.decorator_list)]}")
        elif not isinstance(
            node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Import | ast.ImportFrom
        ):
            rest.add(ast.dump(node))
    return functions, rest
