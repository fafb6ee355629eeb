"""What one judge is about."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.judge.types import Criteria
from optimizer.source.analysis.examples import EXAMPLES_SCRIPT, examples_script
from optimizer.source.types import Change, Project, Target


@dataclass(frozen=True)
class Scope:
    pool: Pool
    project: Project
    base: Change  # the original
    criteria: Criteria
    folder: Path  # where the user's commands run
    # The function that the user named. Only then is a candidate held to the rules for patches.
    target: Target | None = None
    on_step: Callable[[str], None] = field(default=lambda step: None, compare=False)
    # For an entry point other than the target, whose examples and assumptions are its own.
    criteria_of: Callable[[Target], Criteria] | None = field(default=None, compare=False)

    def about(self, target: Target) -> "Scope":
        if target == self.target:
            return self
        plain = replace(self.criteria, examples=(), assume=())
        own = self.criteria_of(target) if self.criteria_of else plain
        return replace(self, criteria=replace(own, seed=self.criteria.seed))

    def command(self, text: str) -> Command:
        files = examples_script(self.project) if text.endswith(EXAMPLES_SCRIPT) else Change()
        return Command(self.project, text, self.folder, self.criteria.setup, files)
