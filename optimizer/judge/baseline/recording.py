"""The calls that a command really makes of the target, as far as they can be replayed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optimizer.execution.commands import LONGEST_COMMAND, execute
from optimizer.execution.runner import Limits, Runner
from optimizer.inputs import recipes
from optimizer.inputs.domain import Domain
from optimizer.inputs.recipes import Node, Recipe
from optimizer.inputs.rendering import for_guest
from optimizer.judge.baseline.survey import LONGEST_CALL
from optimizer.source.analysis.syntax import find_definition, parse
from optimizer.source.types import Target
from sandbox import Sandbox
from sandbox.staging.stage import GUEST_PACKAGE

_WATCH = f'@__import__("{GUEST_PACKAGE}.record.recorder").record.recorder.watch\n'.encode()
_LEAF = "__import__('pickle').loads(__import__('base64').b64decode({!r}))"
# The time for replaying one command's calls, after which the others are left out.
_REPLAY_SECONDS = 4.0
_CHUNK = 10


@dataclass(frozen=True)
class _Captured:
    pickled: str
    outcome: list[str] | None  # None where it drew random numbers
    taken: int | None
    weight: float


@dataclass(frozen=True)
class _Report:
    """From one process of the command."""

    count: int
    seconds: float
    skipped: dict[str, int]
    calls: list[_Captured]


@dataclass(frozen=True)
class RealCall:
    call: Node
    likeness: Node | None  # a small call much like it, where it is too large or opaque to vary
    size: int
    returned: bool
    seconds: float
    taken: int | None  # how many items the caller took of a generator
    weight: float  # the command's seconds that it stands for


class Recording:
    def __init__(
        self,
        target: Target,
        sandbox: Sandbox,
        command: str,
        largest: int,
        *,
        probes: Mapping[str, object] = {},
        files: Mapping[Path, bytes] = {},
        seconds: float = LONGEST_COMMAND,
    ) -> None:
        """`largest` bounds the bytes of one call's arguments. The rest is as for `execute`."""
        record = {"module": target.module, "kind": target.kind, "bytes": largest}
        self.execution = execute(
            target.project,
            sandbox,
            command,
            files={**files, target.path: _watched(target)},
            probes={**probes, "record": record},
            seconds=seconds,
        )
        reports = self.execution.found("calls", _Report)
        self.count = sum(report.count for report in reports)
        self.seconds = sum(report.seconds for report in reports)
        self.calls: list[RealCall] = []
        self._captured = list({c.pickled: c for report in reports for c in report.calls}.values())
        self._lost = sum((Counter(report.skipped) for report in reports), Counter[str]())

    def replay(self, domain: Domain, runner: Runner) -> None:
        """Keep the calls on which the original does again what it did in the command."""
        spent, chunk = 0.0, 1
        while self._captured and spent < _REPLAY_SECONDS:
            some, self._captured = self._captured[:chunk], self._captured[chunk:]
            for found in _replayed(some, domain, runner):
                if isinstance(found, str):
                    self._lost[found] += 1
                else:
                    self.calls.append(found)
                    spent += found.seconds
            chunk = _CHUNK if spent < _REPLAY_SECONDS / _CHUNK else 1
        self._captured = []

    def notes(self) -> Iterator[str]:
        command = self.execution.command
        if not self.count:
            yield f"`{command}` never calls it"
            return
        yield f"`{command}` made {self.count:,} call(s) of it; the inputs include {len(self.calls)}"
        for cause, count in self._lost.most_common(3):
            yield f"{count:,} recorded call(s) could not be used: {cause}"


def _watched(target: Target) -> bytes:
    """The file, with the recorder as the target's innermost decorator."""
    place = find_definition(parse(target.text), target.qualname).lineno - 1
    lines = target.source.splitlines(keepends=True)
    body = lines[place].removeprefix(b"\xef\xbb\xbf").lstrip()
    lead = lines[place].removesuffix(body)
    lines[place] = lead + _WATCH + lead.removeprefix(b"\xef\xbb\xbf") + body
    return b"".join(lines)


def _replayed(
    captured: Sequence[_Captured], domain: Domain, runner: Runner
) -> Iterator[RealCall | str]:
    """Each call in the most open form that is faithful, or why there is none."""
    revived = _ask_each(runner, "revive", "calls", [each.pickled for each in captured])
    forms = [
        {
            name: _call(domain, answer[name], each.pickled)
            for name in ("whole", "parts", "likeness")
            if name in answer
        }
        for each, answer in zip(captured, revived, strict=True)
    ]
    inputs = [
        (for_guest(domain, call), each.taken)
        for each, calls in zip(captured, forms, strict=True)
        for name, call in calls.items()
        if name != "likeness"
    ]
    replays = iter(_ask_each(runner, "replay", "inputs", inputs))
    for each, answer, calls in zip(captured, revived, forms, strict=True):
        if not calls:
            yield f"the arguments cannot be rebuilt ({answer.get('error', 'it did not finish')})"
            continue
        call, whole = calls["whole"], next(replays)
        if "parts" in calls:
            parts = next(replays)
            if all(parts.get(key) == whole.get(key) for key in ("arguments", "outcome")):
                call = calls["parts"]
        if not whole:
            yield f"it takes more than {LONGEST_CALL:g} s, or ends the process"
        elif whole["outcome"] != each.outcome and not (each.outcome is None and whole["returned"]):
            yield "the outcome depends on more than a copy of the arguments holds"
        else:
            returned, seconds = whole["returned"], whole["seconds"]
            like = calls.get("likeness")
            yield RealCall(call, like, answer["size"], returned, seconds, each.taken, each.weight)


def _ask_each(runner: Runner, job: str, key: str, items: Sequence[object]) -> list[dict[str, Any]]:
    """One answer for each item. It is empty where the item ended the job."""
    answers: list[dict[str, Any]] = []
    while len(answers) < len(items):
        answers += runner.ask(job, Limits(LONGEST_CALL), **{key: items[len(answers) :]})
        answers += [{}] * (len(answers) < len(items))
    return answers


def _call(domain: Domain, arguments: dict[str, Any], pickled: str) -> Node:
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

    given = {name: filled(recipes.from_guest(recipe)) for name, recipe in arguments.items()}
    return domain.call_of(given)
