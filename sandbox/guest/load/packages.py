"""Which packages the guest sees: one lent to the jobs, and the user's own for the user's code."""

from __future__ import annotations
import __future__

import importlib
import importlib.util
import os
import site
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

_LENT = "pytest_benchmark"
STAGE = os.path.abspath(os.path.join(__file__, "..", "..", ".."))


def import_jobs() -> None:
    """Import the jobs with the lent package in reach, then free its name for the user's copy."""
    _adopt_virtual_environment()
    sys.meta_path.insert(0, _Lender)
    importlib.import_module("..jobs", __package__)
    sys.meta_path.remove(_Lender)
    for name in [name for name in sys.modules if name.partition(".")[0] == _LENT]:
        del sys.modules[name]


def _adopt_virtual_environment() -> None:
    # `site` does this, but only once a version runs it, and `sysconfig` reads it at import.
    prefix = os.path.dirname(os.path.dirname(sys.executable))
    if os.path.isfile(os.path.join(prefix, "pyvenv.cfg")):
        sys.prefix = sys.exec_prefix = prefix


class _Lender:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != _LENT:
            return None
        file = os.path.join(STAGE, _LENT, (module or "__init__") + ".py")
        return importlib.util.spec_from_file_location(name, file, loader=_LentLoader(name, file))


class _LentLoader(SourceFileLoader):
    def source_to_code(self, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        # The package's annotations are all that keeps it from Python 3.9.
        return compile(data, path, "exec", __future__.annotations.compiler_flag, dont_inherit=True)


def add_site_packages(copies: dict[str, str], kept: list[str]) -> None:
    """Run the user's `.pth` files, and point editable installs at the snapshot.

    `copies` maps each folder to its snapshot. Paths under `kept` are the interpreter's own, even
    where they lie inside the project.
    """
    standard = list(sys.meta_path)
    site.main()
    moves = _Moves(copies, kept)
    sys.path[:] = [moves.apply(entry) for entry in sys.path]
    if copies:
        sys.meta_path[:] = [f if f in standard else _Redirected(f, moves) for f in sys.meta_path]
    # Setuptools keeps the folders of editable namespace packages in these two tables.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({key: moves.apply(path) for key, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(moves.apply, paths)


class _Moves:
    def __init__(self, copies: dict[str, str], kept: list[str]) -> None:
        pairs = {**{folder: folder for folder in [*kept, *copies.values()]}, **copies}
        self._longest_first = sorted(pairs.items(), key=lambda pair: -len(pair[0]))

    def apply(self, path: str) -> str:
        if os.path.isabs(path):
            for spelling in (path, os.path.realpath(path)):
                for old, new in self._longest_first:
                    if (spelling + "/").startswith(old.rstrip("/") + "/"):
                        return path if old == new else new + spelling[len(old.rstrip("/")) :]
        return path


class _Redirected:
    """An import hook from a `.pth` file, with what it finds in the project moved to the copy."""

    def __init__(self, finder: Any, moves: _Moves) -> None:
        self._finder = finder
        self._moves = moves

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        find = getattr(self._finder, "find_spec", None)
        spec: ModuleSpec | None = find(name, path, target) if find else None
        if spec is None or not spec.origin or self._moves.apply(spec.origin) == spec.origin:
            return spec
        return importlib.util.spec_from_file_location(name, self._moves.apply(spec.origin))
