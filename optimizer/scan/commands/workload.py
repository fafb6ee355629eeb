"""What one run of a workload shows: hot code, loops over a frame's rows, and repeated queries."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from optimizer.execution.commands import Command
from optimizer.execution.pool import Pool
from optimizer.scan.blame import MOST_OF_A_CALL, Blame, blame_sampled, row_loops
from optimizer.scan.commands.queries import repeated_queries
from optimizer.scan.findings import ON_COLUMNS, Place, workload_finding
from optimizer.scan.functions.tasks import Task
from optimizer.scan.suspects import is_silenced
from optimizer.scan.types import Finding, Kind
from optimizer.source.analysis.names import Definition, Function, Import
from optimizer.source.analysis.syntax import find_definition, last_line, parse, statements
from optimizer.source.target import decode, shown_path
from optimizer.source.types import Change, Target
from optimizer.timing import hotspots
from optimizer.timing.hotspots import TOP_LEVEL, OwnCode, Samples
from optimizer.units import duration
from sandbox.guest.protocol.commands import CountQueries, QueryCount, SampleStacks

# Even a perfect rewrite of code under this share is hardly felt.
_LARGE_SHARE = 0.1
# The profile is sampled, so a shorter time is a handful of samples.
_LEAST_SECONDS = 0.05
_STATEMENT_CHARACTERS = 120
# Each version is profiled once, so a smaller rise may be noise.
_CLEAR_RISE = 2

Key = tuple[str, str, Kind]  # a file, and a qualified name or TOP_LEVEL
_ByLine = dict[int, float]  # seconds


@dataclass(frozen=True)
class WorkloadCost:
    amount: float  # seconds, or a number of queries
    finding: Finding | None = None  # where the amount is large enough


class WorkloadProfile:
    def __init__(self, samples: Samples, command: Command, version: Change) -> None:
        self.samples, self._command, self._version = samples, command, version
        self._text = cache(lambda path: decode(version.read(command.project, path) or b"", path))
        # By line: with the project's functions that it calls, and without them.
        self._inside: dict[hotspots.Function, _ByLine] = defaultdict(lambda: defaultdict(float))
        self._own: dict[hotspots.Function, _ByLine] = defaultdict(lambda: defaultdict(float))
        for stack, seconds in samples.stacks:
            for function, line in dict(reversed(stack)).items():
                self._inside[function][line] += seconds
            for function, line in stack[:1]:
                self._own[function][line] += seconds

    @classmethod
    def of(cls, order: tuple[Command, Change], pool: Pool) -> "WorkloadProfile":
        """Raises BadInput where the command fails."""
        command, version = order
        probes = {"command.profiler": SampleStacks(), "command.queries": CountQueries()}
        execution = command.execute(pool, version, probes=probes)
        return cls(Samples.of(command.project, version, execution), command, version)

    def costs(self) -> Mapping[Key, WorkloadCost]:
        return dict((*self._hot(), *self._rows(), *self._queries()))

    def share_of(self, target: Target) -> float:
        """With all that it calls."""
        function = hotspots.Function(target.file, target.qualname, target.first_line)
        return sum(self._inside.get(function, {}).values()) / self.samples.total

    def _hot(self) -> Iterator[tuple[Key, WorkloadCost]]:
        for function, by_line in self._own.items():
            code = self._code(function)
            # Nobody's rewrite makes a library load faster.
            loading = {s.lineno for s in statements(code.body) if isinstance(s, Import)}
            own = {line: seconds for line, seconds in by_line.items() if line not in loading}
            if own:
                line, seconds = max(own, key=own.__getitem__), sum(own.values())
                claim = f"takes {self._share(seconds)}"
                large = seconds >= max(_LEAST_SECONDS, _LARGE_SHARE * self.samples.total)
                cause = blame_sampled(code, line)
                yield self._cost(function, "hot", seconds, large, claim, cause, seconds)

    def _rows(self) -> Iterator[tuple[Key, WorkloadCost]]:
        for function, by_line in self._inside.items():
            for line, body in row_loops(self._code(function)).items():
                seconds = sum(by_line[each] for each in body)
                claim = f"loops over a frame's rows, for {self._share(seconds)}"
                if seconds >= MOST_OF_A_CALL * sum(by_line.values()):
                    large = seconds >= _LEAST_SECONDS
                    cause = Blame(line, ON_COLUMNS)
                    yield self._cost(function, "rows", seconds, large, claim, cause, seconds)

    def _queries(self) -> Iterator[tuple[Key, WorkloadCost]]:
        code = OwnCode(self._command.project, self._version)
        counts = self.samples.execution.found(QueryCount)
        repeated = repeated_queries(counts, code, self._text)
        for (function, line), statement, count, origin in repeated:
            shown = statement[statement.upper().find(" FROM ") + 1 :][:_STATEMENT_CHARACTERS]
            claim = f"sends a query for each row, {count:,} times: `SELECT ... {shown}`"
            seconds = self._inside[function][line]
            place = f"{shown_path(self._command.project.root / origin.function.file)}:{origin.line}"
            cause = Blame(line, f"one query could load them all, with the rows at {place}")
            yield self._cost(function, "queries", count, True, claim, cause, seconds)

    def _cost(
        self,
        function: hotspots.Function,
        kind: Kind,
        amount: float,
        is_large: bool,
        claim: str,
        cause: Blame,
        seconds: float,
    ) -> tuple[Key, WorkloadCost]:
        file, qualname, _ = function
        text, code = self._text(file), self._code(function)
        finding = None
        if is_large and not is_silenced(code, text.split("\n")):
            path, share = (
                shown_path(self._command.project.root / file),
                seconds / self.samples.total,
            )
            place = Place(path, "" if qualname == TOP_LEVEL else qualname, text)
            finding = workload_finding(
                place, kind, claim, cause, self._command.text, seconds, share
            )
        return (file, qualname, kind), WorkloadCost(amount, finding)

    def _share(self, seconds: float) -> str:
        return f"{seconds / self.samples.total:.0%} of the workload's time, {duration(seconds)}"

    def _code(self, function: hotspots.Function) -> Function:
        tree = parse(self._text(function.file))
        if function.qualname != TOP_LEVEL:
            return find_definition(tree, function.qualname)
        body = [each for each in tree.body if not isinstance(each, Definition)] or tree.body
        [code] = ast.parse("def script(): pass").body
        assert isinstance(code, ast.FunctionDef)
        code.body, code.lineno, code.end_lineno = body, body[0].lineno, last_line(body[-1])
        return code


def news(
    now: Mapping[Key, WorkloadCost], then: Mapping[Key, WorkloadCost] | None, tasks: Sequence[Task]
) -> set[Key]:
    """What costs clearly more than at the merge base. With no profile of that, what is new."""
    moves = {(t.target.file, t.target.qualname): t.before for t in tasks}
    found = set()
    for key, cost in now.items():
        file, qualname, kind = key
        before = moves.get((file, qualname))
        if then is None:
            is_news = (file, qualname) in moves and before is None
        else:
            earlier = then.get(
                (before.file, before.qualname, kind) if before else key, WorkloadCost(0)
            )
            is_news = cost.amount >= _CLEAR_RISE * earlier.amount
        found |= {key} if is_news else set()
    return found
