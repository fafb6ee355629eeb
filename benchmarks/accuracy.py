"""How often the judge is right, beside two other ways of comparing functions.

python -m benchmarks.accuracy CASES_FOLDER DATA_FOLDER > reports/accuracy.json
"""

import argparse
import json
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks import mutations, pairs, plain_python
from benchmarks.judging import by_original, final_assessment, judges
from benchmarks.pairs import Pair
from optimizer.judge.types import Verdict
from optimizer.source.types import BrokenRule

GROUPS = ("cases", "subtle", "humanevalfix", "enamel", "evalperf", "mutations")
_MUTANTS = {"fixtures": 8, "cases": 3}
_TOOLS = ("optimize", "ghostwriter", "crosshair")

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--names", nargs="+", help="only the pairs with these names")
    parser.add_argument("--no-baselines", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    # Python's exit code for a failed import would be read as a baseline's verdict.
    if not options.no_baselines and not all(map(find_spec, ("black", "crosshair"))):
        parser.error("install the `baselines` extra, or pass --no-baselines")
    chosen = [
        pair
        for pair in _all_pairs(options.cases, options.data, options.seed)
        if pair.group in options.groups and (not options.names or pair.name in options.names)
    ]
    groups = by_original(chosen)
    shares = [share for n in range(16) if (share := groups[n::16])]
    with ProcessPoolExecutor(options.jobs) as pool:
        measure = partial(_measure, seed=options.seed, baselines=not options.no_baselines)
        found = [row for share in pool.map(measure, shares) for row in share]
    found.sort(key=lambda row: (row["group"], row["name"]))
    summary = {g: _summary([r for r in found if r["group"] == g]) for g in options.groups}
    json.dump({"seed": options.seed, "groups": summary}, sys.stdout, indent=1)


def _all_pairs(cases: Path, data: Path, seed: int) -> list[Pair]:
    labelled = list(pairs.cases(cases))
    originals = [group[0] for group in by_original(labelled)]
    originals += mutations.fixtures(Path(__file__).parent.parent / "fixtures")
    mutants = [m for p in originals for m in mutations.mutants(p, _MUTANTS[p.group], seed)]
    public = [*pairs.humanevalfix(data), *pairs.enamel(data), *pairs.evalperf(data)]
    subtle = [replace(pair, group="subtle") for pair in pairs.cases(cases, "subtle")]
    subtle += [replace(p, name=f"{p.name}, no examples", examples=()) for p in subtle if p.examples]
    return labelled + subtle + public + mutants


def _measure(groups: list[list[Pair]], seed: int, baselines: bool) -> list[Row]:
    found = []
    began = time.monotonic()
    for pair, judge, patch in judges(groups, seed):
        result = final_assessment(judge, patch)
        row: Row = {"group": pair.group, "name": pair.name, "expect": pair.expect}
        row |= {"optimize": str(result.verdict), "reason": result.reason}
        row |= {"near_miss": result.near_miss, "seconds": round(time.monotonic() - began, 1)}
        if result.counterexample and not isinstance(patch, BrokenRule):
            row["call"] = (call := result.counterexample.call)[:200]
            if pair.assume:
                row["reproduces"] = plain_python.reproduces(pair.original, patch.text, call)
        if pair.test and result.verdict is Verdict.SAME:
            row["passes_own_test"] = plain_python.passes_own_test(pair)
        if baselines and pair.expect:
            row["ghostwriter"] = plain_python.ghostwriter(pair)
            row["crosshair"] = plain_python.crosshair(pair)
        print(json.dumps(row), file=sys.stderr, flush=True)
        found.append(row)
        began = time.monotonic()
    return found


def _summary(found: list[Row]) -> Row:
    verdicts = {
        f"{tool}, {expect or 'unlabelled'}": Counter(
            row[tool] for row in found if row["expect"] == expect and tool in row
        )
        for expect in sorted({row["expect"] for row in found})
        for tool in _TOOLS
    }
    different = [row for row in found if row["optimize"] == "different"]
    usual = {"accept": "same", "reject": "different"}
    surprises = [
        row
        for row in found
        if row["optimize"] in ("unverified", "invalid")
        or row["optimize"] != usual.get(row["expect"], row["optimize"])
        or row.get("reproduces") is False
        or (row["group"], row["optimize"]) == ("mutations", "same")
    ]
    keys = ("name", "optimize", "reason", "passes_own_test", "reproduces")
    return {
        "pairs": len(found),
        "verdicts": {label: counts for label, counts in verdicts.items() if counts},
        "reproduced": sum(row.get("reproduces", False) for row in different),
        "near_misses": Counter(" ".join(row["near_miss"]) for row in different if row["near_miss"]),
        "reasons": Counter(row["reason"] for row in different).most_common(8),
        "to_read": [{key: row[key] for key in keys if key in row} for row in surprises],
    }


if __name__ == "__main__":
    main()
