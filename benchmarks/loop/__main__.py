"""Our loop beside Self-Refine and best of five, with the same model and number of calls.

python -m benchmarks.loop DATA_FOLDER ROWS_FILE > reports/loop.json

ROWS_FILE gets a line for each function and arm, with its code, so that a run goes on where the last
one stopped.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.judging import judge_of, project
from benchmarks.loop import scores, tasks
from benchmarks.loop.arms import ABLATIONS, ARMS, Answer
from benchmarks.loop.examination import examined
from benchmarks.loop.scores import Row
from benchmarks.loop.sharing import Lockstep, SharedJudge
from benchmarks.pairs import Pair
from optimizer.execution.pool import Pool
from optimizer.judge.types import Criteria
from optimizer.model.choose import open_model
from optimizer.refine.types import Usage
from optimizer.source.target import find_target
from optimizer.source.types import Target
from sandbox import Options

_AT_ONCE = 6  # functions
_EMBEDDED_BATCH = 24


def main() -> None:
    everything = ARMS | ABLATIONS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--model", help="default: the embedded one")
    parser.add_argument("--api-base")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--arms", nargs="+", choices=everything, default=list(everything))
    parser.add_argument("--fixtures", nargs="*", help="run on these fixtures, or all, for tuning")
    options = parser.parse_args()
    if options.fixtures is None:
        chosen = tasks.listed(options.data)
    else:
        chosen = [p for p in tasks.for_tuning() if p.name in (options.fixtures or [p.name])]
    done = {(row["function"], row["arm"]) for row in _read(options.rows)}
    work = [
        (pair, arms)
        for place, pair in enumerate(chosen)
        if (
            arms := [
                arm
                for arm in options.arms
                if (pair.name, arm) not in done and (arm in ARMS or place < len(chosen) / 2)
            ]
        )
    ]
    if work:
        model = open_model(options.model, options.api_base, lambda progress: None)
        shared = Lockstep(model, _EMBEDDED_BATCH if model.small else model.parallel)
        earlier = {(row["model"], row["seed"]) for row in _read(options.rows)}
        if earlier - {(shared.name, options.seed)}:
            sys.exit(f"{options.rows} holds a run with another model or seed")
        for start in range(0, len(work), _AT_ONCE):
            _run(work[start : start + _AT_ONCE], shared, options.seed, options.rows)
    rows = list(examined(_read(options.rows), chosen))
    json.dump(_report(rows), sys.stdout, indent=1)


def _read(file: Path) -> list[Row]:
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def _run(work: Sequence[tuple[Pair, list[str]]], model: Lockstep, seed: int, log: Path) -> None:
    def job(pair: Pair, arm: str, target: Target, judge: SharedJudge) -> None:
        answer = (ARMS | ABLATIONS)[arm](target, model, judge, seed)
        row = {"function": pair.name, "group": pair.group, "arm": arm, "model": model.name}
        row |= {"seed": seed, **_described(answer)}
        with log.open("a") as file:
            file.write(json.dumps(row) + "\n")
        sys.stderr.write(f"{pair.name}: {arm}\n")

    with ExitStack() as stack:
        files = stack.enter_context(project([pair for pair, _ in work]))
        pool = stack.enter_context(Pool(files[0].parent, Options()))
        jobs = []
        for file, (pair, arms) in zip(files, work, strict=True):
            target = find_target(f"{file}::{pair.target}")
            criteria = Criteria(seed, pair.examples, pair.assume)
            judge = SharedJudge(stack.enter_context(judge_of(pool, target, criteria)))
            jobs += [partial(job, pair, arm, target, judge) for arm in arms]
        model.run(jobs)


def _described(answer: Answer) -> Row:
    usage = sum((attempt.usage for attempt in answer.attempts), Usage())
    return {
        "code": answer.patch and answer.patch.code,
        "calls": usage.calls,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "rounds": [
            {
                "move": attempt.move,
                "verdict": attempt.assessment.verdict,
                "reason": attempt.assessment.reason,
                "speedup": attempt.assessment.speedup and attempt.assessment.speedup.estimate,
                "confidence": attempt.claim.confidence,
                "expected": attempt.claim.speedup,
                "code": attempt.code,
                "critique": attempt.critique,
            }
            for attempt in answer.attempts
        ],
    }


def _report(rows: list[Row]) -> Row:
    arms = {
        arm: own for arm in ARMS | ABLATIONS if (own := [row for row in rows if row["arm"] == arm])
    }
    outcomes: dict[str, Row] = {}
    for row in rows:
        gain = f" {row['speedup']:.1f}x" if row["verdict"] == "faster" else ""
        failing = "" if row["passes_own_test"] else ", fails its own test"
        outcomes.setdefault(row["function"], {})[row["arm"]] = row["verdict"] + gain + failing
    return {
        "model": Path(rows[0]["model"]).name,
        "arms": {arm: scores.summary(own) for arm, own in arms.items()},
        "by_group": {
            group: {
                arm: scores.optimized([r for r in own if r["group"] == group])
                for arm, own in arms.items()
            }
            for group in sorted({row["group"] for row in rows})
        },
        "ours_ahead_of": {
            arm: scores.lead(arms["ours"], own)
            for arm, own in arms.items()
            if arm != "ours" and "ours" in arms
        },
        "functions": {name: dict(sorted(each.items())) for name, each in sorted(outcomes.items())},
    }


if __name__ == "__main__":
    main()
