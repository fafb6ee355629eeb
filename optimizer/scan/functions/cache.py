"""Remembers what was measured, for as long as the code, the interpreter and the settings stay."""

import ast
import hashlib
import json
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

from optimizer.execution.environment import digest_of_files, environment
from optimizer.scan.functions.tasks import Task
from optimizer.scan.types import Examined, Finding
from optimizer.source.analysis.index import Index, Unit
from optimizer.source.analysis.loops import last_name
from optimizer.source.analysis.units import ANY, SELF
from optimizer.source.types import Change, Target
from sandbox import Options
from sandbox.staging.interpreter import find_interpreter
from sandbox.staging.snapshot import listed

# Code with such a word may read a file or find code by its name, which the syntax cannot follow.
_LOOKS_UP = re.compile(
    r"open|connect|(read|load|scan_|from_?file|get_data|genfrom)\w*|r?glob|listdir|scandir|iterdir"
    r"|\w+Loader|resources|__file__|import_\w+|__import__|modules|globals|vars|eval|exec"
)
# To follow more definitions than this would cost more than to measure the function again.
_MOST_UNITS = 400
_CONTAINERS = frozenset({"list", "dict", "set", "deque", "defaultdict", "OrderedDict"})
_NATIVE = re.compile(r"\.(so(\.\d+)*|pyd|dylib)$")


class Cache:
    """One file for each result, so that shards and parallel scans can share a folder."""

    def __init__(self, folder: Path, root: Path, options: Options, began: float) -> None:
        """`began` is when the scan first read the project, by the clock that dates files."""
        self._folder, self._root, self._began = folder, root, began
        self._environment = _digest(_outside_the_syntax(root, options))

    def read(self, task: Task) -> Examined | None:
        target = task.target
        # An entry that is missing or damaged is only a measurement to make again.
        with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            entry = json.loads(self._file(task).read_bytes())
            findings = [Finding(**e | {"path": Path(e["path"])}) for e in entry["findings"]]
            moved = (replace(each, line=each.line + target.first_line) for each in findings)
            obstacle, notes = str(entry["obstacle"]), tuple(map(str, entry["notes"]))
            return Examined(target.label, tuple(moved), obstacle, cached=True, notes=notes)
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
            draft.write_text(json.dumps(asdict(examined) | {"findings": findings}))
            draft.replace(file)

    def _file(self, task: Task) -> Path:
        code = self._code(task.target, Change()), task.before and self._code(task.before, task.base)
        kind = task.comparable, bool(task.lines), task.suspected
        # These may bring in any of the project's code or data.
        criteria = task.criteria
        given = any((criteria.examples, criteria.assume, criteria.setup)) and self._whole_project
        key = _digest(self._environment, task.target.label, code, kind, task.criteria, given)
        return self._folder / f"{key}.json"

    def _code(self, target: Target, version: Change) -> object:
        """The target's own lines count as they are written, since a finding points into them."""
        lines = target.text.split("\n")[target.first_line - 1 : target.last_line]
        # A new one each time, since one for all would come to hold the whole project's trees.
        index = Index(target.project, version)
        reached = [index.function(target.file, target.qualname)]
        at_import = [u for u in index.units(target.file) if not (u.owner or u.qualname)]
        seen = set(reached)
        for unit in reached:
            if _looks_things_up(unit) or _may_be_filled(unit) or len(reached) > _MOST_UNITS:
                return lines, self._whole_project, _digest(version)
            # A class counts whole, since any method may be met.
            used = [each for each in (*index.uses(unit), *index.members(unit)) if each not in seen]
            reached += dict.fromkeys(used)
            seen.update(used)
        edited = self._unless_edited({unit.path for unit in reached})
        return lines, sorted(map(_digest_of_unit, {*reached, *at_import})), edited

    @cached_property
    def _whole_project(self) -> str:
        """Less the cache itself, which a scan changes."""
        own = self._folder.resolve()
        names = [name for name in listed(self._root) if own not in (self._root / name).parents]
        return digest_of_files(self._root, names) + self._unless_edited(names)

    def _unless_edited(self, names: Iterable[str]) -> str:
        """After an edit during the scan, the sandbox has other code, so no key may match again."""
        with suppress(OSError):
            if all((self._root / name).stat().st_ctime < self._began for name in names):
                return ""
        return secrets.token_hex(8)


def _outside_the_syntax(root: Path, options: Options) -> object:
    """With no path or time, so that a cache outlives a CI machine."""
    native = [name for name in listed(root) if _NATIVE.search(name)]
    editable = (
        [] if options.image else find_interpreter(root, options.python).editable_folders(root)
    )
    return (
        environment(root, options),
        options.engine,
        sorted(options.env.items()),
        digest_of_files(root, native),
        [digest_of_files(folder, listed(folder)) for folder in editable],
    )


def _looks_things_up(unit: Unit) -> bool:
    computed = any(ANY in chain and chain[0] != SELF for chain in unit.references.chains)
    return computed or any(map(_LOOKS_UP.fullmatch, unit.references.words))


def _may_be_filled(unit: Unit) -> bool:
    """As a registry is, by code that the function never names."""
    value = getattr(unit.node, "value", None)
    is_made = isinstance(value, ast.Call) and last_name(value) in _CONTAINERS
    return is_made or isinstance(value, ast.List | ast.Dict | ast.Set)


def _digest_of_unit(unit: Unit) -> str:
    return _digest(unit.path, unit.owner, ast.dump(unit.node))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
