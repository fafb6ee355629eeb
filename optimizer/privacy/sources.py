"""The files from which a function could have a credential."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

# The nearest come first, and reading these takes some hundredths of a second.
_MOST_FILES, _MOST_BYTES = 60, 300_000
_MOST_FOLDERS = 8  # above the file, where no repository or project ends the way up
_ROOT_MARKERS = (".git", "pyproject.toml", "setup.py")
_SETTINGS = re.compile(
    r"(\w*[_.-])?(settings|config|conf|constants|secrets|credentials)([_.-]\w+)?"
    r"\.(py|toml|ya?ml|json|ini|cfg)"
)
_IMPORT = re.compile(r"^[ \t]*(?:from[ .]+([\w.]*) +)?import +(\([^)]*\)|.*)", re.MULTILINE)


def near(file: Path, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    """The file, the settings in the folders above it, and what they import, each with its text.

    Those in `seen` are left out, and the others are added to it.
    """
    folders = list(_above(file))
    queue = [file, *(each for folder in folders for each in _settings_in(folder))]
    tried: set[Path] = set()
    for path in islice((each for each in queue if each not in seen), _MOST_FILES):
        seen.add(path)
        with suppress(OSError), path.open("rb") as stream:
            text = stream.read(_MOST_BYTES).decode(errors="replace")
            yield path, text
            for stem in _imported(text, [path.parent, *folders]):
                if stem not in tried:
                    tried.add(stem)
                    found = (stem.with_suffix(".py"), stem / "__init__.py")
                    queue += [each for each in found if os.path.isfile(each)]


def _above(file: Path) -> Iterator[Path]:
    for folder in file.parents[:_MOST_FOLDERS]:
        yield folder
        if any(os.path.exists(folder / marker) for marker in _ROOT_MARKERS):
            return


def _settings_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(p for p in folder.iterdir() if _SETTINGS.fullmatch(p.name) and p.is_file())
    return []


def _imported(text: str, folders: list[Path]) -> Iterator[Path]:
    """By text and generously, since the file need not parse and a wrong guess costs little."""
    for module, names in _IMPORT.findall(text):
        for name in (module, *(f"{module}.{each}" for each in re.findall(r"[\w.]+", names))):
            if parts := [part for part in name.split(".") if part]:
                yield from (folder.joinpath(*parts) for folder in folders)
