"""The original in the sandbox: which inputs are in its domain, and what it does on them."""

import ast
import re
import statistics
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

from optimizer.errors import Unimportable
from optimizer.execution.outcome import Outcome, Status
from optimizer.execution.runner import Input, Limits, Runner
from optimizer.inputs.recipes import Node, extent, is_finite
from optimizer.inputs.rendering import for_guest, for_user
from optimizer.inputs.shapes import contains
from optimizer.judge.baseline.frontier import Frontier
from optimizer.judge.baseline.survey import LONGEST_CALL, Recorded, Survey, survey
from optimizer.judge.compare.walk import Walk
from optimizer.judge.search.coverage import Code
from optimizer.judge.types import Criteria
from optimizer.source.types import Target
from sandbox import LoadFailed, Sandbox

# A small input that takes longer than this is taken as out of the domain.
_SMALL_CALL = 0.04
_SLOW_CALL = 0.004
_LARGE_OUTCOME = 50_000
# One batch gives up after this long in calls that were too much.
_WASTE_SECONDS = 0.8
_CHUNK = 250
_ADDRESS_TRIES = 32
_ADDRESS = re.compile(rb" at 0x[0-9a-f]+")

Explored = list[tuple[Input, Outcome]]


@dataclass(frozen=True)
class Batch:
    """Inputs in the domain, and the original's outcomes when it runs them in this order."""

    inputs: Sequence[Input]
    expected: Sequence[Outcome]
    limits: Limits

    @cached_property
    def largest(self) -> int:
        return extent(self.inputs[-1].call) if self.inputs else 0


class Original:
    def __init__(
        self,
        target: Target,
        sandbox: Sandbox,
        criteria: Criteria,
        stack: ExitStack,
        hash_seed: int = 0,
        recorded: Recorded = lambda domain, runner: [],
    ) -> None:
        self.target = target
        self.criteria = criteria
        self.code = Code(target.text, target.qualname)
        self.hash_seed = hash_seed
        self._sandbox = sandbox
        self.stack = stack
        self.runner = self._load(hash_seed)
        # A second import, to tell whether the original agrees with itself.
        self.twin = self._load(hash_seed, watch_import=True)
        self._by_hash_seed = {hash_seed: self.runner}
        self._varies: bool | None = None
        self.survey: Survey = survey(target, self.code, self.runner, criteria, recorded)
        self.limits = Limits(_SMALL_CALL)
        # Of a simple call: its own time, and that with the time to observe it.
        self.usual_seconds = self.usual_cost = 1e-6
        self.frontier = Frontier()
        self.sample: list[Input] = []
        self.refusal: Outcome | None = None
        self.ran_out = False
        # Why the original cannot be judged, once that has shown.
        self.obstacle = ""

    def _load(self, hash_seed: int, watch_import: bool = False) -> Runner:
        try:
            runner = Runner(
                self._sandbox, self.target, hash_seed=hash_seed, watch_import=watch_import
            )
        except LoadFailed as error:
            raise Unimportable(
                f"{self.target.label.partition('::')[0]} cannot be imported: {error.message}",
                "It is imported in the sandbox. --python names the interpreter with its packages.",
            ) from None
        runner.watch = self.code.names
        return self.stack.enter_context(runner)

    def input(self, call: Node) -> Input:
        return Input(call, for_guest(self.survey.domain, call))

    def show(self, each: Input) -> str:
        return for_user(self.survey.domain, each.call)

    def under_hash_seed(self, hash_seed: int) -> Runner:
        if hash_seed not in self._by_hash_seed:
            self._by_hash_seed[hash_seed] = self._load(hash_seed)
        return self._by_hash_seed[hash_seed]

    def varies_with_hash_seed(self) -> bool:
        if self._varies is None:
            runners = self.runner, self.under_hash_seed(self.hash_seed + 1)
            runs = [
                runner.observe(self.sample, self.limits.roomier()).outcomes for runner in runners
            ]
            self._varies = any(a.body != b.body for a, b in zip(*runs, strict=False))
        return self._varies

    def may_use_sets(self) -> bool:
        """Finding out for certain costs a new interpreter."""
        displays = (ast.Set, ast.SetComp, ast.BitAnd, ast.BitOr, ast.BitXor)
        shapes = [self.survey.domain.shape, *self.survey.domain.classes.values()]
        nodes = (node for statement in self.code.used for node in ast.walk(statement))
        return (
            not {"set", "frozenset", "hash", "keys"}.isdisjoint(self.code.names)
            or any(isinstance(node, displays) for node in nodes)
            or any(contains(shape, "set", "frozenset") for shape in shapes)
        )

    def depends_on_addresses(self, each: Input) -> bool:
        """A NaN hashes by its address, so its place in a set is left to chance."""
        if is_finite(each.call) or not self.may_use_sets():
            return False
        bodies = set()
        for padding in range(_ADDRESS_TRIES):
            limits = replace(self.limits.roomier(), padding=padding * padding)
            bodies.add(self.runner.observe([each], limits).outcomes[0].body)
            if len(bodies) > 1:
                return True
        return False

    def calibrate(self, calls: Sequence[Node]) -> None:
        """Set the time limit by what the simplest inputs take."""
        inputs = [self.input(call) for call in calls]
        for seconds in (_SMALL_CALL, 1.0, LONGEST_CALL):
            limits = Limits(seconds)
            tried = inputs if seconds < LONGEST_CALL else inputs[:1]
            outcomes: list[Outcome] = []
            for each in tried:
                outcomes += self.runner.observe([each], limits, self.criteria.assume).outcomes[:1]
                if len(outcomes) == min(2, len(tried)) and all(map(_too_much, outcomes)):
                    self.obstacle = (
                        f"its simplest calls cannot be compared: {_too_much(outcomes[0])}; "
                        "optimize a function that does a part of the work"
                    )
                    return
            returned = [o.seconds for o in outcomes if o.status is Status.RETURNED]
            late = sum(outcome.status is Status.TIMED_OUT for outcome in outcomes)
            if returned and (len(returned) > late or seconds > _SMALL_CALL):
                self.limits = Limits(
                    max(_SMALL_CALL, min(LONGEST_CALL, 4 * statistics.median_high(returned)))
                )
                # The first call in a process may import or compile what later ones find ready.
                again = self.runner.observe(inputs[:1] * 2, self.limits).outcomes
                self.usual_seconds = min(statistics.median(returned), again[-1].seconds)
                costs = [o.cost for o in outcomes if o.status is Status.RETURNED]
                cost = min(statistics.median(costs), again[-1].cost)
                self.usual_cost = max(self.usual_seconds, cost, self.usual_cost)
                return
            if not late:
                return

    def explore(
        self, inputs: Iterable[Input], limits: Limits | None = None, fine: bool = False
    ) -> Explored:
        """Run the inputs and keep those in the domain. Without `limits`, learn the frontier."""
        learning, limits = limits is None, replace(limits or self.limits, fine=fine)
        pending = list(inputs)
        kept = []
        wasted, slow = 0.0, max(_SLOW_CALL, 5 * self.usual_seconds)
        while pending and wasted < max(_WASTE_SECONDS, 3 * limits.seconds):
            chunk = [
                each for each in pending[:_CHUNK] if not learning or self.frontier.admits(each.call)
            ]
            outcomes = (
                self.runner.observe(chunk, limits, self.criteria.assume).outcomes if chunk else []
            )
            pending = chunk[len(outcomes) :] + pending[_CHUNK:]
            strikes = 0
            for each, outcome in zip(chunk, outcomes, strict=False):
                cost = limits.seconds if outcome.status is Status.TIMED_OUT else outcome.seconds
                too_much = (
                    cost > slow
                    or len(outcome.body) > _LARGE_OUTCOME
                    or outcome.status is Status.EXHAUSTED
                )
                if learning and outcome.status not in (
                    Status.EXCLUDED,
                    Status.UNBUILT,
                    Status.TRIPPED,
                ):
                    self.frontier.note(each.call, too_much)
                    strikes += too_much
                wasted += cost * (too_much and (learning or not outcome.in_domain))
                if self._is_usable(each, outcome):
                    kept.append((each, outcome))
            if strikes:
                self.frontier.learn()
        return kept

    def _is_usable(self, each: Input, outcome: Outcome) -> bool:
        if reached := outcome.facts.get("reached"):
            self.obstacle = self.obstacle or (
                f"the original tries {reached[0]}, which the sandbox refuses; "
                "move the computation into a function of its own, and optimize that"
            )
            return False
        self.ran_out |= outcome.status in (Status.TIMED_OUT, Status.EXHAUSTED)
        if outcome.status is not Status.RETURNED and (
            not self.refusal or self.refusal.status is Status.EXCLUDED
        ):
            self.refusal = outcome
        return outcome.is_usable

    def settle(self, explored: Sequence[tuple[Input, Outcome]]) -> Batch:
        """Run the kept inputs again as a candidate will, since earlier calls may leave state."""
        inputs = [each for each, _ in explored]
        limits = replace(self.limits, seconds=self.limits.seconds * 4, trace=0)
        expected = self.twin.observe(inputs, limits).outcomes if inputs else []
        if any(
            first.body != second.body
            for (_, first), second in zip(explored, expected, strict=False)
        ):
            third = self.runner.observe(inputs, limits).outcomes
            pairs = zip(inputs, expected, third, strict=False)
            agreed = [(each, a) for each, a, b in pairs if not self.disagrees(each, a, b)]
            inputs, expected = [each for each, _ in agreed], [outcome for _, outcome in agreed]
        while expected and not expected[-1].in_domain:
            expected.pop()
        return Batch(inputs[: len(expected)], expected, self.limits)

    def repeats(self, inputs: Sequence[Input], expected: Outcome, limits: Limits) -> bool:
        """Whether the last of these calls still has that outcome."""
        return self.runner.observe(inputs, limits.roomier()).outcomes[-1].body == expected.body

    def disagrees(self, each: Input, first: Outcome, second: Outcome) -> bool:
        """Whether two runs of the original differ, in which case no candidate can pass."""
        if not first.in_domain or not second.in_domain:
            return True
        found = Walk(self.criteria.float_tolerance).outcomes(first, second)
        # The text of an object's address makes this one input useless, and no other.
        if found and _ADDRESS.sub(b"", first.body) == _ADDRESS.sub(b"", second.body):
            return not found.incomparable
        if found and not self.obstacle and self.depends_on_addresses(each):
            return True
        if found and not found.incomparable:
            self.obstacle = self.obstacle or (
                f"the original disagrees with itself on {self.show(each)[:200]}: between two runs, "
                f"{found.reason}; pass in whatever varies, such as a timer or an unseeded generator"
            )
            return True
        return False


def _too_much(outcome: Outcome) -> str:
    """The limit on size that an outcome passed, if any."""
    error = str(outcome.facts.get("error", ""))
    flooded = outcome.status is Status.CRASHED and "MiB" in error
    return error if flooded else str(outcome.facts.get("too_much", ""))
