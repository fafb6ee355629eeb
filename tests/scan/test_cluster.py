import signal
import subprocess
import venv
from contextlib import closing

import pytest

from optimizer.errors import BadInput
from optimizer.execution.cluster.client import checked_address
from tests.cli.project import ORIGINAL, RIGHT, TARGET
from tests.scan.cluster import Cluster, can_isolate, first_examined, wait_until
from tests.scan.repository import commit_all

# Less promising than slow.py, so it comes second.
HANGS = f"import time\ntime.sleep(600)\n{ORIGINAL.replace(': list[int]', '')}"
SCAN = ("scan", "--sandbox", "local", "--import-time", "10m")


@pytest.fixture
def cluster():
    if not can_isolate():
        pytest.skip("needs `unshare -n`, and so root")
    with closing(Cluster()) as started:
        yield started


def test_a_worker_that_is_killed_changes_no_finding(project, cluster):
    project.write("slow.py", f"from window import SIZE\n{ORIGINAL}")
    project.write("window.py", "SIZE = 1\n")
    project.write("twin.py", ORIGINAL)
    project.write("fine.py", ORIGINAL.replace("in unique", "in unique[-2:]"))
    project.write("absent.py", f"import nowhere\n{ORIGINAL}")
    cluster.start_scheduler()
    doomed, _ = cluster.start_worker("first"), cluster.start_worker("second")
    process = cluster.optimize(project, *SCAN)
    wait_until(lambda: cluster.sandboxes("first") or process.poll() is not None)
    doomed.kill()
    done = project.finish(process)
    result = done.documents[-1]["result"]
    found = {(each["target"], each["path"], each["line"]) for each in result["findings"]}
    assert found == {(TARGET, "slow.py", 8), ("twin.py::dedupe", "twin.py", 7)}
    assert (done.code, result["measured"]) == (1, 3)
    assert [each["target"] for each in result["skipped"]] == ["absent.py::dedupe"]
    assert not cluster.sandboxes("second")

    project.write("twin.py", RIGHT.replace("items)", "items: list[int])", 1))
    commit_all(project)
    project.write("twin.py", ORIGINAL)
    branch = project.finish(cluster.optimize(project, *SCAN, "--since", "main"))
    assert "growth" in {each["kind"] for each in branch.documents[-1]["result"]["findings"]}


def test_finished_work_is_kept_and_no_sandbox_is_left_however_a_scan_ends(project, cluster):
    project.write("hangs.py", HANGS)
    scheduler, _ = cluster.start_scheduler(), cluster.start_worker("worker")
    for number, cached in ((signal.SIGINT, False), (signal.SIGKILL, True)):
        process = cluster.optimize(project, *SCAN)
        assert first_examined(process)["cached"] is cached
        wait_until(lambda: cluster.sandboxes("worker"))
        process.send_signal(number)
        project.finish(process)
        wait_until(lambda: not cluster.sandboxes("worker"))

    process = cluster.optimize(project, *SCAN, "--fail-on", "none")
    wait_until(lambda: cluster.sandboxes("worker"))
    scheduler.kill()
    done = project.finish(process)
    result = done.documents[-1]["result"]
    assert (done.code, result["measured"], len(result["findings"])) == (3, 1, 1)
    assert "was lost" in result["notes"][-1]
    wait_until(lambda: not cluster.sandboxes("worker"))


def test_an_unfit_worker_is_named_over_tls(project, cluster):
    key, certificate, bare = (cluster.folder / name for name in ("key", "certificate", "bare"))
    request = ("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test")
    subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True)
    tls = ("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key)
    address = "tls://127.0.0.1:8786"

    def error(*options):
        done = project.finish(cluster.optimize(project, *SCAN, *options, address=address))
        return done.code, done.documents[-1]["error"]["message"]

    assert error() == (2, f"{address} needs certificates.")
    files = {"CA_FILE": certificate, "CLIENT__CERT": certificate, "CLIENT__KEY": key}
    project.env |= {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(f) for name, f in files.items()}
    cluster.start_scheduler(*tls)
    venv.create(bare, symlinks=True)
    nowhere = f"unix://{cluster.folder}/no-engine"
    cluster.start_worker("w", *tls, address=address, OPTIMIZE_PYTHON=bare, DOCKER_HOST=nowhere)
    code, message = error()
    assert code == 3
    assert "The worker tls://127.0.0.1:" in message
    assert "is missing there" in message
    code, message = error("--python", str(bare), "--sandbox", "docker")
    assert code == 3
    assert "cannot measure" in message
    assert "Docker" in message


def test_a_scheduler_that_is_not_there_is_an_error(project, cluster):
    done = project.finish(cluster.optimize(project, *SCAN))
    assert done.code == 3
    assert "No scheduler answers" in done.documents[-1]["error"]["message"]


@pytest.mark.parametrize("address", ["127.0.0.1:8786", "tcp://[::1]:1", "tls://far.invalid:1"])
def test_loopback_needs_no_tls(address):
    assert checked_address(address).endswith(address)


@pytest.mark.parametrize(
    "address", ["far.invalid:1", "tcp://127.0.0.1.invalid:1", "ws://127.0.0.1:1", "127.0.0.1", ":x"]
)
def test_any_other_address_is_refused(address):
    with pytest.raises(BadInput):
        checked_address(address)
