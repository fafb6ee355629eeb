import json
import zlib

from optimizer.judge.compare.allowances import Allowances
from optimizer.judge.live.comparison import Comparer
from sandbox.guest.protocol.live import LiveOutcome
from sandbox.guest.values.snapshot import Snapshot


def returning(value):
    snapshot = Snapshot()
    table = json.dumps([{"result": snapshot.add(value)}, snapshot.nodes])
    return LiveOutcome("returned", table=zlib.compress(table.encode()))


def test_a_result_whose_shape_the_original_does_not_repeat_shows_nothing():
    comparer = Comparer(1e-9, Allowances(), frozenset())
    original, again, candidate = map(returning, ([[1], [2, 3]], [(4,), [2, 3]], [[5], [2, 3]]))
    assert comparer.compare(original, candidate).difference
    found = comparer.compare(original, candidate, [again])
    assert not found.difference
    assert not found.same
