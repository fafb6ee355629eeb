"""Runs batches of inputs on a candidate, and compares each outcome with the original's."""

import ast
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from optimizer.execution.outcome import Status
from optimizer.execution.runner import Input, Limits, Observation, Runner
from optimizer.judge.baseline.exploring import Batch, Explored
from optimizer.judge.baseline.frontier import measures
from optimizer.judge.search.counterexample import Differs, Investigation
from optimizer.judge.search.sameness import Call
from optimizer.source.analysis.names import dotted_name

# A call may take this long, and this many times the slowest of the original's in its batch.
_CALL_SECONDS, _CALL_RATIO = 0.1, 5
# A check is given up once the candidate has taken so many times the original's time, and this.
_SLOWER_BY, _PATIENCE_SECONDS = 30, 15.0
# A candidate that is slow on an input this large is tried on so many of the largest.
_LARGE_MEASURE, _LARGEST_TRIED = 1000, 200
# A table that fills up to this many items over a whole batch is no leak.
_HARMLESS_GROWTH = 16
_TRIED_ALONE = 8
# Once differences that turn out to be the original's own noise have taken this long, it ends.
_NOISE_SECONDS = 12.0


@dataclass
class Replayer:
    """It belongs to one check of one candidate. Its methods raise Differs."""

    investigation: Investigation
    has_steps: bool = False  # whether its inputs change the world
    count: int = 0
    largest: int = 0
    doubt: str = ""  # why it was given up
    attempt: str = ""  # what the candidate tried, and the sandbox refused
    grown: set[str] = field(default_factory=set)  # the variables that it kept filling
    variables: set[str] = field(default_factory=set)  # of the environment, that it read
    batches: list[Batch] = field(default_factory=list)  # with the candidate's own outcomes
    _patience: float = _PATIENCE_SECONDS
    _tried_largest: bool = False
    _on_noise: float = 0.0

    def run(self, work: Sequence[tuple[Runner, Batch]]) -> Explored:
        """What the candidate did. The batches run side by side, and are compared in order."""
        self._patience += _SLOWER_BY * sum(o.seconds for _, b in work for o in b.expected)
        pool, seen = self.investigation.candidate.versions.pool, []
        with closing(pool.map(lambda pair: self._observe(*pair, 0), work)) as runs:
            for (runner, batch), run in zip(work, runs, strict=True):
                if self.doubt:
                    break
                seen += self._compare(runner, batch, run)
        return seen

    def leak(self, code: Sequence[ast.AST]) -> str:
        """A variable that grew, and that this code never measures or takes anything out of."""
        bounded = {
            name.rpartition(".")[2]
            for tree in code
            for n in ast.walk(tree)
            for name in _bounded_by(n)
        }
        return min(self.grown - bounded, default="")

    def _observe(self, runner: Runner, batch: Batch, start: int) -> Observation:
        return runner.observe(
            batch.inputs[start:], replace(limits_for(batch), total=self._patience)
        )

    def _compare(self, runner: Runner, batch: Batch, run: Observation) -> Explored:
        seen: Explored = []
        limits = limits_for(batch)
        while actual := run.outcomes:
            rest = batch.inputs[len(seen) :], batch.expected[len(seen) :]
            calls = [Call(*parts) for parts in zip(*rest, actual, strict=False)]
            seen += ((call.input, call.actual) for call in calls)
            self._note(calls, run, batch)
            timed_out = actual[-1].status is Status.TIMED_OUT
            self._confirm(calls[: len(calls) - timed_out], limits)
            if timed_out or run.end.overran:
                self._try_the_largest(batch, calls[-1].input, limits)
            self._confirm(calls[-1:] * timed_out, limits)
            self._patience -= sum(o.seconds for o in actual) + timed_out * limits.roomier().seconds
            if run.end.overran or self._patience <= 0:
                self.doubt = "the candidate is so much slower that its check was given up"
            if self.doubt:
                break
            run = self._observe(runner, batch, len(seen))
        self.batches.append(Batch.of(seen, batch.limits))
        return seen

    def _note(self, calls: list[Call], run: Observation, batch: Batch) -> None:
        self.count += len(calls)
        self.largest = max(self.largest, batch.largest * (not run.end.overran))
        self.grown |= {name for name, count in run.end.grown.items() if count > _HARMLESS_GROWTH}
        self.variables.update(name for each in run.outcomes for name in each.facts.variables)
        attempts = (attempt for outcome in run.outcomes for attempt in outcome.facts.attempts)
        self.attempt = self.attempt or next(attempts, "")

    def _confirm(self, calls: list[Call], limits: Limits) -> None:
        investigation = self.investigation
        suspects = (place for place, _ in investigation.sameness.differences(calls, limits))
        first = [*islice(suspects, _TRIED_ALONE if self.has_steps else 1)]
        # An input that differs alone shows more than one that needs what others left behind.
        for place in first if self.has_steps else ():
            if found := investigation.confirm([calls[place].input], limits):
                raise Differs(found)
        for place in chain(first, suspects):
            began, (each, expected, actual) = time.monotonic(), calls[place]
            # More room explains a call that ran out, and a stateful original a changed order.
            ran_out = actual.status in (Status.TIMED_OUT, Status.EXHAUSTED)
            inputs = [each] if ran_out else [call.input for call in calls[: place + 1]]
            if found := investigation.confirm(inputs, limits):
                raise Differs(found)
            if (
                not ran_out
                and not investigation.sameness.doubt
                and investigation.is_steady(inputs, expected, limits)
            ):
                self.doubt = "the candidate differed once, and not on the same calls again"
            self._on_noise += (time.monotonic() - began) * (not ran_out)
            if self._on_noise > _NOISE_SECONDS and not self.doubt:
                self.doubt = "the original's outcomes vary from run to run on too many inputs"
            if self.doubt or investigation.sameness.is_hopeless:
                break

    def _try_the_largest(self, batch: Batch, slow: Input, limits: Limits) -> None:
        """A candidate that is slow on one large input may well never finish the largest."""
        if self._tried_largest or max(measures(slow.call), default=0) < _LARGE_MEASURE:
            return
        self._tried_largest = True
        largest = sorted(batch.inputs, key=lambda each: -max(measures(each.call), default=0))
        outcomes = self.investigation.candidate.exact.observe(
            largest[:_LARGEST_TRIED], limits
        ).outcomes
        if found := self.investigation.confirm([largest[len(outcomes) - 1]], limits):
            raise Differs(found)


def limits_for(batch: Batch) -> Limits:
    slowest = max((outcome.seconds for outcome in batch.expected), default=0.0)
    return replace(batch.limits, seconds=_CALL_SECONDS + _CALL_RATIO * slowest)


def _bounded_by(node: ast.AST) -> list[str]:
    match node:
        case (
            ast.Call(func=ast.Name(id="len"), args=[held])
            | ast.Subscript(value=held, ctx=ast.Del())
        ):
            return [dotted_name(held)]
        case ast.Attribute(value=held, attr="pop" | "popitem" | "popleft" | "clear"):
            return [dotted_name(held)]
        case (
            ast.Assign(targets=[held], value=ast.Call(keywords=words))
            | ast.AnnAssign(target=held, value=ast.Call(keywords=words))
        ):
            return [dotted_name(held) for word in words if word.arg == "maxlen"]
    return []
