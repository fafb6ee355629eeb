"""The `--workload` command as a whole: all that it prints and writes, and how long it takes."""

import shlex
from collections.abc import Callable

from optimizer.execution.commands import Command, Execution
from optimizer.execution.pool import Pool
from optimizer.judge.commands.outputs import CommandResult, Divergence, shows_something
from optimizer.judge.commands.runs import Reference, missing_service
from optimizer.judge.findings import Findings, Marks, Sides
from optimizer.judge.types import Counterexample, Criteria, Objection
from optimizer.source.types import Change, Target
from optimizer.timing.figures import CommandGain
from optimizer.timing.hotspots import Samples, sample
from optimizer.timing.whole_command import command_gain
from optimizer.units import counted
from sandbox.guest.protocol.commands import (
    CountQueries,
    FixChance,
    QueryCount,
    ReportMarks,
)

# A helper is named when it takes more than this share of the time in the target's calls.
_HELPER_SHARE = 0.5
# Marks in a tight loop slow it by up to about this much.
_MARKING_COST = 5


class Program:
    def __init__(self, pool: Pool, command: Command, criteria: Criteria) -> None:
        self._pool, self._command, self._criteria = pool, command, criteria
        self._references: dict[Change, Reference] = {}
        self._samples: dict[Change, Samples] = {}
        self._passed: dict[Change, frozenset[int]] = {}

    def examine(self, sides: Sides, seconds: float, progress: Callable[[str], None]) -> Findings:
        """Raises BadInput where the command fails on the original."""
        text = self._command.text
        progress(f"running `{text}` on both versions")
        reference = self._reference(sides.original)
        if doubt := missing_service(reference.first):
            if reference.first.ending.status != 0:
                return Findings(doubts=(doubt,))
        elif reference.first.ending.status != 0:
            raise reference.first.failure()
        after = reference.run(sides.candidate)
        if sides.is_loaded and after.ending.status != 0:
            # That a value no longer parses shows only that it is loaded.
            return Findings()
        found = reference.compare(after)
        if found and not sides.mutant:
            progress(f"confirming a difference in `{text}`")
            found = reference.confirm(sides.candidate, after)
        if found and found.is_sure and not doubt:
            return Findings(objection(text, found), entry_points=(text,), inputs=1)
        if doubt := doubt or missing_service(after) or (found and _unsure(text, found)) or "":
            return Findings(doubts=(doubt,))
        if not shows_something(CommandResult.of(reference.first), reference.again):
            return Findings(notes=(f"`{text}` prints and writes nothing steady to compare",))
        notes = _notes(reference.first, after)
        passed = Marks() if sides.mutant else self._marks(sides, reference.first.room)
        return Findings(None, passed, (text,), 1, notes=notes)

    def gain(self, original: Change, candidate: Change) -> CommandGain:
        """Raises BadInput where the command fails."""
        samples, least = self._sampled(original), self._criteria.min_speedup
        return command_gain(self._pool, self._command, original, candidate, samples, least)

    def share(self, original: Change, target: Target) -> float:
        """Of the command's processor time, in the target's calls."""
        inside = self._sampled(original).hotspots(under=(target.file, target.qualname))
        return sum(hotspot.share for hotspot in inside)

    def advice(self, original: Change, target: Target) -> str:
        """Names the function that would be the better target, if there is one."""
        inside = self._sampled(original).hotspots(under=(target.file, target.qualname))
        if not inside or (inside[0].path, inside[0].qualname) == (target.path, target.qualname):
            return ""
        part = inside[0].share / self.share(original, target)
        command = shlex.join(["optimize", inside[0].label, "--workload", self._command.text])
        advice = f"{part:.0%} of its time is in {inside[0].qualname}: try {command}"
        return advice if part > _HELPER_SHARE else ""

    def _reference(self, original: Change) -> Reference:
        probes = {"command.queries": CountQueries()}
        fresh = Reference(self._pool, self._command, original, self._criteria, probes=probes)
        return self._references.setdefault(original, fresh)

    def _sampled(self, original: Change) -> Samples:
        if original not in self._samples:
            self._samples[original] = sample(self._pool, self._command, original)
        return self._samples[original]

    def _marks(self, sides: Sides, room: float) -> Marks:
        def passed(versions: tuple[Change, Change]) -> frozenset[int]:
            change = versions[0] | versions[1]
            if versions[1].files and change not in self._passed:
                probes = {"command.chance": FixChance(), "command.passed": ReportMarks()}
                seconds = _MARKING_COST * room
                run = self._command.execute(self._pool, change, probes=probes, seconds=seconds)
                self._passed[change] = run.marks if run.ending.status == 0 else frozenset()
            return self._passed.get(change, frozenset())

        both = (sides.original, sides.marked_original), (sides.candidate, sides.marked_candidate)
        return Marks(*self._pool.map(passed, both))


def objection(command: str, found: Divergence, call: str = "") -> Objection:
    line = f" (line {found.line:,})" if found.line else ""
    call = call or "\n".join(f"# {line}" for line in command.splitlines())
    example = Counterexample(call, found.original, found.candidate)
    return Objection(f"`{command}` {found.where}{line}", example)


def _unsure(command: str, found: Divergence) -> str:
    return f"`{command}` {found.where}, but its runs also differ among themselves"


def _notes(before: Execution, after: Execution) -> tuple[str, ...]:
    expected, actual = CommandResult.of(before), CommandResult.of(after)
    files = sum(not path.startswith("<") for path in expected.written)
    note = f"`{before.command}` prints the same"
    note += f", and leaves the same in {counted(files, 'file')}" if files else ""
    if expected.digests != actual.digests:
        note += ", but for rounding and what varies between runs of the original"
    sent = [sum(each.count for each in run.found(QueryCount)) for run in (before, after)]
    queries = f"`{before.command}` sends {sent[0]:,} SQL statement(s) before, and {sent[1]:,} after"
    return (note, queries) if any(sent) else (note,)
