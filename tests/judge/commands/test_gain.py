"""A whole command's ratio, from runs whose times are given."""

from contextlib import nullcontext
from itertools import cycle
from types import SimpleNamespace

import pytest

from optimizer.execution.commands import Execution
from optimizer.source.types import Change, Project
from optimizer.timing.hotspots import Frame, Function, Samples
from optimizer.timing.whole_command import command_gain
from sandbox.guest.protocol.commands import Ending

OLD = b"LIMIT = 1\ndef f():\n    return 1\n"
NEW = OLD.replace(b"return 1", b"return 2")


def gain(root, before, after, share, new=NEW, waiting=0.0):
    project, order = Project(root, (".",)), []
    walls = {OLD: cycle(before), new: cycle(after)}

    def execute(pool, change, seconds):
        order.append(source := change.files["a.py"])
        wall = next(walls[source])
        return Execution("run", Ending(0, wall, wall - waiting * (source == OLD), ""))

    command = SimpleNamespace(project=project, text="run", execute=execute)
    stacks = [((Frame(Function("a.py", "f", 2), 3),), share)]
    samples = Samples(project, Execution("run", Ending(0, 1, 1, "")), stacks)
    sides = Change({"a.py": OLD}), Change({"a.py": new})
    found = command_gain(SimpleNamespace(quiet=nullcontext), command, *sides, samples, 1.1)
    assert order[:4] == [OLD, new, new, OLD]
    return found


def test_a_clear_gain_has_an_interval_around_it(tmp_path):
    found = gain(tmp_path, [1.0, 1.02], [0.5, 0.49, 0.51], share=0.9)
    assert 1.8 < found.low < found.ratio < found.high < 2.2
    assert found.runs == 5


def test_noise_is_no_gain(tmp_path):
    found = gain(tmp_path, [0.5, 1.2, 0.45, 1.1, 1.3], [0.5, 0.45, 1.2], share=0.9)
    assert found.low < 1 < found.high


@pytest.mark.parametrize(("later", "is_gain"), [(2.34, True), (0.9, False)])
def test_a_gain_beyond_the_functions_share_has_to_last_through_a_second_look(
    tmp_path, later, is_gain
):
    found = gain(tmp_path, [2.34] * 5 + [later] * 35, [1.0], share=0.08)
    assert found.runs >= 10
    assert (found.low > 1.1) == is_gain


def test_waiting_that_has_gone_is_a_part_of_the_share(tmp_path):
    assert gain(tmp_path, [2.0], [1.0], share=0.01, waiting=1.0).ratio == pytest.approx(2)


def test_a_changed_constant_may_speed_up_any_part(tmp_path):
    found = gain(tmp_path, [2.0], [1.0], share=0.0, new=OLD.replace(b"= 1", b"= 9"))
    assert found.ratio == pytest.approx(2)
