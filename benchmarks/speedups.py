"""Whether the judge's speedups are real. Needs an otherwise idle machine.

python -m benchmarks.speedups DATA_FOLDER > reports/speedups.json
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from benchmarks import pairs, plain_python
from benchmarks.judging import by_original, judges
from benchmarks.pairs import Pair
from optimizer.judge.types import Assessment, Verdict
from optimizer.source.types import BrokenRule

# Each repeats one piece of work, so the ratio of two counts of PASSES is the true speedup.
_KERNELS = {
    "arithmetic": ("values: list[int]", "total = 0\nfor value in values:\n    total += value % 7"),
    "counting": (
        "values: list[str]",
        "total = {}\nfor value in values:\n    total[value] = total.get(value, 0) + 1",
    ),
    "sorting": ("values: list[int]", "total = sorted(values, key=abs)[:3]"),
    "text": ("values: str", "total = len([word.title() for word in values.split()])"),
    "quadratic": ("values: list[int]", "total = sum([values.count(value) for value in values])"),
}
# The ratio, the passes on each side, and how many comparisons to make of each kernel.
_RATIOS = {"1.08": (27, 25, 40), "1.3": (13, 10, 12), "2": (4, 2, 4), "10": (20, 2, 4)}
_COPIES_EACH = 20
# Calls of well under a microsecond, and one that is exponential.
_OTHERS = {
    "clamp": "def work(values: int):\n    total = values * 3 + 1\n    return total % 17\n",
    "fibonacci": (
        "def work(values: int):\n    if values < 2:\n        return 1\n"
        "    total = work(values - 1)\n    return total + work(values - 2)\n"
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", default=["copies", *_RATIOS, "enamel"])
    parser.add_argument("--share", type=float, default=1.0, help="of the comparisons, for a trial")
    options = parser.parse_args()
    report: dict[str, Any] = {}
    for part in options.parts:
        if part == "copies":
            report["copies, idle"] = _copies(options.share, busy=False)
            report["copies, other core busy"] = _copies(options.share, busy=True)
        elif part == "enamel":
            report[part] = _enamel(options.data)
        else:
            report[f"ratio {part}"] = _known(*_RATIOS[part], options.share)
        print(part, list(report.values())[-1], file=sys.stderr, flush=True)
    json.dump(report, sys.stdout, indent=1)


def _kernel(name: str, passes: int) -> str:
    signature, work = _KERNELS[name]
    body = work.replace("\n", "\n        ")
    return (
        f"def work({signature}):\n    for _ in range({passes}):\n        {body}\n    return total\n"
    )


def _assess(chosen: list[Pair]) -> Iterator[tuple[Pair, Assessment]]:
    for pair, judge, patch in judges(by_original(chosen), seed=0):
        if isinstance(patch, BrokenRule):
            yield pair, Assessment(Verdict.INVALID, patch.reason)
        else:
            yield pair, judge.assess(patch.change)


@contextmanager
def _other_core_busy() -> Iterator[None]:
    load = "while True: sorted(str(n * n) for n in range(200_000))"
    with subprocess.Popen([sys.executable, "-c", load]) as process:
        try:
            yield
        finally:
            process.kill()


def _copies(share: float, busy: bool) -> dict[str, Any]:
    originals = {name: _kernel(name, 1) for name in _KERNELS} | _OTHERS
    copies = [
        Pair("copies", name, "work", text, re.sub(r"\btotal\b", "answer", text))
        for name, text in originals.items()
    ]
    count = int(len(_KERNELS) * _COPIES_EACH * share)
    with _other_core_busy() if busy else nullcontext():
        return _tally(list(_assess((copies * count)[:count])), 1.0)


def _known(before: int, after: int, each: int, share: float) -> dict[str, Any]:
    chosen = [Pair("known", n, "work", _kernel(n, before), _kernel(n, after)) for n in _KERNELS]
    return _tally(list(_assess(chosen * max(1, int(each * share)))), before / after)


def _tally(results: list[tuple[Pair, Assessment]], truth: float) -> dict[str, Any]:
    estimates = sorted(result.speedup.estimate for _, result in results if result.speedup)
    expected = Verdict.FASTER if truth > 1.1 else Verdict.NOT_FASTER
    return {
        "comparisons": len(results),
        "faster": sum(result.verdict is Verdict.FASTER for _, result in results),
        "within_15_percent": sum(abs(estimate / truth - 1) <= 0.15 for estimate in estimates),
        "estimates": [round(estimates[i], 3) for i in (0, len(estimates) // 2, -1)],
        "unexpected": [f"{p.name}: {r.reason}" for p, r in results if r.verdict is not expected],
    }


def _enamel(data: Path) -> dict[str, Any]:
    rows = {row["task_id"]: row for row in pairs.rows(data, "enamel")}
    results = [
        (p, r)
        for p, r in _assess(list(pairs.enamel(data)))
        if r.verdict in (Verdict.FASTER, Verdict.NOT_FASTER)
    ]
    gains = {pair.name: plain_python.enamel_gain(pair, rows[pair.name]) for pair, _ in results}
    clear = [(pair, result) for pair, result in results if (gains[pair.name] or 0) >= 2]
    return {
        "judged_the_same": len(results),
        "without_large_inputs": sum(gain is None for gain in gains.values()),
        "twice_as_fast_on_enamels_inputs": len(clear),
        "faster": sum(result.verdict is Verdict.FASTER for _, result in clear),
        "missed": [
            f"{pair.name}, {gains[pair.name]:.1f}x on ENAMEL's input: {result.reason}"
            for pair, result in clear
            if result.verdict is not Verdict.FASTER
        ],
    }


if __name__ == "__main__":
    main()
