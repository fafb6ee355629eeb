"""A server's jobs. They run one at a time, so that none spoils another's timing."""

import asyncio
import contextvars
import logging
import math
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

from optimizer import api
from optimizer.api import BadInput, OptimizeError, Scan, Settings, Unavailable, Workspace
from optimizer.events import INTERRUPTED, Event, Listener, Review, Started, Verification
from optimizer.privacy.mask import Mask
from optimizer.refine.types import Baselined
from optimizer.report.terminal.progress import activity
from optimizer.servers.states import FileStates
from optimizer.source.project.roots import project_of
from optimizer.source.target import shown_path
from sandbox import Cancelled
from sandbox.scheduling import Cancellation
from sandbox.staging.environments import environment_of

T = TypeVar("T")

# How long a server that is ending waits for the job that it has cancelled.
_LAST_JOB_SECONDS = 1.0
_POLL_SECONDS = 0.05
_SANDBOX_LOG = logging.getLogger("sandbox")


class ServerJob(Generic[T]):
    """Its result raises only OptimizeError or Cancelled."""

    def __init__(self) -> None:
        self.future: Future[T] = Future()
        self.cancellation = Cancellation()
        self.activity = "waiting for an earlier job"
        self.rests_on: FileStates | None = None  # where the result is a verdict on them
        self.mask = Mask()
        self.mask.learn("\n".join(sys.argv))

    def on_event(self, event: Event) -> None:
        self.cancellation.check()
        if isinstance(event, Started):
            self.mask.read_near(event.path)
            self.mask.recorded = bool(event.criteria.tests or event.criteria.workload)
        self.mask.recorded |= isinstance(event, Baselined) and event.baseline.is_recorded
        self.activity = self.mask.text(activity(event)) or self.activity

    async def activities(self, deadline: float = math.inf) -> AsyncIterator[str]:
        """What it does, at each change, until it ends or the monotonic `deadline` comes."""
        last = ""
        while not self.future.done() and time.monotonic() < deadline:
            if self.activity != last:
                last = self.activity
                yield last
            await asyncio.sleep(_POLL_SECONDS)

    async def result(self) -> T:
        async for _ in self.activities():
            pass
        try:
            result = self.future.result()
            if self.rests_on and (path := await asyncio.to_thread(self.rests_on.first_edited)):
                raise BadInput(
                    f"{shown_path(path)} has been edited since the judging began, so there is no"
                    " verdict.",
                    "Verify again, and edit no file until the result has come.",
                )
            return result
        except OptimizeError as error:
            raise type(error)(*self.mask.shareable((error.message, error.hint))) from None

    @contextmanager
    def cancelled_with_caller(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.cancellation.set()
            raise


class _SandboxSteps(logging.Handler):
    """Shows the pulling and the building of an image as the job's activity."""

    def __init__(self, job: ServerJob[Any]) -> None:
        super().__init__()
        self._job = job

    def emit(self, record: logging.LogRecord) -> None:
        self._job.activity = record.getMessage().strip()


class Jobs:
    """For the project of the working directory. No sandbox starts before the first job."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._workspace: Workspace | None = None
        self._environment: Path | None = None
        self._optimizer: api.Optimizer | None = None
        self._listener: Listener = lambda event: None
        self._thread = ThreadPoolExecutor(1, "job")
        self._open: set[ServerJob[Any]] = set()

    @cached_property
    def root(self) -> Path:
        return project_of(Path.cwd()).root

    @property
    def workspace(self) -> Workspace:
        """For the job under way."""
        # An agent that meets a missing package may well make an environment, and try again.
        if (environment := environment_of(self.root)) != self._environment:
            self._close_workspace()
        self._environment = environment
        self._workspace = self._workspace or Workspace(self.root, self.settings, confined=True)
        return self._workspace

    def inside(self, path: str) -> str:
        """Raises BadInput unless the path, with its links followed, is the project's."""
        if "\0" in path or not Path(os.path.realpath(path)).is_relative_to(self.root):
            raise BadInput(f"{path} is outside {self.root}, and this server reads nothing else.")
        return path

    def submit(self, work: Callable[[ServerJob[T]], T]) -> ServerJob[T]:
        job = ServerJob[T]()
        self._open.add(job)
        job.future = self._thread.submit(contextvars.Context().run, self._run, work, job)
        return job

    def review(
        self,
        job: ServerJob[Any],
        of: str | tuple[Path, bytes],
        settings: Settings,
        *,
        timing: bool,
    ) -> Review:
        """Of the edits since a ref, or of a file's buffer."""
        job.rests_on = FileStates(self.root)
        ask = (
            partial(api.verify_since, of)
            if isinstance(of, str)
            else partial(api.verify_buffer, *of)
        )
        review = ask(
            _without_model(settings), timing=timing, on_event=job.on_event, workspace=self.workspace
        )
        job.mask.recorded = bool(review.criteria.tests or review.criteria.workload)
        for path in {each.target.partition("::")[0] for each in review.entry_points}:
            job.mask.read_near(Path(path))
        return review

    def verification(
        self, job: ServerJob[Any], target: str, code: bytes, settings: Settings, *, timing: bool
    ) -> Verification:
        self.inside(_file_of(target))
        job.rests_on = FileStates(self.root)
        return api.verify(
            target,
            [code],
            _without_model(settings),
            timing=timing,
            on_event=job.on_event,
            workspace=self.workspace,
        )

    def optimization(self, job: ServerJob[Any], target: str, buffer: bytes) -> api.Optimization:
        self.inside(_file_of(target))
        workspace = self.workspace
        # One for all jobs, so that the model loads once.
        self._optimizer = self._optimizer or api.Optimizer(
            self.settings, lambda event: self._listener(event), workspace
        )
        self._listener = job.on_event
        return self._optimizer.optimize(target, buffer=buffer)

    def scan(
        self,
        job: ServerJob[Any],
        paths: Iterable[str],
        settings: Settings,
        since: str | None = None,
    ) -> Scan:
        chosen = [self.inside(path) for path in paths]
        scan = api.scan(chosen, settings, api.ScanOptions(since=since), on_event=job.on_event)
        for finding in scan.findings:
            job.mask.read_near(finding.path)
        return scan

    @property
    def is_busy(self) -> bool:
        return bool(self._open)

    def cancel_all(self) -> None:
        for job in list(self._open):
            job.cancellation.set()

    def serve(self, protocol: Callable[[], None]) -> NoReturn:
        """Until the client hangs up or a signal comes. Then the process ends."""
        # A read of standard input cannot be interrupted, so the main thread must not be in one.
        listening = threading.Thread(target=protocol, name="protocol", daemon=True)
        code = 0
        try:
            listening.start()
            listening.join()
        except KeyboardInterrupt:
            code = INTERRUPTED.exit_code
        self.cancel_all()
        wait([job.future for job in list(self._open)], _LAST_JOB_SECONDS)
        self._close_workspace()
        # An ordinary exit would wait for that read, and for a model's reply.
        os._exit(code)

    def _run(self, work: Callable[[ServerJob[T]], T], job: ServerJob[T]) -> T:
        steps = _SandboxSteps(job)
        try:
            job.cancellation.cover()
            job.cancellation.check()
            job.activity = "starting"
            _SANDBOX_LOG.addHandler(steps)
            if Path.home().resolve().is_relative_to(self.root):
                raise BadInput(
                    f"The server was started in {self.root}, which is no project.",
                    "Give the project's folder as an argument in the client's set-up.",
                )
            self.inside(str(self.root / "pyproject.toml"))
            # Errors and changes come from anywhere in the project.
            job.mask.read_near(self.root / "__init__.py")
            return work(job)
        except Unavailable:
            # A sandbox that has failed to start is never tried again, and the cause may be mended.
            self._close_workspace()
            raise
        except (OptimizeError, Cancelled):
            raise
        except Exception as error:
            traceback.print_exc()
            raise Unavailable(
                f"optimize failed: {error!r}.", "The server's log says where."
            ) from error
        finally:
            _SANDBOX_LOG.removeHandler(steps)
            self._open.discard(job)

    def _close_workspace(self) -> None:
        workspace, self._workspace, self._optimizer = self._workspace, None, None
        if workspace:
            workspace.close()


def _file_of(target: str) -> str:
    path, separator, _ = target.partition("::")
    return path if separator else re.sub(r"(:\d+){1,2}$", "", target)


def _without_model(settings: Settings) -> Settings:
    """A server's model is there to optimize, and a verdict does not wait for it."""
    return replace(settings, model=None, api_base=None)
