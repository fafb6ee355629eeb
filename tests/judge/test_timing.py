import pytest

from optimizer.timing.race import Sample, _gains_only_on_repeats


def samples(repeated, first):
    return [Sample(repeated, 0.0, 0.0, 0.0, first, None)] * 5


@pytest.mark.parametrize(("first_call", "is_a_cache"), [(0.0110, True), (0.0085, False)])
def test_a_small_gain_on_a_long_call_must_show_in_first_calls_too(first_call, is_a_cache):
    before, after = samples(0.010, 0.011), samples(0.0075, first_call)
    assert _gains_only_on_repeats(before, after) is is_a_cache
