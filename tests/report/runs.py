"""Run records of a known content, written by the real writer."""

from dataclasses import replace
from pathlib import Path

from optimizer.events import Candidate, Ended, Optimization, Proposal, Started
from optimizer.judge.types import (
    Assessment,
    BaselineReport,
    Counterexample,
    Criteria,
    Evidence,
    Verdict,
)
from optimizer.record.writer import Record, read_diff
from optimizer.refine.types import (
    Attempt,
    Baselined,
    Claim,
    Critiqued,
    Judged,
    Move,
    Profiled,
    Stopped,
    StopRule,
    Usage,
)
from optimizer.report.files.reports import reports
from optimizer.source.change.patch import make_patch
from optimizer.source.target import find_target
from optimizer.timing.figures import Curve, HotLine, Profile, Rung, Scaling, Speedup
from tests.cli.project import ORIGINAL, RIGHT

USAGE = Usage(1, 1200, 80, 0.0042, 1.5)
SLOW = Curve("typical", (Rung(4, 1e-6), Rung(64, 4e-5), Rung(2048, 0.02)), 2.0, "quadratic")
QUICK = Curve("typical", (Rung(4, 8e-7), Rung(64, 3e-6), Rung(2048, 5e-4)), 1.0, "linear")
GAIN = Speedup(41.0, 38.2, 44.1, "typical", 2048, "items: 2,048 ints", 0.0205, 0.0005)


def write_run(
    root: Path,
    *,
    source: str = ORIGINAL,
    name: str = "dedupe",
    rewrite: str = RIGHT,
    calls: tuple[str, ...] = ("dedupe([1, 1])",),
    counterexample: str = "dedupe([1, 0])",
    words: str = "Uses a dict.",
    rejected: int = 1,
    **criteria,
) -> Path:
    """So many rejected rounds, then a winner. `words` stands wherever a model or a user writes."""
    (root / "pyproject.toml").touch()
    (root / "slow.py").write_text(source, encoding="utf-8")
    target = find_target(f"{root / 'slow.py'}::{name}")
    patch = make_patch(target, rewrite)
    record = Record(root / "runs", "optimize", target, reports)
    common = {
        "target": f"slow.py::{name}",
        "path": Path("slow.py"),
        "line": 4,
        "sandbox": "docker",
        "run_dir": record.folder,
        "criteria": Criteria(**criteria),
        "project_settings": {},
        "notes": (words,),
    }
    evidence = Evidence(1200, 0.9, 5000, words, notes=(words,))
    record.write(Started(job="optimize", version="1", code=source, model=words, **common))
    record.write(Baselined(BaselineReport(evidence, "3.11.7", excerpt=calls)))
    for number, curve in ((0, SLOW), (rejected + 1, QUICK)):
        lines = (HotLine(7, f"line of round {number} {words}", 2048, 0.97),)
        record.write(Profiled(number, Profile(lines, (curve,), words, 0.02, 1e-5)))
    wrong = Assessment(Verdict.DIFFERENT, words, Counterexample(counterexample, words, "[0, 1]"))
    right = Assessment(Verdict.FASTER, "41x", evidence=evidence, speedup=GAIN, timings=(GAIN,))
    proposals = []
    for number, assessment in enumerate([wrong] * rejected + [right], 1):
        told = {"round": number, "move": Move.FRESH, "claim": Claim(0.9, 10.0), "summary": words}
        record.write(Judged(Attempt(code=f"# {words}\n{rewrite}", assessment=assessment, **told)))
        path = record.candidate_path(number)
        proposals.append(
            Proposal(path=path, usage=USAGE, judge_seconds=0.4, **told, **vars(assessment))
        )
    record.write(Critiqued(1, f"A critique. {words}"))
    record.save_winner(patch)
    best = Candidate(path=proposals[-1].path, **vars(right))
    result = Optimization(
        model=words,
        outcome="improved",
        reason="41x",
        speedup=GAIN,
        summary=words,
        confirmed=True,
        stop=Stopped(StopRule.ROUNDS, words),
        candidates=tuple(proposals),
        usage=USAGE,
        interrupted=False,
        seconds=12.0,
        best=replace(best, scaling=(Scaling(SLOW, QUICK, (), None),)),
        diff=read_diff(record.folder),
        edits=(),
        unused=(),
        applied=False,
        **common,
    )
    record.write(Ended(result))
    return record.folder.resolve()
