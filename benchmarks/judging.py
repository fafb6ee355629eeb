"""Puts pairs before the judge: one pool for all, and one baseline for each original."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.pairs import Pair
from optimizer.execution.pool import Pool
from optimizer.judge.judge import Judge
from optimizer.judge.scope import Scope
from optimizer.judge.types import Assessment, Criteria, Verdict
from optimizer.source.change.patch import make_patch
from optimizer.source.target import find_target
from optimizer.source.types import BrokenRule, Change, Patch, Target
from sandbox import Options


def judge_of(pool: Pool, target: Target, criteria: Criteria) -> Judge:
    return Judge(Scope(pool, target.project, Change(), criteria, pool.root, target))


def final_assessment(judge: Judge, patch: Patch | BrokenRule) -> Assessment:
    if isinstance(patch, BrokenRule):
        return Assessment(Verdict.INVALID, patch.reason)
    return judge.assess(patch.change, timing=False, final=True)


def is_refuted(judge: Judge, patch: Patch | BrokenRule) -> bool:
    return final_assessment(judge, patch).verdict in (Verdict.DIFFERENT, Verdict.INVALID)


def judged(judge: Judge, target: Target, name: str, code: str) -> dict[str, Any]:
    """The final verdict on one candidate, as a row."""
    patch = make_patch(target, code)
    if isinstance(patch, BrokenRule):
        return {"name": name, "verdict": "invalid", "reason": patch.reason}
    found = judge.assess(patch.change, timing=False, final=True)
    call = found.counterexample.call[:300] if found.counterexample else None
    return {"name": name, "verdict": found.verdict, "reason": found.reason, "call": call}


def by_original(pairs: Sequence[Pair]) -> list[list[Pair]]:
    def key(pair: Pair) -> tuple[object, ...]:
        return pair.original, pair.target, pair.examples, pair.assume

    return [list(group) for _, group in groupby(sorted(pairs, key=key), key)]


@contextmanager
def project(pairs: Sequence[Pair]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"module{place}.py") for place in range(len(pairs))]
        for file, pair in zip(files, pairs, strict=True):
            file.write_text(pair.original, encoding="utf-8")
        yield files


def judges(
    groups: Sequence[Sequence[Pair]], seed: int
) -> Iterator[tuple[Pair, Judge, Patch | BrokenRule]]:
    with (
        project([group[0] for group in groups]) as files,
        Pool(files[0].parent, Options()) as pool,
    ):
        for file, group in zip(files, groups, strict=True):
            target = find_target(f"{file}::{group[0].target}")
            criteria = Criteria(seed, group[0].examples, group[0].assume)
            with judge_of(pool, target, criteria) as judge:
                for pair in group:
                    yield pair, judge, make_patch(target, pair.candidate)
