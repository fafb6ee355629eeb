"""Whether the judge finds, with no tests to go by, the faults that a package's tests catch.

python -m benchmarks.untested FOLDER --seed 2 > reports/untested.json

One-token faults are seeded in functions that are drawn by the seed. Those that fail a test are
kept, and judged with no options in a copy of the package that has no tests. FOLDER holds the source
distributions, which are downloaded if they are absent, and the rows so far.
"""

import argparse
import json
import shlex
import shutil
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.callers import callers_in
from benchmarks.distributions import environment, pip, unpacked
from benchmarks.judging import judge_of, judged
from benchmarks.mutations import mutants
from benchmarks.pairs import Pair
from optimizer.errors import OptimizeError
from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.judge.types import Criteria
from optimizer.source.project.ownership import is_test
from optimizer.source.target import find_target, targets_in
from optimizer.source.types import Change, Target
from sandbox import Options

# Each with its version, its code and its tests.
PACKAGES = {
    "cachetools": ("5.5.2", "src/cachetools", "tests"),
    "croniter": ("6.0.0", "src/croniter", "src/croniter/tests/test_croniter.py"),
    "humanize": ("4.12.3", "src/humanize", "tests"),
    "parse": ("1.20.2", "parse.py", "tests"),
    "semver": ("3.0.4", "src/semver", "tests"),
    "pathspec": ("0.12.1", "pathspec", "tests"),
}
_NEEDED = "freezegun", "python-dateutil", "pytz", "pytest-cov"
_TRIED, _KEPT = 6, 3  # faults of one function
_MOST_TESTS, _TEST_SECONDS = 40, 10

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--faults", type=int, default=26, help="for each package")
    parser.add_argument("--packages", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(exist_ok=True)
    environment(folder)
    pip(folder, "install", *_NEEDED)
    with ProcessPoolExecutor(options.jobs) as pool:
        each = pool.map(partial(_rows, folder, options.seed, options.faults), options.packages)
        rows = [row for some in each for row in some]
    summary = {
        "seed": options.seed,
        "faults": len(rows),
        "verdicts": Counter(row["verdict"] for row in rows),
        "by_package": {
            name: Counter(row["verdict"] for row in rows if row["package"] == name)
            for name in options.packages
        },
        "median_seconds": statistics.median(row["seconds"] for row in rows),
        "most_seconds": max(row["seconds"] for row in rows),
        "not_different": [row for row in rows if row["verdict"] != "different"],
    }
    json.dump(summary, sys.stdout, indent=1)


def _rows(folder: Path, seed: int, count: int, name: str) -> list[Row]:
    saved = folder / f"untested-{name}-{seed}-{count}.json"
    if not saved.exists():
        root, options = (
            unpacked(folder, name, PACKAGES[name][0]),
            Options(python=environment(folder)),
        )
        faults = folder / f"faults-{name}-{seed}-{count}.json"
        if not faults.exists():
            faults.write_text(json.dumps(_faults(root, name, options, seed, count)))
        bare = folder / "untested" / root.name
        shutil.copytree(root, bare, ignore=partial(_tests_in, root), dirs_exist_ok=True)
        with chdir(bare), Pool(bare, options) as pool:
            found = json.loads(faults.read_text()).items()
            rows = [
                {"package": name, **row} for each in found for row in _judged(pool, *each, seed)
            ]
        saved.write_text(json.dumps(rows))
    return list(json.loads(saved.read_text()))


def _tests_in(root: Path, folder: str, names: list[str]) -> list[str]:
    paths = {name: Path(folder, name) for name in names}
    return [n for n, p in paths.items() if p.is_file() and is_test(p.relative_to(root).as_posix())]


def _faults(
    root: Path, name: str, options: Options, seed: int, count: int
) -> dict[str, dict[str, str]]:
    """By function and by name, the module with the fault."""
    _, code, tests = PACKAGES[name]
    callers, faults = callers_in(root, tests, options), {}
    with chdir(root), Pool(root, options, 1) as pool:
        paths = sorted(Path(code).rglob("*.py")) or [Path(code)]
        targets = [t for path in paths if not is_test(str(path)) for t in targets_in(path)]
        Random(f"{seed} {name}").shuffle(targets)
        for target in targets:
            if count > 0 and (calling := callers.get(f"{target.file}:{target.first_line}")):
                chosen = calling[:: len(calling) // _MOST_TESTS + 1]
                caught = zip(range(_KEPT), _caught(pool, target, chosen, seed), strict=False)
                if kept := {fault.name: fault.candidate for _, fault in caught}:
                    faults[target.label], count = kept, count - len(kept)
    return faults


def _caught(pool: Pool, target: Target, tests: list[str], seed: int) -> Iterator[Pair]:
    words = ["pytest", "-xq", "--tb=no", "--assert=plain", "-o", "addopts=", *tests]
    command = Command(target.project, shlex.join(words), pool.root)

    def status(text: str) -> int | None:
        change = Change({target.file: text.encode()})
        return command.execute(pool, change, seconds=_TEST_SECONDS).ending.status

    pair = Pair("untested", target.qualname, target.qualname, target.text, target.text)
    faults = list(mutants(pair, _TRIED, seed))
    if faults and status(target.text) == 0:
        yield from (fault for fault in faults if status(fault.candidate) == 1)


def _judged(pool: Pool, label: str, faults: dict[str, str], seed: int) -> Iterator[Row]:
    began, target = time.monotonic(), find_target(label)
    with judge_of(pool, target, Criteria(seed)) as judge:
        for name, code in faults.items():
            try:
                row = judged(judge, target, name, code)
            except OptimizeError as error:
                row = {"name": name, "verdict": "unverified", "reason": error.message}
            row["seconds"], began = round(time.monotonic() - began, 1), time.monotonic()
            print(row["verdict"], row["seconds"], label, name[-90:], row["reason"], file=sys.stderr)
            yield {"function": label, **row}


if __name__ == "__main__":
    main()
