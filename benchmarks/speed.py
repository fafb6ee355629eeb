"""What judging costs, beside the obvious pipeline. Needs Docker, and an otherwise idle machine.

python -m benchmarks.speed > reports/speed.json
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import mutations, obvious
from benchmarks.pairs import Pair

_HERE = Path(__file__).parent
_COMMAND = str(Path(sys.executable).with_name("optimize"))
_FURTHER = 5
_MANY = 200


def main() -> None:
    rewrites = tomllib.loads((_HERE / "rewrites.toml").read_text(encoding="utf-8"))
    fixtures = {pair.name: pair for pair in mutations.fixtures(_HERE.parent / "fixtures")}
    found = {name: _compare(fixtures[name], **rewrite) for name, rewrite in rewrites.items()}
    first = next(iter(rewrites))
    report = {
        "functions": found,
        "help_over_bare_python": _start_up(),
        "many_candidates": _many(fixtures[first], rewrites[first]["right"]),
    }
    json.dump(report, sys.stdout, indent=1)


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _verify(pair: Pair, candidates: list[str]) -> tuple[list[dict[str, Any]], list[float]]:
    """Each candidate's result and what it took, through the real command."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "subject.py").write_text(pair.original, encoding="utf-8")
        command = [_COMMAND, "verify", f"subject.py::{pair.target}", "--events", "--sandbox=docker"]
        for place, text in enumerate(candidates):
            Path(folder, f"c{place}.py").write_text(text, encoding="utf-8")
            command.append(f"--candidate=c{place}.py")
        results, costs, last = [], [], time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
            for line in process.stdout or ():
                if candidate := json.loads(line).get("candidate"):
                    results.append(candidate)
                    costs.append(time.perf_counter() - last)
                    last = time.perf_counter()
    return results, costs


def _compare(pair: Pair, timed: str, right: str, wrong: str) -> dict[str, Any]:
    usual = {}
    for label, text in (("right", right), ("wrong", wrong)):
        began = time.perf_counter()
        passed = obvious.passes(pair.original, text, pair.target, timed)
        usual[label] = {"seconds": round(time.perf_counter() - began, 2), "passed": passed}
    cold = _seconds(lambda: _verify(pair, [right]))
    results, costs = _verify(pair, [right] + [right, wrong] * _FURTHER)
    ours = {"right": statistics.fmean(costs[1::2]), "wrong": statistics.fmean(costs[2::2])}
    row = {
        "obvious": usual,
        "verdicts": sorted(
            {
                f"{'wrong' if i and i % 2 == 0 else 'right'}: {r['verdict']}"
                for i, r in enumerate(results)
            }
        ),
        "inputs": results[1]["evidence"]["inputs"],
        "cold_seconds": round(cold, 2),
        "cold_times_faster": round(usual["right"]["seconds"] / cold, 2),
    }
    for label, seconds in ours.items():
        row[f"{label}_seconds"] = round(seconds, 3)
        row[f"{label}_times_faster"] = round(usual[label]["seconds"] / seconds, 1)
    print(pair.name, row, file=sys.stderr)
    return row


def _start_up() -> float:
    commands = ([_COMMAND, "--help"], [sys.executable, "-c", "pass"])
    runs = [
        [_seconds(lambda: subprocess.run(command, capture_output=True)) for command in commands]  # noqa: B023
        for _ in range(20)
    ]
    ours, bare = map(statistics.median, zip(*runs, strict=True))
    return round(ours / bare, 1)


def _many(pair: Pair, right: str) -> dict[str, Any]:
    results, costs = _verify(pair, [right] * _MANY)
    return {
        "candidates": len(results),
        "tenth_seconds": round(costs[9], 3),
        "last_seconds": round(costs[-1], 3),
        # One candidate's cost is noisy, so also the twenty around each.
        "last_twenty_over_first_twenty": round(
            statistics.median(costs[-20:]) / statistics.median(costs[1:21]), 2
        ),
        # The most that any run of the command has held. The sandbox is not among its children.
        "peak_megabytes": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024,
    }


if __name__ == "__main__":
    main()
