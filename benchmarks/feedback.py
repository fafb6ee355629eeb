"""What each kind of feedback earns: the subtle wrong rewrites that go unrefuted without it.

python -m benchmarks.feedback CASES_FOLDER > reports/feedback.json

Each is judged with no feedback at all. Those that are then missed are judged with all of it, and
with one kind left out at a time.
"""

import argparse
import json
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch as replaced

from benchmarks import pairs
from benchmarks.judging import is_refuted, judges
from benchmarks.pairs import Pair
from optimizer.judge.baseline.stock import Stock
from optimizer.judge.search import check, sequences, world
from optimizer.judge.search.pursuit import Pursuit

_guided = Stock.guided


def _idle(pursuit: Pursuit, stock: Stock, *_: object) -> Stock:
    return stock


def _without_pioneers(stock: Stock, *given: Any) -> Stock:
    return replace(_guided(stock, *given), pioneers=())


# What takes the place of each kind.
KINDS: dict[str, list[tuple[object, str, object]]] = {
    "conditions": [(Stock, "guided", _without_pioneers)],
    "distance": [(Stock, "open_gaps", lambda *_: {}), (Pursuit, "of_ties", _idle)],
    "mutants": [(check, "try_mutants", lambda *_: {})],
    "state": [(sequences, "replay", lambda *_: []), (Pursuit, "of_equals", _idle)],
    "world": [(world, "pursue", lambda pursuit, stock, code: stock.passed)],
    "sizes": [(Pursuit, "of_sizes", _idle)],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    wrong = [pair for pair in pairs.cases(options.cases, "subtle") if pair.expect == "reject"]
    with ProcessPoolExecutor(options.jobs) as pool:
        shares = (wrong[n :: options.jobs] for n in range(options.jobs))
        hard = [
            pair for some in pool.map(partial(_missed, kinds=[*KINDS]), shares) for pair in some
        ]
        arms = {"nothing": (), **{kind: (kind,) for kind in KINDS}}
        missed = dict(zip(arms, pool.map(partial(_missed, hard), arms.values()), strict=True))
    names = {arm: sorted(p.name for p in some) for arm, some in {**missed, "all": hard}.items()}
    json.dump({"rewrites": len(wrong), "missed_without": names}, sys.stdout, indent=1)


def _missed(wrong: list[Pair], kinds: Iterable[str]) -> list[Pair]:
    with ExitStack() as stack:
        for owner, name, stand_in in (each for kind in kinds for each in KINDS[kind]):
            stack.enter_context(replaced.object(owner, name, stand_in))
        return [
            pair
            for pair, judge, patch in judges([[each] for each in wrong], 0)
            if not is_refuted(judge, patch)
        ]


if __name__ == "__main__":
    main()
