"""The user's side: connects, sends the project once, and says clearly when the cluster fails."""

import io
import ipaddress
import logging
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from distributed import Client, KilledWorker, Security

from optimizer.errors import BadInput, Unavailable
from optimizer.execution.cluster.remote import ProjectCopy, RemoveWithClient, run_on_worker
from optimizer.execution.environment import environment
from optimizer.execution.pool import Pool
from optimizer.execution.workers import WorkersDied
from sandbox import Options
from sandbox.staging.interpreter import find_interpreter
from sandbox.staging.snapshot import TreeSnapshot

T = TypeVar("T")
R = TypeVar("R")

# For the scheduler to answer, and for a worker to join or to be started again.
_ANSWER_SECONDS, _WORKER_SECONDS = 5, 30
_RECOUNT_SECONDS = 1.0
# One runs and one waits, so that no worker idles while a result travels.
_TASKS_PER_THREAD = 2
_KEPT = "What was measured is in the cache, so the same command goes on from there."


class ClusterWorkers:
    def __init__(self, address: str, root: Path, options: Options) -> None:
        self._address = address = checked_address(address)
        python = None if options.image else find_interpreter(root, options.python).executable
        copy = ProjectCopy(
            _archive(root), replace(options, python=python), environment(root, options)
        )
        # Dask logs a traceback for each failure that is reported here in a sentence.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._client = _connect(address)
        self._threads, self._counted, self._staffed = 0, 0.0, time.monotonic()
        try:
            with self._reporting():
                self._client.register_plugin(RemoveWithClient(self._client.id))
                self._client.register_plugin(copy, name=self._client.id)
        except BaseException:
            self.close()
            raise
        self._executor = self._client.get_executor(pure=False)

    @property
    def size(self) -> int:
        if (now := time.monotonic()) - self._counted > _RECOUNT_SECONDS:
            with self._reporting():
                threads = self._client.nthreads(callback_timeout=_ANSWER_SECONDS)
            self._threads, self._counted = sum(threads.values()), now
        if self._threads:
            self._staffed = now
        elif now - self._staffed > _WORKER_SECONDS:
            raise Unavailable(
                f"The scheduler at {self._address} has had no worker for {_WORKER_SECONDS} s.",
                f"Start one with `dask worker {self._address} --nthreads 1`.",
            )
        return _TASKS_PER_THREAD * self._threads

    def submit(self, work: Callable[[T, Pool], R], task: T) -> Future[R]:
        reported: Future[R] = Future()

        def report(done: Future[R]) -> None:
            try:
                with self._reporting():
                    reported.set_result(done.result())
            except Exception as error:
                # Whatever it is, it belongs to the thread that is waiting.
                reported.set_exception(error)

        with self._reporting():
            future = self._executor.submit(run_on_worker, self._client.id, work, task)
        future.add_done_callback(report)
        return reported

    def close(self) -> None:
        """Where this cannot reach the workers, the scheduler does, or they end with it."""
        with suppress(OSError, ValueError):
            if self._client.status == "running":
                remove = self._client.scheduler.unregister_worker_plugin
                self._client.sync(remove, name=self._client.id, callback_timeout=_ANSWER_SECONDS)
        with suppress(OSError):
            self._client.close(timeout=_ANSWER_SECONDS)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        lost = Unavailable(f"The scheduler at {self._address} was lost.", _KEPT)
        if self._client.status != "running":
            raise lost
        try:
            yield
        except (OSError, CancelledError) as error:
            raise lost from error
        except KilledWorker as error:
            raise WorkersDied from error
        except ImportError as error:
            hint = "Install the same optimize, with its `cluster` extra, on every machine."
            raise Unavailable(f"The cluster cannot run the tasks: {error}.", hint) from error


def checked_address(address: str) -> str:
    """A scheduler gets the project's source, and runs any code that it is sent."""
    hint = "Give tcp://127.0.0.1:PORT, or tls://HOST:PORT for another machine."
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host, port = parts.hostname, parts.port
    except ValueError as error:
        raise BadInput(f"--scheduler {address!r} is not an address: {error}.", hint) from error
    if parts.scheme not in ("tcp", "tls") or not host or not port or "@" in parts.netloc:
        raise BadInput(f"--scheduler {address!r} is not an address.", hint)
    if parts.scheme == "tcp" and not _is_loopback(host):
        raise BadInput(f"The scheduler at {host} is not on this machine, so it needs TLS.", hint)
    return f"{parts.scheme}://{parts.netloc}"


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _connect(address: str) -> Client:
    security = Security(require_encryption=address.startswith("tls://"))
    if security.require_encryption and not (security.tls_ca_file and security.tls_client_cert):
        raise BadInput(
            f"{address} needs certificates.",
            "Set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, and __CLIENT__CERT and __CLIENT__KEY "
            "in place of __CA_FILE likewise.",
        )
    try:
        return Client(address, security=security, timeout=_ANSWER_SECONDS, set_as_default=False)
    except OSError as error:
        cause = error.__cause__ or error
        raise Unavailable(
            f"No scheduler answers at {address}: {cause}", "Start one with `dask scheduler`."
        ) from error


def _archive(root: Path) -> bytes:
    """What a local sandbox would see, and so no more."""
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        TreeSnapshot(root, Path(folder), ()).update()
        with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as archive:
            archive.add(folder, ".")
    return content.getvalue()
