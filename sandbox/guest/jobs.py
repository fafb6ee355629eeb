"""The jobs that the host can ask of one loaded version of the project."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from . import capture, command, describe, history, observe, revival, timing
from .subject import Subject, load_subject

Emit = Callable[[bytes], None]


def load(
    spec: dict[str, Any], project: str, scratch: str
) -> tuple[Subject | command.Site, dict[str, Any]]:
    if spec.get("commands"):
        return command.Site(project, scratch), {}
    subject = load_subject(spec, project, scratch)
    return subject, {"refused": subject.refused_at_import}


def run(loaded: Subject | command.Site, job: dict[str, Any], emit: Emit) -> None:
    if isinstance(loaded, command.Site):
        command.run(loaded, job, emit)
    else:
        _JOBS[job["job"]](loaded, job, emit)


def _evaluate(subject: Subject, job: dict[str, Any], emit: Emit) -> None:
    emit(json.dumps(repr(eval(job["code"], vars(subject.module)))).encode())


_JOBS: dict[str, Callable[[Subject, dict[str, Any], Emit], None]] = {
    "evaluate": _evaluate,
    "describe": describe.run,
    "capture": capture.run,
    "revive": revival.revive,
    "replay": revival.replay,
    "observe": observe.run,
    "admit": observe.admit,
    "history": history.run,
    "cost": timing.cost,
    "time": timing.sample,
    "profile": timing.profile,
    "memory": timing.memory,
}
