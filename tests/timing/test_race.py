"""The race, between forks whose clocks say what the test tells them to."""

from itertools import count
from random import Random
from types import SimpleNamespace

import pytest

from optimizer.execution.outcome import Outcome, Status
from optimizer.timing.figures import Rung
from optimizer.timing.race import Race
from optimizer.timing.workloads import Workload
from sandbox.guest.protocol.calls import Facts, Times

THRESHOLD, SIZE, FORK_SECONDS = 1.1, 1000, 0.002
WORKLOAD = Workload("typical", None, (Rung(1, 1e-6), Rung(SIZE, 0.01)))
WORKLOADS = SimpleNamespace(
    input=lambda plan, size: SimpleNamespace(source=str(size)),
    describe=lambda workload, size: "",
    drain=0,
    lazy=False,
)


class Clock:
    """Each reading is off by up to `noise`, and the machine slows by `drift` with each."""

    def __init__(self, noise=0.02, drift=0.0, seed=0):
        self.noise, self.drift, self.random, self.ticks = noise, drift, Random(seed), count()

    def runner(self, seconds, *, cold=None, really=None, reset=0.0, status=Status.RETURNED):
        def time(order):
            pace = (1 + self.random.uniform(0, self.noise)) * (1 + self.drift) ** next(self.ticks)
            pace *= int(order.input) / SIZE
            times = Times((cold or seconds) * pace, 0.0, reset)
            facts = Facts(status, seconds=seconds * pace, times=times)
            return Outcome(facts), FORK_SECONDS + (really or seconds) * pace

        return SimpleNamespace(time=time)


def raced(clock, candidate, original=None, twin=None):
    runners = original or clock.runner(0.01), twin or clock.runner(0.01), candidate
    return Race(WORKLOADS, *runners, THRESHOLD).run(WORKLOAD, SIZE, 0.01)


@pytest.mark.parametrize("ratio", [1.3, 2, 50])
def test_a_real_gain_lies_in_its_interval(ratio):
    clock = Clock()
    timing = raced(clock, clock.runner(0.01 / ratio))
    assert timing.is_gain(THRESHOLD)
    assert timing.speedup.low < ratio < timing.speedup.high


@pytest.mark.parametrize(("noise", "drift"), [(0.02, 0), (1.0, 0), (0.02, 0.05), (0.02, -0.05)])
def test_neither_noise_nor_drift_makes_a_gain(noise, drift):
    for seed in range(40):
        clock = Clock(noise, drift, seed)
        assert not raced(clock, clock.runner(0.01)).is_gain(THRESHOLD)


def test_a_small_gain_is_not_believed_where_the_original_beats_itself():
    clock = Clock()
    timing = raced(clock, clock.runner(0.008), twin=clock.runner(0.0075))
    assert "too noisy" in timing.noise
    assert not timing.is_gain(THRESHOLD)


@pytest.mark.parametrize(("first_call", "is_gain"), [(0.0100, False), (0.0076, True)])
def test_a_gain_must_show_in_first_calls_too(first_call, is_gain):
    clock = Clock()
    assert raced(clock, clock.runner(0.0075, cold=first_call)).is_gain(THRESHOLD) is is_gain


def test_work_moved_to_import_is_charged_to_each_call():
    clock = Clock()
    assert not raced(clock, clock.runner(0.001, reset=0.02)).is_gain(THRESHOLD)


def test_a_saving_that_the_process_as_a_whole_does_not_make_is_tampering():
    clock = Clock()
    assert raced(clock, clock.runner(0.001, really=0.01)).tampered


def test_a_candidate_that_runs_out_of_time_is_slow_and_such_an_original_is_unusable():
    clock = Clock()
    stuck = clock.runner(0.001, status=Status.TIMED_OUT)
    assert raced(clock, stuck).speedup.high < 1
    assert raced(clock, clock.runner(0.001), original=stuck) is None
