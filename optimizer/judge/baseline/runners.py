"""An entry point as it runs in the sandbox, and what in the original's answers is chance."""

import ast
import re
from dataclasses import dataclass
from typing import NamedTuple

from optimizer.execution.outcome import Outcome
from optimizer.execution.runner import Input, Runner
from optimizer.execution.versions import Versions
from optimizer.inputs.infer.closures import returned_closure
from optimizer.inputs.infer.usage import uses_sent_values
from optimizer.inputs.recipes import is_finite
from optimizer.inputs.shapes import contains
from optimizer.judge.baseline.code import Code
from optimizer.judge.baseline.survey import Survey
from optimizer.judge.compare.walk import Walk
from optimizer.source.types import Change, Target
from sandbox.guest.protocol.calls import Entry

# A place that a NaN takes once in sixteen times is then missed once in ten million.
_ADDRESS_TRIES = 250
_ADDRESS = re.compile(rb" at 0x[0-9a-f]+")


@dataclass(frozen=True)
class Runners:
    """An entry point in one version. Nothing is imported before it is used."""

    versions: Versions
    target: Target
    code: Code  # the original's, on either side
    change: Change
    marked_change: Change
    hash_seed: int = 0
    also_watched: frozenset[str] = frozenset()  # the globals that only the candidate names

    @property
    def exact(self) -> Runner:
        return self.under_hash_seed(self.hash_seed)

    @property
    def marked(self) -> Runner:
        return self._runner(self.marked_change, self.hash_seed, watched=True)

    @property
    def twin(self) -> Runner:
        """A second import, to tell whether it agrees with itself."""
        return self._runner(self.change, self.hash_seed, copy=1)

    def under_hash_seed(self, hash_seed: int) -> Runner:
        return self._runner(self.change, hash_seed)

    def _runner(
        self, change: Change, hash_seed: int, watched: bool = False, copy: int = 0
    ) -> Runner:
        target, code = self.target, self.code
        version = self.versions.of(
            target.project,
            change,
            target.file,
            target.module,
            hash_seed=hash_seed,
            watched=watched,
            copy=copy,
        )
        sends, closure = uses_sent_values(code.definition), returned_closure(code.definition)
        entry = Entry(target.qualname, target.kind, sends, bool(closure))
        return Runner(version, entry, tuple(sorted(code.watched | self.also_watched)))


class Disagreement(NamedTuple):
    """Two runs of the original differ, so the input is of no use."""

    doubt: str = ""  # why no candidate can pass either, unless it is this input's fault alone


def may_use_sets(survey: Survey) -> bool:
    """Finding out for certain costs a new interpreter."""
    displays = (ast.Set, ast.SetComp, ast.BitAnd, ast.BitOr, ast.BitXor)
    shapes = [survey.domain.shape, *survey.domain.classes.values()]
    return (
        not {"set", "frozenset", "hash", "keys"}.isdisjoint(survey.code.names)
        or any(isinstance(node, displays) for node in survey.code.nodes)
        or any(contains(shape, "set", "frozenset") for shape in shapes)
    )


def depends_on_addresses(original: Runners, survey: Survey, each: Input) -> bool:
    """A NaN hashes by its address, so its place in a set is left to chance."""
    if is_finite(each.call) or not may_use_sets(survey):
        return False
    tries = max(2, min(_ADDRESS_TRIES, _ADDRESS_TRIES * 400 // len(each.source)))
    run = original.exact.observe([each] * tries, survey.limits.roomier(), scatter=True)
    return len({outcome.body for outcome in run.outcomes}) > 1


def disagreement(
    survey: Survey, each: Input, first: Outcome, second: Outcome
) -> Disagreement | None:
    if not first.in_domain or not second.in_domain:
        return Disagreement()
    found = Walk(survey.criteria.float_tolerance).outcomes(first, second)
    if not found or found.incomparable:
        return None
    is_an_address = _ADDRESS.sub(b"", first.body) == _ADDRESS.sub(b"", second.body)
    if is_an_address or (not is_finite(each.call) and may_use_sets(survey)):
        return Disagreement()
    return Disagreement(
        f"the original disagrees with itself on {survey.show(each)[:200]}: between two runs, "
        f"{found.reason}; pass in whatever varies, such as a timer or an unseeded generator"
    )
