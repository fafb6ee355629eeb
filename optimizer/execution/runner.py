"""One version of the target in the sandbox, and the jobs that the judge asks of it."""

import base64
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from optimizer.execution.outcome import Garbled, Outcome, Status
from optimizer.inputs.infer.usage import uses_sent_values
from optimizer.inputs.recipes import Node
from optimizer.source.analysis.syntax import find_definition, parse
from optimizer.source.types import Patch, Target
from sandbox import End, Run, Sandbox

_GIB = 1 << 30
# Wall time beyond the processor limit, for a busy machine and for our own work on a large value.
_SPARE_SECONDS = 3.0


class Input(NamedTuple):
    call: Node
    source: str  # as the guest builds it


@dataclass(frozen=True)
class Limits:
    seconds: float  # of processor time, for each call
    drain: int = 200  # items taken from a lazy result
    trace: int = 5000  # lines traced in each call
    memory: int = _GIB
    fine: bool = False  # whether instructions are traced too, to guide a search within lines
    padding: int = 0  # floats to allocate first, which moves later ones to other addresses
    total: float = math.inf  # for all calls of one job together

    def roomier(self) -> "Limits":
        """For the one retry. The tracer is off, since it costs time and stack."""
        return replace(self, seconds=self.seconds * 4 + 1, memory=self.memory * 4, trace=0)


class Observation(NamedTuple):
    """Where a job was cut short, the last outcome says why, and the later inputs have none."""

    outcomes: list[Outcome]
    grown: dict[str, int]  # how many items each variable of the patch's gained
    overran: bool = False  # it stopped between two calls, for `Limits.total`
    patterns: Sequence[str] = ()  # the regular expressions that the calls compiled


class Runner:
    def __init__(
        self,
        sandbox: Sandbox,
        target: Target,
        patch: Patch | None = None,
        *,
        hash_seed: int = 0,
        watch_import: bool = False,
    ) -> None:
        """Raises LoadFailed."""
        spec = {
            "root_paths": target.project.import_roots,
            "module": target.module,
            "path": target.path.relative_to(target.project.root).as_posix(),
            "source": base64.b64encode((patch or target).source).decode(),
            "qualname": target.qualname,
            "kind": target.kind,
            "added_names": sorted(patch.added_names) if patch else [],
            "added_code": patch.added_code if patch else "",
            "sends": uses_sent_values(find_definition(parse(target.text), target.qualname)),
            "watch_import": watch_import,
        }
        self._version = sandbox.load(spec, hash_seed=hash_seed)
        self.refused_at_import = [str(attempt) for attempt in self._version.info.get("refused", ())]
        # The names whose module-level variables are compared after every call.
        self.watch: Sequence[str] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._version.close()

    def run(self, job: str, limits: Limits, **details: Any) -> Run:
        order = {
            "job": job,
            "seconds": limits.seconds,
            "drain": limits.drain,
            "trace": limits.trace,
        }
        stall = limits.seconds * 3 + _SPARE_SECONDS
        return self._version.run(order | details, stall=stall, memory=limits.memory)

    def ask(self, job: str, limits: Limits, **details: Any) -> list[Any]:
        """The answers of a job that speaks plain JSON. There are fewer where it was cut short."""
        try:
            return [json.loads(item) for item in self.run(job, limits, **details).items]
        except (ValueError, RecursionError) as error:
            raise Garbled from error

    def observe(
        self, inputs: Sequence[Input], limits: Limits, assume: Sequence[str] = ()
    ) -> Observation:
        sources = [each.source for each in inputs]
        run = self.run(
            "observe",
            limits,
            inputs=sources,
            assume=assume,
            watch=self.watch,
            total=limits.total,
            fine=limits.fine,
            padding=limits.padding,
        )
        return _observation(run, len(inputs))

    def observe_histories(
        self, pairs: Sequence[tuple[Input, Input]], limits: Limits
    ) -> Observation:
        sources = [(first.source, second.source) for first, second in pairs]
        run = self.run("history", limits, inputs=sources, watch=self.watch)
        return _observation(run, len(pairs) * HISTORY_STEPS)


HISTORY_STEPS = 5


def _observation(run: Run, count: int) -> Observation:
    outcomes = [Outcome.parse(item) for item in run.items]
    if outcomes and outcomes[-1].status is Status.OVERRAN:
        return Observation(outcomes[:-1][:count], {}, overran=len(outcomes) <= count)
    if outcomes and outcomes[-1].status is Status.FINISHED:
        facts = outcomes.pop().facts
        grown = facts.get("grown", {})
        if len(outcomes) != count or not isinstance(grown, dict):
            raise Garbled
        return Observation(outcomes, grown, patterns=facts.get("patterns", ()))
    if len(outcomes) > count:
        raise Garbled
    # Dying after the last call, say in a finaliser, is that call's doing.
    return Observation([*outcomes[: count - 1], cut_short(run)], {})


def cut_short(run: Run) -> Outcome:
    if run.end is End.TIMED_OUT:
        return Outcome(Status.TIMED_OUT, {})
    if run.end is End.OUT_OF_MEMORY:
        return Outcome(Status.EXHAUSTED, {"error": "MemoryError"})
    detail = run.detail.strip().rpartition("\n")[2] or "the process ended"
    return Outcome(Status.CRASHED, {"error": detail})
