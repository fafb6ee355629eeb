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


@dataclass
class _Listing:
    """Paths relative to the root, the shallowest first."""

    folders: list[str] = field(default_factory=list)
    code: list[tuple[str, int]] = field(default_factory=list)
    data: list[tuple[str, int]] = field(default_factory=list)
    bytecode: list[tuple[str, int]] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    complete: bool = True


def take(root: Path, copy: Path, skipped: Collection[Path]) -> list[str]:
    """Copy `root` without the folders in `skipped`. Returns notes on what did not fit."""
    shared = _is_shared(root)
    listing = _list(root, {str(folder) for folder in skipped}, shared)
    code, code_left = _fit(listing.code, MAX_CODE_FILES, MAX_CODE_BYTES)
    data, data_left = _fit(listing.data, MAX_DATA_FILES, MAX_DATA_BYTES)
    bytecode, _ = _fit(listing.bytecode, MAX_DATA_FILES, MAX_DATA_BYTES)
    files = code + data + bytecode

    make_folder(copy)
    for folder in sorted({*listing.folders[:MAX_DATA_FILES], *map(os.path.dirname, files)}):
        make_folder(copy / folder)
    for name in files:
        # A file may be unreadable, or gone by now. A full disk is still an error.
        with suppress(FileNotFoundError, PermissionError):
            copy_file(os.path.join(root, name), os.path.join(copy, name))
    links_left = [name for name in listing.links if not _copy_link(root, copy, name)]

    notes = []
    if shared:
        notes.append(f"{root} is not a project, so the sandbox has only its modules and packages")
    if not listing.complete:
        notes.append(f"the sandbox has only the first {MAX_ENTRIES:,} entries of {root}")
    if left := code_left + data_left:
        notes.append(f"{len(left):,} file(s) did not fit in the sandbox, such as {left[0]}")
    if links_left:
        notes.append(
            f"{len(links_left):,} link(s) that lead out of the project are not in the sandbox, "
            f"such as {links_left[0]}"
        )
    return notes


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
            size = entry.stat(follow_symlinks=False).st_size
            (listing.code if is_code else others).append((name, size))


def _fit(files: list[tuple[str, int]], count: int, room: int) -> tuple[list[str], list[str]]:
    """Split into what fits and what does not. No one file may take more than half the room."""
    taken: list[str] = []
    left: list[str] = []
    largest = room // 2
    for name, size in files:
        if len(taken) < count and size <= min(room, largest):
            taken.append(name)
            room -= size
        else:
            left.append(name)
    return taken, left


def _copy_link(root: Path, copy: Path, name: str) -> bool:
    """Links stay links within the copy, so one that leads to a secret leads nowhere."""
    target = Path(os.path.realpath(root / name))
    if not target.is_relative_to(root):
        return False
    link = copy / name
    make_folder(link.parent)
    try:
        link.symlink_to(os.path.relpath(copy / target.relative_to(root), link.parent))
    except OSError:
        return False
    return True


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
