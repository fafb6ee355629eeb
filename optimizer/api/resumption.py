"""Picks the recorded run that `--resume` goes on with, and checks that it still can."""

from dataclasses import replace
from pathlib import Path

from optimizer.api.settings import Settings
from optimizer.errors import BadInput
from optimizer.privacy.credentials import PLACEHOLDER
from optimizer.record.reader import RecordedRun, find_run, newest_first
from optimizer.refine.types import Attempt
from optimizer.source.project.roots import project_of
from optimizer.source.target import find_any_target, program_target
from optimizer.source.types import Target

_AFRESH = "Leave out --resume to start afresh."


def find_resumable(
    which: str | None, settings: Settings, buffer: bytes | None
) -> tuple[Target, Settings, tuple[Attempt, ...]]:
    run = _choose(which, settings, buffer)
    started, attempts = run.progress()
    if run.is_program:
        target = program_target(project_of(Path.cwd()), run.path, started.criteria.workload)
    else:
        target = find_any_target(run.target, buffer)
    if not run.saw(target.source):
        raise BadInput(f"{started.path} has changed since the run in {run.folder}.", _AFRESH)
    # A record is a file in the project, so it never chooses where code is sent.
    if started.model and not settings.model:
        raise BadInput(
            f"The run in {run.folder} used the model {started.model}.",
            "Name that model, or another, with --model.",
        )
    before = started.criteria
    tolerance, seed = settings.float_tolerance, settings.seed
    tests = before.tests or (None if before.find_tests else "")
    inherited = replace(
        settings,
        example=settings.example or before.examples,
        assume=settings.assume or before.assume,
        allow=settings.allow or before.allow,
        tests=tests if settings.tests is None else settings.tests,
        workload=before.workload if settings.workload is None else settings.workload,
        min_speedup=settings.min_speedup or before.min_speedup,
        float_tolerance=before.float_tolerance if tolerance is None else tolerance,
        seed=before.seed if seed is None else seed,
    )
    for option in ("example", "assume", "tests", "workload"):
        if PLACEHOLDER.search(str(getattr(inherited, option))):
            raise BadInput(
                f"--{option} held a credential, which the record does not keep.",
                f"Give --{option} again.",
            )
    return target, inherited, attempts


def _choose(which: str | None, settings: Settings, buffer: bytes | None) -> RecordedRun:
    if which and (named := find_run(settings.report_dir, which)):
        runs = iter([named])
    elif which:
        target = find_any_target(which, buffer)
        wanted = target.path.resolve(), target.qualname
        runs = (
            run for run in newest_first(settings.report_dir) if (run.path, run.qualname) == wanted
        )
    else:
        runs = newest_first(settings.report_dir)
    for run in runs:
        if run.job == "optimize":
            return run
    of = f" of {which}" if which else ""
    raise BadInput(f"{settings.report_dir} holds no run{of} to resume.", _AFRESH)
