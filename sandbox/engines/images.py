"""The images that containers start from: an empty one, the user's, or one built for the project."""

import hashlib
import io
import json
import logging
import re
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from sandbox.engines.daemon import APIError, DockerException, ImageNotFound
from sandbox.errors import BadInterpreter, SandboxError
from sandbox.staging import distributions
from sandbox.staging.distributions import Distribution
from sandbox.staging.interpreter import Interpreter

REPOSITORY = "grounded-optimizer"
BASE_IMAGE = "python:{}.{}-slim"

# Some of a Mac's or a PC's packages do not exist for Linux. Those must not sink the rest. Only
# wheels are taken, since this step has the network and building from source would run code in it.
_DOCKERFILE = """\
FROM {base}
COPY packages /packages
RUN install="python3 -m pip install --no-cache-dir --no-deps --disable-pip-version-check"; \\
    install="$install --only-binary :all:"; \\
    $install -r /packages/requirements.txt || \\
    while read -r line; do $install "$line" || echo "{skipped}$line"; \\
    done < /packages/requirements.txt
"""
_SKIPPED = "not-installed:"
_FAILED_LABEL = f"{REPOSITORY}.not-installed"
_BUILD_HINT = "Check that Docker can reach its registry, or name an image with --image."

# Minutes of silence would look like a hang. With no set-up, a warning goes to standard error.
_show = logging.getLogger(__name__).warning


@dataclass(frozen=True)
class Image:
    name: str
    notes: tuple[str, ...] = ()


def empty(api: Any) -> str:
    name = f"{REPOSITORY}:empty"
    if not _exists(api, name):
        nothing = io.BytesIO()
        tarfile.open(fileobj=nothing, mode="w").close()
        api.import_image_from_data(nothing.getvalue(), repository=REPOSITORY, tag="empty")
    return name


def named(api: Any, name: str) -> Image:
    try:
        _pull_if_absent(api, name)
    except APIError as error:
        raise BadInterpreter(
            f"the image {name} is not here and could not be pulled: {error.explanation}",
            "Check the name given to --image, or build the image first.",
        ) from error
    return Image(name)


def built(api: Any, interpreter: Interpreter, project: Path) -> Image:
    """An image with the interpreter's version and packages, built once for each set of them.

    An index is asked only for compiled packages that came from one: a stranger may own the others'
    names there.
    """
    needed = distributions.needed(interpreter, project)
    copied = [each for each in needed if each.is_portable]
    fetched = [each for each in needed if not each.is_portable and each.is_from_an_index]
    base = BASE_IMAGE.format(*interpreter.version)
    lines = [f"/packages/{each.wheel_name}" for each in copied]
    lines += [f"{each.name}=={each.version.partition('+')[0]}" for each in fetched]
    files = {
        "Dockerfile": _DOCKERFILE.format(base=base, skipped=_SKIPPED),
        "packages/requirements.txt": "".join(f"{line}\n" for line in lines),
    }
    contents = repr([files, [each.read("RECORD") for each in copied]])
    name = f"{REPOSITORY}:{hashlib.sha256(contents.encode()).hexdigest()[:16]}"
    if not _exists(api, name):
        _show(f"Building an image with {len(lines)} package(s). Later runs will reuse it.")
        _build(api, name, base, files, copied)
    notes = [f"timings are those of Python in an image built from {base}, not of your own"]
    if lacking := [each.name for each in needed if not (each.is_portable or each.is_from_an_index)]:
        notes.append(f"the image lacks {', '.join(lacking)}, which came from no package index")
    if label := api.inspect_image(name)["Config"]["Labels"].get(_FAILED_LABEL):
        notes.append(f"{label} did not install in the image; to try again, run `docker rmi {name}`")
    return Image(name, tuple(notes))


def _pull_if_absent(api: Any, name: str) -> None:
    if _exists(api, name):
        return
    _show(f"Pulling {name}")
    try:
        api.pull(name)
    except APIError:
        raise
    except DockerException:
        # Docker's settings name a store of credentials that is gone. A public image needs none.
        api.pull(name, auth_config={})
    api.inspect_image(name)


def _build(
    api: Any, name: str, base: str, files: dict[str, str], copied: list[Distribution]
) -> None:
    try:
        _pull_if_absent(api, base)
    except APIError as error:
        raise SandboxError(
            f"{base} could not be pulled: {error.explanation}", _BUILD_HINT
        ) from error
    with tempfile.TemporaryDirectory() as temporary:
        # The SDK would ask every store for all credentials, unless its settings name some registry.
        settings = Path(temporary, "config.json")
        settings.write_text(json.dumps({"auths": {"none.invalid": {}}}))
        api.reload_config(str(settings))
    with tempfile.TemporaryFile() as context:
        with tarfile.open(fileobj=context, mode="w") as tar:
            for path, text in files.items():
                _add(tar, path, io.BytesIO(text.encode()))
            for each in copied:
                each.write_wheel(wheel := io.BytesIO())
                _add(tar, f"packages/{each.wheel_name}", wheel)
        failed = re.findall(rf"{_SKIPPED}(?:/packages/)?([\w.=!+-]+)", _run(api, context))
        # Every step is cached by now. This one only records what a later run must be told too.
        _run(api, context, tag=name, labels={_FAILED_LABEL: ", ".join(failed)})


def _add(tar: tarfile.TarFile, name: str, content: io.BytesIO) -> None:
    member = tarfile.TarInfo(name)
    member.size = content.seek(0, io.SEEK_END)
    content.seek(0)
    tar.addfile(member, content)


def _run(api: Any, context: IO[bytes], **options: Any) -> str:
    """Returns the build's log."""
    log = []
    context.seek(0)
    for step in api.build(
        fileobj=context, custom_context=True, forcerm=True, decode=True, **options
    ):
        log.append(step.get("stream", ""))
        for package in re.findall(r"Collecting ([\w.=-]+)", log[-1]):
            _show(f"  fetching {package}")
        if "error" in step:
            problem = step["error"].strip()
            raise SandboxError(f"the project's image could not be built: {problem}", _BUILD_HINT)
    return "".join(log)


def _exists(api: Any, name: str) -> bool:
    try:
        api.inspect_image(name)
    except ImageNotFound:
        return False
    return True
