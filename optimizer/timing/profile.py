"""Measures a command's time by call path and by line, and counts its calls and queries."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from optimizer.execution.commands import LONGEST_COMMAND, WORKING_TREE, Command
from optimizer.execution.pool import Pool
from optimizer.source.types import Change
from optimizer.timing.command_profile import CallPath, CommandProfile, CostlyLine, Query
from optimizer.timing.hotspots import TOP_LEVEL, Frame, Function, OwnCode, Samples, sample
from sandbox.guest.protocol.commands import CallCount, CountCalls, CountQueries, QueryCount

# A path or a line with less of the time is a handful of samples, and nothing to work on.
_LEAST_SHARE = 0.01
# Counting slows a program of many small calls by up to about this much.
_COUNTING_COST = 30
_MOST_UNSEEN = 3
# A line with a call or a loop, or one that ends the search for another reason: a gap or a jump.
_SEEN = re.compile(r"""[\w\])]\(|\b(for|while|import|return|else)\b|^$|"{3}$""")


def profile_command(pool: Pool, command: Command, change: Change = WORKING_TREE) -> CommandProfile:
    """One run is sampled, and another is counted. Raises BadInput where the command fails."""
    samples, code = sample(pool, command, change), OwnCode(command.project, change)
    probes = {"command.counts": CountCalls(), "command.queries": CountQueries()}
    seconds = samples.execution.room + _COUNTING_COST * samples.execution.ending.wall
    counted = command.execute(pool, change, probes=probes, seconds=min(seconds, LONGEST_COMMAND))
    calls, repeated = Counter[Function](), Counter[Function]()
    for count in counted.found(CallCount):
        for function, line in code.frames([(count.path, count.line)]):
            if line == function.line and function.qualname != TOP_LEVEL:
                calls[function] += count.calls
                repeated[function] += count.repeated
    return CommandProfile(
        command.text,
        samples.execution.ending.wall,
        samples.total,
        tuple(_paths(samples, calls, repeated)),
        tuple(_lines(samples, code)),
        tuple(_queries(counted.found(QueryCount), code)),
    )


def _label(function: Function) -> str:
    return f"{function.file}::{function.qualname}"


def _paths(
    samples: Samples, calls: Mapping[Function, int], repeated: Mapping[Function, int]
) -> Iterator[CallPath]:
    inside: dict[tuple[Function, ...], float] = defaultdict(float)
    own: dict[tuple[Function, ...], float] = defaultdict(float)
    total = samples.total
    for stack, seconds in samples.stacks:
        # A recursion shows once.
        path = tuple(dict.fromkeys(frame.function for frame in reversed(stack)))
        own[path] += seconds / total
        for depth in range(len(path)):
            inside[path[: depth + 1]] += seconds / total
    shown = [path for path, share in inside.items() if share >= _LEAST_SHARE]
    shown.sort(key=lambda path: [(-inside[path[: n + 1]], path[n]) for n in range(len(path))])
    for path in shown:
        last = path[-1]
        counts = calls.get(last), repeated.get(last, 0)
        yield CallPath(len(path) - 1, _label(last), inside[path], own[path], *counts)


def _lines(samples: Samples, code: OwnCode) -> Iterator[CostlyLine]:
    shares: dict[Frame, float] = defaultdict(float)
    total = samples.total
    for stack, seconds in samples.stacks:
        if stack:
            shares[stack[0]] += seconds / total
    spans: dict[Frame, tuple[int, float]] = {}
    for frame in sorted(shares):
        first = _first_unseen(frame, code)
        spans[first] = frame.line, spans.get(first, (0, 0.0))[1] + shares[frame]
    for (function, line), (last, share) in sorted(spans.items(), key=lambda each: -each[1][1]):
        if share >= _LEAST_SHARE:
            text = "\n".join(code.text(Frame(function, n)) for n in range(line, last + 1))
            yield CostlyLine(_label(function), line, last, text, share)


def _first_unseen(frame: Frame, code: OwnCode) -> Frame:
    """Python takes a sample only after a call or a turn of a loop. So the time of lines with
    neither, such as `if x not in seen:`, is seen on the line after them."""
    function, line = frame
    while line > max(function.line + 1, frame.line - _MOST_UNSEEN):
        if _SEEN.search(code.text(Frame(function, line - 1))):
            break
        line -= 1
    return Frame(function, line)


def _queries(found: list[QueryCount], code: OwnCode) -> Iterator[Query]:
    counts = Counter[tuple[str, str, int]]()
    for each in found:
        stack = code.frames(each.frames)
        place = (_label(stack[0].function), stack[0].line) if stack else ("", 0)
        counts[each.statement, *place] += each.count
    for (statement, function, line), count in counts.most_common():
        yield Query(statement, count, function, line)
