"""Reaches a change by importing its modules and calling its entry points on generated inputs."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from optimizer.errors import OptimizeError
from optimizer.execution.runner import Runner
from optimizer.execution.versions import Versions
from optimizer.judge.baseline.preparation import (
    Prepared,
    afresh,
    declare,
    imports_of,
    prepare,
    with_generator,
)
from optimizer.judge.baseline.runners import Runners
from optimizer.judge.findings import Findings, Sides, TestsSeen
from optimizer.judge.scope import Scope
from optimizer.judge.search.check import check
from optimizer.judge.types import Counterexample, Objection
from optimizer.source.analysis.index import module_of
from optimizer.source.types import Change, Target
from sandbox import LoadFailed, scheduling
from sandbox.errors import LimitReached
from sandbox.guest.protocol.calls import FindMissing

# A baseline may run so long past the time for the search, and longer where a hunk waits for it.
_GRACE_SECONDS, _BRIEF_GRACE_SECONDS, _NEEDED_GRACE_SECONDS = 3.0, 9.0, 24.0
_OUT_OF_TIME = "--search-time ran out before its turn"
_MOST_NAMED = 10


class EntryPoints:
    """It keeps the original imported, and the latest candidate too."""

    def __init__(
        self, scope: Scope, stack: ExitStack, earlier: Mapping[str, Prepared | str] = {}
    ) -> None:
        """An entry point that was prepared `earlier` keeps its real calls, and gets new inputs."""
        self._scope, self._earlier = scope, earlier
        self._originals = stack.enter_context(imports_of(scope))
        self._latest = stack.enter_context(ExitStack())
        self._candidate: tuple[Change, Versions] | None = None
        # By label: each one's baselines, or why it has none.
        self.prepared: dict[str, Prepared | str] = {}

    def prepare(
        self, target: Target, files: frozenset[str] = frozenset(), seen: TestsSeen | None = None
    ) -> Prepared:
        """Raises BadInput where the module, an example or an assumption is at fault."""
        scope = self._scope.about(target)
        if isinstance(earlier := self._earlier.get(target.label), Prepared):
            found = afresh(scope, earlier)
        else:
            found = prepare(scope, declare(scope, self._originals, target, files), seen)
        self.prepared[target.label] = found
        return found

    def examine(self, sides: Sides, seconds: float, progress: Callable[[str], None]) -> Findings:
        """Raises LoadFailed where the target's module does not import with the candidate."""
        findings, deadline = Findings(), time.monotonic() + seconds
        needed_grace = _BRIEF_GRACE_SECONDS if sides.is_brief else _NEEDED_GRACE_SECONDS
        examples = {each: self._scope.about(each).criteria.examples for each in sides.entry_points}
        order = sorted(examples, key=lambda each: self._rank(each, bool(examples[each])))
        for place, target in enumerate(order):
            is_needed = sides.wanted - findings.passed and not sides.mutant
            grace = needed_grace if is_needed else _GRACE_SECONDS
            # A call that the user gave is run, however long the others took.
            grace = math.inf if examples[target] else grace
            if place and time.monotonic() > deadline + grace / 3:
                findings |= Findings(obstacles=((target.label, _OUT_OF_TIME),))
            elif not sides.mutant or target.label in self.prepared:
                progress("check" if self._scope.target else f"calling {target.label}")
                findings |= self._examine(target, sides, deadline, grace)
            if findings.objection:
                return findings
        return findings | Findings(notes=tuple(self._unused(examples, findings)))

    def _unused(
        self, examples: Mapping[Target, Sequence[str]], findings: Findings
    ) -> Iterator[str]:
        """Of the examples that were given for a whole change."""
        if self._scope.target:
            return
        obstacles = dict(findings.obstacles)
        for target, own in examples.items():
            if own and target.label in obstacles:
                yield f"the example for {target.label} showed nothing: {obstacles[target.label]}"
        names = ", ".join(each.qualname for each in [*examples][:_MOST_NAMED]) or "it has none"
        for example in self._scope.criteria.examples:
            if not any(example in own for own in examples.values()):
                yield f"`{example}` was not run, since it calls no entry point: {names}"

    def examine_generated(
        self, target: Target, code: str, sides: Sides, seconds: float
    ) -> tuple[Findings, list[bool]]:
        """On a baseline of its own, with whether each of the generator's calls returned."""
        prepared = self.prepared[target.label]
        assert isinstance(prepared, Prepared)
        richer = with_generator(self._scope.about(target), prepared, code)
        if richer is prepared or not richer.generated:
            return Findings(), []
        newest = replace(richer, originals=richer.originals[-1:])
        found = self._checked(newest, sides, time.monotonic() + seconds)
        return found, [call.returned for call in richer.generated.calls]

    def candidate(self, prepared: Prepared, sides: Sides) -> Runners:
        versions = self._versions(sides)
        return replace(
            prepared.runners,
            versions=versions,
            change=sides.candidate,
            marked_change=sides.marked_candidate,
        )

    def missing_names(self, sides: Sides, removed: Mapping[str, Sequence[str]]) -> Findings:
        """A module that no longer imports, or a name that has gone from one."""
        doubts = []
        for path, names in removed.items():
            module = module_of(self._scope.project, path)
            try:
                absent = self._missing(self._originals, sides.original, path, names)
            except LoadFailed as error:
                why = f"{module} cannot be imported: {error.message}"
                doubts += [f"{module}.{name} may be gone, and {why}" for name in names]
                continue
            try:
                lost = self._missing(self._versions(sides), sides.candidate, path, names) - absent
            except LoadFailed as error:
                return Findings(_no_import(module, error), entry_points=(path,))
            for name in (name for name in names if name in lost):
                example = Counterexample(
                    f"import {module}\n{module}.{name}", "is there", "raises AttributeError"
                )
                return Findings(
                    Objection(f"{module}.{name} is gone", example),
                    entry_points=(f"{path}::{name}",),
                )
        return Findings(doubts=tuple(doubts))

    def imports(self, sides: Sides, path: str) -> bool:
        """Whether the candidate's module imports, or else the original's does not either."""
        return not self.missing_names(sides, {path: ()}).objection

    def _rank(self, target: Target, has_examples: bool) -> tuple[bool, ...]:
        """After the named one and those with examples come those that had no turn earlier, and
        last those that failed."""
        earlier = self._earlier.get(target.label)
        is_named = target == self._scope.target
        return not is_named, not has_examples, earlier is not None, isinstance(earlier, str)

    def _missing(
        self, versions: Versions, change: Change, path: str, names: Sequence[str]
    ) -> set[str]:
        project = self._scope.project
        runner = Runner(versions.of(project, change, path, module_of(project, path)))
        return {name for found in runner.ask(FindMissing([*names]), list[str]) for name in found}

    def _versions(self, sides: Sides) -> Versions:
        if self._candidate is None or self._candidate[0] != sides.candidate:
            self._latest.close()
            versions = imports_of(self._scope, sides.additions)
            self._candidate = sides.candidate, self._latest.enter_context(versions)
        return self._candidate[1]

    def _examine(self, target: Target, sides: Sides, deadline: float, grace: float) -> Findings:
        if target == self._scope.target and target.label not in self.prepared:
            self.prepare(target)
        elif target.label not in self.prepared:
            try:
                with scheduling.limited(deadline + grace - time.monotonic()):
                    self.prepare(target, sides.marked_files, sides.tests)
            except LimitReached:
                self.prepared[target.label] = "its inputs took too long to find, and to run"
            except OptimizeError as error:
                # One function that cannot be run must not cost the others their verdicts.
                self.prepared[target.label] = f"on the original, {error.message}"
        if isinstance(prepared := self.prepared[target.label], str):
            return Findings(obstacles=((target.label, prepared),))
        return self._checked(prepared, sides, deadline)

    def _checked(self, prepared: Prepared, sides: Sides, deadline: float) -> Findings:
        target = prepared.declared.target
        if not (originals := prepared.suiting(sides)):
            why = "its recorded objects hold the original's private state"
            return Findings(obstacles=((target.label, why),))
        code = prepared.declared.code.in_version(sides.candidate)
        candidate = replace(self.candidate(prepared, sides), also_watched=code.names)
        findings = Findings(notes=tuple(prepared.notes) if self._scope.target else ())
        for original in originals:
            try:
                findings |= check(
                    original,
                    candidate,
                    code,
                    replace(sides, wanted=sides.wanted - findings.passed),
                    deadline,
                )
            except LoadFailed as error:
                if self._scope.target:
                    raise
                findings |= Findings(_no_import(target.module, error), entry_points=(target.label,))
            if findings.objection:
                break
        is_cold = not self._scope.target and any(r.needs_the_program for r in prepared.recordings)
        if is_cold and findings.near_miss == ("errors",):
            # How each version fails, in a state that the program is never in, says nothing.
            return Findings(obstacles=((target.label, "it needs what the program sets up"),))
        return replace(findings, obstacles=findings.obstacles[-1:] * (not findings.entry_points))


def _no_import(module: str, error: LoadFailed) -> Objection:
    example = Counterexample(f"import {module}", "succeeds", f"raises {error.message}")
    return Objection(f"{module} can no longer be imported", example)
