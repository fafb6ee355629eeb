"""Remembers what was measured, for as long as the code, the interpreter and the settings stay."""

import ast
import hashlib
import json
import os
import secrets
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from optimizer.scan.tasks import Task
from optimizer.scan.types import Examined, Finding
from optimizer.source.analysis.index import Index, Unit
from optimizer.source.types import Target
from sandbox import Options
from sandbox.staging.interpreter import find_interpreter


class Cache:
    """One file for each result, so that shards and parallel scans can share a folder."""

    def __init__(self, folder: Path, root: Path, options: Options) -> None:
        self._folder = folder
        self._environment = _environment(root, options)
        self._index, self._digest = cache(Index), cache(_digest_of_unit)

    def read(self, task: Task) -> Examined | None:
        target = task.target
        # An entry that is missing or damaged is only a measurement to make again.
        with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            entry = json.loads(self._file(task).read_bytes())
            findings = [Finding(**e | {"path": Path(e["path"])}) for e in entry["findings"]]
            moved = (replace(each, line=each.line + target.first_line) for each in findings)
            return Examined(target.label, tuple(moved), str(entry["obstacle"]), cached=True)
        return None

    def write(self, task: Task, examined: Examined) -> None:
        target = task.target
        findings = [
            asdict(each) | {"path": each.path.as_posix(), "line": each.line - target.first_line}
            for each in examined.findings
        ]
        draft = self._folder / f"{secrets.token_hex(8)}.partial"
        # A read-only checkout can still be scanned.
        with suppress(OSError, KeyError, RecursionError):
            file = self._file(task)
            with suppress(FileExistsError):
                self._folder.mkdir(parents=True)
                (self._folder / ".gitignore").write_text("*\n")
            draft.write_text(json.dumps({"findings": findings, "obstacle": examined.obstacle}))
            draft.replace(file)

    def _file(self, task: Task) -> Path:
        code = [self._code(each) for each in (task.target, task.before) if each]
        kind = task.comparable, bool(task.lines), task.suspected
        key = _digest(self._environment, task.target.label, code, kind, task.criteria)
        return self._folder / f"{key}.json"

    def _code(self, target: Target) -> object:
        """The target's own lines count as they are written, since a finding points into them."""
        index = self._index(target.project)
        reached = [index.function(target.file, target.qualname)]
        seen = set(reached)
        for unit in reached:
            # A class counts whole, since any method may be met.
            used = [each for each in (*index.uses(unit), *index.members(unit)) if each not in seen]
            reached += dict.fromkeys(used)
            seen.update(used)
        lines = target.text.split("\n")[target.first_line - 1 : target.last_line]
        return lines, sorted(map(self._digest, reached))


def _environment(root: Path, options: Options) -> object:
    """By names and versions, not times, so that a cache outlives a CI machine."""
    interpreter = find_interpreter(root, options.python)
    packages = sorted(
        name
        for folder in interpreter.site_packages
        for name in os.listdir(folder)
        if name.endswith((".dist-info", ".egg-info", ".pth"))
    )
    program = interpreter.executable.resolve()
    engine = options.engine, options.image
    return version("grounded-optimizer"), program, program.stat().st_size, packages, engine


def _digest_of_unit(unit: Unit) -> str:
    return _digest(unit.path, unit.owner, ast.dump(unit.node))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
