"""Writes a run's folder as the run goes, so that a killed run loses nothing that it finished."""

import errno
import hashlib
import json
import os
import secrets
import time
import tokenize
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.util import decode_source
from pathlib import Path
from typing import Literal

from optimizer.errors import Unavailable
from optimizer.events import SCHEMA, Checked, Ended, Event, Optimization, Started, Verification
from optimizer.judge.types import Assessment
from optimizer.model.types import Progress
from optimizer.privacy.mask import APPLIED, Mask
from optimizer.record.basis import Basis
from optimizer.record.details import Details
from optimizer.record.encoding import document, event_line, relative
from optimizer.record.layout import (
    BEST,
    COMBINED,
    DIFF,
    EARLIER,
    EVENTS,
    INPUTS,
    MANIFEST,
    ORIGINAL,
    PATCHED,
    WORKLOAD,
    candidate_name,
)
from optimizer.record.timings import benchmark_document
from optimizer.refine.types import Attempt, Baselined, Confirmed, Judged
from optimizer.source.change.diff import unified_diff
from optimizer.source.types import Change, Patch, Target

# Gives the views of a finished run: each file's name, with its text in pieces.
Reports = Callable[
    [Path, Optimization | Verification, Details, Mask], Iterable[tuple[str, Iterator[str]]]
]


class Record:
    def __init__(
        self,
        runs: Path,
        job: Literal["optimize", "verify"],
        target: Target,
        reports: Reports,
        began: int | None = None,
    ) -> None:
        """`began` is the `time.time_ns()` at which the sandbox took its copy of the project."""
        self._basis = Basis(target, began or time.time_ns())
        self._basis.add(Change())
        self._reports = reports
        now = datetime.now(UTC)
        self.folder = relative(runs / f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
        self._label = target.label
        self._details = Details()
        self.mask = Mask()
        self.mask.read_near(target.path)
        self.mask.read_source(target.text)  # which may be an unsaved buffer
        self._manifest = {
            "format": SCHEMA,
            "job": job,
            "started": now.isoformat(timespec="seconds"),
            # From the run's folder, so that a copy of the project refers to its own file.
            "source": os.path.relpath(target.path, self.folder.resolve()),
            "root": os.path.relpath(target.project.root, self.folder.resolve()),
            "import_roots": target.project.import_roots,
            "path": target.path.relative_to(target.project.root).as_posix(),
            "module": target.module,
            "qualname": target.qualname,
            "kind": target.kind,
            "sha256": hashlib.sha256(target.source).hexdigest(),
        }
        self._save(".gitignore", "*\n")
        self._save(ORIGINAL, target.source)

    def save_earlier(self, attempts: Sequence[Attempt]) -> None:
        """Keep the rounds that a resumed run takes over, in case it ends before it gets to them."""
        if attempts:
            self._save(EARLIER, (self._line(Judged(attempt)) for attempt in attempts))

    def candidate_path(self, number: int) -> Path:
        return self.folder / candidate_name(number)

    def write(self, event: Event) -> None:
        self._details.note(event)
        match event:
            case Progress(kind=kind) if kind != "notice":
                return
            case Started(criteria=criteria):
                self.mask.recorded |= bool(criteria.tests or criteria.workload)
            # An original that cannot be judged may reach for the network: no test should call it.
            case Baselined(baseline) if baseline.excerpt and not baseline.obstacle:
                self._save(INPUTS, json.dumps(baseline.excerpt, indent=0))
            case Judged(attempt):
                self._save_candidate(attempt.round, attempt.code, attempt.assessment)
            case Checked(number, candidate, code):
                self._save_candidate(number, code, candidate)
            case Confirmed(number, assessment):
                self._save_timings(f"{number:04}_confirmed", assessment)
            case Ended(Optimization() | Verification() as result):
                if result.best and result.best.timed_call:
                    self._save(WORKLOAD, result.best.timed_call)
                for name, pieces in self._reports(self.folder, result, self._details, self.mask):
                    self._save(name, pieces)
                self._save("result.json", document(self.mask.shown(result, APPLIED)))
        self._append(self._line(event))
        if isinstance(event, Started):
            # The manifest makes the folder a run, so it comes after all that resuming needs.
            self._save(MANIFEST, json.dumps(self._manifest, indent=1))

    def save_winner(self, patch: Patch) -> None:
        for source in filter(None, patch.others.files.values()):
            self.mask.read_source(decode_source(source))
        self._save(BEST, patch.code)
        self._save(DIFF, unified_diff(patch).encode(errors="surrogateescape"))
        for name, content in self._basis.files(self.folder, patch.change):
            self._save(name, content)
        # This makes it a patch that can be applied, so it comes last.
        self._save(PATCHED, patch.source)

    def _line(self, event: Event) -> str:
        """A resumed run patches the attempts' code in again."""
        return event_line(self.mask.shown(event, (*APPLIED, "code")))

    def _save_candidate(self, number: int, code: str, assessment: Assessment) -> None:
        self._save(candidate_name(number), code)
        self._save_timings(f"{number:04}_candidate", assessment)

    def _save_timings(self, name: str, assessment: Assessment) -> None:
        timings = benchmark_document(self._label, self.mask.shown(assessment.timings))
        if timings["benchmarks"]:
            self._save(f"timings/{name}.json", json.dumps(timings))

    def _append(self, line: str) -> None:
        path = self.folder / EVENTS
        with _writing(self.folder):
            size = path.stat().st_size if path.exists() else 0
            try:
                with path.open("ab") as events:
                    events.write(line.encode())
            except OSError:
                # Half a line would spoil the next one, and with it the whole record.
                with suppress(OSError):
                    os.truncate(path, size)
                raise

    def _save(self, name: str, content: str | bytes | Iterator[str]) -> None:
        _save(self.folder, name, content)


def save_combined(runs: Path, diff: str, winners: Sequence[Path]) -> Path:
    """Record one patch that joins those of several runs, and give its file."""
    folder = runs / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-fix{secrets.token_hex(2)}"
    _save(folder, ".gitignore", "*\n")
    _save(folder, DIFF, diff.encode(errors="surrogateescape"))
    _save(folder, COMBINED, json.dumps({"format": SCHEMA, "runs": [run.name for run in winners]}))
    return folder / DIFF


def read_diff(folder: Path) -> str:
    """The diff holds the file's own bytes, for `git apply`. A person reads them decoded."""
    with tokenize.open(folder / PATCHED) as patched:
        return (folder / DIFF).read_bytes().decode(patched.encoding, "backslashreplace")


def _save(folder: Path, name: str, content: str | bytes | Iterator[str]) -> None:
    """A file is there whole or not at all: `apply` must never read half a patch."""
    path = folder / name
    partial = path.with_name(f"{path.name}.partial")
    with _writing(folder):
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            for piece in [content] if isinstance(content, str | bytes) else content:
                file.write(
                    piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece
                )
        partial.replace(path)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"Cannot write the run's record in {folder}: {error.strerror}.",
            "Make room there, or name another folder with --report-dir."
            if error.errno in (errno.ENOSPC, errno.EDQUOT)
            else "Name another folder with --report-dir.",
        ) from error
