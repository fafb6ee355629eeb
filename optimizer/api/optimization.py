"""The main job: a model proposes changes, and the judge decides."""

import shlex
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from optimizer.api.deadline import within
from optimizer.api.profiling import find_program, required_workload
from optimizer.api.run import Run, refuse_to_apply_a_buffer, start_run
from optimizer.api.settings import DEFAULTS, Settings
from optimizer.api.workspace import Workspace, workspace_for
from optimizer.errors import BadInput, Unavailable
from optimizer.events import Candidate, Ended, Listener, Optimization, Proposal
from optimizer.judge.types import Assessment
from optimizer.model.types import Model, OutOfTime, Progress
from optimizer.refine.clock import Clock
from optimizer.refine.types import Attempt, Budget, LoopEvent, LoopFinished, StopRule
from optimizer.source.target import find_any_target, find_target
from optimizer.source.types import Target


class Optimizer:
    """Optimizes one target after another with the same model, which loads only once."""

    def __init__(
        self,
        settings: Settings = DEFAULTS,
        on_event: Listener | None = None,
        workspace: Workspace | None = None,
    ) -> None:
        self._settings, self._on_event, self._workspace = settings, on_event, workspace
        self._run: Run | None = None
        # For each file, the runs whose patches `optimize_on_top` has left unapplied.
        self._unapplied: dict[Path, list[Path]] = {}

    @cached_property
    def model(self) -> Model:
        from optimizer.model.choose import open_model

        return open_model(self._settings.model, self._settings.api_base, self._progress)

    def optimize(
        self, target: str, *, apply: bool = False, buffer: bytes | None = None
    ) -> Optimization:
        """`buffer` stands in for the target's file, as an editor holds it."""
        refuse_to_apply_a_buffer(apply, buffer)
        found = find_any_target(target, buffer)
        return self._optimize(found, self._settings, (), apply, one_file=buffer is not None)

    def optimize_program(self, *, apply: bool = False) -> Optimization:
        """Make the workload faster, by one patch to any of the working directory's project."""
        settings, began = self._settings, time.monotonic()
        folder = self._workspace.folder if self._workspace else Path.cwd()
        root = required_workload(settings, folder).project.root
        with workspace_for(root, settings, self._workspace) as space:
            clock = Clock(_budget(settings).max_time, within, began)
            with _first_steps(clock):
                target = find_program(settings, space)
            return self._optimize(target, settings, (), apply, workspace=space, began=began)

    def optimize_on_top(
        self, target: str, *, apply: bool = False, settings: Settings | None = None
    ) -> Optimization:
        """Work on the file as the earlier winners of this method leave it, applied or not, so
        that the last patch to a file is judged together with all the others. `settings` replace
        the optimizer's own for this target, but for the model."""
        from optimizer.record.layout import PATCHED

        found = find_target(target)
        below = self._unapplied.setdefault(found.path, [])
        notes: tuple[str, ...] = ()
        if below:
            found = find_target(target, (below[-1] / PATCHED).read_bytes())
            first = " && ".join(shlex.join(["optimize", "apply", str(run)]) for run in below)
            notes = (f"This was judged on top of an earlier patch, which goes first: {first}",)
        result = self._optimize(found, settings or self._settings, (), apply, notes, one_file=True)
        if result.best and not result.applied:
            below.append(result.run_dir)
        return result

    def resume(
        self, which: str | None = None, *, apply: bool = False, buffer: bytes | None = None
    ) -> Optimization:
        """Go on with a run, named by its id, its folder or its target. By default, the latest."""
        from optimizer.api.resumption import find_resumable

        refuse_to_apply_a_buffer(apply, buffer)
        resumable = find_resumable(which, self._settings, buffer)
        return self._optimize(*resumable, apply, one_file=buffer is not None)

    def _optimize(
        self,
        target: Target,
        settings: Settings,
        earlier: tuple[Attempt, ...],
        apply: bool,
        notes: tuple[str, ...] = (),
        *,
        one_file: bool = False,
        workspace: Workspace | None = None,
        began: float | None = None,
    ) -> Optimization:
        began, workspace = began or time.monotonic(), workspace or self._workspace
        if self.model.small and not target.is_function:
            raise BadInput(
                f"{self.model.name} rewrites one function at a time, and {target.label} is more.",
                "Name a function or a method, or a larger model with --model.",
            )
        with start_run("optimize", target, settings, self._on_event, workspace, earlier) as run:
            self._run = run
            clock = Clock(_budget(settings).max_time, within, began)
            with _first_steps(clock):
                judge = run.open_rounds()
            from optimizer.refine.loop import refine

            seed = run.started.criteria.seed
            loop = refine(
                target,
                self.model,
                judge,
                _budget(settings),
                seed=seed,
                earlier=earlier,
                mask=run.record.mask,
                clock=clock,
                one_file=one_file,
            )
            finished = _follow(loop, run)
            result = _result(run, finished, self.model.name, apply, notes)
            run.emit(Ended(result))
            return result

    def _progress(self, progress: Progress) -> None:
        if self._run:
            self._run.emit(progress)


def optimize(
    target: str,
    settings: Settings = DEFAULTS,
    *,
    apply: bool = False,
    buffer: bytes | None = None,
    on_event: Listener | None = None,
) -> Optimization:
    """Look for a faster rewrite of a function, `file.py::Class` or a whole `file.py`."""
    return Optimizer(settings, on_event).optimize(target, apply=apply, buffer=buffer)


def _budget(settings: Settings) -> Budget:
    max_time = settings.max_time or Budget.max_time
    return Budget(settings.rounds, max_time, settings.max_cost, settings.max_calls)


@contextmanager
def _first_steps(clock: Clock) -> Iterator[None]:
    try:
        with clock.limit():
            yield
    except OutOfTime:
        message = f"--max-time ({clock.max_time:g} s) ran out while the original was measured."
        raise Unavailable(message, "Raise it, or give a smaller workload.") from None


def _follow(loop: Generator[LoopEvent, None, None], run: Run) -> LoopFinished:
    event = next(loop)
    while not isinstance(event, LoopFinished):
        try:
            run.emit(event)
        except KeyboardInterrupt as interrupt:
            # It arrived out here, and only the loop knows the best result so far.
            event = loop.throw(interrupt)
        else:
            event = next(loop)
    return event


def _result(
    run: Run, finished: LoopFinished, model: str, apply: bool, notes: tuple[str, ...]
) -> Optimization:
    winner, lost = finished.winner, finished.error
    if lost and not winner:
        resume = "The rounds so far are kept: add --resume to go on." if finished.attempts else ""
        kind = BadInput if lost.exit_code == BadInput.exit_code else Unavailable
        raise kind(lost.message, f"{lost.hint} {resume}".strip())

    def fields_of(number: int, assessment: Assessment) -> dict[str, Any]:
        return run.candidate_fields(assessment, run.record.candidate_path(number))

    proposals = tuple(
        Proposal(
            round=attempt.round,
            move=attempt.move,
            summary=attempt.summary,
            claim=attempt.claim,
            usage=attempt.usage,
            judge_seconds=attempt.judge_seconds,
            **fields_of(attempt.round, attempt.assessment),
        )
        for attempt in finished.attempts
    )
    best = None
    if winner:
        best = winner.patch, Candidate(**fields_of(winner.round, winner.assessment))
    outcome, reason = _outcome(finished)
    return Optimization(
        model=model,
        outcome=outcome,
        reason=reason,
        speedup=winner.assessment.speedup if winner else None,
        summary=winner.summary if winner else "",
        confirmed=bool(winner and winner.confirmed),
        stop=finished.stop,
        candidates=proposals,
        usage=finished.usage,
        **run.result_fields(
            best, apply=apply, interrupted=finished.interrupted, notes=(*notes, *_notes(finished))
        ),
    )


def _outcome(finished: LoopFinished) -> tuple[Literal["improved", "unchanged", "unverified"], str]:
    if finished.winner:
        return "improved", finished.winner.assessment.reason
    if finished.stop.rule is StopRule.UNJUDGEABLE:
        return "unverified", finished.stop.reason
    if any(each.best for each in finished.attempts):
        return "unverified", "the run ended before its best was wholly judged; --resume goes on"
    if finished.attempts:
        return "unchanged", "no rewrite was shown to be both the same and faster"
    return "unchanged", finished.stop.reason


def _notes(finished: LoopFinished) -> Iterator[str]:
    if finished.winner and not finished.winner.confirmed:
        yield "The winner was checked and timed once, but not confirmed on fresh inputs."
    if finished.winner and finished.winner.is_trimmed:
        yield "Edits that gained nothing were dropped, and what is left was judged anew."
    if finished.interrupted and finished.attempts:
        yield "Add --resume to go on from here."
    if finished.error:
        yield f"{finished.error.message} {finished.error.hint}".strip()
