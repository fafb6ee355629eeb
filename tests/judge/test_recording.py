"""The calls that a command really makes, on one small project in a real sandbox."""

import subprocess
import sys
from contextlib import chdir

import pytest

from optimizer.execution.pool import Pool
from optimizer.inputs.rendering import for_user
from optimizer.judge.baseline.preparation import declare, imports_of
from optimizer.judge.baseline.recording import LARGEST_IN_A_TEST, Recorder
from optimizer.judge.scope import Scope
from optimizer.judge.types import Criteria
from optimizer.source.target import find_target
from optimizer.source.types import Change
from sandbox import Options
from tests.sandbox.driving import require, write

LIBRARY = """\
import itertools
from dataclasses import dataclass

MISSING = object()
RATE = 1


@dataclass
class Point:
    x: int


class Tally:
    def __init__(self):
        self._total = 0

    def add(self, count):
        self._total += count
        return self._total


def first(items, default=MISSING, key=None):
    for item in items:
        return key(item) if key else item
    return "nothing" if default is MISSING else default


def scaled(number):
    return number * RATE


def multiples(step):
    for count in itertools.count():
        yield count * step


def branch(number):
    if number == 77:
        return "rare"
    return "usual"


def summed(items):
    return sum(items)


def doubled(items):
    return (2 * item for item in items)
"""
CALLS = """\
import lib

class Local:
    size = 3

tally = lib.Tally()
tally.add(2), tally.add(3)
shared = [1]
lib.first([], lib.MISSING)
lib.first([lib.Point(4)])
lib.first([shared], shared)
lib.first([Local()], key=lambda item: item.size)
lib.first(n for n in [1, 2])
lib.first([open(__file__)])
lib.summed(n % 2 for n in range(1000))
list(lib.doubled(n for n in [1]))
lib.scaled(0)
lib.RATE = 5
lib.scaled(2)
next(zip(lib.multiples(3), lib.multiples(4)))
for number in range(3000):
    lib.branch(number)
"""
SCRIPT = """\
class Box:
    def __init__(self, size):
        self.size = size

def grow(box):
    return Box(box.size + 1)

if __name__ == "__main__":
    open("left.txt", "w").write(str(grow(Box(1)).size))
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    files = {"lib.py": LIBRARY, "calls.py": CALLS, "script.py": SCRIPT}
    folder = write(tmp_path_factory.mktemp("commands") / "project", files | {"setup.cfg": ""})
    with chdir(folder):
        yield folder


@pytest.fixture(scope="module")
def pool(root):
    with Pool(root, Options(require("local")), 1) as pool:
        yield pool


def recorded(pool, label, command="python calls.py"):
    """The recorded calls as a user would see them, and the notes on the rest."""
    target = find_target(label)
    scope = Scope(pool, target.project, Change(), Criteria(), pool.root, target)
    with imports_of(scope) as versions:
        prepared = declare(scope, versions, target)
        domain = prepared.declared.domain
        recorder = Recorder(pool, scope.base, target, domain, prepared.runners.exact)
        recording = recorder.record(scope.command(command), LARGEST_IN_A_TEST)
    return [for_user(domain, real.call) for real in recording.calls], " ".join(recording.notes())


def test_sentinels_objects_sharing_lambdas_and_generators_are_recorded_and_a_file_is_counted(pool):
    calls, notes = recorded(pool, "lib.py::first")
    assert len(calls) == 5
    assert {"first([], MISSING)", "first([Point(x=4)])", "first(iter([1]))"} < set(calls)
    assert "part1 = [1]\nfirst([part1], part1)" in calls
    assert "made 6 call(s)" in notes
    assert "1 recorded call(s) could not be used: an argument cannot be copied" in notes


def test_an_object_that_no_constructor_makes_is_opaque_and_can_be_pasted(pool):
    calls, _ = recorded(pool, "lib.py::Tally.add")
    assert "Tally().add(2)" in calls
    [opaque] = [call for call in calls if "pickle" in call]
    assert (
        subprocess.run(
            [sys.executable, "-c", f"from lib import *; print({opaque})"],
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        == "5\n"
    )


def test_a_call_whose_replay_differs_does_not_count(pool):
    calls, notes = recorded(pool, "lib.py::scaled")
    assert calls == ["scaled(0)"]
    assert "1 recorded call(s) could not be used: the outcome depends on more" in notes


def test_an_endless_generator_is_replayed_as_far_as_it_was_taken(pool):
    assert sorted(recorded(pool, "lib.py::multiples")[0]) == ["multiples(3)", "multiples(4)"]


def test_the_sample_is_bounded_and_holds_the_one_call_of_a_rare_branch(pool):
    calls, notes = recorded(pool, "lib.py::branch")
    assert "made 3,000 call(s)" in notes
    assert len(calls) <= 100
    assert "branch(77)" in calls


def test_a_script_is_recorded_under_its_own_name_and_writes_only_to_a_copy(pool, root):
    assert recorded(pool, "script.py::grow", "python script.py")[0] == ["grow(Box(size=1))"]
    assert not (root / "left.txt").exists()


def test_a_generator_is_recorded_whole_or_not_at_all(pool):
    assert recorded(pool, "lib.py::summed")[0] == [f"summed(iter({[0, 1] * 500}))"]
    calls, notes = recorded(pool, "lib.py::doubled")
    assert not calls
    assert "may be read after the call" in notes
