from sandbox.guest.values import snapshot
from tests.sandbox.guest.test_snapshot_properties import difference


def nested_sets(end: int) -> object:
    value: object = end
    for depth in range(60):
        value = frozenset([value, depth + 10])
    return value


def test_sets_nested_past_the_depth_that_orders_them_are_still_compared() -> None:
    assert difference(nested_sets(1), nested_sets(1)) is None
    assert difference(nested_sets(1), nested_sets(2))


def test_a_value_of_too_many_parts_is_never_taken_as_equal(monkeypatch) -> None:
    monkeypatch.setattr(snapshot, "MAX_NODES", 100)
    assert difference([[n] for n in range(99)], [[n] for n in range(99)]) is None
    assert difference([[n] for n in range(200)], [[n] for n in range(200)]).incomparable
