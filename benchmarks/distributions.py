"""Source distributions of real packages, and an environment in which to run their tests."""

import subprocess
import sys
import tarfile
from pathlib import Path


def environment(folder: Path) -> Path:
    """What the packages' tests need, and nothing of the tool's."""
    venv = folder / "venv"
    if not (venv / "bin" / "pytest").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        pip(folder, "install", "pytest", "numpy")
    return venv


def pip(folder: Path, *arguments: str | Path) -> None:
    """Runs the pip of the folder's environment."""
    command = [folder / "venv" / "bin" / "pip", "-q", *arguments]
    subprocess.run(command, check=True, stdout=sys.stderr)


def unpacked(folder: Path, name: str, version: str) -> Path:
    """The root of a release's source, which is downloaded if the folder lacks it."""
    pattern = f"{name.replace('-', '[-_]')}-{version}"
    if not any(folder.glob(pattern)):
        if not any(folder.glob(f"{pattern}.tar.gz")):
            wanted = ("--no-deps", "--no-binary", name, f"{name}=={version}")
            pip(folder, "download", "--dest", folder, *wanted)
        with tarfile.open(next(folder.glob(f"{pattern}.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
    return next(folder.glob(pattern))
