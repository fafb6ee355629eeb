"""The images that containers start from: an empty one, the user's, or one built for the project."""

import hashlib
import io
import os
import re
import tarfile
from dataclasses import dataclass
from email.parser import HeaderParser
from pathlib import Path
from typing import Any

from docker.errors import APIError, ImageNotFound

from sandbox.errors import BadInterpreter, SandboxError
from sandbox.staging.interpreter import Interpreter

REPOSITORY = "grounded-optimizer"
BASE_IMAGE = "python:{}.{}-slim"

# Some of a Mac's or a PC's packages do not exist for Linux. Those must not sink the rest.
_DOCKERFILE = """\
FROM {base}
COPY requirements.txt /requirements.txt
RUN install="python3 -m pip install --no-cache-dir --no-deps --disable-pip-version-check"; \\
    $install -r /requirements.txt || \\
    while read -r line; do $install "$line" || echo "{skipped}$line"; done < /requirements.txt
"""
_SKIPPED = "not-installed:"
_FAILED_LABEL = f"{REPOSITORY}.not-installed"
_OWN_DISTRIBUTIONS = ("pip", "grounded-optimizer")


@dataclass(frozen=True)
class Image:
    name: str
    notes: tuple[str, ...] = ()


def empty(api: Any) -> str:
    name = f"{REPOSITORY}:empty"
    if not _exists(api, name):
        api.import_image_from_data(_archive({}).getvalue(), repository=REPOSITORY, tag="empty")
    return name


def named(api: Any, name: str) -> Image:
    try:
        if not _exists(api, name):
            api.pull(name)
            api.inspect_image(name)
    except APIError as error:
        raise BadInterpreter(
            f"the image {name} is not here and could not be pulled: {error.explanation}",
            "Check the name given to --image, or build the image first.",
        ) from error
    return Image(name)


def built(api: Any, interpreter: Interpreter) -> Image:
    """An image with the interpreter's version and packages, built once for each set of them."""
    pinned, unpinned = _requirements(interpreter)
    base = BASE_IMAGE.format(*interpreter.version)
    files = {
        "Dockerfile": _DOCKERFILE.format(base=base, skipped=_SKIPPED),
        "requirements.txt": "".join(f"{line}\n" for line in pinned),
    }
    name = f"{REPOSITORY}:{hashlib.sha256(repr(files).encode()).hexdigest()[:16]}"
    if not _exists(api, name):
        failed = re.findall(rf"{_SKIPPED}(\S+==\S+)", _build(api, files))
        # Every step is cached by now. This one only records what a later run must be told too.
        _build(api, files, tag=name, labels={_FAILED_LABEL: ", ".join(failed)})
    notes = [f"timings are those of Python in an image built from {base}, not of your own"]
    if unpinned:
        notes.append(f"the image lacks {', '.join(unpinned)}, which came from no package index")
    if label := api.inspect_image(name)["Config"]["Labels"].get(_FAILED_LABEL):
        notes.append(f"{label} did not install in the image; to try again, run `docker rmi {name}`")
    return Image(name, tuple(notes))


def _build(api: Any, files: dict[str, str], **options: Any) -> str:
    """Returns the build's log."""
    log = ""
    context = _archive(files)
    for step in api.build(
        fileobj=context, custom_context=True, forcerm=True, decode=True, **options
    ):
        log += step.get("stream", "")
        if "error" in step:
            raise SandboxError(
                f"the project's image could not be built: {step['error'].strip()}",
                "Check that Docker can reach its registry, or name an image with --image.",
            )
    return log


def _requirements(interpreter: Interpreter) -> tuple[list[str], list[str]]:
    """Pins for what came from an index, and the names of what came from elsewhere.

    The latter are never asked of an index, where a stranger may own the name.
    """
    pinned, unpinned = set(), set()
    for folder in interpreter.site_packages:
        for record in folder.glob("*.dist-info"):
            headers = HeaderParser().parsestr(_read(record / "METADATA"))
            name, version = headers["Name"], headers["Version"]
            if not name or not version or name.lower() in _OWN_DISTRIBUTIONS:
                continue
            origin = _read(record / "direct_url.json")
            is_conda_build = _read(record / "INSTALLER").strip() == "conda"
            if not origin or is_conda_build:
                pinned.add(f"{name}=={version.partition('+')[0]}")
            elif '"editable"' not in origin:
                unpinned.add(name)
    return sorted(pinned), sorted(unpinned)


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if os.path.isfile(file) else ""


def _exists(api: Any, name: str) -> bool:
    try:
        api.inspect_image(name)
    except ImageNotFound:
        return False
    return True


def _archive(files: dict[str, str]) -> io.BytesIO:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    archive.seek(0)
    return archive
