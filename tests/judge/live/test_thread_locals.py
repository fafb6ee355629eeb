import threading

from sandbox.guest.values.snapshot import digest


def test_a_thread_local_is_compared_by_what_it_holds():
    first, second = threading.local(), threading.local()
    first.buffer, second.buffer = ["a"], ["b"]
    assert digest(first) != digest(second)
    second.buffer = ["a"]
    assert digest(first) == digest(second)
