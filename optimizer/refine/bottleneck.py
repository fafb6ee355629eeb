"""What is slow in one version: its profile, joined with the costly patterns on its lines."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import decode_source

from optimizer.refine.history import ORIGINAL, History
from optimizer.source.analysis.index import Index, Unit
from optimizer.source.analysis.names import Function, names_in
from optimizer.source.analysis.patterns import Pattern, find_patterns
from optimizer.source.analysis.syntax import find_definition, last_line, outline, parse
from optimizer.timing.command_profile import CommandProfile
from optimizer.timing.figures import HotLine, Profile

# Enough to point at the cause. More would bury it.
MAX_LINES = 3
MAX_SUSPECTS = 8  # of a whole program
MIN_SHARE = 0.05
# Between n log n and quadratic, with room for a noisy fit.
SUPERLINEAR = 1.4


@dataclass(frozen=True)
class Suspect:
    code: str  # the line
    pattern: Pattern


@dataclass(frozen=True)
class Bottleneck:
    profile: Profile | None
    hot_lines: tuple[tuple[str, HotLine], ...]  # each with the name of its function
    suspects: tuple[Suspect, ...]  # those on the costliest lines first
    growth: str  # on the workload where it is worst; empty where unknown
    superlinear: bool

    @property
    def suggests_more(self) -> bool:
        hot = {line.line for _, line in self.hot_lines}
        return self.superlinear or any(suspect.pattern.line in hot for suspect in self.suspects)


def find_bottleneck(history: History, round: int) -> Bottleneck:
    text = history.target.text if round == ORIGINAL else history.patches[round].text
    profile = history.profiles.get(round)
    lines = profile.hot_lines if profile else ()
    shares = {line.line: line.share for line in lines}
    patterns = find_patterns(find_definition(parse(text), history.target.qualname))
    patterns.sort(key=lambda pattern: -shares.get(pattern.line, 0.0))
    source = text.split("\n")
    curves = [curve for curve in (profile.curves if profile else ()) if curve.growth != "unknown"]
    worst = max(curves, key=lambda c: (c.growth == "exponential", c.exponent or 0), default=None)
    return Bottleneck(
        profile,
        tuple(
            (_function_at(text, hot.line), hot)
            for hot in lines[:MAX_LINES]
            if hot.share >= MIN_SHARE
        ),
        tuple(Suspect(source[p.line - 1].strip(), p) for p in patterns[:MAX_LINES]),
        worst.growth if worst else "",
        bool(worst and (worst.growth == "exponential" or (worst.exponent or 0) > SUPERLINEAR)),
    )


def suspects_in(
    index: Index, units: Sequence[Unit], profile: CommandProfile | None
) -> list[Suspect]:
    """Those of the first units come first. With a profile, only those in which time was seen."""
    costly = {
        (each.function.partition("::")[0], line)
        for each in (profile.lines if profile else ())
        for line in range(each.line, each.last_line + 1)
    }
    found = [
        Suspect(_line(index, unit.path, pattern.line), pattern)
        for unit in units
        for pattern in find_patterns(_as_function(unit.node))
        if not profile or (unit.path, pattern.line) in costly
    ]
    return found[:MAX_SUSPECTS]


def scans_own_list(unit: Unit) -> bool:
    """Whether a method goes through a collection of its object, and picks from it by a test."""
    nodes = list(ast.walk(unit.node))
    scanned = [n.iter for n in nodes if isinstance(n, ast.comprehension) and n.ifs]
    scanned += (n.iter for n in nodes if isinstance(n, ast.For) and isinstance(n.body[0], ast.If))
    return any(unit.receiver in names_in(each) for each in scanned)


def _as_function(statement: ast.stmt) -> Function:
    """A script's own statement is read as a function's body."""
    if isinstance(statement, Function):
        return statement
    [function] = ast.parse("def script(): pass").body
    assert isinstance(function, Function)
    function.body = [statement]
    return function


def _line(index: Index, path: str, number: int) -> str:
    return decode_source(index.source(path) or b"").split("\n")[number - 1].strip()


def _function_at(text: str, line: int) -> str:
    functions = outline(parse(text)).functions.items()
    return next((name for name, f in functions if f.lineno <= line <= last_line(f)), "<module>")
