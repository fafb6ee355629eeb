"""The judge on a whole branch: each changed function against itself at the merge base."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

from optimizer.api.run import Run, sandbox_errors, sandbox_options
from optimizer.api.scoping import narrowed, with_interpreter_of
from optimizer.api.settings import DEFAULTS, Settings, check_early
from optimizer.errors import BadInput, OptimizeError
from optimizer.events import Candidate, Checked, Ended, Listener, Review, Verification
from optimizer.judge.types import Assessment, Verdict
from optimizer.record.encoding import relative
from optimizer.refine.types import Baselined, StageChanged
from optimizer.scan.types import Skipped
from optimizer.source.project.roots import project_of
from optimizer.source.types import Target
from sandbox import Sandbox, open_sandbox


def verify_since(
    ref: str,
    settings: Settings = DEFAULTS,
    *,
    timing: bool = True,
    on_event: Listener | None = None,
) -> Review:
    """Each version runs in its own version of the whole tree. No rule on patches applies."""
    from optimizer.source.change.since import changes_since

    if settings.tests or settings.workload:
        raise BadInput(
            "--since cannot be used with --tests or --workload.", "Give --example calls."
        )
    check_early(settings, project_of(Path.cwd()).root)
    emit = on_event or (lambda event: None)
    results: list[Verification] = []
    interrupted = False
    with changes_since(ref, Path.cwd()) as changes, sandbox_errors(), ExitStack() as stack:

        @cache
        def sandbox_for(root: Path, home: Path) -> Sandbox:
            options = sandbox_options(with_interpreter_of(settings, home))
            return stack.enter_context(open_sandbox(root, options))

        try:
            for before, after in changes.changed:
                old, new = (
                    sandbox_for(t.project.root, after.project.root) for t in (before, after)
                )
                # The run is shown, and takes its settings, as a run on the working tree's file.
                shown = replace(before, path=after.path, project=after.project)
                run = Run("verify", shown, narrowed(settings, after), new, emit)
                run.emit(run.started)
                results.append(_verify(run, before, after, (old, new), timing))
        except KeyboardInterrupt:
            interrupted = True
    skipped = tuple(Skipped(each.label, each.reason) for each in changes.skipped)
    broken = tuple(each.label for each in changes.skipped if each.broken)
    review = Review(ref, changes.merge_base, tuple(results), skipped, interrupted, broken)
    emit(Ended(review))
    return review


def _verify(
    run: Run, before: Target, after: Target, sandboxes: tuple[Sandbox, Sandbox], timing: bool
) -> Verification:
    from optimizer.api.two_trees import TwoTrees
    from optimizer.source.change.patch import whole_file_patch

    patch = whole_file_patch(before, after.source)
    try:
        run.emit(StageChanged("baseline"))
        # A project's commands would run on one tree with a single file of the other.
        criteria = replace(run.started.criteria, tests="", workload="", find_tests=False)
        with TwoTrees(before, after, sandboxes, criteria) as judge:
            run.emit(Baselined(judge.baseline))
            run.emit(StageChanged("judge", 1))
            assessment = judge.assess(patch, timing=timing)
            if assessment.verdict is Verdict.FASTER:
                assessment = judge.detail(patch, assessment)
    except OptimizeError as error:
        # One function that cannot be run must not cost the others their verdicts.
        assessment = Assessment(Verdict.UNVERIFIED, f"at the merge base, {error.message}")
    # There is nothing to apply or to accept: the rewrite is already in the working tree.
    measured = run.candidate_fields(assessment, relative(after.path))
    candidate = replace(Candidate(**measured), accept_command=None)
    run.emit(Checked(1, candidate, patch.code))
    winner = (patch, candidate) if candidate.verdict in (Verdict.FASTER, Verdict.SAME) else None
    common = run.result_fields(winner, apply=False, interrupted=False)
    common.update(line=after.first_line, edits=())
    result = Verification(candidates=(candidate,), **common)
    run.emit(Ended(result))
    return result
