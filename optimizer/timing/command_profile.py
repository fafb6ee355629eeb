"""A command's profile as plain data, and as text for a terminal or a prompt."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from optimizer.cutting import shortened
from optimizer.units import counted, duration

# What fits on a screen. The JSON has all.
_MOST_LINES, _MOST_QUERIES, _WIDTH = 8, 5, 88
_NOTABLE, _MOSTLY_BUSY = 0.1, 0.7


@dataclass(frozen=True)
class CallPath:
    """A function, as called from the nearest earlier path of a lesser depth."""

    depth: int
    function: str  # "file.py::qualname", from the project's root
    share: float  # of the command's processor time, with all that it calls: 0 to 1
    own_share: float  # without the project's other functions
    calls: int | None  # over all of its paths. None where they were not counted.
    repeated: int  # calls whose arguments were plain values, equal to an earlier call's


@dataclass(frozen=True)
class CostlyLine:
    """The time lies somewhere in these lines."""

    function: str
    line: int
    last_line: int
    code: str
    share: float  # with the libraries that it calls


@dataclass(frozen=True)
class Query:
    statement: str  # with ? for its values
    count: int
    function: str  # the project's innermost, or empty
    line: int


@dataclass(frozen=True)
class CommandProfile:
    command: str
    wall_seconds: float
    cpu_seconds: float
    paths: tuple[CallPath, ...]  # depth first, the costliest first
    lines: tuple[CostlyLine, ...]  # the costliest first
    queries: tuple[Query, ...]  # to SQLite, the most frequent first


def profile_lines(profile: CommandProfile) -> Iterator[str]:
    wall, cpu = duration(profile.wall_seconds), duration(profile.cpu_seconds)
    waits = "; the rest is waiting, or a busy machine" * (
        profile.cpu_seconds < _MOSTLY_BUSY * profile.wall_seconds
    )
    yield f"`{profile.command}`: {wall}, with {cpu} of processor time{waits}"
    if not profile.paths:
        yield "Next to none of it is in the project's own code."
        return
    yield from ("", f"{'total':>5} {'own':>5} {'all calls':>11}  call path")
    first = {path.function: path for path in reversed(profile.paths)}
    # The count is of all its paths, and would read as this one's if it stood on each.
    yield from (
        _path(p if p is first[p.function] else replace(p, calls=None, repeated=0))
        for p in profile.paths
    )
    if (rest := 1 - sum(each.share for each in profile.paths if not each.depth)) >= _NOTABLE:
        yield f"{rest:5.0%} {'':17}  outside the project's code, such as the start of Python"
    yield from ("", f"{'own':>5}  line")
    for each in profile.lines[:_MOST_LINES]:
        file = each.function.partition("::")[0]
        for line, code in enumerate(each.code.split("\n"), each.line):
            share = f"{each.share:.0%}" * (line == each.line)
            yield f"{share:>5}  {file}:{line}  {shortened(code, _WIDTH)}"
    if profile.queries:
        yield from ("", counted(sum(query.count for query in profile.queries), "SQL statement"))
    for query in profile.queries[:_MOST_QUERIES]:
        place = f"during {query.function}, line {query.line}"
        yield f"{query.count:7,}  {place if query.function else 'from a library'}"
        yield f"{'':9}{shortened(query.statement, _WIDTH)}"
    if others := sum(query.count for query in profile.queries[_MOST_QUERIES:]):
        yield f"{others:7,}  others"


def _path(path: CallPath) -> str:
    calls = "" if path.calls is None else f"{path.calls:,}"
    name = "  " * path.depth + path.function
    repeats = f"  ({path.repeated:,} with the arguments of an earlier call)" * bool(path.repeated)
    return f"{path.share:5.0%} {path.own_share:5.0%} {calls:>11}  {name}{repeats}"
