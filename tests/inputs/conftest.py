"""Inputs are tried in this process, on the tests' own code. None of these tests has a sandbox."""

import ast
import textwrap
from itertools import islice
from random import Random

import pytest

from benchmarks import in_process
from optimizer.inputs.generate import growth
from optimizer.inputs.generate.plans import Plan, styles_for
from optimizer.inputs.generate.variation import Variation
from optimizer.inputs.infer import literals
from optimizer.inputs.rendering import for_guest, for_user

# No test here rests on a call running out of time.
SECONDS = 10


class Inputs:
    def __init__(self, surveyed):
        self.surveyed = surveyed
        self.domain, self.examples = surveyed.domain, surveyed.examples
        self.variation = Variation(self.domain, surveyed.literals, Random(0))

    def fresh(self, count=200):
        return [self.variation.fresh() for _ in range(count)]

    def arguments(self, call):
        return self.surveyed.original.arguments(for_guest(self.domain, call))[0]

    def outcome(self, call):
        return self.surveyed.original.call(for_guest(self.domain, call))

    def working(self, count=200):
        return [call for call in self.fresh(count) if self.outcome(call).status == "returned"]

    def shown(self, call):
        return for_user(self.domain, call)

    def typical_plan(self, seed):
        pairs = self.domain.parts(self.domain.shape, seed)
        return Plan(seed, tuple(styles_for(self.domain, *pair)[0] for pair in pairs))

    def grown(self, plan, size):
        return growth.grow(self.domain, self.surveyed.literals, plan, size, 0)

    def tell_apart(self, candidate, count=2000):
        """Whether one of so many inputs shows this version of the target to differ."""
        target = self.surveyed.target
        other = in_process.Loaded(target, target.text + textwrap.dedent(candidate), SECONDS)
        known = self.surveyed.literals | literals.from_code([ast.parse(textwrap.dedent(candidate))])
        variation = Variation(self.domain, known, Random(0))
        tries = in_process.search(self.surveyed, variation, Random(1))
        return any(
            outcome.status != "outside" and other.call(program)[:2] != outcome[:2]
            for _, _, program, outcome in islice(tries, count)
        )


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def of(text, *examples, target="f"):
        file = tmp_path / "module.py"
        file.write_text(textwrap.dedent(text) + "\n", encoding="utf-8")
        return Inputs(in_process.survey(file, target, examples, SECONDS))

    return of
