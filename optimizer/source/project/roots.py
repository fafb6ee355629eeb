"""Where a file's project begins, the name under which it is imported, and what it imports."""

import ast
import os
import re
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from optimizer.errors import BadInput
from optimizer.source.analysis.names import top_level
from optimizer.source.analysis.syntax import statements
from optimizer.source.project.files import walk
from optimizer.source.types import Project

_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", ".git", ".hg")

# Bounds on a search of the project, whose root may be any folder that holds a lone script.
MAX_FILES = 20_000
MAX_FILE_BYTES = 2_000_000

_IMPORT = re.compile(
    rb"^[ \t]*(?:from[ \t]+(\w[\w.]*)[ \t]+import\b|import[ \t]+([\w., \t]+?)[ \t]*(?:[#;\r]|$))",
    re.MULTILINE,
)

Sources = dict[Path, list[tuple[Path, bytes]]]  # by a project's root
_kept = ContextVar[Sources | None]("sources", default=None)


def locate(path: Path, tree: ast.Module) -> tuple[Project, str]:
    """The project of the file at `path`, and the file's dotted module name in it."""
    base = _above_packages(path, tree)
    root = _marked_root(base) or (base.parent if base.name == "src" != path.parent.name else base)
    base = _above_namespaces(path, base, root)
    folders = [base, root]
    if (root / "src").is_dir() and not (root / "src" / "__init__.py").exists():
        folders.append(root / "src")
    roots = tuple(dict.fromkeys(folder.relative_to(root).as_posix() for folder in folders))
    return Project(root, roots), _module_name(path.relative_to(base))


def project_of(path: Path) -> Project:
    """That of a file, or of the files in a folder."""
    file = path / "module.py" if path.is_dir() else path
    return locate(file.resolve(), ast.Module([], []))[0]


def module_of(project: Project, path: str) -> str:
    """The dotted name under which the file is imported. `path` is from the project's root."""
    file = project.root / path
    base = _above_namespaces(file, _above_packages(file, ast.Module([], [])), project.root)
    folders = [project.root / import_root for import_root in project.import_roots]
    above = [each for each in folders if each in base.parents and each != project.root]
    return _module_name(file.relative_to(base if base in folders or not above else above[0]))


def _above_packages(path: Path, tree: ast.Module) -> Path:
    imports = (node for node in statements(tree.body) if isinstance(node, ast.ImportFrom))
    depth = max((node.level for node in imports), default=0)
    base = path.parent
    while base.name.isidentifier() and (depth > 0 or (base / "__init__.py").exists()):
        base, depth = base.parent, depth - 1
    return base


def _marked_root(start: Path) -> Path | None:
    # A dotfiles repository or a stray file must not put all of these in the sandbox's view.
    home = Path.home().resolve()
    shared = {home, *home.parents, Path(tempfile.gettempdir()).resolve()}
    for folder in (start, *start.parents):
        if folder in shared:
            break
        if any(os.path.exists(folder / marker) for marker in _MARKERS):
            return folder
    return None


def _above_namespaces(path: Path, base: Path, root: Path) -> Path:
    """A folder with no __init__.py is a package only if it is under src or imported as one."""
    if base in (root, root / "src"):
        return base
    for above in reversed(base.parents):
        parts = path.parent.relative_to(above).parts
        if not above.is_relative_to(root) or not all(part.isidentifier() for part in parts):
            continue
        prefix = ".".join(base.relative_to(above).parts) + "."
        names = (name for names in imports_by_file(root).values() for name in names)
        if above == root / "src" or any(f"{name}.".startswith(prefix) for name in names):
            return above
    return base


def _module_name(relative: Path) -> str:
    *packages, stem = relative.with_suffix("").parts
    if packages and stem == "__init__":
        return ".".join(packages)
    if packages:
        return ".".join([*packages, stem.replace(".", "_")])
    if stem.isidentifier() and stem not in {*sys.stdlib_module_names, "__main__", "__init__"}:
        return stem
    return "script_" + re.sub(r"\W", "_", stem)


@contextmanager
def reading_once(kept: Sources) -> Iterator[None]:
    """Within it, `sources` gives what is `kept`, and keeps there what it has to read."""
    outer = _kept.set(kept)
    try:
        yield
    finally:
        _kept.reset(outer)


def sources(root: Path) -> Iterator[tuple[Path, bytes]]:
    if (kept := _kept.get()) is None:
        return _read_sources(root)
    if root not in kept:
        kept[root] = list(_read_sources(root))
    return iter(kept[root])


def _read_sources(root: Path) -> Iterator[tuple[Path, bytes]]:
    for path in islice(walk(root), MAX_FILES):
        if os.access(path, os.R_OK) and path.stat().st_size <= MAX_FILE_BYTES:
            yield path, path.read_bytes()


def documents(root: Path) -> Iterator[bytes]:
    """The README, and the top pages of the manual."""
    pages = (page for folder in ("docs", "doc") for page in sorted((root / folder).glob("*")))
    for page in (*sorted(root.glob("README*")), *pages):
        is_text = page.suffix in (".md", ".rst", ".txt", "") and page.is_file()
        if is_text and not page.is_symlink() and os.access(page, os.R_OK):
            with page.open("rb") as file:
                yield file.read(MAX_FILE_BYTES)


@lru_cache(maxsize=4)
def imports_by_file(root: Path) -> Mapping[Path, frozenset[str]]:
    """Found by text, since parsing a whole project would take seconds."""
    return {path: imports_in(source) for path, source in sources(root)}


def imports_in(source: bytes) -> frozenset[str]:
    clauses = (
        clause.split()
        for match in _IMPORT.finditer(source.removeprefix(b"\xef\xbb\xbf"))
        for clause in (match[1] or match[2]).decode().split(",")
    )
    return frozenset(words[0] for words in clauses if len(words) == 1 or words[1:-1] == ["as"])


def module_file(project: Project, module: str) -> Path | None:
    for import_root in project.import_roots:
        stem = project.root.joinpath(import_root, *module.split("."))
        for path in (stem / "__init__.py", stem.parent / f"{stem.name}.py"):
            if path.is_file():
                return path
    return None


def is_own(project: Project, module: str) -> bool:
    name = top_level(module)
    folders = (project.root / import_root for import_root in project.import_roots)
    return any((folder / name).is_dir() or any(folder.glob(f"{name}.*")) for folder in folders)


def read_toml(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    if not path.is_file():
        return {}
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from error


def table(document: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    """The nested table, or an empty one."""
    for key in keys:
        value = document.get(key)
        document = value if isinstance(value, dict) else {}
    return document
