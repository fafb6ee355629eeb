"""The functions on which the loops are compared. A pair's candidate is a known faster version."""

import tomllib
from dataclasses import replace
from pathlib import Path

from benchmarks import mutations, pairs
from benchmarks.pairs import Pair

_HERE = Path(__file__).parent


def listed(data: Path) -> list[Pair]:
    """Public and new ones in turn, so that any first part of the list holds both."""
    tasks = tomllib.loads((_HERE / "tasks.toml").read_text(encoding="utf-8"))
    experts = {pair.name: pair for pair in pairs.enamel(data)}
    tests = {row["task_id"]: row["test"] for row in pairs.rows(data, "humanevalfix")}
    public = [
        replace(experts[f"HumanEval/{number}"], group="humaneval", test=tests[f"Python/{number}"])
        for number in tasks["humaneval"]
    ]
    new = [
        Pair("new", t["target"], t["target"], t["original"], t["known"], test=t["test"])
        for t in tasks["new"]
    ]
    return [pair for both in zip(public, new, strict=True) for pair in both]


def for_tuning() -> list[Pair]:
    return list(mutations.fixtures(_HERE.parents[1] / "fixtures"))
