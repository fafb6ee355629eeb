"""The model in its roles: sends the prompts, reads the replies and counts what they cost."""

import random
import re
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from optimizer.errors import OptimizeError, Unavailable
from optimizer.judge.types import GENERATOR
from optimizer.model.types import Model, OutOfTime, PromptTooLong, Reply, Request
from optimizer.refine.clock import Clock
from optimizer.refine.history import History
from optimizer.refine.policy import Step
from optimizer.refine.prompting.change_prompts import ChangePrompts
from optimizer.refine.prompting.listing import header
from optimizer.refine.prompting.prompts import GENERATOR_HEAD, Prompts, Wording, length
from optimizer.refine.replies import (
    Answer,
    parse_answer,
    parse_critique,
    parse_edits,
    parse_question,
)
from optimizer.refine.types import (
    Critiqued,
    LoopEvent,
    Move,
    Prompted,
    Replied,
    Role,
    StageChanged,
    Usage,
)

CHARS_PER_TOKEN = 3  # low for code, so that estimates of tokens err on the high side
SHRINK = 0.7  # of a prompt that the provider refused as too long

# Tokens of a reply, on top of twice the original's length. A large model may think aloud first,
# also before a short critique. A small one that runs on is going round in circles.
LARGE_REPLY = 4096
CHANGE_REPLY = 16_000  # in all, for edits to several files
SMALL_REPLY = 160
SMALL_CRITIQUE = 60
SMALL_GENERATOR = 300
# The end of the confidence, which comes last; prose in place of the claim; a second block.
SMALL_STOPS = ("%\n", "\n```\n\n", "\n```python")

# The first try takes the likeliest rewrite. Later ones must differ from it to be of use.
FIRST_TEMPERATURE = 0.2
FOLLOW_TEMPERATURE = 0.5
FRESH_TEMPERATURE = 0.8

_FILE = re.compile(r"^((?:#+ *(?:whole )?file: *|\+\+\+ (?:b/)?)(\S+))", re.MULTILINE)


class ModelLost(Exception):
    """Tells the model's failures, which a run survives, from the judge's."""

    def __init__(self, cause: OptimizeError) -> None:
        super().__init__(cause.message)
        self.cause = cause


@dataclass(frozen=True)
class Draft:
    """A proposal that is not judged yet."""

    step: Step
    answer: Answer
    cut_off: bool
    usage: Usage


class Author:
    def __init__(
        self,
        model: Model,
        history: History,
        *,
        seed: int,
        clock: Clock,
        wording: type[Wording] | None = None,
    ) -> None:
        self._wording = wording or (Prompts if history.target.is_function else ChangePrompts)
        self._model = model
        self._history = history
        self._seed = seed
        self._clock = clock
        self._prompts: Wording | None = None
        self._room: int | None = None
        self._shortfall = ""
        self.unanswered = ""  # what the model's client said of a call that outlasted the time
        # Of the calls since the last proposal, which count towards the next.
        self._side_usage = Usage()

    def prepare(self) -> Iterator[LoopEvent]:
        """Does its work once, and must come before the model is asked anything."""
        if self._prompts is not None:
            return
        yield StageChanged("prepare")
        try:
            with self._clock.paused():
                self._model.prepare()
        except OptimizeError as error:
            raise ModelLost(error) from error
        self._prompts = self._wording(self._history, small=self._model.small)

    def propose(self, steps: Sequence[Step]) -> Generator[LoopEvent, None, list[Draft]]:
        assert self._prompts
        yield StageChanged("propose", steps[0].round)
        answers = yield from self._ask("propose", steps)
        history = self._history
        drafts: list[Draft] = []
        for step, (reply, usage) in zip(steps, answers, strict=True):
            answer = self._answer(reply.text)
            if not answer.code and parse_critique(reply.text).nothing_more:
                history.nothing_more = True
                continue
            if not answer.code and history.may_ask and (names := parse_question(reply.text)):
                history.asked += names
                history.questions += 1
                self._side_usage += usage
                continue
            # A refusal or a question takes no round, so those after it move up.
            step = replace(step, round=steps[len(drafts)].round)
            answer = replace(answer, code=self._restored(answer.code))
            drafts.append(Draft(step, answer, reply.cut_off, usage + self._side_usage))
            self._side_usage = Usage()
        return drafts

    def critique(self, step: Step) -> Iterator[LoopEvent]:
        """Have the model criticise the attempt that this step builds on."""
        assert step.parent is not None
        yield StageChanged("critique", step.round)
        ((reply, usage),) = yield from self._ask("critique", [step])
        self._side_usage += usage
        critique = parse_critique(reply.text, cut_off=reply.cut_off)
        self._history.add_critique(step.parent, critique.text)
        if critique.nothing_more and step.move is Move.PUSH:
            self._history.nothing_more = True
        yield Critiqued(step.parent, critique.text)

    def write_generator(self, shortfall: str) -> Generator[LoopEvent, None, str]:
        """The code of an input generator, or nothing."""
        yield StageChanged("inputs")
        self._shortfall = shortfall
        ((reply, usage),) = yield from self._ask("inputs", [Step(0, Move.FRESH)])
        self._side_usage += usage
        return self._restored(parse_answer(reply.text, GENERATOR).code)

    def _answer(self, text: str) -> Answer:
        assert self._prompts
        target = self._history.target
        if not self._model.small:
            edits = parse_edits(text)
            if not target.is_function or _FILE.search(edits.code):
                return edits
        return parse_answer(text, target.qualname.rpartition(".")[2], self._prompts.function)

    def _restored(self, code: str) -> str:
        """A masked value goes back only into a file that holds it."""
        history, index = self._history, self._history.index
        first, *rest = _FILE.split(code)
        pieces = [history.mask.restore(first, history.target.text)]
        for line, path, edits in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            source = (index.source(path) or b"").decode(errors="replace")
            pieces += line, history.mask.restore(edits, source)
        return "".join(pieces)

    def _ask(
        self, role: Role, steps: Sequence[Step]
    ) -> Generator[LoopEvent, None, list[tuple[Reply, Usage]]]:
        refused: int | None = None
        while True:
            requests = [self._request(role, step) for step in steps]
            longest = max(length(request.messages) for request in requests)
            if refused is not None and longest >= refused:
                message = f"{self._history.target.label} is too long for {self._model.name}"
                hint = "Name a model with a larger window with --model, or a smaller target."
                raise ModelLost(Unavailable(message, hint))
            for step, request in zip(steps, requests, strict=True):
                yield Prompted(step.round, role, request.messages)
            before = time.monotonic()
            try:
                replies = self._model.complete(requests)
                break
            except PromptTooLong:
                refused, self._room = longest, int(longest * SHRINK)
            except OutOfTime as error:
                self.unanswered = str(error)
                raise
            except OptimizeError as error:
                raise ModelLost(error) from error
        # Replies that were written together share the wait.
        seconds = (time.monotonic() - before) / len(replies)
        usages = [Usage(1, r.input_tokens, r.output_tokens, r.cost_usd, seconds) for r in replies]
        self._history.usage = sum(usages, self._history.usage)
        for step, reply in zip(steps, replies, strict=True):
            yield Replied(step.round, role, reply)
        return list(zip(replies, usages, strict=True))

    def _request(self, role: Role, step: Step) -> Request:
        assert self._prompts
        model, function = self._model, self._prompts.function
        prefill = ""
        stop: tuple[str, ...] = ()
        code_tokens = 2 * len(function) // CHARS_PER_TOKEN
        if not self._history.target.is_function:
            max_tokens = CHANGE_REPLY
        elif not model.small:
            max_tokens = LARGE_REPLY + code_tokens
        elif role == "critique":
            max_tokens, prefill, stop = SMALL_CRITIQUE, "The line", ("\n",)
        elif role == "inputs":
            max_tokens, prefill, stop = SMALL_GENERATOR, f"```python\n{GENERATOR_HEAD}", ("\n```",)
        else:
            max_tokens = SMALL_REPLY + code_tokens
            prefill, stop = f"```python\n{header(function)}", SMALL_STOPS
        max_tokens = min(max_tokens, model.context_tokens // 3)
        room = self._room or (model.context_tokens - max_tokens) * CHARS_PER_TOKEN
        return Request(
            self._prompts.for_inputs(self._shortfall)
            if role == "inputs" and isinstance(self._prompts, Prompts)
            else self._prompts.build(role, step, room),
            max_tokens,
            _temperature(role, step),
            seed=random.Random(f"{self._seed} {role} {step.round}").getrandbits(31),
            prefill=prefill,
            stop=stop,
            timeout=self._clock.left,
        )


def _temperature(role: Role, step: Step) -> float:
    if role != "propose" or step.round == 1:
        return FIRST_TEMPERATURE
    return FRESH_TEMPERATURE if step.move is Move.FRESH else FOLLOW_TEMPERATURE
