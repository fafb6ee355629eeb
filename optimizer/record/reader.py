"""Finds earlier runs, and reads their records back."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from optimizer.errors import BadInput
from optimizer.events import NAMES, SCHEMA, Event, Started
from optimizer.record.encoding import relative
from optimizer.record.layout import COMBINED, EARLIER, EVENTS, MANIFEST, PATCHED
from optimizer.refine.types import Attempt, Critiqued, Judged


@dataclass(frozen=True)
class RecordedRun:
    folder: Path
    job: str
    path: Path  # the target's file
    qualname: str
    sha256: str  # of that file as the run saw it
    is_program: bool = False

    @property
    def target(self) -> str:
        return f"{relative(self.path)}::{self.qualname}".removesuffix("::")

    @property
    def has_patch(self) -> bool:
        return (self.folder / PATCHED).is_file()

    def saw(self, source: bytes) -> bool:
        return hashlib.sha256(source).hexdigest() == self.sha256

    def events(self, name: str = EVENTS) -> Iterator[Event]:
        from pydantic import TypeAdapter

        readers: dict[str, TypeAdapter[Any]] = {
            name: TypeAdapter(kind) for kind, name in NAMES.items()
        }
        path = self.folder / name
        try:
            with path.open(encoding="utf-8") as lines:
                # A run that was killed may have left its last line unfinished.
                for fields in (json.loads(line) for line in lines if line.endswith("\n")):
                    if reader := readers.get(fields["event"]):
                        yield reader.validate_python(fields)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _damaged(path) from error

    def progress(self) -> tuple[Started, tuple[Attempt, ...]]:
        """How the run began, and the attempts that it finished."""
        started = None
        attempts: dict[int, Attempt] = {}
        earlier = self.events(EARLIER) if (self.folder / EARLIER).exists() else ()
        for event in chain(earlier, self.events()):
            match event:
                case Started():
                    started = event
                case Judged(attempt):
                    attempts[attempt.round] = attempt
                case Critiqued(number, critique) if number in attempts:
                    attempts[number] = replace(attempts[number], critique=critique)
        if started is None:
            raise _damaged(self.folder / EVENTS)
        return started, tuple(attempts.values())


def find_run(runs: Path, name: str | Path) -> RecordedRun | None:
    """The run that has this folder, or this id under `runs`."""
    folders = (Path(name), runs / name)
    return next((_read(folder) for folder in folders if (folder / MANIFEST).is_file()), None)


def newest_first(runs: Path) -> Iterator[RecordedRun]:
    """Reads only as far as it is asked, so that an old, damaged record stops nothing."""
    manifests = sorted(runs.glob(f"*/{MANIFEST}"), key=_age, reverse=True)
    return (_read(manifest.parent) for manifest in manifests)


def find_combined(runs: Path, name: str | Path | None) -> tuple[Path, list[RecordedRun]] | None:
    """A combined patch's folder, and its runs in order. With no name, only if it is the latest."""
    if name:
        found = [folder / COMBINED for folder in (Path(name), runs / name)]
    else:
        every = (*runs.glob(f"*/{MANIFEST}"), *runs.glob(f"*/{COMBINED}"))
        found = sorted(every, key=lambda each: (_age(each), each.name == COMBINED))[-1:]
    listing = next((each for each in found if each.name == COMBINED and each.is_file()), None)
    if listing is None:
        return None
    folder = listing.parent
    try:
        names = json.loads(listing.read_bytes())["runs"]
        parts = [_read(folder.resolve().parent / each) for each in names]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(listing) from error
    if not parts:
        raise _damaged(listing)
    return relative(folder), parts


def _age(manifest: Path) -> tuple[str, int]:
    # An id gives the second, and survives a copy. The file's time orders runs within one.
    return manifest.parent.name.rpartition("-")[0], manifest.stat().st_mtime_ns


def _read(folder: Path) -> RecordedRun:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != SCHEMA:
            raise BadInput(
                f"The record in {folder} has format {manifest['format']}, "
                f"and this version reads format {SCHEMA}.",
                "Use the version that wrote it, or start a new run.",
            )
        return RecordedRun(
            relative(folder),
            manifest["job"],
            (folder / manifest["source"]).resolve(),
            manifest["qualname"],
            manifest["sha256"],
            manifest.get("kind") == "program",
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder / MANIFEST) from error


def _damaged(path: Path) -> BadInput:
    return BadInput(f"The record {path} is damaged.", "Start a new run.")
