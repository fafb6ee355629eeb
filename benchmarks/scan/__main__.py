"""What the scan finds in the seeded project, and what that costs on one core. Needs Linux.

python -m benchmarks.scan RELEASE

RELEASE is the `optimize` command of 0.1.0. The two take turns, in the local sandbox, since a
container would not stay on the core.
"""

import ast
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.scan.running import SEEDED, Scanning, store
from optimizer.source.analysis.names import Function
from optimizer.source.analysis.syntax import outline

_RUNS = 3


def main() -> None:
    [release] = sys.argv[1:]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(SEEDED, Path(scratch, "seeded")))
        (folder / "pyproject.toml").touch()
        store("seeded", _compared(folder, release))


def _compared(folder: Path, release: str) -> dict[str, Any]:
    functions = {
        f"{file.name}::{name}": node
        for file in folder.glob("*.py")
        for name, node in outline(ast.parse(file.read_bytes())).functions.items()
    }
    kinds = {name: ast.get_docstring(f) for name, f in functions.items() if ast.get_docstring(f)}
    efficient = {name for name in functions if name.startswith("efficient.py")}

    def score(flagged: set[str]) -> dict[str, Any]:
        return {
            "slow_flagged": len(flagged & kinds.keys()),
            "efficient_flagged": sorted(flagged & efficient),
        }

    def row(run: Scanning) -> dict[str, Any]:
        return score({target for target, *_ in run.found}) | {"seconds": run.seconds}

    ours, theirs = [], []
    for _ in range(_RUNS):
        shutil.rmtree(folder / ".optimize", ignore_errors=True)
        theirs.append(Scanning(folder, ["--sandbox=local"], [release]).finished())
        shutil.rmtree(folder / ".optimize")
        ours.append(Scanning(folder, ["--sandbox=local"]).finished())
    found = [run.found for run in (*ours, *theirs)]
    now, then = (statistics.median(run.seconds for run in runs) for runs in (ours, theirs))
    return {
        "slow": len(kinds),
        "kinds": Counter(kinds.values()),
        "efficient": len(efficient),
        "runs": [*map(row, ours)],
        "release_runs": [*map(row, theirs)],
        "over_the_release": round(now / then, 3),
        "not_in_every_run": sorted(set.union(*found) - set.intersection(*found)),
        "ruff_perf": score(_linted(folder, functions)),
        "cached_seconds": Scanning(folder, ["--sandbox=local"]).finished().seconds,
    }


def _linted(folder: Path, functions: dict[str, Function]) -> set[str]:
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=PERF"]
    done = subprocess.run([*command, "--output-format=json"], cwd=folder, capture_output=True)
    return {
        name
        for each in json.loads(done.stdout)
        for name, node in functions.items()
        if name.startswith(Path(each["filename"]).name)
        and node.lineno <= each["location"]["row"] <= (node.end_lineno or 0)
    }


if __name__ == "__main__":
    main()
