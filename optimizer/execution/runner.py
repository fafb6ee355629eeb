"""One function in one version, and the jobs that are asked of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, overload

from optimizer.execution.outcome import Garbled, Outcome, Status
from optimizer.execution.versions import PooledVersion
from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import Node
from optimizer.inputs.rendering import for_guest
from sandbox import End, JobResult
from sandbox.guest.protocol import calls, codec
from sandbox.guest.protocol.calls import Entry, Facts, Finished
from sandbox.guest.protocol.calls import Limits as Limits

T = TypeVar("T")

# The slowest call that is still judged, with room for marks and a busy machine.
LONGEST_CALL = 15.0


class Input(NamedTuple):
    call: Node
    source: str  # as the guest builds it

    @classmethod
    def of(cls, domain: Domain, call: Node) -> "Input":
        return cls(call, for_guest(domain, call))


class Observation(NamedTuple):
    """Where a job was cut short, the last outcome says why, and the later inputs have none."""

    outcomes: list[Outcome]
    end: Finished


@dataclass(frozen=True)
class Runner:
    version: PooledVersion
    entry: Entry | None = None
    # The names whose module-level variables are compared after every call.
    watch: tuple[str, ...] = ()

    @overload
    def ask(self, order: object, answer: type[T], limits: Limits = ...) -> list[T]: ...
    @overload
    def ask(self, order: object, answer: object, limits: Limits = ...) -> list[Any]: ...
    def ask(self, order: object, answer: Any, limits: Limits = Limits(LONGEST_CALL)) -> list[Any]:  # noqa: B008
        """There are fewer answers where the job was cut short."""
        return [codec.decode(item, answer) for item in self._run(order, limits).items]

    def observe(
        self,
        inputs: Sequence[Input],
        limits: Limits,
        assume: Sequence[str] = (),
        *,
        scatter: bool = False,
        measured: Collection[int] = (),
        mutant: int = 0,
    ) -> Observation:
        if not inputs:
            return Observation([], Finished())
        sources = [each.source for each in inputs]
        order = calls.Observe(
            sources, limits, [*self.watch], [*assume], scatter, [*measured], mutant
        )
        return _observation(self._run(order, limits), len(inputs))

    def observe_sequences(
        self, pairs: Sequence[tuple[Input, Input]], limits: Limits, added: Sequence[str]
    ) -> list[Outcome]:
        sources = [(first.source, second.source) for first, second in pairs]
        order = calls.ObserveSequences(sources, limits, [*self.watch], [*added])
        count = len(pairs) * calls.SEQUENCE_STEPS
        return _observation(self._run(order, limits), count).outcomes if pairs else []

    def time(self, order: calls.Time) -> tuple[Outcome, float]:
        """With the fork's whole processor time, by a clock that it cannot reach."""
        run = self._run(order, order.limits)
        if len(run.items) > 1:
            raise Garbled
        return Outcome.parse(run.items[0]) if run.items else _cut_short(run), run.cpu

    def _run(self, order: object, limits: Limits) -> JobResult:
        return self.version.run(calls.Job(self.entry, order), limits)


def _observation(run: JobResult, count: int) -> Observation:
    # An outcome has two lines, and the job's last word has one.
    has_ended = bool(run.items) and b"\n" not in run.items[-1]
    outcomes = [Outcome.parse(item) for item in run.items[: len(run.items) - has_ended]]
    if len(outcomes) > count:
        raise Garbled
    if not has_ended:
        # Dying after the last call, say in a finaliser, is that call's doing.
        return Observation([*outcomes[: count - 1], _cut_short(run)], Finished())
    end = codec.decode(run.items[-1], Finished)
    if len(outcomes) < (1 if end.overran else count):
        raise Garbled
    return Observation(outcomes, end if len(outcomes) < count or not end.overran else Finished())


def _cut_short(run: JobResult) -> Outcome:
    if run.end is End.TIMED_OUT:
        return Outcome(Facts(Status.TIMED_OUT))
    if run.end is End.OUT_OF_MEMORY:
        return Outcome(Facts(Status.EXHAUSTED, "MemoryError"))
    detail = run.detail.strip().rpartition("\n")[2] or "the process ended"
    return Outcome(Facts(Status.CRASHED, detail, too_much=detail * (run.end is End.FLOODED)))
