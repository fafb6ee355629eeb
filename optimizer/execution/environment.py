"""What decides a measurement besides the project's own files."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import Distribution, distributions
from importlib.resources import files
from pathlib import Path

from sandbox import Options
from sandbox.staging.interpreter import find_interpreter
from sandbox.staging.snapshot import listed

# They come with an environment, in whichever version, and no project's code runs them.
_INSTALLERS = frozenset({"pip", "setuptools", "uv", "wheel"})


def environment(root: Path, options: Options) -> dict[str, str]:
    """Versions by name, with no path or time, so that two machines can have the same."""
    tool = {"the code of optimize": _own_code()}
    if options.image:
        return tool | {"the image": options.image}
    interpreter = find_interpreter(root, options.python)
    packages = {
        name: each.version
        for each in distributions(path=list(map(str, interpreter.site_packages)))
        if (name := each.name or "") not in _INSTALLERS and not _is_editable(each)
    }
    for folder in interpreter.editable_folders(root):
        code = (name for name in listed(folder) if name.endswith(".py"))
        packages[f"the editable code in {folder.name}"] = digest_of_files(folder, code)[:12]
    return tool | {"Python": "{}.{}".format(*interpreter.version)} | dict(sorted(packages.items()))


def _is_editable(package: Distribution) -> bool:
    """Its code is in a source folder, and its version says nothing of it."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    return bool(origin.get("dir_info", {}).get("editable"))


@cache
def _own_code() -> str:
    """The version is the same for all commits between two releases, and CI installs from those."""
    top = Path(str(files("optimizer"))).parent
    code = (file for package in ("optimizer", "sandbox") for file in (top / package).rglob("*.py"))
    return digest_of_files(top, sorted(file.relative_to(top).as_posix() for file in code))[:12]


def digest_of_files(root: Path, names: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for name in names:
        with suppress(OSError), (root / name).open("rb") as file:
            digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
