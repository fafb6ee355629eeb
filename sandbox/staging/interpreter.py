"""Finding the project's interpreter and its files, by reading alone: it never runs on the host."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sandbox.errors import BadInterpreter
from sandbox.staging.environments import environment_of

OLDEST_PYTHON = (3, 9)

_HINT = "Give --python an interpreter or a virtual environment, such as .venv/bin/python."
# A prefix can be ~/.local or the project itself, so only these parts of one are shown.
_PREFIX_PARTS = ("bin", "lib", "lib64", "pyvenv.cfg")
_CONDA_PARTS = ("share", "ssl")
_MAX_LINKS = 40


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    version: tuple[int, int]
    # What the guest must be able to read to run it, apart from the system's libraries.
    folders: tuple[Path, ...]
    site_packages: tuple[Path, ...]
    # Links on the way to the real executable that lie in none of those folders.
    stray_links: tuple[Path, ...]
    user_base: Path | None
    # The project has no environment, so this is the tool's own.
    is_fallback: bool = False

    def editable_folders(self, root: Path) -> list[Path]:
        """The source folders, outside `root`, of other projects that are installed as editable."""
        own = Path(__file__).resolve().parents[2]
        found = {
            folder
            for packages in self.site_packages
            for folder in _editable_folders(packages)
            if folder != own and not root.is_relative_to(folder)
        }
        covered = {root, *found, *(folder.resolve() for folder in self.folders)}
        return sorted(folder for folder in found - {root} if not covered & set(folder.parents))


def find_interpreter(root: Path, chosen: Path | None) -> Interpreter:
    if chosen is None:
        found = environment_of(root)
        interpreter = _inspect(_executable_in(found or Path(sys.executable)))
        return replace(interpreter, is_fallback=found is None)
    path = chosen.expanduser()
    if not path.exists() and len(path.parts) == 1 and (on_path := shutil.which(path)):
        path = Path(on_path)
    return _inspect(_executable_in(path))


def _executable_in(path: Path) -> Path:
    # The last part stays unresolved: a virtual environment is known by where its link lies.
    if not path.is_dir():
        return path.parent.resolve() / path.name
    for name in ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe"):
        if os.path.lexists(path / name):
            return path.resolve() / name
    raise BadInterpreter(f"there is no Python in {path}", _HINT)


def _inspect(executable: Path) -> Interpreter:
    if not executable.is_file():
        problem = "is a broken link" if executable.is_symlink() else "does not exist"
        raise BadInterpreter(f"the interpreter {executable} {problem}", _HINT)
    _require_program(executable)
    links = list(_links_from(executable))
    environment = _prefix_of(executable)
    settings = _read_settings(environment / "pyvenv.cfg")
    starts = [*links, *([Path(settings["home"]) / "python"] if "home" in settings else [])]
    spellings = [p for start in starts for p in (_prefix_of(start), _prefix_of(start).resolve())]
    bases = [prefix for prefix in dict.fromkeys(spellings) if _standard_libraries(prefix)]
    version = _version(executable, settings, bases)
    if version < OLDEST_PYTHON:
        raise BadInterpreter(
            f"{executable} is Python {version[0]}.{version[1]}, which is too old",
            "Use --python with Python 3.9 or later.",
        )

    prefixes = [environment, *bases] if settings else bases
    folders = [part for prefix in dict.fromkeys(prefixes) for part in _parts(prefix)]
    isolated = bool(settings) and settings.get("include-system-site-packages") != "true"
    library = f"python{version[0]}.{version[1]}"
    sites = [
        folder
        for prefix in ([environment] if isolated else prefixes)
        for pattern in (f"lib/{library}*/site-packages", "Lib/site-packages")
        for folder in prefix.glob(pattern)
    ]
    user_base = Path(os.environ.get("PYTHONUSERBASE") or os.path.expanduser("~/.local"))
    user_site = user_base / "lib" / library / "site-packages"
    has_user_site = not isolated and os.path.isdir(user_site)
    if has_user_site:
        folders.append(user_site)
        sites.append(user_site)
    strays = [link for link in links if not set(link.parents) & set(folders)]
    return Interpreter(
        executable,
        version,
        tuple(folders),
        tuple(dict.fromkeys(sites)),
        tuple(strays),
        user_base if has_user_site else None,
    )


def _require_program(executable: Path) -> None:
    try:
        with executable.open("rb") as file:
            is_script = file.read(2) == b"#!"
    except OSError as error:
        raise BadInterpreter(f"cannot read {executable}: {error.strerror}", _HINT) from error
    if is_script:
        raise BadInterpreter(
            f"{executable} is a script, not an interpreter",
            "If it is a shim, give --python what "
            f"`{executable.name} -c 'import sys; print(sys.executable)'` prints.",
        )
    if not os.access(executable, os.X_OK):
        raise BadInterpreter(f"{executable} is not a Python interpreter", _HINT)


def _links_from(path: Path) -> Iterator[Path]:
    """The path, each link that it leads through, and the file at the end."""
    for _ in range(_MAX_LINKS):
        yield path
        if not path.is_symlink():
            return
        target = path.readlink()
        folder = path.parent.resolve() if ".." in target.parts else path.parent
        path = Path(os.path.normpath(folder / target))


def _prefix_of(executable: Path) -> Path:
    folder = executable.parent
    return folder.parent if folder.name in ("bin", "Scripts") else folder


def _read_settings(file: Path) -> dict[str, str]:
    try:
        lines = file.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return {}
    pairs = (line.partition("=") for line in lines)
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def _standard_libraries(prefix: Path) -> list[Path]:
    patterns = ("lib/python[23].*/os.py", "lib64/python[23].*/os.py", "lib/pypy3*/os.py")
    return [file.parent for pattern in (*patterns, "Lib/os.py") for file in prefix.glob(pattern)]


def _version(executable: Path, settings: dict[str, str], bases: list[Path]) -> tuple[int, int]:
    if executable == _executable_in(Path(sys.executable)):
        return sys.version_info[:2]
    real = executable.resolve().name
    clues = [real, settings.get("version", ""), settings.get("version_info", "")]
    clues += [folder.resolve().name for base in bases for folder in _standard_libraries(base)]
    clues += [dll.name for base in bases for dll in base.glob("python3?*.dll")]
    if bases and real.lower().startswith(("python", "pypy")):
        for clue in clues:
            if match := re.search(r"([23])\.?(\d+)", clue):
                return int(match[1]), int(match[2])
    raise BadInterpreter(f"{executable} is not a Python with a standard library beside it", _HINT)


def _parts(prefix: Path) -> list[Path]:
    names = _PREFIX_PARTS + (_CONDA_PARTS if (prefix / "conda-meta").is_dir() else ())
    return [prefix / name for name in names if (prefix / name).exists()]


def _editable_folders(site_packages: Path) -> Iterator[Path]:
    paths: list[str] = []
    with suppress(OSError):
        for file in site_packages.glob("*.pth"):
            paths += file.read_text(encoding="utf-8", errors="replace").splitlines()
        for file in site_packages.glob("__editable__*finder.py"):
            text = file.read_text(encoding="utf-8", errors="replace")
            for table in re.findall(r"^MAPPING\b.*", text, re.MULTILINE):
                paths += re.findall(r": '(/[^']+)'", table)
    for path in map(str.strip, paths):
        if os.path.isabs(path) and os.path.isdir(path):
            yield Path(path).resolve()
