"""The copy of a project that the guest sees: no secrets, no tooling, and of bounded size."""

import fnmatch
import os
import re
import shutil
import stat
import tempfile
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

STAGE_PREFIX = "optimize-sandbox-"

# Together these keep a snapshot to a second or two, whatever the folder holds.
MAX_ENTRIES = 100_000
MAX_CODE_FILES, MAX_CODE_BYTES = 20_000, 512 << 20
MAX_DATA_FILES, MAX_DATA_BYTES = 5_000, 128 << 20

_CODE_SUFFIXES = (".py", ".pyi", ".so", ".pyd", ".dylib")
_SECRETS = (
    *(".env*", "*.env", ".git", ".git-credentials", ".netrc", "_netrc", ".pypirc", ".npmrc"),
    *(".pgpass", ".htpasswd", ".*_history", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks"),
    *("*.keystore", "*.kdbx", "*.ppk", "*.tfstate*", "*.tfvars", "credentials"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "credentials.json", "client_secret*.json"),
    *("service[-_]account*.json", "secrets.json", "secrets.toml", "secrets.y*ml"),
)
_SECRET = re.compile("|".join(map(fnmatch.translate, _SECRETS)), re.IGNORECASE)
_HIDDEN_SCRIPTS = (".ci", ".circleci", ".github", ".gitlab")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class _File(NamedTuple):
    name: str
    size: int
    modified: int
    # Unlike the time of modification, no tool can put this back.
    changed: int


@dataclass
class _Listing:
    """Paths relative to the root, the shallowest first."""

    folders: list[str] = field(default_factory=list)
    code: list[_File] = field(default_factory=list)
    data: list[_File] = field(default_factory=list)
    bytecode: list[_File] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    complete: bool = True


class Snapshot:
    """A copy of `root` without the folders in `skipped`. `notes` says what did not fit."""

    def __init__(self, root: Path, copy: Path, skipped: Collection[Path]) -> None:
        self._root, self._copy = root, copy
        self._skipped = {str(folder) for folder in skipped}
        self._folders: set[str] = set()
        self._files: set[_File] = set()
        self._links: set[tuple[str, Path]] = set()
        self.notes: list[str] = []

    def update(self) -> bool:
        """Make the copy match, in place. Whether that changed more than Python's caches."""
        root = self._root
        shared = _is_shared(root)
        listing = _list(root, self._skipped, shared)
        code, code_left = _fit(listing.code, MAX_CODE_FILES, MAX_CODE_BYTES)
        data, data_left = _fit(listing.data, MAX_DATA_FILES, MAX_DATA_BYTES)
        bytecode, _ = _fit(listing.bytecode, MAX_DATA_FILES, MAX_DATA_BYTES)
        targets = {name: Path(os.path.realpath(root / name)) for name in listing.links}
        links = {(name, to) for name, to in targets.items() if to.is_relative_to(root)}
        changed = self._match(
            set(listing.folders[:MAX_DATA_FILES]), {*code, *data, *bytecode}, links
        )

        self.notes = notes = []
        if shared:
            notes.append(
                f"{root} is not a project, so the sandbox has only its modules and packages"
            )
        if not listing.complete:
            notes.append(f"the sandbox has only the first {MAX_ENTRIES:,} entries of {root}")
        if left := code_left + data_left:
            notes.append(
                f"{len(left):,} file(s) did not fit in the sandbox, such as {left[0].name}"
            )
        if outward := sorted(targets.keys() - dict(links)):
            notes.append(
                f"{len(outward):,} link(s) that lead out of the project are not in the sandbox, "
                f"such as {outward[0]}"
            )
        return any("__pycache__" not in name for name in changed)

    def _match(
        self, folders: set[str], files: set[_File], links: set[tuple[str, Path]]
    ) -> set[str]:
        """Returns the names that were added, replaced or removed."""
        root, copy = self._root, self._copy
        folders |= {os.path.dirname(name) for name in _names(files, links)}
        gone = _names(self._files - files, self._links - links)
        new = _names(files - self._files, links - self._links)
        changed = gone | new | (folders ^ self._folders)
        for name in gone:
            (copy / name).unlink(missing_ok=True)
        for name in sorted(self._folders - folders, reverse=True):
            # It may still hold a folder that is wanted, or a mount point.
            with suppress(OSError):
                (copy / name).rmdir()
        for name in folders - self._folders:
            make_folder(copy / name)
        for file in files - self._files:
            # A file may be unreadable, or gone by now. A full disk is still an error.
            with suppress(FileNotFoundError, PermissionError):
                copy_file(os.path.join(root, file.name), os.path.join(copy, file.name))
        # Links stay links within the copy, so one that leads to a secret leads nowhere.
        for name, target in links - self._links:
            # Windows lets few users make one.
            with suppress(OSError):
                (copy / name).symlink_to(os.path.relpath(target, (root / name).parent))
        self._folders, self._files, self._links = folders, files, links
        return changed


def _names(files: set[_File], links: set[tuple[str, Path]]) -> set[str]:
    return {file.name for file in files} | {name for name, _ in links}


def listed(root: Path) -> list[str]:
    """The files that a snapshot of `root` would hold, as paths from there."""
    listing = _list(root, set(), _is_shared(root))
    code, _ = _fit(listing.code, MAX_CODE_FILES, MAX_CODE_BYTES)
    data, _ = _fit(listing.data, MAX_DATA_FILES, MAX_DATA_BYTES)
    return sorted(Path(file.name).as_posix() for file in code + data)


def _is_shared(root: Path) -> bool:
    """Whether a script merely lies here, among things that have nothing to do with it."""
    home = Path(os.path.expanduser("~")).resolve()
    places = [*map(Path, (tempfile.gettempdir(), "/tmp", "/var/tmp"))]
    places += [home / "Desktop", home / "Downloads"]
    return home.is_relative_to(root) or any(root == place.resolve() for place in places)


def _list(root: Path, skipped: set[str], shared: bool) -> _Listing:
    listing = _Listing()
    pending = deque([""])
    seen = 0
    while pending and listing.complete:
        folder = pending.popleft()
        modules_only = shared and not folder
        entries = []
        with suppress(OSError), os.scandir(root / folder) as found:
            for entry in found:
                seen += 1
                if seen > MAX_ENTRIES:
                    listing.complete = False
                    break
                entries.append(entry)
        if folder and any(entry.name in _ENVIRONMENT_MARKS for entry in entries):
            continue
        listing.folders.append(folder)
        for entry in sorted(entries, key=lambda entry: entry.name):
            name = os.path.join(folder, entry.name)
            if entry.path in skipped:
                continue
            if entry.is_dir(follow_symlinks=False):
                if _wants_folder(entry, modules_only):
                    pending.append(name)
            elif not modules_only or entry.name.endswith(".py"):
                _add_file(listing, entry, name)
    return listing


def _wants_folder(entry: os.DirEntry[str], modules_only: bool) -> bool:
    is_tooling = entry.name.startswith((".", STAGE_PREFIX)) or entry.name == "node_modules"
    if is_tooling and entry.name not in _HIDDEN_SCRIPTS:
        return False
    return not modules_only or os.path.isfile(os.path.join(entry.path, "__init__.py"))


def _add_file(listing: _Listing, entry: os.DirEntry[str], name: str) -> None:
    is_code = entry.name.endswith(_CODE_SUFFIXES) or ".so." in entry.name
    if _SECRET.match(entry.name) and (entry.name.startswith(".") or not is_code):
        return
    if entry.is_symlink():
        listing.links.append(name)
    elif entry.is_file(follow_symlinks=False):
        others = listing.bytecode if entry.name.endswith(".pyc") else listing.data
        with suppress(OSError):
            status = entry.stat(follow_symlinks=False)
            file = _File(name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            (listing.code if is_code else others).append(file)


def _fit(files: list[_File], count: int, room: int) -> tuple[list[_File], list[_File]]:
    """Split into what fits and what does not. No one file may take more than half the room."""
    taken: list[_File] = []
    left: list[_File] = []
    largest = room // 2
    for file in files:
        if len(taken) < count and file.size <= min(room, largest):
            taken.append(file)
            room -= file.size
        else:
            left.append(file)
    return taken, left


def make_folder(folder: Path) -> None:
    """The guest may be another user, so the umask must not apply. The stage itself is private."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir()
        folder.chmod(0o755)


def copy_file(source: str, target: str) -> None:
    """Keeps the time of modification, by which Python knows that a `.pyc` is still good."""
    status = os.lstat(source)
    if stat.S_ISREG(status.st_mode):
        shutil.copyfile(source, target)
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        os.chmod(target, 0o755 if status.st_mode & 0o100 else 0o644)
