"""Puts a measurement into the words of a finding."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from optimizer.judge.types import Speedup
from optimizer.scan.blame import Blame
from optimizer.scan.growth import Growth
from optimizer.scan.types import Finding, Kind
from optimizer.source.target import shown_path
from optimizer.source.types import Target
from optimizer.units import duration, ratio

_CODE_CHARACTERS = 100


def growth_finding(target: Target, growth: Growth, inputs: str, cause: Blame) -> Finding:
    top, name = growth.workload.rungs[-1], growth.curve.growth
    claim = f"takes {name} time: {duration(top.seconds)} for {inputs}"
    return _finding(target, "growth", claim, cause, seconds=top.seconds, size=top.size, growth=name)


def regression_finding(target: Target, loss: Speedup, cause: Blame) -> Finding:
    """`loss` has the new version as its original, and the old one as its candidate."""
    claim = (
        f"is {ratio(loss.estimate)} slower than at the merge base (95% interval {ratio(loss.low)} "
        f"to {ratio(loss.high)}): {duration(loss.candidate_seconds)} became "
        f"{duration(loss.original_seconds)} for {loss.description}"
    )
    figures = {"seconds": loss.original_seconds, "size": loss.size, "slowdown": loss.estimate}
    return _finding(target, "regression", claim, cause, (), **figures)


def hot_finding(target: Target, line: int, share: float, seconds: float, workload: str) -> Finding:
    claim = f"takes {share:.0%} of the workload's time, {duration(seconds)}"
    cause, options = Blame(line, "", None, False), ("--workload", workload)
    return _finding(target, "hot", claim, cause, options, seconds=seconds, share=share)


def without_echoes(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """A function that is slow only through a flagged helper says nothing new."""
    flagged = {(f.path, f.target.rpartition("::")[2], f.kind) for f in findings}
    own = (each for each in findings if (each.path, each.helper, each.kind) not in flagged)
    return tuple(sorted(own, key=lambda each: (each.path, each.line, each.kind)))


def _finding(
    target: Target,
    kind: Kind,
    claim: str,
    cause: Blame,
    options: Sequence[str] = (),
    **figures: Any,
) -> Finding:
    text = target.text.split("\n")[cause.line - 1]
    code = text.strip()[:_CODE_CHARACTERS]
    is_header = code.startswith(("def ", "async def "))
    why = cause.problem or ("" if is_header else f"the time goes to `{code}`")
    if cause.helper:
        why = f"the time goes to {cause.helper}" + (cause.problem and f", where {cause.problem}")
    return Finding(
        target=target.label,
        path=Path(shown_path(target.path)),
        line=cause.line,
        column=len(text) - len(text.lstrip()) + 1,
        kind=kind,
        message=f"{target.qualname} {claim}" + (why and f"; {why}"),
        code=code,
        command=shlex.join(["optimize", target.label, *options]),
        helper=cause.helper,
        **figures,
    )
