"""What every engine promises about versions and their jobs."""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from sandbox import End, LoadFailed, Options, Sandbox, open_sandbox
from tests.sandbox.driving import load, run, value, write

FILES = {
    "m.py": "",
    "sandbox.py": "OWNER = 'the project'\n",
    "server.py": "OWNER = 'the project'\n",
    "counter.py": "def origin():\n    return 'compiled from the file'\n",
    "data/words.txt": "one two",
}


@pytest.fixture(scope="module")
def box(any_engine: str, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Sandbox]:
    root = write(tmp_path_factory.mktemp("a projéct"), FILES)
    with open_sandbox(root, Options(any_engine)) as sandbox:
        yield sandbox


def test_it_names_its_engine_and_interpreter(box: Sandbox, any_engine: str) -> None:
    assert box.name == any_engine
    with load(box) as version:
        assert box.python_version == value(version, "'%d.%d.%d' % sys.version_info[:3]")


def test_a_job_sees_the_project_and_its_data(box: Sandbox) -> None:
    with load(box, "from pathlib import Path") as version:
        assert value(version, "(Path(__file__).parent / 'data/words.txt').read_text()") == "one two"


def test_the_guest_hides_none_of_the_projects_modules(box: Sandbox) -> None:
    with load(box, "import sandbox, server") as version:
        assert value(version, "sandbox.OWNER, server.OWNER") == ("the project", "the project")
        assert value(version, "'pytest_benchmark' in sys.modules") is False


def test_a_job_changes_nothing_for_the_next(box: Sandbox) -> None:
    with load(box, "seen = []") as version:
        run(version, "seen.append(1), os.makedirs('a/b'), open('a/b/c', 'w'), os.chdir('a')")
        assert value(version, "seen, os.listdir()") == ([], [])


def test_every_version_has_the_same_scratch_folder_as_home(box: Sandbox) -> None:
    places = "os.getcwd(), os.environ['HOME'], __import__('tempfile').gettempdir()"
    with load(box) as first, load(box, hash_seed=3) as second:
        assert len({*value(first, places), *value(second, places)}) == 1


def test_thirty_versions_live_side_by_side(box: Sandbox) -> None:
    with ExitStack() as stack:
        versions = [stack.enter_context(load(box, f"n = {n}")) for n in range(30)]
        assert [value(version, "n") for version in versions[::-1]] == list(range(30))[::-1]


def test_threads_take_turns(box: Sandbox) -> None:
    with load(box) as version, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: value(version, f"{n} * 2"), range(20))) == [*range(0, 40, 2)]


@pytest.mark.parametrize("seed", [0, 7])
def test_a_version_has_the_hash_seed_asked_for(box: Sandbox, seed: int) -> None:
    command = [sys.executable, "-S", "-c", "print(hash('a'))"]
    expected = int(subprocess.check_output(command, env={"PYTHONHASHSEED": str(seed)}))
    with load(box, hash_seed=seed) as version:
        assert value(version, "hash('a')") == expected


def test_a_large_job_and_many_items_arrive_whole(box: Sandbox) -> None:
    code = "[emit(b'%d' % n * 100) for n in range(5000)] and len(job_local('job')['pad'])"
    with load(box) as version:
        result = version.run({"code": code, "pad": "x" * 20_000_000}, stall=60)
    assert result.items == [*(b"%d" % n * 100 for n in range(5000)), b'"20000000"']


def test_each_item_gives_the_job_more_time(box: Sandbox) -> None:
    with load(box) as version:
        result = run(version, "[(emit(b''), time.sleep(0.05)) for _ in range(24)]", stall=1)
    assert (result.end, len(result.items)) == (End.DONE, 25)


def test_items_survive_the_death_of_their_job(box: Sandbox) -> None:
    with load(box) as version:
        result = run(version, "emit(b'early'), os.abort()")
    assert (result.items, result.end) == ([b"early"], End.CRASHED)
    assert "SIGABRT" in result.detail


def test_the_outer_clocks_cover_the_job(box: Sandbox) -> None:
    source = """
        def work():
            while sum(os.times()[:2]) < 0.06:
                pass
            time.sleep(0.05)
    """
    with load(box, source) as version:
        result = run(version, "work()")
    assert result.cpu >= 0.045
    assert result.wall >= 0.095


def test_the_profiling_timer_is_a_time_out(box: Sandbox) -> None:
    with load(box) as version:
        result = run(version, "signal.setitimer(signal.ITIMER_PROF, 0.01), any(iter(int, 1))")
    assert result.end is End.TIMED_OUT


def test_an_exception_comes_with_its_traceback(box: Sandbox) -> None:
    with load(box) as version:
        result = run(version, "1 / 0")
    assert result.end is End.CRASHED
    assert "Traceback" in result.detail
    assert "ZeroDivisionError" in result.detail


def test_user_code_sees_a_memory_error_at_the_limit(box: Sandbox) -> None:
    source = """
        def fits(megabytes):
            try:
                return bool(bytes(megabytes << 20))
            except MemoryError:
                return False
    """
    with load(box, source) as version:
        assert value(version, "fits(40), fits(90)", memory=64 << 20) == (True, False)


def test_the_standard_streams_lead_nowhere(box: Sandbox) -> None:
    with load(box, "os.write(1, b'noise at import')") as version:
        assert value(version, "os.write(1, b'I'), os.write(2, b'F'), os.read(0, 9)") == (1, 1, b"")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("raise ValueError('no config')", "no config"),
        ("os._exit(4)", "status 4"),
        ("os.abort()", "SIGABRT"),
    ],
)
def test_a_failed_import_says_why(box: Sandbox, source: str, message: str) -> None:
    with pytest.raises(LoadFailed, match=message):
        load(box, source)
    with load(box) as version:
        assert value(version, "f()") == 1


def test_an_import_that_hangs_is_stopped(box: Sandbox) -> None:
    with pytest.raises(LoadFailed, match="no progress"):
        load(box, "time.sleep(600)", timeout=0.2)


def test_a_thread_started_at_import_serves_every_job(box: Sandbox) -> None:
    source = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        pool.submit(f).result()
        seen = []
    """
    with load(box, source) as version:
        for _ in range(2):
            assert value(version, "seen.append(pool.submit(f).result()) or seen") == [1]
        assert run(version, "time.sleep(600)", stall=0.1).end is End.TIMED_OUT
        assert value(version, "seen") == []


def test_a_process_started_at_import_serves_every_job(box: Sandbox) -> None:
    source = """
        ours, theirs = os.pipe()
        if os.fork() == 0:
            os.write(theirs, b"ready")
            time.sleep(600)
    """
    with load(box, source) as version:
        assert [value(version, "os.read(ours, 5)") for _ in range(2)] == [b"ready"] * 2


def test_a_module_is_compiled_for_the_first_version_only(box: Sandbox) -> None:
    source = """
        compiled = []
        sys.addaudithook(lambda event, args: event == "compile" and compiled.append(str(args[1])))
        import counter
    """
    question = "sum(name.endswith('counter.py') for name in compiled), counter.origin()"
    for seed, times in ((0, 1), (0, 0), (5, 0)):
        with load(box, source, hash_seed=seed) as version:
            assert value(version, question) == (times, "compiled from the file")


def test_a_job_starts_on_a_shallow_stack(box: Sandbox) -> None:
    with load(box, "import traceback") as version:
        names = value(version, "[frame.name for frame in traceback.extract_stack()]")
    assert names[:2] == ["<module>", "run_job"]
