"""Refuses a gain that holds only on the workload's own data."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from optimizer.errors import BadInput
from optimizer.execution.commands import Execution
from optimizer.judge.commands.program import Program
from optimizer.judge.commands.reading import Reading
from optimizer.judge.findings import Sides
from optimizer.judge.rounds import driver
from optimizer.judge.rounds.stopwatch import VersionRun, ratio
from optimizer.judge.scope import Scope
from optimizer.judge.types import Assessment, Verdict
from optimizer.source.types import Change
from optimizer.timing.command_profile import CommandProfile
from optimizer.timing.hotspots import TOP_LEVEL
from sandbox.guest.protocol.commands import Written

# Each costs a run of the original, and a few of every winner.
_MOST_NUMBERS = 2
_DROPPED_ROW = 7  # one in so many
# On much the same input, a version that takes this many times as long has taken another path.
_MOST_SLOWING = 2.0
# As ratios of times: the least gain on one pass, where a second pass adds this much.
_SOME_GAIN, _FELT = 1.03, 1.3
# A word of the output that no code holds by chance: a checksum, a total, a long fraction.
_RESULT = re.compile(rb"(?<![\w.])(?=[\w.]*\d)\w[\w.]{4,}\w")
_FEWEST_CHARACTERS = 5  # different ones, which 1000000 and 0xFFFFFF lack
_COMMAND_NUMBER = re.compile(r"(?<=[\s=])\d{1,9}(?=\s|$)")
_ADVICE = "A gain must hold for other inputs too"


@dataclass(frozen=True)
class _Variation:
    description: str
    command: str
    program: Program
    of: Callable[[Change], Change]


@dataclass
class Dependence:
    scope: Scope
    profile: CommandProfile  # of the original
    first: Execution  # of the original, with all that it wrote
    reading: Reading | None

    def objection(self, change: Change) -> Assessment | None:
        if reason := self._stored_answer(change) or self._lost_repetition(change):
            return Assessment(Verdict.INVALID, reason)
        for variation in self._variations:
            self.scope.on_step(f"running it with {variation.description}")
            # The original may fail on such an input.
            with suppress(BadInput):
                if found := self._on(variation, change):
                    return found
        return None

    def _stored_answer(self, change: Change) -> str:
        outputs = (each.data or b"" for each in self.first.found(Written))
        results = {word for output in outputs for word in _RESULT.findall(output)}
        before = b"\n".join(self._original(path) for path in {*change.files, *self._scripts})
        for path, source in change.files.items():
            for word in results.intersection(_RESULT.findall(source or b"")):
                is_number = re.fullmatch(rb"[\da-f.]+", word)
                if is_number and len(set(word)) >= _FEWEST_CHARACTERS and word not in before:
                    return f"{path} holds a value that the workload should compute. {_ADVICE}"
        return ""

    def _lost_repetition(self, change: Change) -> str:
        for path in self._scripts:
            after = change.read(self.scope.project, path) or b""
            for times in driver.repetitions(self._original(path), self._callees):
                loop = f"the loop over `{times}` in {path}"
                if not driver.loops_over(after, times):
                    return f"{loop} sets the workload's size. Keep it"
                if self._gains_by_repeating(change, path, times):
                    return f"it gains only because {loop} repeats one call. {_ADVICE}"
        return ""

    def _gains_by_repeating(self, change: Change, path: str, times: str) -> bool:
        """Whether one pass takes a time that can be measured, and the change saves none of it."""
        scope = self.scope

        def run(version: Change, count: int) -> VersionRun:
            source = driver.repeating(version.read(scope.project, path) or b"", times, count)
            return VersionRun(
                scope.command(scope.criteria.workload), version | Change({path: source})
            )

        once, room = run(scope.base, 1), self.first.room
        if ratio(scope.pool, once, run(change, 1), _SOME_GAIN, room) > _SOME_GAIN:
            return False
        return math.inf > ratio(scope.pool, run(scope.base, 2), once, _FELT, room) > _FELT

    def _on(self, variation: _Variation, change: Change) -> Assessment | None:
        scope = self.scope
        sides = Sides(variation.of(scope.base), variation.of(change))
        if found := variation.program.examine(sides, 0, scope.on_step).objection:
            reason = f"with {variation.description}, {found.reason}"
            return Assessment(Verdict.DIFFERENT, reason, found.counterexample)

        def slowing(version: Change, bar: float) -> float:
            varied = VersionRun(scope.command(variation.command), variation.of(version))
            own = VersionRun(scope.command(scope.criteria.workload), version)
            return ratio(scope.pool, varied, own, bar, self.first.room)

        slower = slowing(change, _MOST_SLOWING)
        if slower > _MOST_SLOWING and slower > _MOST_SLOWING * slowing(scope.base, 0):
            reason = f"with {variation.description} it loses its gain. {_ADVICE}"
            return Assessment(Verdict.INVALID, reason)
        return None

    @cached_property
    def _variations(self) -> list[_Variation]:
        scope = self.scope
        if scope.criteria.assume:
            return []
        found = [*self._of_data(), *[*self._of_numbers()][:_MOST_NUMBERS]]
        return [
            _Variation(
                description, text, Program(scope.pool, scope.command(text), scope.criteria), of
            )
            for description, text, of in found
        ]

    def _of_data(self) -> Iterator[tuple[str, str, Callable[[Change], Change]]]:
        tables = (
            [(t, each) for each in self.reading.data for t in each.tables] if self.reading else []
        )
        if tables:
            table, file = max(tables, key=lambda each: len(each[0].rows))
            rows = tuple(row for n, row in enumerate(table.rows, 1) if n % _DROPPED_ROW)
            files = Change(file.files({each: each.rows for each in file.tables} | {table: rows}))
            description = f"every {_DROPPED_ROW}th row of {file.path} left out"
            yield description, self.scope.criteria.workload, lambda version: version | files

    def _of_numbers(self) -> Iterator[tuple[str, str, Callable[[Change], Change]]]:
        text = self.scope.criteria.workload
        for number in _COMMAND_NUMBER.finditer(text):
            if (value := int(number[0])) >= driver.SMALLEST_INPUT:
                other = f"{text[: number.start()]}{value - 1}{text[number.end() :]}"
                yield f"{value - 1} for {value} in the command", other, replace
        for path in self._scripts:
            for each in driver.arguments(self._original(path), self._callees):
                where = f"{each.value - 1} for the {each.value} that {path} gives `{each.callee}`"
                yield where, text, partial(self._lowered, path, each)

    def _lowered(self, path: str, argument: driver.Argument, version: Change) -> Change:
        source = version.read(self.scope.project, path) or b""
        return version | Change({path: driver.lowered(source, argument)})

    def _original(self, path: str) -> bytes:
        return self.scope.base.read(self.scope.project, path) or b""

    @cached_property
    def _scripts(self) -> list[str]:
        outermost = (each.function.partition("::") for each in self.profile.paths if not each.depth)
        return [path for path, _, name in outermost if name == TOP_LEVEL]

    @cached_property
    def _callees(self) -> set[str]:
        """The names of the functions that take time, and of their classes."""
        names = (each.function.partition("::")[2] for each in self.profile.paths)
        return {part for name in names for part in name.split(".")}
