"""An interval for a ratio of times that stays honest over several looks at the samples."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

# For each look, by its number of pairs: how many pairs are trimmed from each end, and Student's t
# for those that are left. The looks share the 5%: 1% each for the first three and 2% for the last.
LOOKS = {5: (0, 4.604), 10: (1, 3.499), 20: (2, 2.947), 40: (4, 2.453)}


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def interval(original: Sequence[float], candidate: Sequence[float]) -> Interval:
    """The trimmed mean of the paired log-ratios, with its winsorised standard error."""
    logs = sorted(math.log(a / b) for a, b in zip(original, candidate, strict=True))
    count = len(logs)
    cut, t = LOOKS[count]
    kept = logs[cut : count - cut]
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    error = statistics.stdev(winsorised) * math.sqrt(count) / len(kept)
    middle, margin = statistics.fmean(kept), t * error
    return Interval(math.exp(middle), math.exp(middle - margin), math.exp(middle + margin))
