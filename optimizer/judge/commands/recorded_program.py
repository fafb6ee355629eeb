"""The `--workload` command as a whole: the target's share of it, its output, and its gain."""

import re
import shlex
import statistics
from decimal import Decimal
from functools import cached_property
from itertools import zip_longest

from optimizer.execution.commands import Execution, execute
from optimizer.judge.baseline.recording import Recording
from optimizer.judge.types import CommandGain, Counterexample, Objection
from optimizer.source.types import Change, Patch, Target
from optimizer.timing.hotspots import Samples
from sandbox import Sandbox
from sandbox.guest.protocol.commands import OUTPUT, SampleStacks, Written

_LARGEST_CALL = 32 << 20
# The command is timed in this many pairs of runs, or as many as fit into this time.
_PAIRS, _TIMING_SECONDS = 5, 15.0
# A helper is named when it takes more than this share of the time in the target's calls.
_HELPER_SHARE = 0.5
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*(?:e[-+]?\d+)?\s*")

_DIGITS = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d{1,3})?")
_ABOUT_TIME = re.compile(
    r"\d ?([mµun]?s|secs?|seconds?|min\w*)\b|/s\b|\d:\d\d|time|took|elapsed|duration|second", re.I
)


class Program:
    def __init__(self, target: Target, sandbox: Sandbox, command: str) -> None:
        """Raises BadInput where the command fails."""
        self._target, self._sandbox, self._command = target, sandbox, command
        files, probes = {target.path: target.source}, {"command.profiler": SampleStacks()}
        first = execute(target.project, sandbox, command, files=files, probes=probes, keep=True)
        profile = Samples.of(target.project, Change({target.file: target.source}), first)
        self._first = profile.execution
        self._inside = profile.hotspots(under=(target.file, target.qualname))
        self.share = sum(hotspot.share for hotspot in self._inside)
        self.recording = Recording(target, sandbox, command, _LARGEST_CALL)

    def notes(self) -> list[str]:
        notes = list(self.recording.notes())
        for hottest in self._inside[:1]:
            is_helper = (hottest.path, hottest.qualname) != (
                self._target.path,
                self._target.qualname,
            )
            if is_helper and hottest.share > _HELPER_SHARE * self.share:
                command = shlex.join(["optimize", hottest.label, "--workload", self._command])
                notes.append(
                    f"{hottest.share / self.share:.0%} of its time is in {hottest.qualname}: "
                    f"try {command}"
                )
        return notes

    def compare(self, patch: Patch) -> Objection | str:
        """Why the patch cannot stand, or else a note on the command's output."""
        first, after = self._first, self._run(patch.source)
        call = f"# {self._command}"
        if after.ending.status != 0:
            ended = f"{after.ending.describe()}\n{after.ending.last_words}".strip()
            reason = f"`{self._command}` {after.ending.describe()}"
            return Objection(reason, Counterexample(call, first.ending.describe(), ended))
        if _output(after) == _output(first):
            return f"`{self._command}` prints the same"
        if _words(_output(self._second)) != _words(_output(first)):
            return f"`{self._command}` prints something else at every run, which was not compared"
        lines = zip_longest(_output(first).split("\n"), _output(after).split("\n"), fillvalue="")
        changed = [(old, new) for old, new in lines if old != new] or [("", "")]
        steady = set(_output(self._second).split("\n"))
        for old, new in changed:
            if _words(old) != _words(new) or (old in steady and _other_answer(old, new)):
                reason = f"`{self._command}` prints something else"
                return Objection(reason, Counterexample(call, old, new))
        old, new = changed[0]
        return f"`{self._command}` prints other numbers: {old[:80]!r} became {new[:80]!r}"

    def gain(self, patch: Patch) -> CommandGain:
        before: list[float] = []
        after: list[float] = []
        while len(before) < _PAIRS and sum(before + after) < _TIMING_SECONDS:
            pair = ((before, self._target.source), (after, patch.source))
            for times, source in pair[:: -1 if len(before) % 2 else 1]:
                times.append(self._run(source).ending.wall)
        medians = statistics.median(before), statistics.median(after)
        return CommandGain(self._command, self.share, *medians, len(before))

    @cached_property
    def _second(self) -> Execution:
        return self._run(self._target.source)

    def _run(self, source: bytes) -> Execution:
        target, room = self._target, self._first.room
        files = {target.path: source}
        return execute(
            target.project, self._sandbox, self._command, files=files, seconds=room, keep=True
        )


def _other_answer(old: str, new: str) -> bool:
    """A program may print how long it took, and a float may round the other way."""
    if _ABOUT_TIME.search(old):
        return False
    for before, after in zip(_DIGITS.findall(old), _DIGITS.findall(new), strict=False):
        first, second = Decimal(before), Decimal(after)
        last_place = Decimal(10) ** int(first.as_tuple().exponent)
        slack = 0 if before.lstrip("-").isdigit() else max(last_place, abs(first) / 10**6)
        if abs(first - second) > slack:
            return True
    return False


def _output(execution: Execution) -> str:
    printed = (each.data or b"" for each in execution.found(Written) if each.path == OUTPUT)
    return b"".join(printed).decode(errors="replace")


def _words(text: str) -> list[str]:
    return _NUMBER.split(text)
