"""What a container holds: the host's own files mounted in place, or an image and an upload."""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any

from sandbox.engines import base
from sandbox.engines.daemon import Mount
from sandbox.engines.images import Image
from sandbox.guest.protocol.supervision import GuestSettings
from sandbox.staging import snapshot
from sandbox.staging.interpreter import Interpreter
from sandbox.staging.stage import Stage

HOME = PurePosixPath("/optimize")
# Not /scratch, where clusters keep their users' projects.
SCRATCH = PurePosixPath("/optimize-scratch")
_CODE = HOME / "code"
NOBODY = 65534


@dataclass(frozen=True)
class Layout:
    image: str
    command: list[str]
    environment: dict[str, str]
    mounts: list[dict[str, Any]]
    writable: list[str]
    # Where in HOME each folder is unpacked before the container starts.
    uploaded: dict[Path, PurePosixPath] = field(default_factory=dict)


def mounted(stage: Stage, interpreter: Interpreter, image: str) -> Layout:
    """Each snapshot takes the place of its original, so editable installs lead to it."""
    shown = {*map(Path, base.system_paths()), *interpreter.folders}
    sources = {Path(_CODE): stage.code}
    sources |= {path: path for path in shown if not shown & set(path.parents)}
    sources |= _stray_links(stage, interpreter, shown) | _name_tables(stage)
    project = stage.root
    for folder, copy in stage.copies.items():
        # Such a folder would hide the container's own, or be mounted twice.
        if folder in sources or folder in (Path("/"), Path(HOME), Path(SCRATCH)):
            if folder == stage.root:
                project = Path(HOME / "project")
                sources[project] = copy
        else:
            sources[folder] = copy
    _make_mount_points(sources, stage)
    writable = [str(SCRATCH), *base.shared_memory_beside(sources)]
    return Layout(
        image,
        [
            str(interpreter.executable),
            *base.guest_arguments(_CODE, GuestSettings(str(project), writable)),
        ],
        base.guest_environment(SCRATCH, interpreter),
        [
            Mount(str(target), str(source), type="bind", read_only=True)
            for target, source in sorted(sources.items())
        ],
        writable,
    )


def _stray_links(stage: Stage, interpreter: Interpreter, shown: set[Path]) -> dict[Path, Path]:
    """For a link such as ~/.local/bin/python, a folder that holds nothing but the link."""
    folders: dict[Path, Path] = {}
    for link in interpreter.stray_links:
        if not shown & set(link.parents):
            folder = folders.setdefault(link.parent, stage.folder / f"links-{len(folders)}")
            snapshot.make_folder(folder)
            shutil.copy(link, folder / link.name, follow_symlinks=False)
    return folders


def _name_tables(stage: Stage) -> dict[Path, Path]:
    """An empty image knows neither `localhost` nor its user, and tests look up both."""
    user = os.getuid() or NOBODY
    tables = {
        "hosts": "127.0.0.1 localhost sandbox\n",
        "passwd": f"sandbox:x:{user}:{user}::{SCRATCH}:/bin/sh\n",
    }
    for name, text in tables.items():
        (stage.folder / name).write_text(text)
        (stage.folder / name).chmod(0o644)
    return {Path("/etc", name): stage.folder / name for name in tables}


def _make_mount_points(sources: dict[Path, Path], stage: Stage) -> None:
    """The engine cannot make one inside a read-only mount, as for a project's own .venv."""
    for target, source in sources.items():
        outer = next((folder for folder in target.parents if folder in sources), None)
        if outer is None or not sources[outer].is_relative_to(stage.folder):
            continue
        point = sources[outer] / target.relative_to(outer)
        snapshot.make_folder(point if source.is_dir() else point.parent)
        if not point.exists():
            point.touch()


def uploaded(stage: Stage, image: Image) -> Layout:
    """For an engine that cannot see the host's files. Root owns the upload, so it is read-only."""
    project = HOME / "project" / stage.project.name
    others = [copy for copy in stage.copies.values() if copy != stage.project]
    places = {stage.code: _CODE, stage.project: project}
    places |= {copy: HOME / copy.relative_to(stage.folder).as_posix() for copy in others}
    # What an editable install would have put on the path: a package's parent, or the folder.
    import_path = [
        str(places[copy].parent if (copy / "__init__.py").exists() else places[copy])
        for copy in others
    ]
    settings = GuestSettings(
        str(project), [str(SCRATCH), base.SHARED_MEMORY], import_path=import_path
    )
    return Layout(
        image.name,
        ["python3", *base.guest_arguments(_CODE, settings)],
        base.guest_environment(SCRATCH),
        [Mount(str(HOME), None, type="volume", no_copy=True)],
        settings.writable,
        places,
    )


@contextmanager
def archive(layout: Layout, stage: Stage) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile(dir=stage.folder) as file:
        with tarfile.open(fileobj=file, mode="w") as tar:
            for folder, place in layout.uploaded.items():
                tar.add(folder, str(place.relative_to(HOME)), filter=_owned_by_root)
        file.seek(0)
        yield file


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member
