"""A pool's sandboxes share a snapshot, and their jobs can be stopped and kept apart."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from optimizer.execution.pool import Cancelled, Pool
from sandbox import End, LoadFailed, Options, scheduling
from tests.sandbox.driving import PATIENCE, eventually, load, require, run, value, write

FOREVER = "time.sleep(600)"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write(tmp_path_factory.mktemp("project"), {"m.py": "", "table.py": "N = 1"})


@pytest.fixture(scope="module", params=["docker", "local"])
def pool(request, root):
    with Pool(root, Options(require(request.param)), size=2) as pool:
        yield pool


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as threads:
        yield threads


def evaluate(pool, code):
    with pool.sandbox() as box, load(box) as version:
        return value(version, code, stall=600)


def both(pool):
    with pool.quiet(), pool.sandbox() as one, pool.sandbox([*pool._holders][1:]) as other:
        return one, other


def busy(pool):
    return sum(not scheduling.is_idle(box) for box in pool._holders)


def test_sandboxes_see_one_snapshot_at_one_path_and_have_their_own_scratch(pool, threads):
    one, other = map(load, both(pool))
    assert value(one, "__file__, os.getcwd()") == value(other, "__file__, os.getcwd()")
    writing = threads.submit(run, one, f"open('mine', 'w'), {FOREVER}", stall=600)
    assert eventually(lambda: busy(pool))
    assert [value(other, "os.listdir()") for _ in range(5)] == [[]] * 5
    pool.cancel()
    assert isinstance(writing.exception(PATIENCE), Cancelled)
    pool.resume()


def test_a_map_works_side_by_side_and_keeps_the_order(pool):
    together = threading.Barrier(2, timeout=PATIENCE)

    def work(number):
        with pool.sandbox() as box, load(box) as version:
            together.wait()
            return value(version, f"{number} * 2")

    assert list(pool.map(work, range(4))) == [0, 2, 4, 6]


def test_cancelling_stops_a_job_and_an_import_and_resuming_goes_on(pool, threads):
    one, other = both(pool)
    version = load(one)
    guest = one._wire
    stopped = [threads.submit(run, version, FOREVER, stall=600)]
    stopped.append(threads.submit(load, other, FOREVER, timeout=600))
    assert eventually(lambda: busy(pool) == 2)
    pool.cancel()
    assert [type(each.exception(PATIENCE)) for each in stopped] == [Cancelled] * 2
    for refused in (lambda: run(version, "1"), lambda: evaluate(pool, "1")):
        with pytest.raises(Cancelled):
            refused()
    pool.resume()
    assert value(version, "f()") == 1
    assert one._wire is guest


def test_abandoning_a_map_frees_its_sandboxes(pool):
    def inner(code):
        return list(pool.map(lambda each: evaluate(pool, each), [code]))

    results = pool.map(inner, ["1", FOREVER, FOREVER, FOREVER])
    assert next(results) == [1]
    assert eventually(lambda: busy(pool) == 2)
    results.close()
    with pool.quiet():
        assert evaluate(pool, "2") == 2


def test_ctrl_c_in_a_map_ends_its_jobs(pool, threads):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    main = threading.get_ident()
    threads.submit(
        lambda: eventually(lambda: busy(pool) == 2) and signal.pthread_kill(main, signal.SIGINT)
    )
    try:
        with pytest.raises(KeyboardInterrupt):
            list(pool.map(lambda code: evaluate(pool, code), [FOREVER] * 3))
    finally:
        signal.signal(signal.SIGINT, before)
    assert eventually(lambda: not busy(pool))
    assert evaluate(pool, "3") == 3


def test_no_job_of_any_pool_overlaps_a_timing(pool, root):
    span = "time.monotonic(), time.sleep(0.01) or time.monotonic()"

    def work(each):
        with each.sandbox() as box, load(box) as version:
            check = value(version, span)
            with each.quiet(), pool.quiet():
                first, last = value(version, span), evaluate(pool, span)
            return check, (first[0], last[1])

    with Pool(root, Options("none"), size=1) as second, ThreadPoolExecutor(3) as threads:
        checks, timings = zip(*threads.map(work, [pool, pool, second] * 2), strict=True)
    for timing in timings:
        others = {*checks, *timings} - {timing}
        assert all(end <= timing[0] or timing[1] <= start for start, end in others)


def test_refreshing_shows_edits_at_the_same_paths(pool, root):
    pool.refresh()
    versions = [load(box, "import table") for box in both(pool)]
    before = value(versions[0], "table.N, table.__file__")
    write(root, {"__pycache__/m.cpython-311.pyc": str(pool)})
    assert not pool.refresh()
    status = (root / "table.py").stat()
    write(root, {"table.py": f"N = {before[0] + 1}"})
    os.utime(root / "table.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert pool.refresh()
    for version in versions:
        assert value(version, "table.N, table.__file__") == (before[0] + 1, before[1])


def test_closing_stops_what_runs(root, threads):
    with Pool(root, Options("none"), size=3) as pool:
        running = [threads.submit(evaluate, pool, FOREVER) for _ in range(4)]
        assert eventually(lambda: all(pool._holders.values()) and busy(pool) == 3)
    assert [type(each.exception(PATIENCE)) for each in running] == [Cancelled] * 4


def test_options_give_variables_and_limit_an_import(root):
    variables = {"TZ": "EST5", "PYTHONOPTIMIZE": "1", "PYTHONHASHSEED": "random"}
    with Pool(root, Options("none", import_seconds=0.01, env=variables), size=1) as pool:
        with pytest.raises(LoadFailed, match=r"no progress for 0\.01 s"):
            load(pool.first, FOREVER)
        version = load(pool.first, timeout=PATIENCE)
        code = "time.timezone, __debug__, os.environ['PYTHONHASHSEED']"
        assert value(version, code) == (5 * 3600, False, "0")
        assert run(version, "1").end is End.DONE
