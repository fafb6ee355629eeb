"""A judge whose original and candidate live in different versions of the project."""

from collections.abc import Iterator
from contextlib import contextmanager

from optimizer.execution.runner import Runner
from optimizer.judge.judge import Judge
from optimizer.judge.types import Criteria
from optimizer.source.types import Patch, Target
from sandbox import Sandbox


class TwoTrees(Judge):
    def __init__(
        self, before: Target, after: Target, sandboxes: tuple[Sandbox, Sandbox], criteria: Criteria
    ) -> None:
        old, self._new = sandboxes
        self._after = after
        super().__init__(before, old, criteria)

    @contextmanager
    def _loaded(self, patch: Patch) -> Iterator[Runner]:
        with Runner(self._new, self._after, patch, hash_seed=self._original.hash_seed) as runner:
            yield runner
