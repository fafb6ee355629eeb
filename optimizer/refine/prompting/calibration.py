"""Sets what the model claimed for a rewrite beside what was measured."""

from typing import Literal

from optimizer.judge.types import Verdict
from optimizer.refine.types import Attempt

# Speedups depend on a size that the model did not choose, so only a wide miss is an error.
SPEEDUP_SLACK = 3.0


def misjudged(attempt: Attempt) -> list[Literal["confidence", "speedup"]]:
    """The parts of the claim that the measurements contradict."""
    claim, assessment = attempt.claim, attempt.assessment
    if assessment.verdict is Verdict.DIFFERENT:
        return ["confidence"] if (claim.confidence or 0) > 0.5 else []
    if claim.speedup is None or assessment.speedup is None:
        return []
    error = claim.speedup / assessment.speedup.estimate
    no_gain = assessment.verdict is Verdict.NOT_FASTER and error > 1.1
    return ["speedup"] if no_gain or max(error, 1 / error) > SPEEDUP_SLACK else []
