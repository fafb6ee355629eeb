"""Where the usual tools keep a project's environment."""

import base64
import hashlib
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

import platformdirs

_USUAL_NAMES = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")


def environment_of(root: Path) -> Path | None:
    """The active environment, else the project's own, else conda's base if that is active."""
    return next((folder for folder in _candidates(root) if _is_environment(folder)), None)


def _candidates(root: Path) -> Iterator[Path]:
    # Conda activates its base in every shell, which says nothing about this project.
    conda = _from_variable("CONDA_PREFIX")
    conda_is_chosen = os.environ.get("CONDA_DEFAULT_ENV") != "base"
    yield from _from_variable("VIRTUAL_ENV")
    if conda_is_chosen:
        yield from conda
    yield from (root / folder for folder in _from_variable("UV_PROJECT_ENVIRONMENT"))
    yield from (root / name for name in _USUAL_NAMES)
    # The members of a uv workspace share the environment at its top.
    yield from (folder / ".venv" for folder in root.parents if os.path.isfile(folder / "uv.lock"))
    yield from _poetry_environments(root)
    yield from conda


def _from_variable(name: str) -> list[Path]:
    return [Path(value)] if (value := os.environ.get(name)) else []


def _is_environment(folder: Path) -> bool:
    if os.path.isfile(folder / "pyvenv.cfg"):
        return True
    pythons = (folder / "bin" / "python", folder / "python.exe")
    return os.path.isdir(folder / "conda-meta") and any(map(os.path.exists, pythons))


def _poetry_environments(root: Path) -> list[Path]:
    """Poetry names an environment after the project and a hash of its path. Newest first."""
    try:
        project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8-sig"))
        name = project.get("project", {}).get("name") or project["tool"]["poetry"]["name"]
        name = re.sub(r"[-_.]+", "-", name).lower()
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []
    digest = hashlib.sha256(os.fsencode(os.path.normcase(root))).digest()
    stem = re.sub(r'[ $`!*@"\\\r\n\t]', "_", name)[:42]
    start = f"{stem}-{base64.urlsafe_b64encode(digest).decode()[:8]}-py"
    cache = os.environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_dir("pypoetry", False)
    home = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or Path(cache) / "virtualenvs")
    found = [folder for folder in home.glob("*") if folder.name.startswith(start)]
    return sorted(found, key=lambda folder: folder.lstat().st_mtime, reverse=True)
