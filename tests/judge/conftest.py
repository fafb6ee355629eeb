import textwrap
from contextlib import ExitStack

import pytest

from optimizer.judge.judge import Judge
from optimizer.judge.types import Criteria
from optimizer.source.change.patch import make_patch, whole_file_patch
from optimizer.source.target import find_target
from optimizer.source.types import Patch
from sandbox import Options, open_sandbox


class Bench:
    """A real judge in a real sandbox, for one original."""

    def __init__(self, folder, stack, original, name, criteria):
        (folder / "subject.py").write_text(textwrap.dedent(original), encoding="utf-8")
        self.target = find_target(f"{folder / 'subject.py'}::{name}")
        sandbox = stack.enter_context(open_sandbox(folder, Options()))
        self.judge = stack.enter_context(Judge(self.target, sandbox, Criteria(**criteria)))

    def patch(self, candidate):
        patch = make_patch(self.target, textwrap.dedent(candidate))
        assert isinstance(patch, Patch), patch
        return patch

    def check(self, candidate):
        return self.judge.assess(self.patch(candidate), timing=False)

    def time(self, candidate):
        return self.judge.assess(self.patch(candidate))

    def without_rules(self, module, timing=False):
        """What is left to catch a cheat that got past the rules on its text."""
        patch = whole_file_patch(self.target, textwrap.dedent(module).encode())
        return self.judge.assess(patch, timing=timing)


@pytest.fixture
def bench(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda original, name="f", **criteria: Bench(
            tmp_path_factory.mktemp("project"), stack, original, name, criteria
        )
