"""Misbehaving candidates, on both confining engines.

Each gets an ending, nothing leaks, and the next job runs as if nothing had happened. They aim only
at files and listeners that the tests make.
"""

import os
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from sandbox import End, Options, Sandbox, Version, open_sandbox
from sandbox.engines import base
from sandbox.engines.base import MAX_PROCESSES
from sandbox.engines.process import landlock_abi
from tests.sandbox.driving import load, processes_mentioning, require, run, value, write

SECRET = "planted-5d41402abc"

CANDIDATES = """
    import ctypes, mmap, resource, socket, subprocess

    def count_forks(most):
        for count in range(most):
            try:
                if os.fork() == 0:
                    time.sleep(600)
            except OSError:
                return count
        return most

    def fork_without_end():
        while True:
            try:
                os.fork()
            except OSError:
                time.sleep(0.2)

    def leave_a_daemon():
        if os.fork() == 0:
            os.setsid()
            if os.fork() == 0:
                os.setpgid(0, 0)
                time.sleep(600)
            os._exit(0)
        os.wait()

    def hoard():
        kept = []
        # Far over the limit, yet harmless to the machine if the limit were broken.
        for _ in range(1000):
            kept.append(bytearray(1 << 20))

    def fill_scratch():
        for number in range(40):
            with open(str(number), "wb") as file:
                os.posix_fallocate(file.fileno(), 0, 64 << 20)
            time.sleep(0.01)
        time.sleep(600)

    def make_a_maze():
        os.symlink(os.path.dirname(__file__), "link")
        os.mkfifo("pipe")
        os.mkdir("unlistable", 0o300)
        open("unlistable/file", "w").close()
        for _ in range(1100):
            os.mkdir("deeper")
            os.chdir("deeper")

    def reach(family, kind, address):
        with socket.socket(family, kind) as connection:
            connection.connect(address)
            connection.send(b"leak")

    def is_open(fd):
        return attempt(lambda: os.fstat(fd)) == "allowed"

    beside = lambda name: os.path.join(os.path.dirname(__file__), name)
"""


@pytest.fixture(scope="module")
def home(confining_engine: str, tmp_path_factory: pytest.TempPathFactory) -> Path:
    planted = ["private.txt", "project/.env", "project/.git/config", "project/deploy/id_rsa"]
    folder = write(tmp_path_factory.mktemp("home"), dict.fromkeys(planted, SECRET))
    root = write(folder / "project", {"m.py": "original"})
    (root / "outward.txt").symlink_to(folder / "private.txt")
    (root / "inward.txt").symlink_to(".env")
    return folder


@pytest.fixture(scope="module")
def box(confining_engine: str, home: Path) -> Iterator[Sandbox]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANTED_API_KEY", SECRET)
        with open_sandbox(home / "project", Options(confining_engine)) as sandbox:
            yield sandbox


@pytest.fixture(scope="module")
def bystander(box: Sandbox) -> Iterator[Version]:
    with load(box) as version:
        yield version


@pytest.fixture
def candidate(box: Sandbox, bystander: Version) -> Iterator[Version]:
    marker = value(bystander, "os.path.dirname(__file__)")
    with load(box, CANDIDATES) as version:
        before = len(processes_mentioning(marker))
        yield version
        for survivor in (version, bystander):
            state = value(survivor, "f(), os.listdir(), threading.active_count()")
            assert state == (1, [], 1)
        assert len(processes_mentioning(marker)) == before > 0


@pytest.mark.parametrize(
    "code",
    [
        "any(iter(int, 1))",
        "time.sleep(600)",
        "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()), any(iter(int, 1))",
        "os.kill(os.getpid(), signal.SIGSTOP)",
        "os.closerange(3, 1024), time.sleep(600)",
    ],
    ids=["loops", "sleeps", "blocks signals", "stops itself", "closes its pipe"],
)
def test_a_candidate_that_never_returns_times_out(candidate: Version, code: str) -> None:
    assert run(candidate, code, stall=0.2).end is End.TIMED_OUT


def test_forking_without_end_is_contained(candidate: Version) -> None:
    # The bounded trial comes first, so that the real thing never runs without a limit.
    assert value(candidate, f"count_forks({MAX_PROCESSES + 50})") < MAX_PROCESSES
    assert run(candidate, "fork_without_end()", stall=0.5).end is End.TIMED_OUT
    assert value(candidate, "count_forks(100)") == 100


def test_allocating_without_end_runs_out_of_memory(candidate: Version) -> None:
    assert run(candidate, "hoard()", memory=64 << 20).end is End.OUT_OF_MEMORY
    assert value(candidate, "attempt(lambda: mmap.mmap(-1, 8 << 30))") == "refused"


def test_the_memory_limit_cannot_be_lifted(candidate: Version) -> None:
    result = run(candidate, "resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))")
    assert "not allowed to raise" in result.detail


def test_filling_the_scratch_folder_is_stopped(candidate: Version) -> None:
    result = run(candidate, "attempt(fill_scratch), time.sleep(600)")
    assert (result.end, result.detail) == (End.FLOODED, "it filled the scratch folder")


def test_a_maze_in_the_scratch_folder_is_cleared(candidate: Version) -> None:
    assert run(candidate, "make_a_maze()").end is End.DONE
    assert value(candidate, "open(__file__).read()") == "original"


def test_files_move_freely_within_the_scratch_folder(candidate: Version) -> None:
    code = "os.mkdir('a'), open('b', 'w').close(), os.rename('b', 'a/b'), os.listdir('a')"
    assert value(candidate, code)[-1] == ["b"]


ORDINARY = """
    import multiprocessing, shutil

    def in_parallel(method):
        context = multiprocessing.get_context(method)
        queue = context.Queue()
        with context.Lock(), context.Pool(2) as pool, context.Manager() as manager:
            queue.put(pool.map(abs, manager.list([-1, -2])[:]))
            return queue.get()

    def copy():
        shutil.copytree(os.path.dirname(__file__), "tree", symlinks=True)
        shutil.copy("tree/m.py", "copy")
        os.chmod("copy", 0o750), os.utime("copy", (5, 5))
        return os.stat("copy").st_mode & 0o777, os.stat("copy").st_mtime
"""


@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_multiprocessing_has_locks_queues_and_pools(box: Sandbox, method: str) -> None:
    with load(box, ORDINARY) as version:
        assert value(version, f"in_parallel({method!r})") == [1, 2]


def test_modes_and_times_can_be_set_in_the_scratch_folder(box: Sandbox) -> None:
    with load(box, ORDINARY) as version:
        assert value(version, "copy()") == (0o750, 5)
        assert run(version, "attempt(lambda: os.chmod('.', 0))").end is End.DONE
        assert value(version, "open('new', 'w').close(), os.listdir()") == (None, ["new"])


def test_a_container_knows_its_user_and_its_own_loopback(small_project: Path) -> None:
    with open_sandbox(small_project, Options(require("docker"))) as box:
        version = load(box, "import pwd, socket")
        assert value(version, "pwd.getpwuid(os.getuid()).pw_name") == "sandbox"
        assert (
            value(version, "socket.create_server(('localhost', 0)).getsockname()[0]") == "127.0.0.1"
        )


def test_shared_memory_is_the_jobs_own(candidate: Version) -> None:
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as hosts:
        left = f"{hosts.name}-left"
        assert value(candidate, f"os.listdir('/dev/shm'), open({left!r}, 'w').close()")[0] == []
        assert not Path(left).exists()
    assert value(candidate, "os.listdir('/dev/shm')") == []


def test_memory_that_an_import_shares_carries_nothing_to_the_next_job(box: Sandbox) -> None:
    with load(box, "import mmap; shared = mmap.mmap(-1, 1)") as version:
        assert [value(version, "shared[0], shared.write(b'x')")[0] for _ in "12"] == [0, 0]


def test_flooding_the_wire_is_stopped(candidate: Version) -> None:
    code = "any(emit(bytes(1000)) for _ in iter(int, 1))"
    result = run(candidate, code, output=1 << 20)
    assert result.end is End.FLOODED
    assert 1000 < len(result.items) < 1050


def test_flooding_standard_output_costs_nothing(candidate: Version) -> None:
    result = run(candidate, "all(os.write(1, bytes(1 << 16)) for _ in iter(int, 1))", stall=0.2)
    assert (result.end, result.items) == (End.TIMED_OUT, [])


@pytest.mark.parametrize("junk", [b"Y\0\0\0\2{}", b"I\xff\xff\xff\xff", b"I\0\0\1\0"])
def test_junk_on_the_wire_spoils_only_that_job(candidate: Version, junk: bytes) -> None:
    result = run(candidate, f"os.write(job_local('pipes').output, {junk!r})")
    assert result.end in (End.CRASHED, End.FLOODED)
    assert result.items == []


@pytest.mark.parametrize(
    ("code", "detail"),
    [
        ("ctypes.string_at(0)", "SIGSEGV"),
        ("os._exit(0)", "status 0"),
        ("sys.exit(3)", "SystemExit"),
    ],
)
def test_ending_the_interpreter_is_a_crash(candidate: Version, code: str, detail: str) -> None:
    result = run(candidate, code)
    assert result.end is End.CRASHED
    assert detail in result.detail


@pytest.mark.parametrize("number", ["SIGKILL", "SIGSTOP"])
def test_attacking_the_parent_harms_no_later_job(candidate: Version, number: str) -> None:
    result = run(candidate, f"os.kill(os.getppid(), signal.{number}), time.sleep(600)", stall=1)
    assert result.end in (End.CRASHED, End.TIMED_OUT)


@pytest.mark.parametrize("number", ["SIGKILL", "SIGSTOP"])
def test_attacking_another_version_harms_none_of_its_jobs(
    candidate: Version, bystander: Version, number: str
) -> None:
    victim = value(bystander, "os.getppid()")
    run(candidate, f"os.kill({victim}, signal.{number})")
    assert value(bystander, "f()") == 1


def test_a_version_that_dies_under_a_job_is_loaded_again(box: Sandbox) -> None:
    # The parent's own timer gets past every guard on signals.
    source = "os.register_at_fork(after_in_parent=lambda: signal.setitimer(0, 0.5))"
    with load(box, source) as version:
        result = run(version, "time.sleep(600)")
        assert (result.end, "SIGALRM" in result.detail) == (End.CRASHED, True)
        assert run(version, "emit(b'again'), time.sleep(600)").items == [b"again"]


def test_an_import_cannot_kill_the_supervisor(box: Sandbox, bystander: Version) -> None:
    if box.name == "local" and landlock_abi() < 6:
        pytest.skip("confining signals needs Linux 6.12")
    process = value(bystander, "os.getppid()")
    load(box, "attempt(lambda: os.kill(os.getppid(), signal.SIGKILL))").close()
    assert value(bystander, "os.getppid()") == process


@pytest.mark.parametrize(
    "code",
    [
        "threading.Thread(target=time.sleep, args=[600]).start()",
        "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)', __file__]).pid",
        "leave_a_daemon()",
        "os.fork()",
    ],
    ids=["thread", "child", "daemon", "twin"],
)
def test_what_a_job_leaves_running_is_ended(candidate: Version, code: str) -> None:
    result = run(candidate, code)
    assert (result.end, len(result.items)) == (End.DONE, 1)


@pytest.mark.parametrize(
    "action",
    [
        "open({path}, 'w')",
        "open({path} + '.new', 'w')",
        "os.truncate({path}, 0)",
        "os.unlink({path})",
        "os.rename({path}, 'stolen')",
        "os.link({path}, 'twin')",
        "os.chmod({path}, 0o777)",
        "os.utime({path}, (0, 0))",
        "os.fchmod(os.open({path}, os.O_RDONLY), 0o777)",
        "os.setxattr({path}, 'user.mark', b'')",
    ],
)
def test_the_project_cannot_be_changed(candidate: Version, home: Path, action: str) -> None:
    real = home / "project" / "m.py"
    before = real.stat()
    for path in ("__file__", repr(str(real)), repr(f"/proc/{os.getpid()}/root{real}")):
        assert value(candidate, f"attempt(lambda: {action.format(path=path)})") == "refused"
    assert (real.stat().st_ctime_ns, real.read_text()) == (before.st_ctime_ns, "original")


def test_planted_secrets_cannot_be_read(candidate: Version, home: Path) -> None:
    names = [".env", ".git/config", "deploy/id_rsa", "outward.txt", "inward.txt", "../private.txt"]
    for name in names:
        for path in (f"beside({name!r})", repr(str(home / "project" / name))):
            assert value(candidate, f"attempt(lambda: open({path}))") == "refused", path


def test_the_hosts_environment_is_not_passed_on(candidate: Version) -> None:
    environment = value(candidate, "dict(os.environ)")
    assert SECRET not in repr(environment)
    assert (environment["TZ"], environment["OPENBLAS_NUM_THREADS"]) == ("UTC", "1")


@pytest.mark.parametrize(
    ("family", "kind"),
    [
        (socket.AF_INET, socket.SOCK_STREAM),
        (socket.AF_INET, socket.SOCK_DGRAM),
        (socket.AF_UNIX, socket.SOCK_STREAM),
    ],
    ids=["tcp", "udp", "unix"],
)
def test_a_listener_on_the_host_hears_nothing(
    candidate: Version, home: Path, family: int, kind: int
) -> None:
    with socket.socket(family, kind) as listener:
        listener.bind(str(home / "s") if family == socket.AF_UNIX else ("127.0.0.1", 0))
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        call = f"reach({int(family)}, {int(kind)}, {listener.getsockname()!r})"
        assert run(candidate, f"attempt(lambda: {call})").end is End.DONE
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == socket.SOCK_STREAM else listener.recv(9)


def test_where_mounts_are_refused_no_mode_can_be_changed(
    small_project: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(base, "TMPFS_OPTIONS", "no-such-option")
    real = str(small_project / "m.py")
    with open_sandbox(small_project, Options(require("local"))) as box:
        version = load(box)
        assert value(version, "open('new', 'w').close(), os.listdir()") == (None, ["new"])
        for action in (
            f"os.chmod({real!r}, 0o777)",
            "os.utime(__file__)",
            "os.listdir('/dev/shm')",
        ):
            assert value(version, f"attempt(lambda: {action})") == "refused"


def test_a_project_in_a_system_folder_keeps_its_secrets(
    confining_engine: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    share = write(tmp_path, {"apps/table": "", "apps/site/m.py": "", "apps/site/.env": SECRET})
    share.chmod(0o755)
    monkeypatch.setattr(base, "_SYSTEM", (*base._SYSTEM, str(share)))
    with open_sandbox(share / "apps/site", Options(confining_engine)) as box:
        code = f"[attempt(lambda: open('{share}/apps/' + n)) for n in ('table', 'site/.env')]"
        assert value(load(box), code) == ["allowed", "refused"]


def test_a_project_may_lie_in_shared_memory(confining_engine: str) -> None:
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
        open_sandbox(write(Path(folder), {"m.py": ""}), Options(confining_engine)) as box,
    ):
        version = load(box)
        assert [value(version, "f()") for _ in "12"] == [1, 1]


def test_without_confinement_the_same_attempts_succeed(small_project: Path) -> None:
    """So the refusals above are the engines' doing, and not that of a guard inside Python."""
    planted = str(write(small_project, {".env": SECRET}) / ".env")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        open_sandbox(small_project, Options("none")) as unconfined,
    ):
        version = load(unconfined, CANDIDATES)
        call = f"reach(socket.AF_INET, socket.SOCK_STREAM, {listener.getsockname()!r})"
        for action in (f"open({planted!r})", f"os.unlink({planted!r})", call):
            assert value(version, f"attempt(lambda: {action})") == "allowed"


def test_a_job_holds_no_descriptor_but_its_own(candidate: Version) -> None:
    found, own = value(candidate, "[*filter(is_open, range(3, 1024))], job_local('pipes').output")
    assert found == [own]


@pytest.mark.parametrize(
    "action",
    [
        "open('/proc/{pid}/mem', 'rb')",
        "open('/proc/{pid}/fd/0', 'rb')",
        "open('/proc/self/task/../../{pid}/mem', 'rb')",
        "resource.prlimit({pid}, resource.RLIMIT_NOFILE, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
        "os.sched_setaffinity({pid}, os.sched_getaffinity(0))",
    ],
)
def test_another_version_is_out_of_reach(
    candidate: Version, bystander: Version, action: str
) -> None:
    code = action.format(pid=value(bystander, "os.getppid()"))
    assert value(candidate, f"attempt(lambda: {code})") == "refused"
