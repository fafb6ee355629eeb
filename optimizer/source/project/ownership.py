"""Which files are a project's own source, and which are its tests."""

import os
import re
from itertools import pairwise
from pathlib import Path

from optimizer.source.types import Project

# A `test` folder inside a package, such as django/test, is often a part of the product.
_TEST = re.compile(
    r"^(test|testing)/|^test\.py$|(^|/)tests/|(^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$"
)
_INSTALLED = re.compile(r"(site|dist)-packages|__pypackages__|node_modules|.+\.egg")
# A `build` folder may also hold the scripts that do the building.
_BUILT = re.compile(r"/(_build|dist|__pycache__|build/(lib|bdist|temp)([.-][^/]*)?)$")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_ENVIRONMENT_FOLDERS = frozenset({"bin", "lib", "lib64", "Lib", "Scripts", "pkgs"})


def is_test(path: str) -> bool:
    """`path` is from the project's root."""
    return bool(_TEST.search(path))


def is_own_source(project: Project, path: str | Path) -> bool:
    """Not in an environment, among installed packages, in a build folder or outside the root."""
    file, root = (project.root / path).resolve(), project.root.resolve()
    return file.is_relative_to(root) and foreign_folder(root, file) is None


def foreign_folder(root: Path, file: Path) -> Path | None:
    """The folder around `file` whose content a tool installed or built."""
    for inner, folder in pairwise((file, *file.parents)):
        if root in folder.parents:
            foreign = is_foreign(folder)
        else:
            # Some keep their project in an environment's folder. `pip install -e URL` uses its src.
            is_installed = inner.name in _ENVIRONMENT_FOLDERS or root.parent == folder / "src"
            foreign = _holds_packages(folder) or (is_installed and _is_environment(folder))
        if foreign:
            return folder
    return None


def is_foreign(folder: Path) -> bool:
    """Whether a tool installed or built what a folder inside a project holds."""
    in_package = any(os.path.exists(each / "__init__.py") for each in (folder, folder.parent))
    is_built = not in_package and bool(_BUILT.search(folder.as_posix()))
    return is_built or _holds_packages(folder) or _is_environment(folder)


def _holds_packages(folder: Path) -> bool:
    in_lib = folder.parent.name.startswith("lib") or folder.name == "Lib"
    is_standard_library = in_lib and os.path.exists(folder / "_collections_abc.py")
    return is_standard_library or bool(_INSTALLED.fullmatch(folder.name))


def _is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS)
