"""Turns the history into prompts that fit the model's window.

A prompt runs from what never changes to what is newest: the rules, the examples, the task, the
attempts in order, and last the question. So a provider's prompt cache covers most of it.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from jinja2 import Environment, PackageLoader, StrictUndefined

from optimizer.cutting import where_it_differs
from optimizer.judge.types import GENERATOR, Counterexample
from optimizer.model.types import Message
from optimizer.privacy.mask import Mask
from optimizer.refine.bottleneck import Bottleneck, Suspect, find_bottleneck
from optimizer.refine.history import CORRECT, ORIGINAL, History
from optimizer.refine.policy import Step
from optimizer.refine.prompting.calibration import misjudged
from optimizer.refine.prompting.examples import Example, examples_for
from optimizer.refine.prompting.listing import without_docstring
from optimizer.refine.prompting.sources import Excerpt, excerpts, units_named
from optimizer.refine.replies import NOTHING_MORE
from optimizer.refine.types import Attempt, Move, Role
from optimizer.source.analysis.context import prompt_context
from optimizer.source.analysis.index import Unit
from optimizer.source.analysis.patterns import find_patterns
from optimizer.units import duration, ratio

GENERATOR_HEAD = f"def {GENERATOR}(size, random):"
MAX_VALUE = 400  # characters of a call, an outcome or a line
MAX_EXAMPLES = 2
# Characters of the code that the function uses.
SMALL_CONTEXT = 1_500
LARGE_CONTEXT = 12_000
# A failed reply may be of any length. The attempt under repair is shown up to this multiple of the
# original's.
MAX_CODE_GROWTH = 4
MIN_CODE_ROOM = 6_000
# A small model copes with a short input, and is only distracted by a long one.
MAX_REMINDER = 120


@dataclass(frozen=True)
class _Detail:
    attempts: Sequence[Attempt]
    examples: int
    uses: bool


class Wording(ABC):
    """Whatever a template is given goes through the mask."""

    function = ""  # the target as it is shown, where it is a function

    def __init__(self, history: History, *, small: bool) -> None:
        self.history = history
        self.small = small
        history.mask.read_near(history.target.path)

    @abstractmethod
    def build(self, role: Role, step: Step, room: int) -> tuple[Message, ...]:
        """The fullest prompt of at most `room` characters, or else the shortest that there is."""

    def asked(self) -> tuple[list[Unit], list[str]]:
        """What the model has asked to see, and the names that stand for nothing."""
        index = self.history.index
        found = {name: units_named(index, name) for name in reversed(self.history.asked)}
        return [*chain(*found.values())], [name for name in found if not found[name]]

    def read_near(self, shown: Sequence[Excerpt]) -> None:
        for each in shown:
            self.history.mask.read_near(self.history.target.project.root / each.path)

    def render(self, template: str, /, **values: object) -> str:
        known = {"small": self.small, "one_file": self.history.one_file}
        return rendered(template, self.history.mask, **known, **values)


def rendered(template: str, mask: Mask, /, **values: object) -> str:
    render = _TEMPLATES.get_template(f"{template}.j2").render
    return render(nothing_more=NOTHING_MORE, **mask.shareable(values)).strip()


class Prompts(Wording):
    def __init__(self, history: History, *, small: bool) -> None:
        super().__init__(history, small=small)
        context = prompt_context(history.target, SMALL_CONTEXT if small else LARGE_CONTEXT)
        self._context = history.mask.shareable(context)
        self.function = without_docstring(self._context.function)

    def build(self, role: Role, step: Step, room: int) -> tuple[Message, ...]:
        for detail in self._details(role, step):
            messages = self._messages(role, step, detail)
            if length(messages) <= room:
                break
        return messages

    def for_inputs(self, shortfall: str) -> tuple[Message, ...]:
        question = self.render(
            "inputs",
            function=self._context.function,
            uses=self._context.uses,
            shortfall=shortfall,
            entry=GENERATOR_HEAD.removeprefix("def ").rstrip(":"),
            qualname=self.history.target.qualname,
        )
        return (Message("user", question),)

    def _details(self, role: Role, step: Step) -> Iterator[_Detail]:
        """What gives way first: the oldest attempts, then the examples, then the used code."""
        # A small model copies whatever code it saw last, so it sees only what it must build on.
        attempts = [a for a in self.history.attempts if not self.small or a.round == step.parent]
        examples = 0 if self.small and role == "critique" else MAX_EXAMPLES
        yield _Detail(attempts, examples, uses=True)
        for dropped in [attempt for attempt in attempts if attempt.round != step.parent]:
            attempts = [attempt for attempt in attempts if attempt is not dropped]
            yield _Detail(attempts, examples, uses=True)
        yield _Detail(attempts, 0, uses=True)
        yield _Detail(attempts, 0, uses=False)

    def _messages(self, role: Role, step: Step, detail: _Detail) -> tuple[Message, ...]:
        history = self.history
        # Shown both, a small model mixes up what was slow in the original with what is slow now.
        alone = step.parent if self.small and step.move is Move.PUSH else None
        bottleneck = find_bottleneck(history, alone or ORIGINAL)
        messages = [Message("system", self.render("system"))]
        kinds = [suspect.pattern.kind for suspect in bottleneck.suspects]
        for example in reversed(examples_for(kinds, detail.examples)):
            messages += self._worked(example)
        asked, missing = self.asked()
        shown = excerpts(history.index, asked if detail.uses else (), LARGE_CONTEXT, widen=False)
        self.read_near(shown)
        question = self.render(
            role,
            excerpts=shown,
            missing=missing,
            may_ask=history.may_ask,
            function="" if alone else self.function,
            uses=self._context.uses if detail.uses else "",
            platform=self._context,
            bottleneck=bottleneck,
            entries=[(a, history.code_of(a), self._bottleneck(a)) for a in detail.attempts],
            failed_calls=self._reminders(),
            step=step,
            sibling=step.round - history.next_round,
            max_code=max(MIN_CODE_ROOM, MAX_CODE_GROWTH * len(self.function)),
        )
        return (*messages, Message("user", question))

    def _worked(self, example: Example) -> list[Message]:
        (function,) = ast.parse(example.before).body
        assert isinstance(function, ast.FunctionDef)
        lines = example.before.split("\n")
        suspects = tuple(Suspect(lines[p.line - 1].strip(), p) for p in find_patterns(function))
        bottleneck = Bottleneck(None, (), suspects, growth="", superlinear=False)
        task = self.render(
            "task", function=example.before, uses="", platform=None, bottleneck=bottleneck
        )
        return [Message("user", task), Message("assistant", self.render("reply", example=example))]

    def _bottleneck(self, attempt: Attempt) -> Bottleneck | None:
        correct = attempt.assessment.verdict in CORRECT and attempt.repeat_of is None
        patched = attempt.round in self.history.patches
        return find_bottleneck(self.history, attempt.round) if correct and patched else None

    def _reminders(self) -> list[Counterexample]:
        """The latest short counterexample, for a prompt that does not show the attempts."""
        found = [
            example
            for attempt in self.history.attempts
            if (example := attempt.assessment.counterexample)
            and len(example.call) + len(example.original) <= MAX_REMINDER
        ]
        return found[-1:]


def length(messages: Sequence[Message]) -> int:
    return sum(len(message.content) for message in messages)


def _cut(text: str, limit: int = MAX_VALUE) -> str:
    """Keep both ends: the last argument or the last items may be what matters."""
    if len(text) <= limit:
        return text
    head, tail = limit * 3 // 4, limit // 4
    return f"{text[:head]} ... ({len(text) - head - tail:,} characters cut) ... {text[-tail:]}"


_TEMPLATES = Environment(
    loader=PackageLoader("optimizer.refine"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {
    "cut": _cut,
    "duration": duration,
    "misjudged": misjudged,
    "percent": "{:.0%}".format,
    "ratio": ratio,
    "where_it_differs": partial(where_it_differs, limit=MAX_VALUE),
    "without_docstring": without_docstring,
}
