"""How soon a scan of a large project measures, and whether it keeps to its time and its memory.

python -m benchmarks.scan.large PYTHON PACKAGE...
python -m benchmarks.scan.large PYTHON PACKAGE --whole [OPTION...]

Each PACKAGE is a folder in a checkout, and PYTHON has what they import. `--whole` scans one to its
end with the options that follow, and draws some findings to be labelled.
"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.scan.running import Scanning, store
from optimizer.source.project.files import walk

_DRAWN, _SEED = 20, 0
_CAUSES = "cannot be imported|return normally|no input reached|could be grown|ran out"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("python")
    parser.add_argument("packages", nargs="+", type=Path)
    parser.add_argument("--whole", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    if given.whole is None:
        store("large", {each.name: _limited(each, given.python) for each in given.packages})
    else:
        run = _scan(given.packages[0], given.python, *given.whole)
        store("whole", {"options": given.whole} | _whole(run))


def _scan(package: Path, python: str, *options: str) -> Scanning:
    """With a cache that is empty, since working out its keys is a part of the cost."""
    with tempfile.TemporaryDirectory() as cache:
        arguments = [package.name, "--python", python, "--cache-dir", cache, *options]
        return Scanning(package.parent, arguments).finished()


def _limited(package: Path, python: str) -> dict[str, Any]:
    run = _scan(package, python, "--max-time", "60")
    tenth = _scan(package, python, "--max-time", "20", "--shard", "1/10")
    return {
        "lines": sum(file.read_bytes().count(b"\n") for file in walk(package.absolute())),
        **_costs(run),
        "first_measured_in_a_tenth": tenth.first_measured,
    }


def _whole(run: Scanning) -> dict[str, Any]:
    findings = sorted(run.result["findings"], key=lambda each: (each["target"], each["kind"]))
    drawn = Random(_SEED).sample(findings, min(_DRAWN, len(findings)))
    causes = (re.search(_CAUSES, each["reason"]) for each in run.result["skipped"])
    return _costs(run) | {
        "skipped": Counter(cause[0] if cause else "other" for cause in causes),
        "findings": len(findings),
        "drawn": {each["target"]: each["message"] for each in drawn},
    }


def _costs(run: Scanning) -> dict[str, Any]:
    counts = {key: run.result[key] for key in ("functions", "suspects", "measured")}
    costs = ("first_measured", "seconds", "megabytes")
    return counts | {key: getattr(run, key) for key in costs}


if __name__ == "__main__":
    main()
