"""The wall time of each command, through each interface. Needs an otherwise idle machine.

python -m benchmarks.interfaces > reports/interfaces.json

The small project is one file. The large one has 2,000 modules, and its target is in one of 5,000
lines. The main job is allowed no call, so that no model's time is in the figure. It needs the
`local` extra all the same.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_COMMAND = str(Path(sys.executable).with_name("optimize"))
_TARGETS = """
def unseen(names: list[str], known: list[str]) -> int:
    return len([name for name in names if name not in known])


def backwards(names: list[str]) -> list[str]:
    return names[::-1]
"""
_CANDIDATE = """
def unseen(names, known):
    lookup = set(known)
    return len([name for name in names if name not in lookup])
"""
_FILLER = "def scale_{0}(value: int) -> int:\n    total = value * {0}\n    return total + 1\n\n\n"

# The command's words, and the same through the Python API. `apply` takes the run of `verify`.
_JOBS = {
    "verify": (
        "verify app/text.py::unseen --candidate new.py",
        "verify('app/text.py::unseen', ['new.py'])",
    ),
    "optimize": (
        "app/text.py::backwards --max-calls 0",
        "optimize('app/text.py::backwards', Settings(max_calls=0))",
    ),
    "scan": ("scan app", "scan(['app'])"),
    "doctor": ("doctor", "doctor()"),
}


def main() -> None:
    report: dict[str, dict[str, float]] = {}
    for size, (modules, functions) in {"small": (0, 0), "large": (2000, 1000)}.items():
        with tempfile.TemporaryDirectory() as name:
            folder = _project(Path(name), modules, functions)
            for job, (words, call) in _JOBS.items():
                ways = {
                    "command": [_COMMAND, *words.split()],
                    "events": [_COMMAND, *words.split(), "--events"],
                    "api": [sys.executable, "-c", f"from optimizer.api import *; {call}"],
                }
                if job == "doctor":
                    del ways["events"]
                row = report.setdefault(f"{job}, {size}", {})
                for way, command in ways.items():
                    shutil.rmtree(folder / ".optimize", ignore_errors=True)
                    row[way] = _seconds(command, folder)
                if job == "verify":
                    report[f"apply, {size}"] = _apply(folder)
    json.dump(report, sys.stdout, indent=1)


def _project(folder: Path, modules: int, functions: int) -> Path:
    (folder / "app").mkdir()
    files = {
        "pyproject.toml": "",
        "new.py": _CANDIDATE,
        "app/__init__.py": "",
        "app/text.py": "".join(map(_FILLER.format, range(functions))) + _TARGETS,
        **{f"app/m{n}.py": "".join(map(_FILLER.format, range(20))) for n in range(modules)},
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def _apply(folder: Path) -> dict[str, float]:
    file = folder / "app" / "text.py"
    source, seconds = file.read_bytes(), {}
    api = [sys.executable, "-c", "from optimizer.api import apply; apply()"]
    for way, command in {"command": [_COMMAND, "apply"], "api": api}.items():
        seconds[way] = _seconds(command, folder)
        file.write_bytes(source)
    return seconds


def _seconds(command: list[str], folder: Path) -> float:
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return round(time.perf_counter() - began, 2)


if __name__ == "__main__":
    main()
