"""What a scan learns by running whole commands. They run here, and never on a cluster."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import wait
from pathlib import Path
from typing import TypeVar

from optimizer.errors import BadInput
from optimizer.execution.commands import LONGEST_COMMAND, Command, running_script, runs_script
from optimizer.execution.pool import Pool
from optimizer.execution.workers import LocalWorkers
from optimizer.judge.types import Criteria
from optimizer.scan.changes import Branch
from optimizer.scan.commands.in_place import InPlace, measure_in_place
from optimizer.scan.commands.workload import WorkloadProfile, news
from optimizer.scan.findings import Place, command_finding
from optimizer.scan.functions.tasks import Task
from optimizer.scan.steepness import LEAST_SLOWDOWN
from optimizer.scan.types import Examined, Finding
from optimizer.source.target import decode, shown_path
from optimizer.source.types import Change, Location, Project, Target
from optimizer.timing.hotspots import sample
from optimizer.timing.whole_command import command_gain
from sandbox import Options

T = TypeVar("T")
R = TypeVar("R")

# Starting an interpreter varies by about this much.
_LEAST_LOSS_SECONDS = 0.02
# Of the time that is left. The rest is for the sandbox to start, and to hand back the timings.
_FOR_THE_RUN = 0.8


class DeadlinePassed(Exception):
    """The deadline passed while a command ran."""


class Commands:
    def __init__(
        self,
        project: Project,
        options: Options,
        criteria: Criteria,
        branch: Branch | None,
        deadline: float,
    ) -> None:
        self._project, self._criteria, self._branch = project, criteria, branch
        self._workers, self._deadline = LocalWorkers(project.root, options, 1), deadline
        # The workload's profile, and that at the merge base.
        self._profiles: list[WorkloadProfile] = []
        self.notes: list[str] = []
        self.has_failed = False  # one that was to measure what nothing else could

    def close(self) -> None:
        self._workers.close()

    def profile(self) -> None:
        if not (workload := self._criteria.workload):
            return
        command = self._command(workload)
        profiles = [self._run(WorkloadProfile.of, (command, Change()))]
        try:
            profiles += (
                [self._run(WorkloadProfile.of, (command, self._branch.base))]
                if self._branch
                else []
            )
        except BadInput:
            self.notes.append(
                "The workload fails at the merge base, so only new or slower code counts."
            )
        self._profiles = profiles

    def share_of(self, target: Target) -> float:
        return self._profiles[0].share_of(target) if self._profiles else 0.0

    def findings(self, files: Collection[Path], regressed: Collection[str]) -> list[Finding]:
        """The workload's, in these files. For a branch, only what it has made worse."""
        now, then, *_ = *(each.costs() for each in self._profiles), None, None
        if now is None:
            return []
        new = news(now, then, self._branch.selection.tasks) if self._branch else now
        wanted = {file.resolve() for file in files}
        return [
            finding
            for key, cost in now.items()
            if (finding := cost.finding) and finding.path.resolve() in wanted
            if key in new or finding.target in regressed
        ]

    @property
    def has_calls(self) -> bool:
        return bool(self._criteria.workload or self._criteria.tests)

    def in_place(self, tasks: Sequence[Task]) -> Iterator[Examined]:
        """The workload's calls first, since they are the larger, and then the tests'."""
        left = {t.target.label: t for t in tasks if t.target.project.root == self._project.root}
        criteria = self._criteria
        for option, text in (("--workload", criteria.workload), ("--tests", criteria.tests)):
            if not text:
                continue
            found = self._timed(option, text, [each.target for each in left.values()], Change())
            befores = {e.target: b for e in found if e.findings and (b := left[e.target].before)}
            base = self._branch.base if self._branch else Change()
            then = self._timed(option, text, [*befores.values()], base)
            were_flat = {each.target for each in then if not each.findings}
            for examined in found:
                # Of a changed function this can show new growth, but not that it is no slower.
                before = left[examined.target].before
                if not before or (examined.findings and before.label in were_flat):
                    del left[examined.target]
                    yield examined

    def _timed(
        self, option: str, text: str, targets: list[Target], version: Change
    ) -> list[Examined]:
        if not targets:
            return []
        seconds = min((self._deadline - time.monotonic()) * _FOR_THE_RUN, LONGEST_COMMAND)
        if seconds <= 0:
            raise DeadlinePassed
        try:
            return self._run(
                measure_in_place, InPlace(self._command(text), option, targets, seconds, version)
            )
        except BadInput as error:
            self.has_failed |= not version.files
            self.notes.append(error.message.partition("\n")[0])
            return []

    def regressions(self) -> Iterator[Examined]:
        """Of the workload as a whole, and of each script that reaches the change."""
        if not (branch := self._branch):
            return
        workload = self._criteria.workload
        if len(self._profiles) > 1 and branch.first_change:
            yield self._run(self._race, (self._command(workload), branch.first_change))
        for place in branch.scripts:
            if not runs_script(workload, self._project, place.path):
                text = running_script(self._project, f"./{place.path}", Path.cwd())
                yield self._run(self._race, (self._command(text), place))

    def _race(self, order: tuple[Command, Location], pool: Pool) -> Examined:
        (command, location), base = order, self._branch.base if self._branch else Change()
        path = self._project.root / location.path
        least = max(LEAST_SLOWDOWN, self._criteria.min_speedup)
        try:
            loss = command_gain(pool, command, Change(), base, sample(pool, command), least)
        except BadInput as error:
            return Examined(shown_path(path), obstacle=error.message.partition("\n")[0])
        lost = loss.original_seconds - loss.candidate_seconds
        if (loss.low or 0.0) <= least or lost < _LEAST_LOSS_SECONDS:
            return Examined(shown_path(path))
        place = Place(shown_path(path), "", decode(path.read_bytes(), location.path))
        return Examined(place.path, (command_finding(place, location.line, loss),))

    def _command(self, text: str) -> Command:
        return Command(self._project, text, Path.cwd(), self._criteria.setup)

    def _run(self, work: Callable[[T, Pool], R], order: T) -> R:
        future = self._workers.submit(work, order)
        if not wait([future], min(self._deadline - time.monotonic(), threading.TIMEOUT_MAX)).done:
            raise DeadlinePassed
        return future.result()
