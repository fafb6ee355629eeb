"""Which files are a project's own source, which are its tests, and whether others import it."""

import os
import re
from pathlib import Path

from optimizer.source.project.roots import read_toml, table
from optimizer.source.types import Project

# A `test` folder inside a package, such as django/test, is often a part of the product.
_TEST = re.compile(r"^(test|testing)/|(^|/)tests/|(^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$")
_INSTALLED = re.compile(r"(site|dist)-packages|__pypackages__|node_modules|.+\.egg")
_BUILT = frozenset({"build", "_build", "dist", "__pycache__"})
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
    for inner, folder in zip((file, *file.parents), file.parents, strict=False):
        below_root = root in folder.parents
        is_standard_library = folder.parent.name.startswith("lib") or folder.name == "Lib"
        if (
            _INSTALLED.fullmatch(folder.name)
            or (is_standard_library and os.path.exists(folder / "os.py"))
            or (below_root and _is_built(folder))
            # `python -m venv .` makes the root itself an environment.
            or ((below_root or inner.name in _ENVIRONMENT_FOLDERS) and _is_environment(folder))
        ):
            return folder
    return None


def _is_built(folder: Path) -> bool:
    in_package = any(os.path.exists(each / "__init__.py") for each in (folder, folder.parent))
    return folder.name in _BUILT and not in_package


def _is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS)


def is_application(project: Project) -> bool:
    """Whether it builds no package, so that nothing outside it can import it."""
    pyproject = read_toml(project.root / "pyproject.toml")
    poetry, uv = table(pyproject, "tool", "poetry"), table(pyproject, "tool", "uv")
    if poetry.get("package-mode") is False or uv.get("package") is False:
        return True
    setup_cfg = project.root / "setup.cfg"
    return not (
        "build-system" in pyproject
        or poetry
        or uv.get("package")
        or table(pyproject, "tool", "setuptools")
        or (project.root / "setup.py").is_file()
        or (setup_cfg.is_file() and b"[metadata]" in setup_cfg.read_bytes())
    )
