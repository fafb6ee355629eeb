"""The copy of a project that the guest sees."""

import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sandbox.staging.listing import Listing, list_project, note


class TreeSnapshot:
    """A copy of `root` without the folders in `skipped`."""

    def __init__(self, root: Path, copy: Path, skipped: Collection[Path]) -> None:
        self._root, self._copy, self._skipped = root, copy, skipped
        self._listing = Listing()
        self._unreadable: set[str] = set()

    @property
    def notes(self) -> list[str]:
        """What the copy lacks."""
        unreadable = note("file(s) could not be read for the sandbox", sorted(self._unreadable))
        return [*self._listing.notes, *unreadable]

    def update(self) -> set[Path]:
        """Make the copy match, in place. Gives the originals that changed, but Python's caches."""
        old, new = self._listing, list_project(self._root, self._skipped)
        self._remove(old, new)
        self._add(old, new)
        self._listing = new
        folders = [name for name in old.folders ^ new.folders if "__pycache__" not in name]
        files = [file.name for file in old.files ^ new.files]
        links = [name for name, _ in old.links ^ new.links]
        return {self._root / name for name in (*folders, *files, *links)}

    def _remove(self, old: Listing, new: Listing) -> None:
        files = (old.files | old.bytecode) - new.files - new.bytecode
        for name in [file.name for file in files] + [name for name, _ in old.links - new.links]:
            (self._copy / name).unlink(missing_ok=True)
            self._unreadable.discard(name)
        for name in sorted(old.folders - new.folders, reverse=True):
            # It may still hold a mount point.
            with suppress(OSError):
                (self._copy / name).rmdir()

    def _add(self, old: Listing, new: Listing) -> None:
        root, copy = self._root, self._copy
        files = [file.name for file in (new.files | new.bytecode) - old.files - old.bytecode]
        for name in {"", *new.folders - old.folders, *map(os.path.dirname, files)}:
            make_folder(copy / name)
        for name in files:
            try:
                copy_file(os.path.join(root, name), os.path.join(copy, name))
            except (FileNotFoundError, PermissionError):
                self._unreadable.add(name)
        # Links stay links within the copy, so one that leads to a secret leads nowhere.
        for name, target in new.links - old.links:
            try:
                make_folder((copy / name).parent)
                (copy / name).symlink_to(os.path.relpath(target, (root / name).parent))
            except OSError:
                self._unreadable.add(name)


def listed(root: Path) -> list[str]:
    """The files that a snapshot of `root` would hold, as paths from there."""
    return sorted(Path(file.name).as_posix() for file in list_project(root).files)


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
