"""What `optimize` and `verify` share: one target's sandbox, judge, record and events."""

import shlex
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from optimizer.api.application import apply_own
from optimizer.api.scoping import entry_criteria
from optimizer.api.settings import Settings, resolve
from optimizer.api.workspace import Workspace, sandbox_errors, workspace_for
from optimizer.errors import BadInput, OptimizeError, Unavailable
from optimizer.events import (
    INTERRUPTED,
    Candidate,
    Event,
    Failed,
    Judging,
    Listener,
    Started,
)
from optimizer.judge.scope import Scope
from optimizer.judge.types import Assessment, BaselineReport, Criteria
from optimizer.record.encoding import relative
from optimizer.refine.types import Attempt, Failure, StageChanged
from optimizer.source.change.diff import text_edits
from optimizer.source.types import Patch, Target

if TYPE_CHECKING:
    from optimizer.judge.judge import Judge
    from optimizer.judge.rounds.judges import ChangeJudge


class Run:
    def __init__(
        self,
        job: Literal["optimize", "verify"],
        target: Target,
        settings: Settings,
        workspace: Workspace,
        on_event: Listener | None,
    ) -> None:
        self._began = time.monotonic()
        # The sandbox starts in the background during these imports. Its name waits for it.
        import optimizer.judge.judge  # noqa: F401
        from optimizer.record.writer import Record
        from optimizer.report.files.reports import reports

        self._target, self._settings, self.workspace = target, settings, workspace
        self._on_event = on_event
        self._applied = False
        # A model reports its progress from other threads.
        self._lock = threading.RLock()
        sandbox = workspace.pool.first
        function = target if target.is_function else None
        resolved, engine = (
            resolve(settings, workspace.root, workspace.folder, function),
            sandbox.name,
        )
        self.record = Record(settings.report_dir, job, target, reports, workspace.copied_at)
        self.started = Started(
            job=job,
            version=version("grounded-optimizer"),
            target=target.label,
            path=relative(target.path),
            line=target.first_line,
            code="\n".join(target.text.split("\n")[target.first_line - 1 : target.last_line]),
            sandbox=engine,
            model=settings.model if job == "optimize" else None,
            run_dir=self.record.folder,
            criteria=resolved.criteria,
            project_settings=resolved.from_project,
            notes=(*sandbox.notes, *resolved.notes),
        )

    def emit(self, event: Event) -> None:
        with self._lock:
            try:
                self.record.write(event)
            except Unavailable as error:
                if not self._applied:
                    raise
                done = f"The patch was applied to {self.started.path}."
                raise Unavailable(f"{error.message} {done}", error.hint) from error
            if self._on_event:
                self._on_event(event)

    def open_judge(self) -> tuple["Judge", BaselineReport]:
        judge = self.open_rounds()
        return self.workspace.judge(self._scope), judge.baseline

    def open_rounds(self) -> "Judge | ChangeJudge":
        """The judge as the loop sees it, with its baseline taken."""
        from optimizer.judge.rounds.judges import ChangeJudge, WorkloadJudge

        self.emit(StageChanged("baseline"))
        scope, plain = self._scope, self.workspace.judge(self._scope)
        kind = WorkloadJudge if scope.criteria.workload else ChangeJudge
        judge = plain if scope.target else kind(scope, plain)
        self.record.mask.recorded |= judge.baseline.is_recorded
        return judge

    @property
    def _scope(self) -> Scope:
        target, space, criteria = self._target, self.workspace, self.started.criteria
        of_entry = partial(entry_criteria, self._settings, criteria, space.folder)
        return Scope(
            space.pool,
            target.project,
            target.original,
            criteria,
            space.folder,
            target if target.is_function else None,
            lambda step: self.emit(Judging(step)),
            None if target.is_function else of_entry,
        )

    def candidate_fields(self, assessment: Assessment, path: Path) -> dict[str, Any]:
        command = self._accept_command(path, assessment.near_miss) if assessment.near_miss else None
        measured = {field.name: getattr(assessment, field.name) for field in fields(Assessment)}
        return {**measured, "path": path, "accept_command": command}

    def result_fields(
        self,
        winner: tuple[Patch, Candidate] | None,
        *,
        apply: bool,
        interrupted: bool,
        notes: tuple[str, ...] = (),
    ) -> dict[str, Any]:
        """Record the winner, apply it if asked to, and give the fields of `Result`."""
        from optimizer.record.writer import read_diff
        from optimizer.source.analysis.context import bypassed

        patch, best = winner or (None, None)
        if patch:
            self.record.save_winner(patch)
            notes += bypassed(patch) if self._target.is_function else ()
            # Whoever stops a run does not expect it to go on and change a file.
            if apply and not interrupted:
                self._apply()
                self._applied = True
        started, root = self.started, self._target.project.root
        return {
            "target": started.target,
            "path": started.path,
            "line": started.line,
            "sandbox": started.sandbox,
            "run_dir": started.run_dir,
            "criteria": started.criteria,
            "project_settings": started.project_settings,
            "notes": (*started.notes, *notes),
            "interrupted": interrupted,
            "seconds": time.monotonic() - self._began,
            "best": best,
            "diff": read_diff(self.record.folder) if patch else "",
            "edits": text_edits(patch) if patch else (),
            "unused": patch.unused if patch else (),
            "applied": self._applied,
            "paths": tuple(relative(root / path) for path in patch.paths) if patch else (),
        }

    def _apply(self) -> None:
        try:
            apply_own([self.record.folder])
        except BadInput as error:
            later = shlex.join(["optimize", "apply", str(self.record.folder)])
            hint = error.hint or f"The verified rewrite is kept: {later}"
            raise BadInput(error.message, hint) from error

    def _accept_command(self, path: Path, kinds: tuple[str, ...]) -> str:
        criteria, settings = self.started.criteria, self._settings
        chosen = (
            ("--seed", criteria.seed, Criteria.seed),
            ("--float-tolerance", criteria.float_tolerance, Criteria.float_tolerance),
            ("--min-speedup", criteria.min_speedup, Criteria.min_speedup),
            ("--tests", criteria.tests, Criteria.tests if criteria.find_tests else None),
            ("--workload", criteria.workload, Criteria.workload),
            ("--setup", criteria.setup, Criteria.setup),
            ("--sandbox", settings.sandbox, Settings.sandbox),
            ("--python", settings.python, None),
            ("--image", settings.image, None),
        )
        options = [
            ("--candidate", path),
            *(("--allow", kind) for kind in dict.fromkeys((*criteria.allow, *kinds))),
            *(("--example", example) for example in criteria.examples),
            *(("--assume", assumption) for assumption in criteria.assume),
            *(("--env", each) for each in settings.env),
            *((flag, value) for flag, value, default in chosen if value != default),
        ]
        words = [str(word) for option in options for word in option]
        target = self._target.label if self._target.qualname else str(self.started.path)
        return shlex.join(["optimize", "verify", target, *words, "--apply"])


@contextmanager
def start_run(
    job: Literal["optimize", "verify"],
    target: Target,
    settings: Settings,
    on_event: Listener | None,
    workspace: Workspace | None,
    earlier: tuple[Attempt, ...] = (),
) -> Iterator[Run]:
    with workspace_for(target.project.root, settings, workspace) as space:
        run = Run(job, target, settings, space, on_event)
        run.record.save_earlier(earlier)
        try:
            with sandbox_errors():
                run.emit(run.started)
                yield run
        except (OptimizeError, KeyboardInterrupt) as error:
            # With no room for this line, the first failure is still the one to report.
            with suppress(Unavailable):
                run.record.write(Failed(failure_of(error), target.label))
            raise


def failure_of(error: OptimizeError | KeyboardInterrupt) -> Failure:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    return Failure(error.message, error.hint, error.exit_code)


def refuse_to_apply_a_buffer(apply: bool, buffer: bytes | None) -> None:
    if apply and buffer is not None:
        raise BadInput(
            "--apply cannot be used with --stdin: the file on disk is not what would be judged.",
            "Make the result's `edits` in the buffer, or save the file first.",
        )
