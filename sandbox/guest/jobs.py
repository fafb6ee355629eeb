"""The jobs that the host can ask of one loaded version of the project."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from .command import shell
from .describe import capture, signature
from .load.subject import Subject, load_subject
from .observe import calls, sequences, timing
from .record import revival

Emit = Callable[[bytes], None]


def load(
    spec: dict[str, Any], project: str, scratch: str
) -> tuple[Subject | shell.Site, dict[str, Any]]:
    if spec.get("commands"):
        return shell.Site(project, scratch), {}
    subject = load_subject(spec, project, scratch)
    return subject, {"refused": subject.refused_at_import}


def run(loaded: Subject | shell.Site, job: Any, emit: Emit) -> None:
    if isinstance(loaded, shell.Site):
        shell.run(loaded, job, emit)
    else:
        _JOBS[job["job"]](loaded, job, emit)


def _evaluate(subject: Subject, job: dict[str, Any], emit: Emit) -> None:
    emit(json.dumps(repr(eval(job["code"], vars(subject.module)))).encode())


_JOBS: dict[str, Callable[[Subject, dict[str, Any], Emit], None]] = {
    "evaluate": _evaluate,
    "describe": signature.run,
    "capture": capture.run,
    "revive": revival.revive,
    "replay": revival.replay,
    "observe": calls.run,
    "admit": calls.admit,
    "history": sequences.run,
    "cost": timing.cost,
    "time": timing.sample,
    "profile": timing.profile,
    "memory": timing.memory,
}
