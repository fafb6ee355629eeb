"""Scores each arm's answer, on inputs that picked no winner, and with the task's own test."""

from collections.abc import Iterator, Sequence

from benchmarks.judging import judges
from benchmarks.loop.scores import Row
from benchmarks.pairs import Pair
from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.judge.judge import Judge
from optimizer.source.change.patch import make_patch
from optimizer.source.types import Change, Patch, Target
from sandbox import Options

_OTHER_SEED = 77
_TEST_SECONDS = 20
_UNCHANGED = {"verdict": "unchanged", "speedup": None, "passes_own_test": True}


def examined(rows: Sequence[Row], pairs: Sequence[Pair]) -> Iterator[Row]:
    for pair, judge, known in judges([[pair] for pair in pairs], rows[0]["seed"] + _OTHER_SEED):
        assert isinstance(known, Patch)
        own = [row for row in rows if row["function"] == pair.name]
        codes = {row["code"] for row in own} - {None}
        scores = {code: _score(code, known.target, pair, judge) for code in codes}
        yield from (row | scores.get(row["code"], _UNCHANGED) for row in own)


def _score(code: str, target: Target, pair: Pair, judge: Judge) -> Row:
    patch = make_patch(target, code, lenient=True)
    assert isinstance(patch, Patch)
    found = judge.assess(patch.change)
    script = Change({target.file: f"{patch.text}\n{pair.test}".encode()})
    with Pool(target.project.root, Options(), 1) as pool:
        command = Command(target.project, f"python {target.file}", pool.root)
        ran = command.execute(pool, script, seconds=_TEST_SECONDS)
    return {
        "verdict": found.verdict,
        "speedup": found.speedup and found.speedup.estimate,
        "passes_own_test": ran.ending.status == 0,
    }
