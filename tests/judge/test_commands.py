"""`--tests` and `--workload`, on one small project in a real sandbox."""

from base64 import b64encode
from contextlib import ExitStack, chdir

import pytest

from optimizer.inputs.rendering import for_user
from optimizer.judge.baseline.original import Original
from optimizer.judge.commands.recorded_program import Program
from optimizer.judge.commands.recorded_suite import Suite
from optimizer.judge.types import Criteria
from optimizer.source.change.patch import make_patch
from optimizer.source.target import find_target
from optimizer.timing.hotspots import hotspots
from sandbox import Options, open_sandbox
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


def inner(count):
    return sum(n * n for n in range(count))


def outer(count):
    return f"total {inner(count)}"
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
TESTS = """\
import unittest
import lib

class Cases(unittest.TestCase):
    def test_rare(self):
        self.assertEqual(lib.branch(77), "rare")

    def test_broken(self):
        self.assertEqual(lib.branch(1), "neither")
"""
WORKLOAD = "python -c 'import lib; print(lib.outer(2_000_000))'"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    files = {"lib.py": LIBRARY, "calls.py": CALLS, "script.py": SCRIPT, "test_lib.py": TESTS}
    folder = write(tmp_path_factory.mktemp("commands") / "project", files | {"setup.cfg": ""})
    with chdir(folder):
        yield folder


@pytest.fixture(scope="module")
def box(root):
    with open_sandbox(root, Options(require("local"))) as sandbox:
        yield sandbox


def recorded(box, label, command="python calls.py"):
    """The recorded calls as a user would see them, and the notes on the rest."""
    target, criteria = find_target(label), Criteria(tests=command)
    suite = Suite(target, box, command)
    with ExitStack() as stack:
        original = Original(target, box, criteria, stack)
        suite.recording.replay(original.survey.domain, original.runner)
    calls = [for_user(original.survey.domain, real.call) for real in suite.recording.calls]
    return calls, " ".join(suite.notes())


def patched(label, code):
    return make_patch(find_target(label), code)


def test_sentinels_objects_sharing_lambdas_and_generators_are_recorded_and_a_file_is_counted(box):
    calls, notes = recorded(box, "lib.py::first")
    assert len(calls) == 5
    assert {"first([], MISSING)", "first([Point(x=4)])", "first(iter([1]))"} < set(calls)
    assert "part1 = [1]\nfirst([part1], part1)" in calls
    assert "made 6 call(s)" in notes
    assert "1 recorded call(s) could not be used: an argument cannot be copied" in notes


def test_an_object_that_no_constructor_makes_is_opaque_and_can_be_pasted(box):
    calls, _ = recorded(box, "lib.py::Tally.add")
    assert "Tally().add(2)" in calls
    [opaque] = [call for call in calls if "pickle" in call]
    spec = {"root_paths": ["."], "module": "lib", "path": "lib.py", "qualname": "first"}
    with box.load(spec | {"source": b64encode(LIBRARY.encode()).decode()}) as version:
        assert version.run({"job": "evaluate", "code": opaque}, stall=10).items == [b'"5"']


def test_a_call_whose_replay_differs_does_not_count(box):
    calls, notes = recorded(box, "lib.py::scaled")
    assert calls == ["scaled(0)"]
    assert "1 recorded call(s) could not be used: the outcome depends on more" in notes


def test_an_endless_generator_is_replayed_as_far_as_it_was_taken(box):
    assert sorted(recorded(box, "lib.py::multiples")[0]) == ["multiples(3)", "multiples(4)"]


def test_the_sample_is_bounded_and_holds_the_one_call_of_a_rare_branch(box):
    calls, notes = recorded(box, "lib.py::branch")
    assert "made 3,000 call(s)" in notes
    assert len(calls) <= 100
    assert "branch(77)" in calls


def test_a_script_is_recorded_under_its_own_name_and_writes_only_to_a_copy(box, root):
    assert recorded(box, "script.py::grow", "python script.py")[0] == ["grow(Box(size=1))"]
    assert not (root / "left.txt").exists()


@pytest.mark.parametrize("command", ["pytest -x", "python -m unittest"])
def test_only_a_test_that_passed_with_the_original_can_object(box, command):
    suite = Suite(find_target("lib.py::branch"), box, command)
    right = "def branch(number):\n    return 'rare' if number == 77 else 'usual'\n"
    wrong = "def branch(number):\n    return 'neither'\n"
    assert suite.objection(patched("lib.py::branch", right)) is None
    assert "test_rare" in suite.objection(patched("lib.py::branch", wrong)).reason


def test_time_in_a_nested_function_belongs_to_the_one_around_it(box):
    hottest = hotspots(find_target("lib.py::outer").project, box, WORKLOAD)[0]
    assert hottest.label == "lib.py::inner"


def test_a_workload_names_the_helper_and_objects_to_other_output(box):
    program = Program(find_target("lib.py::outer"), box, WORKLOAD)
    assert "try optimize lib.py::inner --workload" in program.notes()[-1]
    patch = patched("lib.py::outer", "def outer(count):\n    return f'sum {inner(count)}'\n")
    assert program.compare(patch).counterexample.candidate.startswith("sum ")


def test_a_generator_is_recorded_whole_or_not_at_all(box):
    assert recorded(box, "lib.py::summed")[0] == [f"summed(iter({[0, 1] * 500}))"]
    calls, notes = recorded(box, "lib.py::doubled")
    assert not calls
    assert "may be read after the call" in notes


@pytest.mark.parametrize(
    ("text", "objects"), [("{} rows", True), ("took {} ms", False), ("mean 0.33333333333{}", False)]
)
def test_a_workload_may_print_another_duration_but_not_another_answer(box, text, objects):
    command = f"python -c 'import lib; print(\"{text}\".format(lib.scaled(3)))'"
    program = Program(find_target("lib.py::scaled"), box, command)
    word = program.compare(patched("lib.py::scaled", "def scaled(number):\n    return 4\n"))
    assert isinstance(word, str) is not objects
