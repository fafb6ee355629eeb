"""What a verdict rests on: the files that its patch edits, and those that the code depends on."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer.errors import BadInput
from optimizer.record.layout import BASIS, PATCHED, patched_name
from optimizer.record.reader import RecordedRun
from optimizer.source.analysis.data_files import data_files
from optimizer.source.analysis.index import Index, depends_on
from optimizer.source.change.apply import Edit, digest, file_digest
from optimizer.source.types import Change, Target

# Guessing at the methods of unknown objects can lead through all of a large project.
_MOST_UNITS = 2000
# In place of a hash, for a file that was written after the sandbox took its copy.
_UNKNOWN = "changed during the run"


class Basis:
    """Keeps the hashes of a project's files as they were at `began`, a `time.time_ns()`."""

    def __init__(self, target: Target, began: int) -> None:
        self._target, self._began = target, began
        self._digests: dict[str, str | None] = {}

    def add(self, change: Change) -> None:
        """A rewrite may use files that the original does not."""
        target, file = self._target, self._target.file
        index = Index(target.project, target.original | change)
        starts = [unit for path in change.files.keys() - {file} for unit in index.units(path)]
        paths = set(change.files)
        if target.is_function:
            starts.append(index.function(file, target.qualname))
            paths |= depends_on(replace(target, source=change.files.get(file) or target.source))
        else:
            starts += index.units(file)
        used = index.reach(*starts, guessed=True, most=_MOST_UNITS)
        paths |= data_files(target.project, used)
        if not target.is_function or len(change.files) > 1:
            paths |= {unit.path for unit in used}
        for path in sorted(paths - {file, *self._digests}):
            self._digests[path] = self._digest(target.project.root / path)

    def files(self, folder: Path, change: Change) -> Iterator[tuple[str, str | bytes]]:
        """What a record needs besides the target's own file, by name."""
        self.add(change)
        others = {path: new for path, new in change.files.items() if path != self._target.file}
        yield from ((patched_name(path), new) for path, new in others.items() if new is not None)
        basis = {
            "root": os.path.relpath(self._target.project.root, folder.resolve()),
            "sha256": self._digests,
            "written": [path for path, new in others.items() if new is not None],
            "removed": [path for path, new in others.items() if new is None],
        }
        yield BASIS, json.dumps(basis, indent=1)

    def _digest(self, path: Path) -> str | None:
        found = file_digest(path)
        written_since = found and self._began < path.stat().st_mtime_ns <= time.time_ns()
        return _UNKNOWN if written_since else found


@dataclass(frozen=True)
class RecordedPatch:
    run: RecordedRun
    edits: Mapping[Path, Edit]
    rests_on: Mapping[Path, str | None]  # the hash of each other file


def read_patch(run: RecordedRun) -> RecordedPatch:
    folder = run.folder
    try:
        edits = {run.path: Edit(run.sha256, (folder / PATCHED).read_bytes())}
        if not (folder / BASIS).exists():
            return RecordedPatch(run, edits, {})
        basis = json.loads((folder / BASIS).read_bytes())
        root, digests = folder / basis["root"], dict(basis["sha256"])
        for path in (*basis["written"], *basis["removed"]):
            new = (folder / patched_name(path)).read_bytes() if path in basis["written"] else None
            edits[(root / path).resolve()] = Edit(digests.pop(path), new)
        rests_on = {(root / path).resolve(): each for path, each in digests.items()}
        if len(edits) > 1 and digest(edits[run.path].after) == run.sha256:
            rests_on[run.path] = edits.pop(run.path).before
        return RecordedPatch(run, edits, rests_on)
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"The record {folder / BASIS} is damaged.", "Start a new run.") from error
