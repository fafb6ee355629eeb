"""Workloads: the inputs on which an entry point is timed, at each size."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from optimizer.execution.runner import Input, Limits, Runner
from optimizer.inputs.domain import Domain
from optimizer.inputs.generate import growth, plans
from optimizer.inputs.generate.plans import Plan
from optimizer.inputs.infer.literals import Literals
from optimizer.inputs.recipes import Node
from optimizer.timing.figures import Rung
from sandbox.guest.protocol.calls import Cost

Kind = Literal["typical", "hardest"]


@dataclass(frozen=True)
class Workload:
    kind: Kind
    plan: Plan
    rungs: tuple[Rung, ...]  # the original's
    # Those of a recorded call: what to call it, the items taken of it, and its share of the time.
    description: str = ""
    drain: int | None = None
    share: float = 0.0

    @property
    def size(self) -> int:
        return self.rungs[-1].size


@dataclass(frozen=True)
class Workloads:
    domain: Domain
    literals: Literals
    seed: int
    seeds: Sequence[Node]  # small calls to grow
    assume: Sequence[str]
    usual_seconds: float
    lazy: bool
    drain: int
    all: tuple[Workload, ...] = ()
    _grown: dict[tuple[str, int], Input] = field(default_factory=dict, compare=False)

    def input(self, plan: Plan, size: int) -> Input:
        key = (repr(plan), size)
        if key not in self._grown:
            call = growth.grow(self.domain, self.literals, plan, size, self.seed)
            self._grown[key] = Input.of(self.domain, call)
        return self._grown[key]

    def describe(self, workload: Workload, size: int) -> str:
        return workload.description or plans.describe(self.domain, workload.plan, size)

    def costs(self, runner: Runner, inputs: Sequence[Input], seconds: float) -> list[float | None]:
        """A rough time for each input: None where it is unusable, `seconds` where it ran out."""
        found: list[float | None] = []
        limits = Limits(seconds, drain=self.drain)
        while len(found) < len(inputs):
            sources = [each.source for each in inputs[len(found) :]]
            found += runner.ask(
                Cost(sources, limits, self.lazy, [*self.assume]), float | None, limits
            )
            found += [seconds] * (len(found) < len(inputs))
        return found
