"""Which of a project's files a sandbox gets: no secrets, no tooling, and no more than fit.

Where not all fit, a crowded folder gives way. So a heap of data, however it is laid out, never
pushes out the source or the small files that tests read.
"""

import fnmatch
import heapq
import os
import re
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

STAGE_PREFIX = "optimize-sandbox-"

# Together these keep a snapshot to a second or two, whatever the folder holds.
MAX_ENTRIES = 100_000
MAX_CODE_FILES, MAX_CODE_BYTES = 20_000, 512 << 20
MAX_DATA_FILES, MAX_DATA_BYTES = 5_000, 128 << 20
# Reading a name alone is cheap, and code may lie anywhere among a folder's data.
_MOST_NAMES_IN_FOLDER = 1_000_000

_CODE_SUFFIXES = (".py", ".pyi", ".so", ".pyd", ".dylib")
_SECRETS = (
    *(".env*", "*.env", ".git", ".git-credentials", ".netrc", "_netrc", ".pypirc", ".npmrc"),
    *(".pgpass", ".htpasswd", ".*_history", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks"),
    *("*.keystore", "*.kdbx", "*.ppk", "*.tfstate*", "*.tfvars", "credentials"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "credentials.json", "client_secret*.json"),
    *("service[-_]account*.json", "secrets.json", "secrets.toml", "secrets.y*ml"),
    *(".boto", ".s3cfg", ".dockercfg", ".vault-token", ".my.cnf", "kubeconfig", "pip.conf"),
)
_SECRET = re.compile("|".join(map(fnmatch.translate, _SECRETS)), re.IGNORECASE)
_HIDDEN_SCRIPTS = (".ci", ".circleci", ".github", ".gitlab")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class File(NamedTuple):
    name: str
    size: int
    modified: int
    # Unlike the time of modification, no tool can put this back.
    changed: int


@dataclass(frozen=True)
class Listing:
    """Paths are relative to the root. `notes` says what is missing."""

    folders: frozenset[str] = frozenset()
    files: frozenset[File] = frozenset()
    bytecode: frozenset[File] = frozenset()
    # Each with where it leads in the end, which is within the root.
    links: frozenset[tuple[str, Path]] = frozenset()
    notes: tuple[str, ...] = ()


def list_project(root: Path, skipped: Collection[Path] = ()) -> Listing:
    found = _walk(root, {str(folder) for folder in skipped})
    code, code_left = _fit(root, found.code, MAX_CODE_FILES, MAX_CODE_BYTES)
    data, data_left = _fit(root, found.data, MAX_DATA_FILES, MAX_DATA_BYTES)
    bytecode, _ = _fit(root, found.bytecode, MAX_DATA_FILES, MAX_DATA_BYTES)
    targets = {name: Path(os.path.realpath(root / name)) for name in found.links}
    links = {name: target for name, target in targets.items() if target.is_relative_to(root)}
    notes = [
        *found.notes,
        *note("file(s) did not fit in the sandbox", code_left + data_left + found.surplus),
        *note("folder(s) could not be read for the sandbox", found.unreadable),
        *note(
            "link(s) that lead out of the project are not in the sandbox",
            sorted(targets.keys() - links),
        ),
    ]
    return Listing(
        frozenset(found.folders[:MAX_DATA_FILES]),
        frozenset(code + data),
        _current(bytecode, code),
        frozenset(links.items()),
        tuple(notes),
    )


def note(what: str, names: list[str]) -> list[str]:
    return [f"{len(names):,} {what}, such as {names[0]}"] if names else []


@dataclass
class _Found:
    """Each file comes with its crowding: roughly, how many others have as good a claim to room."""

    folders: list[str] = field(default_factory=list)
    code: list[tuple[int, str]] = field(default_factory=list)
    data: list[tuple[int, str]] = field(default_factory=list)
    bytecode: list[tuple[int, str]] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    # What one folder holds beyond the limit on all data.
    surplus: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _walk(root: Path, skipped: set[str]) -> _Found:
    found = _Found()
    if shared := _is_shared(root):
        found.notes.append(
            f"{root} is not a project, so the sandbox has only its modules and packages"
        )
    # Folders that lie beside code come first, and then the least crowded.
    pending = [(False, 1, "")]
    seen = 0
    while pending and seen < MAX_ENTRIES:
        _, crowding, folder = heapq.heappop(pending)
        try:
            inner, files = _entries(root / folder, skipped)
        except OSError:
            found.unreadable.append(folder or str(root))
            continue
        if shared and not folder:
            inner = [name for name in inner if os.path.isfile(root / name / "__init__.py")]
            files = [entry for entry in files if entry.name.endswith(".py")]
        found.folders.append(folder)
        code_before = len(found.code)
        seen += 1 + _add_files(found, files, os.path.join(folder, ""), crowding)
        far_from_code = len(found.code) == code_before
        for name in inner:
            path = os.path.join(folder, name)
            heapq.heappush(pending, (far_from_code, crowding * len(inner), path))
    found.notes += note("folder(s) did not fit in the sandbox", [each[-1] for each in pending])
    return found


def _is_shared(root: Path) -> bool:
    """Whether a script merely lies here, among things that have nothing to do with it."""
    home = Path(os.path.expanduser("~")).resolve()
    places = [*map(Path, (tempfile.gettempdir(), "/tmp", "/var/tmp"))]
    places += [home / "Desktop", home / "Downloads"]
    return home.is_relative_to(root) or any(root == place.resolve() for place in places)


def _entries(folder: Path, skipped: set[str]) -> tuple[list[str], list[os.DirEntry[str]]]:
    """The names of the folders that are wanted, and all else."""
    inner, files = [], []
    with os.scandir(folder) as entries:
        for entry in islice(entries, _MOST_NAMES_IN_FOLDER):
            if entry.path in skipped:
                continue
            if not entry.is_dir(follow_symlinks=False):
                files.append(entry)
            elif not _is_tooling(entry):
                inner.append(entry.name)
    return inner, sorted(files, key=lambda entry: entry.name)


def _is_tooling(folder: os.DirEntry[str]) -> bool:
    if folder.name.startswith((".", STAGE_PREFIX)) or folder.name == "node_modules":
        return folder.name not in _HIDDEN_SCRIPTS
    return any(os.path.lexists(os.path.join(folder.path, mark)) for mark in _ENVIRONMENT_MARKS)


def _add_files(found: _Found, files: list[os.DirEntry[str]], prefix: str, crowding: int) -> int:
    """Returns how many might fit."""
    count = 0
    for entry in files:
        name = prefix + entry.name
        is_code = name.endswith(_CODE_SUFFIXES) or ".so." in entry.name
        if not is_code and count >= MAX_DATA_FILES:
            found.surplus.append(name)
        elif not _SECRET.match(entry.name) or (is_code and not entry.name.startswith(".")):
            count += 1
            if entry.is_symlink():
                found.links.append(name)
            elif entry.is_file(follow_symlinks=False):
                others = found.bytecode if "__pycache__" in prefix else found.data
                (found.code if is_code else others).append((crowding * count, name))
    return count


def _fit(
    root: Path, found: list[tuple[int, str]], count: int, room: int
) -> tuple[list[File], list[str]]:
    """Split into what fits and what does not. The smallest have first claim to the bytes."""
    names = [name for _, name in sorted(found)]
    files = []
    for name in names[:count]:
        with suppress(OSError):
            status = os.lstat(os.path.join(root, name))
            files.append(File(name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    taken, left = [], []
    for file in sorted(files, key=lambda file: file.size):
        if file.size <= room:
            taken.append(file)
            room -= file.size
        else:
            left.append(file.name)
    return taken, left + names[count:]


def _current(bytecode: list[File], code: list[File]) -> frozenset[File]:
    """Python would believe an older one, after an edit of the same size in the same second."""
    modified = {file.name: file.modified for file in code}

    def source_of(file: File) -> str:
        cache, name = os.path.split(file.name)
        return os.path.join(os.path.dirname(cache), name.partition(".")[0] + ".py")

    return frozenset(file for file in bytecode if file.modified >= modified.get(source_of(file), 0))
