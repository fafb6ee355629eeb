"""How often the judge reaches the right verdict on functions drawn from real packages.

python -m benchmarks.projects FOLDER --functions 150 > reports/projects.json

Each function is judged against a reworded copy of itself and against seeded one-token faults, with
no options. FOLDER holds the source distributions, which are downloaded if they are absent,
and the rows so far, so that a run goes on where the last one stopped.
"""

import argparse
import ast
import builtins
import json
import re
import shlex
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import chdir
from itertools import islice, zip_longest
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from benchmarks import judging
from benchmarks.callers import callers_in
from benchmarks.distributions import environment, unpacked
from benchmarks.judging import judge_of
from benchmarks.mutations import mutants
from benchmarks.pairs import Pair
from optimizer.errors import OptimizeError
from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.judge.types import Criteria
from optimizer.source.analysis.syntax import find_definition
from optimizer.source.target import find_target, targets_in
from optimizer.source.types import Change, Target
from sandbox import Options


class Package(NamedTuple):
    version: str
    code: str  # the folder or file from which functions are drawn
    tests: str


PACKAGES = {
    "sqlparse": Package("0.5.3", "sqlparse", "tests"),
    "toolz": Package("1.0.0", "toolz", "toolz/tests"),
    "networkx": Package(
        "3.4.2", "networkx/algorithms/components", "networkx/algorithms/components"
    ),
    "isodate": Package("0.7.2", "src/isodate", "tests"),
    "tabulate": Package("0.9.0", "tabulate", "test"),
    "numpy-financial": Package("1.0.0", "numpy_financial", "numpy_financial/tests"),
    "more-itertools": Package("10.5.0", "more_itertools", "tests"),
}
_LOOPS = (ast.For, ast.While, ast.comprehension)
_TEST_FILES = 3

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--functions", type=int, default=150)
    parser.add_argument("--faults", type=int, default=2, help="for each function")
    parser.add_argument("--packages", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(exist_ok=True)
    sandboxed = Options(python=environment(folder))
    pools = [_pool(folder, name, sandboxed, options.seed) for name in options.packages]
    in_turn = (entry for turn in zip_longest(*pools) for entry in turn if entry)
    log = folder / f"rows-{options.seed}-{options.faults}.jsonl"
    lines = log.read_text().splitlines() if log.exists() else []
    done = {row["function"]: row for row in map(json.loads, lines)}
    drawn = {f"{entry[0].name}/{entry[1]}": entry for entry in islice(in_turn, options.functions)}
    with ProcessPoolExecutor(options.jobs) as pool:
        waiting = {
            pool.submit(_row, *entry, sandboxed, options.faults, options.seed): name
            for name, entry in drawn.items()
            if name not in done
        }
        for future in as_completed(waiting):
            name = waiting[future]
            done[name] = {"function": name, **future.result()}
            with log.open("a") as file:
                print(json.dumps(done[name]), file=file)
    rows = [done[name] for name in drawn]
    summary = {
        "seed": options.seed,
        "functions": Counter(row["function"].partition("/")[0] for row in rows),
        **_summary(rows),
    }
    json.dump(summary, sys.stdout, indent=1)


def _pool(folder: Path, name: str, options: Options, seed: int) -> list[tuple[Path, str, str]]:
    """The functions with a loop that the tests run, shuffled, each with its test command."""
    package = PACKAGES[name]
    root = unpacked(folder, name, package.version)
    callers, pool = callers_in(root, package.tests, options), []
    with chdir(root):
        for path in sorted(p for p in Path(package.code).rglob("*.py") if "tests" not in p.parts):
            tree = ast.parse(path.read_bytes())
            for target in targets_in(path):
                tests = callers.get(f"{path}:{target.first_line}", ())
                files = Counter(test.partition("::")[0] for test in tests)
                nodes = ast.walk(find_definition(tree, target.qualname))
                if files and any(isinstance(node, _LOOPS) for node in nodes):
                    chosen = [file for file, _ in files.most_common(_TEST_FILES)]
                    pool.append((root, target.label, shlex.join(["pytest", "-q", *chosen])))
    Random(f"{seed} {name}").shuffle(pool)
    return pool


def _reworded(target: Target) -> str:
    """The module, with the function's local variables renamed and its layout lost."""
    tree = ast.parse(target.text)
    nodes = list(ast.walk(find_definition(tree, target.qualname)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    fixed = set(dir(builtins))
    for node in nodes:
        fixed.update([node.arg] if isinstance(node, ast.arg) else [getattr(node, "name", "")])
        if isinstance(node, ast.Global | ast.Nonlocal):
            fixed.update(node.names)
        if isinstance(node, ast.ClassDef):
            fixed.update(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
    local = {name.id for name in names if isinstance(name.ctx, ast.Store)} - fixed
    # The names then mean something to the code, as in `text.format(**locals())`.
    if any(name.id in ("locals", "vars", "eval") for name in names):
        local.clear()
    for name in names:
        name.id = f"the_{name.id}" if name.id in local else name.id
    return ast.unparse(tree)


def _row(root: Path, label: str, command: str, options: Options, faults: int, seed: int) -> Row:
    with chdir(root), Pool(root, options) as pool:
        return {"command": command, **_measure(find_target(label), command, pool, faults, seed)}


def _measure(target: Target, command: str, pool: Pool, faults: int, seed: int) -> Row:
    pair = Pair("projects", target.qualname, target.qualname, target.text, target.text)
    candidates = {"reworded": _reworded(target)}
    candidates |= {each.name: each.candidate for each in mutants(pair, faults, seed)}
    began = time.monotonic()
    try:
        with judge_of(pool, target, Criteria(seed)) as judge:
            judged = [judging.judged(judge, target, *each) for each in candidates.items()]
            short = judge.baseline.shortfall
    except OptimizeError as error:
        refusal = {"verdict": "unverified", "reason": error.message}
        judged, short = [{"name": name, **refusal} for name in candidates], error.message
    seconds = round(time.monotonic() - began, 1)
    for fault in judged[1:]:
        if fault["verdict"] == "same":
            sources = target.source, candidates[fault["name"]].encode()
            before, after = (_passing(target, pool, command, each) for each in sources)
            fault["caught_by_tests"] = after < before
    print(target.label, *(each["verdict"] for each in judged), seconds, file=sys.stderr)
    return {"reworded": judged[0], "faults": judged[1:], "shortfall": short, "seconds": seconds}


def _passing(target: Target, pool: Pool, command: str, source: bytes) -> int:
    """By pytest's own summary, so that the judge's tally is not its own check."""
    ran = Command(target.project, command, pool.root).execute(
        pool, Change({target.file: source}), seconds=120
    )
    return max(map(int, re.findall(r"(\d+) passed", ran.ending.last_words)), default=0)


def _summary(rows: list[Row]) -> Row:
    copies = [{**row["reworded"], "name": row["function"]} for row in rows]
    faults = [fault for row in rows for fault in row["faults"]]
    return {
        "reworded": Counter(copy["verdict"] for copy in copies),
        # Renaming changes no line, so this is how many would pass with every line rewritten.
        "same_with_every_line_run": sum(
            copy["verdict"] == "same" and not row["shortfall"].startswith("no input runs")
            for copy, row in zip(copies, rows, strict=True)
        ),
        "faults": Counter(fault["verdict"] for fault in faults),
        "faults_accepted_that_tests_catch": sum(f.get("caught_by_tests", False) for f in faults),
        "seconds": round(sum(row["seconds"] for row in rows)),
        "reworded_not_same": [copy for copy in copies if copy["verdict"] != "same"],
        "faults_not_different": [
            {key: fault[key] for key in ("name", "verdict", "caught_by_tests") if key in fault}
            for fault in faults
            if fault["verdict"] != "different"
        ],
    }


if __name__ == "__main__":
    main()
