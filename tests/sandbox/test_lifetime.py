"""Nothing outlives a sandbox or its host, and a sandbox outlives most things."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import docker
import pytest

from sandbox import End, Options, SandboxError, engines, open_sandbox, probe
from sandbox.engines import process
from tests.sandbox.driving import (
    containers_under,
    eventually,
    load,
    processes_mentioning,
    require,
    run,
    spec_for,
    value,
)

HOST = f"""
import pathlib, sys, time
from sandbox import *
from sandbox.guest.protocol.calls import Load

box = open_sandbox(pathlib.Path(sys.argv[1]), Options(sys.argv[2]))
if sys.argv[3] != "starting":
    version = box.load({spec_for()!r})
if sys.argv[3] == "running":
    version.run({{"code": "os.fork(), os.setsid(), time.sleep(600)"}}, stall=600)
print(flush=True)
time.sleep(600)
"""


@pytest.fixture
def stages(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The temporary folder of every sandbox that the test opens."""
    folder = tmp_path / "stages"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def guests(stages: Path) -> list[int]:
    """Every process on the host or in a container that was started for this test's sandboxes."""
    return processes_mentioning(f"{stages.parent}/")


def leftovers(stages: Path) -> list[object]:
    return [*stages.iterdir(), *guests(stages), *containers_under(stages)]


@contextmanager
def host_process(*arguments: object) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-c", HOST, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as host:
        try:
            yield host
        finally:
            host.kill()


def test_closing_leaves_nothing(any_engine: str, small_project: Path, stages: Path) -> None:
    with open_sandbox(small_project, Options(any_engine)) as box:
        version = load(box)
        assert leftovers(stages)
    assert leftovers(stages) == []
    with pytest.raises(SandboxError, match="closed"):
        run(version, "f()")


def test_closing_before_it_has_started_leaves_nothing(
    confining_engine: str, small_project: Path, stages: Path
) -> None:
    others = set(threading.enumerate())
    open_sandbox(small_project, Options(confining_engine)).close()
    assert eventually(lambda: set(threading.enumerate()) <= others)
    assert leftovers(stages) == []


@pytest.mark.parametrize("moment", ["starting", "idle", "running"])
def test_killing_the_host_leaves_nothing(
    confining_engine: str, small_project: Path, stages: Path, moment: str
) -> None:
    with host_process(small_project, confining_engine, moment) as host:
        if moment == "starting":
            has_begun = containers_under if confining_engine == "docker" else os.listdir
            assert eventually(lambda: has_begun(stages))
        elif moment == "idle":
            assert host.stdout and host.stdout.readline()
        else:
            # The host, the cleanup process, the supervisor, the version, the job, its child.
            everyone = 6 + (confining_engine == "local")
            assert eventually(lambda: len(guests(stages)) >= everyone)
    assert eventually(lambda: not leftovers(stages)), leftovers(stages)


def test_a_job_goes_on_after_the_guest_is_killed(
    confining_engine: str, small_project: Path, stages: Path
) -> None:
    with open_sandbox(small_project, Options(confining_engine)) as box:
        first, second = load(box, "n = 1"), load(box, "n = 2")
        if confining_engine == "docker":
            with closing(docker.from_env()) as client:
                client.api.kill(*containers_under(stages))
        else:
            status = Path(f"/proc/{value(first, 'os.getppid()')}/status").read_text()
            supervisor = int(status.partition("PPid:")[2].split()[0])
            assert supervisor in guests(stages)
            os.kill(supervisor, signal.SIGKILL)
        assert (value(first, "n"), value(second, "n")) == (1, 2)
    assert leftovers(stages) == []


@pytest.fixture
def ctrl_c_raises() -> Iterator[None]:
    """A shell's background job starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_ends_the_job_and_leaves_the_sandbox_usable(
    confining_engine: str, small_project: Path, stages: Path
) -> None:
    with open_sandbox(small_project, Options(confining_engine)) as box, load(box) as version:
        idle = set(guests(stages))
        main = threading.get_ident()

        def press_ctrl_c() -> None:
            eventually(lambda: set(guests(stages)) - idle)
            signal.pthread_kill(main, signal.SIGINT)

        threading.Thread(target=press_ctrl_c).start()
        with pytest.raises(KeyboardInterrupt):
            run(version, "time.sleep(600)", stall=600)
        assert run(version, "f()").end is End.DONE
        assert len(guests(stages)) == len(idle)
    assert leftovers(stages) == []


def test_two_sandboxes_share_a_project(confining_engine: str, small_project: Path) -> None:
    options = Options(confining_engine)
    with open_sandbox(small_project, options) as kept:
        with open_sandbox(small_project, options) as closed:
            assert value(load(closed), "f()") == 1
        assert value(load(kept), "f()") == 1


def test_a_disk_with_no_room_is_one_clear_error(small_project: Path, stages: Path) -> None:
    (small_project / "large.txt").write_bytes(bytes(2 << 20))
    script = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20,) * 2)\n{HOST}"
    command = [sys.executable, "-c", script, str(small_project), "none", "idle"]
    last_line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "SandboxError: the sandbox could not be set up" in last_line
    assert eventually(lambda: not any(stages.iterdir()))


@pytest.fixture
def no_docker(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")


def test_auto_takes_docker_where_it_answers(small_project: Path) -> None:
    require("docker")
    with open_sandbox(small_project, Options()) as box:
        assert box.name == "docker"


@pytest.mark.usefixtures("no_docker")
def test_auto_takes_local_where_docker_does_not_answer(small_project: Path) -> None:
    require("local")
    with open_sandbox(small_project, Options()) as box:
        assert box.name == "local"


@pytest.mark.usefixtures("no_docker")
def test_auto_never_runs_unconfined(small_project: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(process, "landlock_abi", lambda: 3)
    with open_sandbox(small_project, Options()) as box, pytest.raises(SandboxError) as raised:
        load(box)
    assert "no Docker engine answers" in raised.value.message
    assert "--sandbox none" in raised.value.hint


def test_an_older_kernel_has_its_missing_guards_named(
    small_project: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    require("local")
    monkeypatch.setattr(process, "landlock_abi", lambda: 5)
    with open_sandbox(small_project, Options("local")) as box:
        assert any("signals" in note for note in box.notes)


@pytest.mark.usefixtures("no_docker")
def test_probing_says_what_works_and_how_to_fix_the_rest() -> None:
    require("local")
    in_docker, locally = probe(Options())
    assert (in_docker.engine, in_docker.works) == ("docker", False)
    assert "Start Docker" in in_docker.fix
    assert (locally.engine, locally.works) == ("local", True)


@pytest.mark.usefixtures("no_docker")
@pytest.mark.parametrize("engine", ["auto", "local", "none"])
def test_on_windows_no_hint_names_an_engine_that_it_refuses(
    small_project: Path, monkeypatch: pytest.MonkeyPatch, engine: str
) -> None:
    for module in (engines, process):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    with open_sandbox(small_project, Options(engine)) as box, pytest.raises(SandboxError) as raised:
        load(box)
    assert "Start Docker" in raised.value.hint
    assert "--sandbox" not in raised.value.hint
