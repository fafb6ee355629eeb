"""Puts a measurement into the words of a finding."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from optimizer.scan.blame import Blame
from optimizer.scan.types import Finding, Kind
from optimizer.source.types import Target
from optimizer.timing.figures import CommandGain, Curve, Rung, Speedup
from optimizer.units import duration, ratio

ON_COLUMNS = "an operation on whole columns would run no Python for each"
_CODE_CHARACTERS = 100
# Each function is timed at the size that suits it, so they are compared at this one.
_COMMON_SIZE = 10_000
# An exponential curve has no exponent that holds so far out.
_STEEPEST = 4


class Place(NamedTuple):
    path: str  # as it is shown
    qualname: str  # empty for a file's top-level code
    text: str  # of the file

    @classmethod
    def of(cls, target: Target) -> "Place":
        return cls(target.label.removesuffix(f"::{target.qualname}"), target.qualname, target.text)


def growth_finding(
    target: Target, curve: Curve, inputs: str, cause: Blame, options: Sequence[str] = ()
) -> Finding:
    top, name = curve.rungs[-1], curve.growth
    claim = f"takes {name} time: {duration(top.seconds)} for {inputs}"
    stake = top.seconds * (_COMMON_SIZE / top.size) ** min(curve.exponent or 0, _STEEPEST)
    figures = {"seconds": top.seconds, "size": top.size, "growth": name, "at_stake": stake}
    return _finding(Place.of(target), "growth", claim, cause, options, **figures)


def rows_finding(target: Target, line: int, top: Rung, inputs: str) -> Finding:
    claim = f"loops over a frame's rows for most of a call: {duration(top.seconds)} for {inputs}"
    stake = top.seconds * _COMMON_SIZE / top.size
    figures = {"seconds": top.seconds, "size": top.size, "at_stake": stake}
    return _finding(Place.of(target), "rows", claim, Blame(line, ON_COLUMNS), (), **figures)


def regression_finding(target: Target, loss: Speedup, cause: Blame) -> Finding:
    """`loss` has the new version as its original, and the old one as its candidate."""
    claim = (
        f"is {ratio(loss.estimate)} slower than at the merge base (95% interval {ratio(loss.low)} "
        f"to {ratio(loss.high)}): {duration(loss.candidate_seconds)} became "
        f"{duration(loss.original_seconds)} for {loss.description}"
    )
    figures = {"seconds": loss.original_seconds, "size": loss.size, "slowdown": loss.estimate}
    stake = loss.original_seconds - loss.candidate_seconds
    return _finding(Place.of(target), "regression", claim, cause, (), at_stake=stake, **figures)


def command_finding(place: Place, line: int, loss: CommandGain) -> Finding:
    """`loss` has the new version as its original."""
    estimate, low, high = (ratio(each or 0.0) for each in (loss.ratio, loss.low, loss.high))
    message = (
        f"`{loss.command}` is {estimate} slower than at the merge base (95% interval {low} to "
        f"{high}): {duration(loss.candidate_seconds)} became {duration(loss.original_seconds)}"
    )
    lost = loss.original_seconds - loss.candidate_seconds
    figures = {"seconds": loss.original_seconds, "slowdown": loss.ratio, "at_stake": lost}
    found = _finding(place, "regression", "", Blame(line, ""), (), **figures)
    command = shlex.join(["optimize", "profile", "--workload", loss.command])
    return replace(found, message=message, command=command)


def workload_finding(
    place: Place, kind: Kind, claim: str, cause: Blame, workload: str, seconds: float, share: float
) -> Finding:
    options = "--workload", workload
    return _finding(
        place, kind, claim, cause, options, seconds=seconds, share=share, at_stake=seconds
    )


def without_echoes(findings: Sequence[Finding]) -> list[Finding]:
    """A function that is slow only through a flagged helper says nothing new."""
    flagged = {(f.path, f.target.rpartition("::")[2], f.kind) for f in findings}
    return [each for each in findings if (each.path, each.helper, each.kind) not in flagged]


def ranked(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """A function's findings stay together. Time that a workload really spent comes first."""
    stakes: dict[str, tuple[float, float]] = {}
    for each in findings:
        stake = (0.0, -each.at_stake) if each.share is None else (-each.at_stake, 0.0)
        stakes[each.target] = min(stake, stakes.get(each.target, stake))
    return tuple(sorted(findings, key=lambda each: (stakes[each.target], each.target, each.kind)))


def _finding(
    place: Place,
    kind: Kind,
    claim: str,
    cause: Blame,
    options: Sequence[str] = (),
    **figures: Any,
) -> Finding:
    text = place.text.split("\n")[cause.line - 1]
    code = text.strip()[:_CODE_CHARACTERS]
    is_header = code.startswith(("def ", "async def "))
    why = cause.problem or ("" if is_header else f"the time goes to `{code}`")
    if cause.helper:
        why = f"the time goes to {cause.helper}" + (cause.problem and f", where {cause.problem}")
    label = f"{place.path}::{place.qualname}" if place.qualname else place.path
    return Finding(
        target=label,
        path=Path(place.path),
        line=cause.line,
        column=len(text) - len(text.lstrip()) + 1,
        kind=kind,
        message=f"{place.qualname or 'the top-level code'} {claim}" + (why and f"; {why}"),
        code=code,
        command=shlex.join(["optimize", label, *options]),
        helper=cause.helper,
        **figures,
    )
