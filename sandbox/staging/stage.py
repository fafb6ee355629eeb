"""The temporary folder that holds all that a guest is given."""

import compileall
import importlib.util
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from sandbox.guest.process import scratch
from sandbox.staging import snapshot
from sandbox.staging.interpreter import Interpreter
from sandbox.staging.listing import STAGE_PREFIX

# The name under which the guest is imported, since a project may have its own `sandbox`.
GUEST_PACKAGE = "_optimize_guest"
_CLEANUP = Path(__file__).with_name("cleanup.py")
_DELETIONS_AT_ONCE = 16
_LENT_PACKAGE = "pytest_benchmark"
_LENT_MODULES = ("__init__", "fixture", "stats", "timers", "utils")


class Stage:
    """`code` holds the guest, `project` the snapshot, and `copies` maps folders to snapshots."""

    def __init__(self) -> None:
        name = STAGE_PREFIX + secrets.token_hex(6)
        self.folder = Path(tempfile.gettempdir()).resolve() / name
        self.code = self.folder / "code"
        self.project = self.folder / "project"
        self.mount_point = self.folder / "scratch"
        self.root = self.project
        self.copies: dict[Path, Path] = {}
        self._snapshots: list[snapshot.TreeSnapshot] = []
        self._installed: dict[Path, int] = {}
        # The cleanup process comes first, so that the folder never exists without one.
        self._cleanup = subprocess.Popen(
            [sys.executable, "-I", "-S", str(_CLEANUP), str(self.folder), *import_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        assert self._cleanup.stdin
        self._orders = self._cleanup.stdin

    @property
    def lifeline(self) -> int:
        """The cleanup process waits until every holder of this descriptor is gone."""
        return self._orders.fileno()

    def fill(self, root: Path, interpreter: Interpreter) -> None:
        self.folder.mkdir(mode=0o700)
        self.mount_point.mkdir()
        self._copy_guest()
        self.root = root
        self.project = self.folder / "project" / (root.name or "root")
        self.copies = {root: self.project}
        for number, folder in enumerate(interpreter.editable_folders(root)):
            self.copies[folder] = self.folder / f"editable-{number}" / folder.name
        self._snapshots = [
            snapshot.TreeSnapshot(folder, copy, interpreter.folders)
            for folder, copy in self.copies.items()
        ]
        self._installed = dict.fromkeys(interpreter.site_packages, 0)
        self.refresh()

    @property
    def notes(self) -> list[str]:
        return [note for each in self._snapshots for note in each.notes]

    def refresh(self) -> set[Path]:
        """The files that had changed, and the folders in which packages had come or gone."""
        edited = {path for each in self._snapshots for path in each.update()}
        before = self._installed
        self._installed = {folder: folder.stat().st_mtime_ns for folder in before}
        return edited | {folder for folder in before if before[folder] != self._installed[folder]}

    def new_scratch(self) -> Path:
        """For one guest that runs on the host's own file system."""
        folder = Path(tempfile.mkdtemp(prefix="guest-", dir=self.folder)) / "scratch"
        folder.mkdir()
        return folder

    def _copy_guest(self) -> None:
        guest = Path(__file__).parent.with_name("guest")
        lent = importlib.util.find_spec(_LENT_PACKAGE)
        assert lent and lent.origin
        if not sys.dont_write_bytecode and os.access(guest, os.W_OK):
            # The host never imports most of the guest, so nothing else would cache its bytecode.
            compileall.compile_dir(guest, quiet=2)
        snapshot.TreeSnapshot(guest, self.code / GUEST_PACKAGE, ()).update()
        snapshot.make_folder(self.code / _LENT_PACKAGE)
        for module in _LENT_MODULES:
            source = Path(lent.origin).with_name(f"{module}.py")
            snapshot.copy_file(str(source), str(self.code / _LENT_PACKAGE / source.name))

    def guard_container(self, name: str) -> None:
        """Have the cleanup process remove this container if the host dies."""
        self._orders.write(f"{name}\n".encode())

    def remove(self) -> None:
        remove_folder(self.folder)
        self._cleanup.kill()
        self._cleanup.wait()
        self._orders.close()


def remove_scratch(folder: Path) -> None:
    # A job can leave locked folders, or a tree too deep for shutil.
    with suppress(OSError):
        scratch.empty(str(folder))


def remove_folder(folder: Path) -> None:
    for each in folder.glob("guest-*/scratch"):
        remove_scratch(each)
    # A disk that discards freed blocks makes each deletion wait, so many wait together.
    with suppress(OSError, RuntimeError), ThreadPoolExecutor(_DELETIONS_AT_ONCE) as pool:
        for parent, _, names in os.walk(folder / "project"):
            pool.map(os.unlink, [os.path.join(parent, name) for name in names])
    shutil.rmtree(folder, ignore_errors=True)


def import_path() -> list[str]:
    """Where the host's own scripts find the tool's packages, with no .pth file and no project."""
    here = Path.cwd()
    entries = [entry for entry in sys.path if os.path.isabs(entry) and Path(entry) != here]
    return [*entries, str(Path(__file__).resolve().parents[2])]
