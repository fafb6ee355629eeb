import textwrap
from contextlib import ExitStack

import pytest

from optimizer.execution.pool import Pool
from optimizer.judge.judge import Judge
from optimizer.judge.scope import Scope
from optimizer.judge.types import Criteria
from optimizer.source.change.patch import make_patch
from optimizer.source.target import find_target
from optimizer.source.types import Change, Patch
from sandbox import Options
from tests.sandbox.driving import NO_PLUGINS, write


class Bench:
    """A real judge in a real sandbox, for one original."""

    def __init__(self, folder, stack, original, name, files, criteria):
        write(folder, {"subject.py": textwrap.dedent(original), "pytest.ini": NO_PLUGINS, **files})
        self.target = find_target(f"{folder / 'subject.py'}::{name}")
        # It starts in a third of Docker's time.
        pool = stack.enter_context(Pool(folder, Options("local")))
        self.scope = Scope(
            pool, self.target.project, Change(), Criteria(**criteria), folder, self.target
        )
        self.judge = stack.enter_context(Judge(self.scope))

    def patch(self, candidate):
        patch = make_patch(self.target, textwrap.dedent(candidate))
        assert isinstance(patch, Patch), patch
        return patch.change

    def check(self, candidate):
        return self.judge.assess(self.patch(candidate), timing=False)

    def time(self, candidate):
        return self.judge.assess(self.patch(candidate))

    def without_rules(self, module, timing=False):
        """What is left to catch a cheat that got past the rules on its text."""
        change = Change({"subject.py": textwrap.dedent(module).encode()})
        return self.judge.assess(change, timing=timing)


@pytest.fixture
def bench(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda original, name="f", files=None, **criteria: Bench(
            tmp_path_factory.mktemp("project"), stack, original, name, files or {}, criteria
        )
