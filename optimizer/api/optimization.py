"""The main job: a model proposes rewrites of a function, and the judge decides."""

import shlex
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, Literal

from optimizer.api.run import Run, refuse_to_apply_a_buffer, start_run
from optimizer.api.settings import DEFAULTS, Settings
from optimizer.api.workspace import Workspace
from optimizer.errors import BadInput, Unavailable
from optimizer.events import Candidate, Ended, Listener, Optimization, Proposal
from optimizer.judge.types import Assessment
from optimizer.model.types import Model, Progress
from optimizer.refine.types import Attempt, Budget, Finished, LoopEvent, StopRule
from optimizer.source.target import find_target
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
        self._model: Model | None = None
        self._run: Run | None = None
        # For each file, the runs whose patches `optimize_on_top` has left unapplied.
        self._unapplied: dict[Path, list[Path]] = {}

    def optimize(
        self, target: str, *, apply: bool = False, buffer: bytes | None = None
    ) -> Optimization:
        """`buffer` stands in for the target's file, as an editor holds it."""
        refuse_to_apply_a_buffer(apply, buffer)
        return self._optimize(find_target(target, buffer), self._settings, (), apply)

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
        result = self._optimize(found, settings or self._settings, (), apply, notes)
        if result.best and not result.applied:
            below.append(result.run_dir)
        return result

    def resume(
        self, which: str | None = None, *, apply: bool = False, buffer: bytes | None = None
    ) -> Optimization:
        """Go on with a run, named by its id, its folder or its target. By default, the latest."""
        from optimizer.api.resumption import find_resumable

        refuse_to_apply_a_buffer(apply, buffer)
        return self._optimize(*find_resumable(which, self._settings, buffer), apply)

    def _optimize(
        self,
        target: Target,
        settings: Settings,
        earlier: tuple[Attempt, ...],
        apply: bool,
        notes: tuple[str, ...] = (),
    ) -> Optimization:
        from optimizer.model.choose import open_model

        self._model = self._model or open_model(settings.model, settings.api_base, self._progress)
        with start_run(
            "optimize", target, settings, self._on_event, self._workspace, earlier
        ) as run:
            self._run = run
            judge = run.open_judge()
            from optimizer.refine.loop import refine

            seed = run.started.criteria.seed
            loop = refine(
                target,
                self._model,
                judge,
                _budget(settings),
                seed=seed,
                earlier=earlier,
                mask=run.record.mask,
            )
            finished = _follow(loop, run)
            result = _result(run, finished, self._model.name, apply, notes)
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
    """Look for a faster rewrite of `file.py::func`, `file.py::Class.method` or `file.py:LINE`."""
    return Optimizer(settings, on_event).optimize(target, apply=apply, buffer=buffer)


def _budget(settings: Settings) -> Budget:
    max_time = settings.max_time or Budget.max_time
    return Budget(settings.rounds, max_time, settings.max_cost, settings.max_calls)


def _follow(loop: Generator[LoopEvent, None, None], run: Run) -> Finished:
    event = next(loop)
    while not isinstance(event, Finished):
        try:
            run.emit(event)
        except KeyboardInterrupt as interrupt:
            # It arrived out here, and only the loop knows the best result so far.
            event = loop.throw(interrupt)
        else:
            event = next(loop)
    return event


def _result(
    run: Run, finished: Finished, model: str, apply: bool, notes: tuple[str, ...]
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


def _outcome(finished: Finished) -> tuple[Literal["improved", "unchanged", "unverified"], str]:
    if finished.winner:
        return "improved", finished.winner.assessment.reason
    if finished.stop.rule is StopRule.UNJUDGEABLE:
        return "unverified", finished.stop.reason
    if finished.attempts:
        return "unchanged", "no rewrite was shown to be both the same and faster"
    return "unchanged", finished.stop.reason


def _notes(finished: Finished) -> Iterator[str]:
    if finished.winner and not finished.winner.confirmed:
        yield "The winner was checked and timed once, but not confirmed on fresh inputs."
    if finished.interrupted and finished.attempts:
        yield "Add --resume to go on from here."
    if finished.error:
        yield f"{finished.error.message} {finished.error.hint}".strip()
