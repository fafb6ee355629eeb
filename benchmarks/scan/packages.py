"""What the scan finds in small packages, and how much of it is real.

python -m benchmarks.scan.packages
"""

import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from benchmarks.scan.running import Scanning, store

_LABELS = Path(__file__).with_name("labels.toml")


def main() -> None:
    wanted = tomllib.loads(_LABELS.read_text(encoding="utf-8"))["packages"]
    store("packages", {requirement: _scanned(requirement) for requirement in wanted})


def _scanned(requirement: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        install = ("install", "--quiet", "--no-deps", "--target", folder, requirement)
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        Path(folder, "pyproject.toml").touch()
        run = Scanning(Path(folder), ["--exclude", "tests/"]).finished()
    return {
        **{key: run.result[key] for key in ("functions", "suspects", "measured")},
        "seconds": run.seconds,
        "findings": {each["target"]: each["message"] for each in run.result["findings"]},
    }


if __name__ == "__main__":
    main()
