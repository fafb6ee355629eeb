"""Remembers what was measured, for as long as the code, the interpreter and the settings stay."""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

from optimizer.judge.types import Criteria
from optimizer.scan.selection import Subject
from optimizer.scan.types import Examined, Finding
from optimizer.source.analysis.footprint import footprint
from optimizer.source.types import Target
from sandbox import Options
from sandbox.staging.interpreter import find_interpreter


class Cache:
    """One file for each result, so that shards and parallel scans can share a folder."""

    def __init__(self, folder: Path, options: Options) -> None:
        self._folder, self._options = folder, options
        self._environments: dict[Path, object] = {}

    def key(self, subject: Subject, criteria: Criteria) -> str:
        target, before = subject.target, subject.before
        code = _code(target), before and _code(before), subject.comparable, bool(subject.lines)
        return self._digest(target, target.label, code, subject.suspected, criteria)

    def read(self, key: str, target: Target) -> Examined | None:
        # An entry that is missing or damaged is only a measurement to make again.
        with suppress(OSError, ValueError, TypeError, KeyError):
            entry = json.loads((self._folder / f"{key}.json").read_bytes())
            findings = [Finding(**e | {"path": Path(e["path"])}) for e in entry["findings"]]
            moved = (replace(each, line=each.line + target.first_line) for each in findings)
            return Examined(target.label, tuple(moved), str(entry["obstacle"]), cached=True)
        return None

    def write(self, key: str, target: Target, examined: Examined) -> None:
        findings = [
            asdict(each) | {"path": each.path.as_posix(), "line": each.line - target.first_line}
            for each in examined.findings
        ]
        draft = self._folder / f"{secrets.token_hex(8)}.partial"
        # A read-only checkout can still be scanned.
        with suppress(OSError):
            with suppress(FileExistsError):
                self._folder.mkdir(parents=True)
                (self._folder / ".gitignore").write_text("*\n")
            draft.write_text(json.dumps({"findings": findings, "obstacle": examined.obstacle}))
            draft.replace(self._folder / f"{key}.json")

    def _digest(self, target: Target, *parts: object) -> str:
        root = target.project.root
        if root not in self._environments:
            self._environments[root] = self._environment(root)
        return hashlib.sha256(ascii((self._environments[root], parts)).encode()).hexdigest()[:32]

    def _environment(self, root: Path) -> object:
        """By names and versions, not times, so that a cache outlives a CI machine."""
        interpreter = find_interpreter(root, self._options.python)
        packages = sorted(
            name
            for folder in interpreter.site_packages
            for name in os.listdir(folder)
            if name.endswith((".dist-info", ".egg-info", ".pth"))
        )
        program = interpreter.executable.resolve()
        engine = self._options.engine, self._options.image
        return version("grounded-optimizer"), program, program.stat().st_size, packages, engine


def _code(target: Target) -> object:
    """The target's own lines count as they are written, since a finding points into them."""
    lines = target.text.split("\n")[target.first_line - 1 : target.last_line]
    return lines, sorted(footprint(target))
