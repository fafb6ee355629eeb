"""How much faster whole programs get: through `optimize`, and by the same model with free hands.

python -m benchmarks.programs FOLDER ROWS.jsonl --model cmd:COMMAND > reports/programs.json

Each folder in FOLDER holds `base/` and an `app.toml` with these commands: `workload`, `hidden`,
which no arm sees and which prints the results for other inputs, and optionally `tests` and
`prepare`. Only `prepare` runs outside the sandbox. An arm that changes the output of `workload` or
`hidden` has broken the program, and scores 1x.
ROWS.jsonl holds the rows so far, so that a run goes on where the last one stopped. COMMAND gets the
variables PROGRAM and ARM, by which it can keep each arm's calls apart.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from optimizer.api import Optimizer, Settings
from optimizer.api.workspace import sandbox_options
from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.judge.commands.runs import Reference
from optimizer.judge.types import Criteria
from optimizer.model.command import PREFIX, CommandModel
from optimizer.model.types import Message, Reply, Request
from optimizer.refine.replies import parse_edits
from optimizer.source.analysis.index import Index
from optimizer.source.project.roots import project_of
from optimizer.source.types import Change

_RUNS = 3
_CALLS = 5  # for the other arms, where ours is not run
_FILE = re.compile(r"^# (?:whole )?file: *(\S+) *\n", re.MULTILINE)
_FORM = (
    "Reply with all of each file that you change, in one code block, each under a line"
    " `# file: path`."
)

Row = dict[str, Any]


class _CountedModel(CommandModel):
    calls, seconds, criticises = 0, 0.0, True

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        if not self.criticises and "\nCriticise attempt" in requests[0].messages[-1].content:
            return [Reply("", False, 0, 0, None, 0.0)]
        replies = super().complete(requests)
        self.calls += len(replies)
        self.seconds += sum(reply.seconds for reply in replies)
        return replies

    def ask(self, *turns: str) -> str:
        messages = (Message("assistant" if n % 2 else "user", t) for n, t in enumerate(turns))
        return self.complete([Request(tuple(messages), 32_000, 0.8, seed=self.calls)])[0].text


@dataclass
class _Program:
    settings: Settings
    pool: Pool
    workload: Reference
    hidden: Reference
    calls: int  # as many as ours made

    @property
    def task(self) -> str:
        index = Index(self.workload.command.project)
        files = (f"# file: {p}\n{(index.source(p) or b'').decode()}" for p in index.paths)
        ask = f"Make `{self.settings.workload}` as fast as you can. It must behave the same."
        return "\n\n".join([ask, "```python\n" + "\n".join(files) + "```", _FORM])

    def seconds(self, change: Change) -> float:
        return min(self.workload.run(change).ending.wall for _ in range(2))

    def speedup(self, change: Change) -> float:
        project = self.workload.command.project
        original = Change({path: Change().read(project, path) for path in change.files})
        pairs = [
            [self.workload.command.execute(self.pool, v).ending.wall for v in (original, change)]
            for _ in range(_RUNS)
        ]
        before, after = map(statistics.median, zip(*pairs, strict=True))
        return float(before / after)


def _change(reply: str) -> Change:
    _, *parts = _FILE.split(parse_edits(reply).code)
    return Change(
        {p: f"{text}\n".encode() for p, text in zip(parts[::2], parts[1::2], strict=True)}
    )


def _differs(reference: Reference, change: Change) -> bool:
    if reference.first.ending.status != 0:
        raise reference.first.failure()
    return bool(reference.compare(reference.run(change)))


def _optimized(program: _Program, model: _CountedModel) -> Change:
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(program.pool.root, Path(scratch, "program"))
        with contextlib.chdir(root):
            optimizer = Optimizer(program.settings)
            optimizer.model = model
            result = optimizer.optimize_program(apply=True)
            for each in result.candidates:
                print(f"  round {each.round}: {each.verdict}: {each.reason}", file=sys.stderr)
            return Change(
                {p.as_posix(): p.read_bytes() if p.exists() else None for p in result.paths}
            )


def _no_critique(program: _Program, model: _CountedModel) -> Change:
    model.criticises = False
    return _optimized(program, model)


def _one_edit(program: _Program, model: _CountedModel) -> Change:
    return _change(model.ask(program.task))


def _best_edit(program: _Program, model: _CountedModel) -> Change:
    """Chosen by the workload's output and time alone."""
    edits = [_one_edit(program, model) for _ in range(program.calls)]
    right = (edit for edit in edits if not _differs(program.workload, edit))
    return min(right, key=program.seconds, default=Change())


def _paper(program: _Program, model: _CountedModel) -> Change:
    """Self-Refine: feedback and refinement with nothing run, and the last version is the answer."""
    turns = [program.task, model.ask(program.task)]
    change = _change(turns[-1])
    for _ in range(max(1, program.calls // 2)):
        turns.append("Criticise that version. What is slow or wrong, and what is better? No code.")
        turns += model.ask(*turns), f"Improve the program by that critique. {_FORM}"
        turns.append(model.ask(*turns))
        change |= _change(turns[-1])
    return change


ARMS: dict[str, Callable[[_Program, _CountedModel], Change]] = {
    "ours": _optimized,
    "one-edit": _one_edit,
    "best-edit": _best_edit,
    "no-critique": _no_critique,
    "paper": _paper,
}


def _rows(folder: Path, settings: Settings, arms: Sequence[str], calls: int) -> Iterator[Row]:
    app = tomllib.loads((folder / "app.toml").read_text(encoding="utf-8"))
    settings = replace(settings, workload=app["workload"], tests=app.get("tests"))
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(folder / "base", Path(scratch, folder.name)).resolve()
        env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        }
        subprocess.run(
            app.get("prepare", "true"), shell=True, cwd=root, env=env, check=True, stdout=sys.stderr
        )
        with Pool(root, sandbox_options(settings)) as pool:
            commands = (Command(project_of(root), app[key], root) for key in ("workload", "hidden"))
            workload, hidden = (Reference(pool, each, Change(), Criteria()) for each in commands)
            program = _Program(settings, pool, workload, hidden, calls)
            for arm in arms:
                os.environ.update(PROGRAM=folder.name, ARM=arm)
                model = _CountedModel((settings.model or "").removeprefix(PREFIX), lambda _: None)
                began = time.monotonic()
                change = ARMS[arm](program, model)
                seconds = time.monotonic() - began - model.seconds
                program.calls = model.calls if arm == "ours" else program.calls
                broken = _differs(workload, change) or _differs(hidden, change)
                yield {
                    "program": folder.name,
                    "arm": arm,
                    "speedup": program.speedup(change) if change.files and not broken else 1.0,
                    "broken": broken,
                    "calls": model.calls,
                    "seconds_without_model": seconds,
                }


def _summary(rows: Sequence[Row]) -> Row:
    return {
        "speedup": statistics.geometric_mean(row["speedup"] for row in rows),
        "broken": sum(row["broken"] for row in rows),
        "median_seconds_without_model": statistics.median(r["seconds_without_model"] for r in rows),
    }


def _by_arm(rows: Sequence[Row]) -> Row:
    by_arm = {arm: [row for row in rows if row["arm"] == arm] for arm in ARMS}
    return {arm: _summary(some) for arm, some in by_arm.items() if some}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--model", required=True, metavar="cmd:COMMAND")
    parser.add_argument("--only", nargs="+", metavar="PROGRAM")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--sandbox", default="auto")
    given = parser.parse_args()
    settings = Settings(
        model=given.model, sandbox=given.sandbox, rounds=given.rounds, max_time=7200
    )
    folders = [each.parent for each in sorted(given.folder.resolve().glob("*/app.toml"))]
    log = given.rows.resolve()
    rows = list(map(json.loads, log.read_text().splitlines() if log.exists() else []))
    for folder in (each for each in folders if each.name in (given.only or [each.name])):
        done = {row["arm"]: row["calls"] for row in rows if row["program"] == folder.name}
        arms = [arm for arm in ARMS if arm in given.arms and arm not in done]
        for row in _rows(folder, settings, arms, done.get("ours", _CALLS)) if arms else ():
            rows.append(row)
            with log.open("a") as file:
                print(json.dumps(row), file=file)
    if not rows:
        parser.error("no program was found")
    counts = Counter(row["program"] for row in rows)
    complete = [row for row in rows if counts[row["program"]] == len(ARMS)]
    report = {"summary": _by_arm(rows), "with_every_arm": _by_arm(complete), "programs": rows}
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
