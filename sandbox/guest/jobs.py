"""The jobs that the host can ask of one loaded version of the project."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .command import shell
from .describe import capture, signature, world
from .load.subject import Subject
from .load.version import ImportedVersion, load_version
from .observe import calls, retention, sequences, timing
from .protocol import calls as orders
from .protocol import codec
from .protocol.commands import Preload
from .protocol.shapes import Capture, Describe, DescribeWorld
from .record import revival

# Each gives its answers one by one: messages, or outcomes that are encoded already.
_JOBS: dict[type, Callable[[Subject, Any], Iterable[object]]] = {
    Describe: lambda subject, order: [signature.describe(subject, order)],
    DescribeWorld: lambda subject, order: [world.describe(subject, order)],
    Capture: lambda subject, order: (capture.capture(subject, t, order.exact) for t in order.calls),
    orders.Revive: revival.revive,
    orders.Replay: revival.replay,
    orders.Observe: calls.observe,
    orders.ObserveSequences: sequences.observe,
    orders.FindKept: retention.find_kept,
    orders.Cost: timing.cost,
    orders.Time: timing.sample,
    orders.TraceLines: timing.profile,
    orders.TraceMemory: timing.memory,
}


def load(
    order: orders.Load | Preload, project: str, scratch: str
) -> tuple[ImportedVersion | shell.Site, object]:
    if isinstance(order, orders.Load):
        return load_version(order, project, scratch)
    return shell.load(order, project, scratch), None


def run(loaded: ImportedVersion | shell.Site, job: Any, emit: Callable[[bytes], None]) -> None:
    if isinstance(loaded, shell.Site):
        shell.run(loaded, job, emit)
    elif isinstance(job.order, orders.FindMissing):
        emit(codec.encode(loaded.missing(job.order.names)))
    else:
        for answer in _JOBS[type(job.order)](Subject(loaded, job.entry), job.order):
            emit(answer if isinstance(answer, bytes) else codec.encode(answer))
