"""The judge alone: is each rewrite the same, and is it faster?"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from optimizer.api.run import Run, refuse_to_apply_a_buffer, start_run
from optimizer.api.scoping import suggester_for
from optimizer.api.settings import DEFAULTS, Settings
from optimizer.api.workspace import Workspace
from optimizer.errors import BadInput
from optimizer.events import Candidate, Checked, Ended, Judging, Listener, Verification
from optimizer.judge.types import Assessment, Verdict
from optimizer.record.encoding import relative
from optimizer.refine.types import Baselined, StageChanged
from optimizer.source.target import decode, find_any_target
from optimizer.source.types import BrokenRule, Patch, Target
from optimizer.timing.figures import Speedup

if TYPE_CHECKING:
    from optimizer.judge.judge import Judge
    from optimizer.judge.suggestions import Ask


def verify(
    target: str,
    candidates: Sequence[str | Path | bytes],
    settings: Settings = DEFAULTS,
    *,
    timing: bool = True,
    apply: bool = False,
    buffer: bytes | None = None,
    on_event: Listener | None = None,
    workspace: Workspace | None = None,
) -> Verification:
    """Judge each candidate against the target: a file, or as bytes the code itself. `buffer`
    stands in for the target's file.

    The best is the fastest `faster` candidate or, without timing, the first that is `same`.
    """
    refuse_to_apply_a_buffer(apply, buffer)
    found = find_any_target(target, buffer)
    paths = _existing(candidates)
    with start_run("verify", found, settings, on_event, workspace) as run:
        ask = suggester_for(settings, lambda step: run.emit(Judging(step)))
        judge, baseline = run.open_judge()
        run.emit(Baselined(baseline))
        judged = _Candidates(found, run, judge, ask)
        interrupted = False
        try:
            for path in paths:
                judged.check(path, timing)
            judged.detail_the_leader()
        except KeyboardInterrupt:
            interrupted = True
        notes = tuple(ask.notes if ask else ())
        result = Verification(
            candidates=tuple(judged.candidates),
            **run.result_fields(judged.winner(), apply=apply, interrupted=interrupted, notes=notes),
        )
        run.emit(Ended(result))
        return result


class _Candidates:
    """The candidates so far. Only the leader's patch is kept, so that memory stays flat."""

    def __init__(self, target: Target, run: Run, judge: "Judge", ask: "Ask | None") -> None:
        self.candidates: list[Candidate] = []
        self._target, self._run, self._judge = target, run, judge
        self._ask = ask
        self._leader: tuple[int, Patch, Assessment] | None = None

    def check(self, given: Path | bytes, timing: bool) -> None:
        index = len(self.candidates)
        path = given if isinstance(given, Path) else self._run.record.candidate_path(index + 1)
        self._run.emit(StageChanged("judge", index + 1))
        code, patch = _patch_from(given, self._target)
        if isinstance(patch, BrokenRule):
            assessment = Assessment(Verdict.INVALID, patch.reason)
        else:
            assessment = self._judge.assess(patch.change, timing=timing, final=True, ask=self._ask)
        candidate = Candidate(**self._run.candidate_fields(assessment, path))
        self.candidates.append(_without_samples(candidate))
        if isinstance(patch, Patch) and self._leads(assessment):
            self._leader = index, patch, assessment
        self._run.emit(Checked(index + 1, candidate, code))

    def detail_the_leader(self) -> None:
        if self._leader and self._leader[2].speedup:
            index, patch, assessment = self._leader
            detailed = self._judge.detail(patch.change, assessment)
            path = self.candidates[index].path
            self.candidates[index] = Candidate(**self._run.candidate_fields(detailed, path))

    def winner(self) -> tuple[Patch, Candidate] | None:
        if self._leader is None:
            return None
        index, patch, _ = self._leader
        candidate = self.candidates[index]
        return (patch, candidate) if candidate.verdict in (Verdict.FASTER, Verdict.SAME) else None

    def _leads(self, assessment: Assessment) -> bool:
        if assessment.verdict not in (Verdict.FASTER, Verdict.NOT_FASTER, Verdict.SAME):
            return False
        return self._leader is None or _rank(assessment) > _rank(self._leader[2])


def _patch_from(given: Path | bytes, target: Target) -> tuple[str, Patch | BrokenRule]:
    from optimizer.source.change.patch import make_patch, read_candidate

    try:
        code = read_candidate(given) if isinstance(given, Path) else decode(given, "The code")
    except BadInput as error:
        # One file that does not load must not cost the others their verdicts.
        return "", BrokenRule(f"{error.message} {error.hint}".strip())
    return code, make_patch(target, code)


def _rank(assessment: Assessment) -> tuple[bool, bool, float]:
    # Ratios on different workloads do not compare, and a typical gain is worth more.
    speedup = assessment.speedup
    if speedup is None:
        return False, False, 0.0
    return assessment.verdict is Verdict.FASTER, speedup.workload == "typical", speedup.estimate


def _without_samples(candidate: Candidate) -> Candidate:
    def light(timing: Speedup) -> Speedup:
        return replace(timing, original_samples=(), candidate_samples=())

    return replace(
        candidate,
        speedup=candidate.speedup and light(candidate.speedup),
        timings=tuple(map(light, candidate.timings)),
    )


def _existing(candidates: Sequence[str | Path | bytes]) -> list[Path | bytes]:
    hint = "A candidate is a file that defines the rewritten function under the same name."
    if not candidates:
        raise BadInput("There is no candidate to judge.", hint)
    for path in (Path(each) for each in candidates if not isinstance(each, bytes)):
        if not path.exists() or path.is_dir():
            raise BadInput(f"There is no candidate file {path}.", hint)
    return [each if isinstance(each, bytes) else relative(Path(each)) for each in candidates]
