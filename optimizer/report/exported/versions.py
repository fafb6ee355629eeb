"""The original and the rewrite, each in its own import of the project."""

import importlib.util
import os
import random
import sys
import tokenize
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType


class BothVersions:
    def __init__(
        self,
        root: Path,
        import_roots: list[str],
        path: str,
        module: str,
        original: str,
        rewrite: str,
    ) -> None:
        self.root, self._module = root, module
        with tokenize.open(root / path) as file:
            current = file.read()
        sources = {"original": original, "rewrite": rewrite if current == original else current}
        self._loaders = {k: _Loader(module, str(root / path), v) for k, v in sources.items()}
        self._imported: dict[str, dict[str, ModuleType]] = {}
        # Modules known not to be the project's, so that each call need not look at them again.
        self._foreign: set[str] = set()
        sys.path[:0] = [str(root / each) for each in import_roots]

    @contextmanager
    def active(self, name: str) -> Iterator[ModuleType]:
        """A call may import more of the project, and that too belongs to this version alone."""
        before = self._take_modules()
        sys.modules.update(self._imported.get(name, {}))
        sys.meta_path.insert(0, self._loaders[name])
        try:
            if self._module not in sys.modules:
                with chdir(self.root):
                    random.seed(0)
                    importlib.import_module(self._module)
            yield sys.modules[self._module]
        finally:
            sys.meta_path.remove(self._loaders[name])
            self._imported[name] = self._take_modules()
            sys.modules.update(before)

    def forget(self) -> None:
        """Have both versions imported afresh."""
        self._imported.clear()

    def owns(self, file: str) -> bool:
        environment = "site-packages" in file or file.startswith(os.path.dirname(os.__file__))
        return file.startswith(f"{self.root}{os.sep}") and file.endswith(".py") and not environment

    def _take_modules(self) -> dict[str, ModuleType]:
        taken = {}
        for name in sys.modules.keys() - self._foreign:
            file = str(getattr(sys.modules[name], "__dict__", {}).get("__file__"))
            if name in (self._module, self._module.partition(".")[0]) or self.owns(file):
                taken[name] = sys.modules.pop(name)
            else:
                self._foreign.add(name)
        return taken


class _Loader(SourceFileLoader):
    """Gives this source for the module, to all who import it."""

    def __init__(self, module: str, path: str, source: str) -> None:
        super().__init__(module, path)
        self.source = source

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self.name:
            return None
        return importlib.util.spec_from_file_location(name, self.path, loader=self)

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True)
