"""The data files that some code names in its strings."""

import ast
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from optimizer.source.analysis.units import Unit
from optimizer.source.project.files import holds_source
from optimizer.source.project.ownership import is_own_source
from optimizer.source.types import Project

# A folder whose files are picked by a computed name counts whole, up to this many of them.
MAX_FOLDER_FILES = 1000
# A longer string is a text and no path.
MAX_PATH_CHARS = 255


def data_files(project: Project, units: Iterable[Unit]) -> set[str]:
    """By their paths from the root. One unit may name a folder, and another the file in it."""
    root = project.root
    names: set[str] = set()
    starts = {root, Path.cwd()}
    for unit in units:
        names.update(_names(unit))
        starts.update(root / folder for folder in Path(unit.path).parents)
    folders = [start for start in starts if start.is_relative_to(root)]
    found: set[Path] = set()
    for folder in folders:
        named = (Path(os.path.normpath(folder / name)) for name in names)
        inside = [p for p in named if os.path.exists(p) and is_own_source(project, p)]
        inside = [path for path in inside if path.is_relative_to(root) and path not in starts]
        folders += {path for path in inside if path.is_dir() and not path.is_symlink()} - {*folders}
        if folder not in starts and not any(folder in path.parents for path in inside):
            inside = list(islice(_files_under(folder), MAX_FOLDER_FILES))
        found.update(path for path in inside if path.is_file() and path.suffix != ".py")
    return {path.relative_to(root).as_posix() for path in found}


def _names(unit: Unit) -> Iterator[str]:
    for node in ast.walk(unit.node):
        match node:
            case ast.Constant(str(text)) if len(text) <= MAX_PATH_CHARS and text.isprintable():
                # The second is the end of a path that is joined by hand, and the third the start
                # of one that a pattern or a format completes.
                yield from (text, text.lstrip("/"), _fixed_folder(text))


def _fixed_folder(text: str) -> str:
    fixed = text.translate(str.maketrans("{%?", "***")).partition("*")[0]
    return fixed.rpartition("/")[0].lstrip("/")


def _files_under(folder: Path) -> Iterator[Path]:
    for here, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if holds_source(Path(here, name)))
        yield from (Path(here, name) for name in sorted(files))
