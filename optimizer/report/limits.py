"""What a run did not test, in words."""

from collections.abc import Iterator

from optimizer.events import Result
from optimizer.judge.types import Evidence

_ALLOWED = {
    "rounding": "Differences in floats as small as the original's own rounding error.",
    "non-finite": "Inputs that hold NaN or an infinity.",
    "order": "The order of the items in a returned list or dict.",
    "errors": "Inputs on which the original raises.",
}


def untested(result: Result, evidence: Evidence) -> Iterator[str]:
    for assumption in result.criteria.assume:
        yield f"Inputs for which this is false: {assumption}"
    for kind in result.criteria.allow:
        yield _ALLOWED.get(kind, f"The state of {kind.partition(':')[2]}.")
    if evidence.inputs and evidence.branch_coverage < 1:
        yield "The branches that no input reached."
    if evidence.largest_input:
        yield f"Behaviour on inputs larger than size {evidence.largest_input:,}."
    if result.best and not result.best.speedup:
        yield "Speed: the rewrite was not timed."
    yield "Inputs outside the domain, calls from several threads, and other Python versions."
