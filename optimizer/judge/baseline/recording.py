"""The calls that a command really makes of an entry point, as far as they can be replayed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from optimizer.execution.commands import LONGEST_COMMAND, WORKING_TREE, Command, from_root
from optimizer.execution.outcome import Status
from optimizer.execution.pool import Pool
from optimizer.execution.runner import LONGEST_CALL, Input, Limits, Runner
from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import OMITTED, Node, Recipe
from optimizer.inputs.rendering import for_guest
from optimizer.inputs.shapes import contains
from optimizer.judge.types import GENERATOR
from optimizer.source.analysis.syntax import find_definition, parse
from optimizer.source.types import Change, Target
from optimizer.timing.recorded import RealCall
from sandbox.guest.protocol.calls import (
    RecordCalls,
    RecordedCall,
    RecordedCalls,
    Replay,
    Replayed,
    Revive,
    Revived,
)
from sandbox.guest.protocol.commands import WatchTests
from sandbox.staging.stage import GUEST_PACKAGE

T = TypeVar("T")
Item = TypeVar("Item")

# The bytes of one call's arguments. A test's are toys, so a large one there is an accident.
LARGEST_IN_A_TEST, LARGEST_IN_A_WORKLOAD = 256 << 10, 32 << 20
_WATCH = f'@__import__("{GUEST_PACKAGE}.record.recorder").record.recorder.watch\n'.encode()
_LEAF = "__import__('pickle').loads(__import__('base64').b64decode({!r}))"
_NEEDS_THE_PROGRAM = "the outcome depends on more than a copy of the arguments holds"
# The time for replaying one command's calls, after which the others are left out.
_REPLAY_SECONDS, _CHUNK = 4.0, 10
# A call that is slower or longer than this is checked as it is, and not varied.
_VARIED_SECONDS, _VARIED_CHARACTERS = 0.01, 12_000
# Where no call is that small, one of this length still shows what the parameters take.
_LONGEST_EXAMPLE = 200_000
# No command made a likeness, so it may well never end.
_MOST_LIKENESSES, _LIKENESS_SECONDS = 12, 0.25
_GENERATOR_SECONDS, _GENERATOR_FILE = 5, "generated_inputs.py"
_GENERATOR_DRIVER = """\
import importlib, random
names = dict(vars(importlib.import_module({module!r})))
exec({code!r}, names)
for size in (1, 2, 3, 5, 8, 20, 100):
    for seed in range(200 // (size + 2)):
        try:
            names[{entry!r}](size, random.Random(f"{{size}} {{seed}}"))
        except Exception:
            pass
"""


@dataclass(frozen=True)
class Recording:
    command: str
    count: int  # of all the calls that it made
    calls: tuple[RealCall, ...]  # on which the original does again what it did in the command
    lost: Counter[str]  # the others of those that were kept, by cause
    has_failed: bool

    @property
    def needs_the_program(self) -> bool:
        """Whether most calls go otherwise after a plain import, as where settings are loaded."""
        return self.lost[_NEEDS_THE_PROGRAM] > len(self.calls)

    @property
    def why_untimed(self) -> str:
        """For a workload that made no call."""
        never = f"`{self.command}` never calls it"
        return f"there is no call to time: {never}; --workload '' times generated inputs"

    def notes(self) -> Iterator[str]:
        if not self.count:
            yield f"`{self.command}` never calls it"
            return
        made = f"`{self.command}` made {self.count:,} call(s) of it"
        yield f"{made}; the inputs include {len(self.calls)}"
        for cause, count in self.lost.most_common(3):
            yield f"{count:,} recorded call(s) could not be used: {cause}"


@dataclass(frozen=True)
class Recorder:
    pool: Pool
    base: Change
    target: Target
    domain: Domain
    runner: Runner

    def record(
        self,
        command: Command,
        largest: int,
        patience: float | None = None,
        files: Change = WORKING_TREE,
        only: Sequence[str] = (),
    ) -> Recording:
        """With `patience`, no test starts after that many seconds. Any `only` are the tests."""
        target = self.target
        probes: dict[str, object] = {
            "record.recorder": RecordCalls(target.module, target.kind, largest)
        }
        if largest == LARGEST_IN_A_TEST:
            probes["command.tests"] = WatchTests(
                patience, None, patience and 1.5 * patience, [*only] or None
            )
        change = self.base | files | Change({target.file: _watched(target)})
        seconds = 3 * patience if patience else LONGEST_COMMAND
        execution = command.execute(self.pool, change, probes=probes, seconds=seconds)
        reports = execution.found(RecordedCalls)
        pending = list({call.pickled: call for each in reports for call in each.calls}.values())
        lost = sum((Counter(report.skipped) for report in reports), Counter[str]())
        calls: list[RealCall] = []
        while pending and (spent := sum(call.seconds for call in calls)) < _REPLAY_SECONDS:
            count = (
                _CHUNK if calls and spent < _REPLAY_SECONDS / _CHUNK else 1 + bool(lost) * _CHUNK
            )
            some, pending = pending[:count], pending[count:]
            for found in self._replayed(some):
                lost.update([found]) if isinstance(found, str) else calls.append(found)
        count = sum(each.count for each in reports)
        # Tests that fail are no obstacle, once they have made a call.
        has_failed = execution.ending.status != 0 and not (count and largest == LARGEST_IN_A_TEST)
        return Recording(command.text, count, tuple(calls), lost, has_failed)

    def record_generator(self, code: str, setup: str) -> Recording:
        """`code` defines GENERATOR(size, random), which calls the target on arguments that it
        makes. Calls that break a built-in type's annotation are dropped."""
        project = self.target.project
        driver = _GENERATOR_DRIVER.format(module=self.target.module, code=code, entry=GENERATOR)
        command = Command(
            project,
            from_root(project, ["python", _GENERATOR_FILE], project.root),
            project.root,
            setup,
        )
        found = self.record(
            command,
            LARGEST_IN_A_TEST,
            _GENERATOR_SECONDS,
            Change({_GENERATOR_FILE: driver.encode()}),
        )
        calls = tuple(real for real in found.calls if self._is_within_annotations(real.call))
        return replace(found, calls=calls)

    def examples(self, recordings: Sequence[Recording]) -> tuple[list[Node], list[Node]]:
        """The calls that can be varied and grown, and those that are too large for that."""
        calls = sorted(
            (real for each in recordings for real in each.calls),
            key=lambda r: r.seconds > _VARIED_SECONDS,
        )
        lengths = [len(for_guest(self.domain, real.call)) for real in calls]
        small, large = [], []
        for real, length in zip(calls, lengths, strict=True):
            is_large = real.seconds > _VARIED_SECONDS or length > _VARIED_CHARACTERS
            large.append((length, real.call)) if is_large else small.append(real.call)
        likenesses = (Input.of(self.domain, r.likeness) for r in calls if r.likeness and r.returned)
        for each in islice(
            (i for i in likenesses if len(i.source) <= _VARIED_CHARACTERS), _MOST_LIKENESSES
        ):
            [outcome] = self.runner.observe([each], Limits(_LIKENESS_SECONDS)).outcomes
            small += [each.call] * (outcome.status is Status.RETURNED)
        large.sort(key=lambda pair: pair[0])
        small = small or [call for length, call in large if length < _LONGEST_EXAMPLE][:2]
        return small, [call for _, call in large]

    def _is_within_annotations(self, call: Node) -> bool:
        """Objects are let through, since one class has many recipes."""
        return all(
            part == OMITTED
            or parameter.source != "annotation"
            or contains(parameter.shape, "ref", "form", "callback", "any", "unknown")
            or self.domain.fits(parameter.shape, part)
            for parameter, part in zip(self.domain.parameters, call.parts, strict=True)
        )

    def _replayed(self, recorded: Sequence[RecordedCall]) -> Iterator[RealCall | str]:
        """Each call in the most open form that is faithful, or why there is none."""
        limits = Limits(LONGEST_CALL)
        revived = self._ask_each(
            lambda some: Revive(some, limits), [c.pickled for c in recorded], Revived
        )
        forms = [
            {
                name: self._call(form, each.pickled)
                for name, form in (answer or Revived()).forms.items()
            }
            for each, answer in zip(recorded, revived, strict=True)
        ]
        inputs = [
            (for_guest(self.domain, call), each.taken)
            for each, calls in zip(recorded, forms, strict=True)
            for name, call in calls.items()
            if name != "likeness"
        ]
        replays = iter(self._ask_each(lambda some: Replay(some, limits), inputs, Replayed))
        for each, answer, calls in zip(recorded, revived, forms, strict=True):
            if not answer or not calls:
                cause = answer.error if answer else "it did not finish"
                yield f"the arguments cannot be rebuilt ({cause})"
                continue
            call, whole = calls["whole"], next(replays)
            parts = next(replays) if "parts" in calls else None
            if (
                whole
                and parts
                and (parts.arguments, parts.outcome) == (whole.arguments, whole.outcome)
            ):
                call = calls["parts"]
            if not whole:
                yield f"it takes more than {LONGEST_CALL:g} s, or ends the process"
            elif whole.outcome != each.outcome and not (each.outcome is None and whole.returned):
                yield _NEEDS_THE_PROGRAM
            else:
                like = calls.get("likeness")
                yield RealCall(
                    call, like, answer.size, whole.returned, whole.seconds, each.taken, each.weight
                )

    def _ask_each(
        self, order: Callable[[list[Item]], object], items: list[Item], answer: type[T]
    ) -> list[T | None]:
        """One answer for each item, or None where the item ended the job."""
        answers: list[T | None] = []
        while len(answers) < len(items):
            answers += self.runner.ask(order(items[len(answers) :]), answer)
            answers += [None] * (len(answers) < len(items))
        return answers

    def _call(self, arguments: dict[str, Recipe], pickled: str) -> Node:
        whole = Node("shared", "", (Node("form", _LEAF.format(pickled)),))

        def filled(recipe: Recipe) -> Recipe:
            match recipe:
                case Node("whole"):
                    return whole
                case Node("pickled" | "callable" as kind, text):
                    return Node("form" if kind == "pickled" else "function", _LEAF.format(text))
                case Node():
                    return recipe.holding(map(filled, recipe.parts))
            return recipe

        return self.domain.call_of({name: filled(recipe) for name, recipe in arguments.items()})


def _watched(target: Target) -> bytes:
    """The file, with the recorder as the target's innermost decorator."""
    place = find_definition(parse(target.text), target.qualname).lineno - 1
    lines = target.source.splitlines(keepends=True)
    body = lines[place].removeprefix(b"\xef\xbb\xbf").lstrip()
    lead = lines[place].removesuffix(body)
    lines[place] = lead + _WATCH + lead.removeprefix(b"\xef\xbb\xbf") + body
    return b"".join(lines)
