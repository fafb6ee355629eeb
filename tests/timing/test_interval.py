import math
from random import Random

import pytest

from optimizer.timing.interval import LOOKS, interval


@pytest.mark.parametrize("spikes", [0.0, 0.05])
def test_all_the_looks_together_miss_the_truth_at_most_one_time_in_twenty(spikes):
    random = Random(0)

    def samples(seconds):
        return [
            seconds * math.exp(random.gauss(0, 0.1)) * (3 if random.random() < spikes else 1)
            for _ in range(max(LOOKS))
        ]

    misses = 0
    for _ in range(1500):
        before, after = samples(2.0), samples(1.0)
        found = [interval(before[:look], after[:look]) for look in LOOKS]
        misses += any(not each.low <= 2 <= each.high for each in found)
    assert 0 < misses <= 75
