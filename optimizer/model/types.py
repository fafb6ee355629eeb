"""What the loop asks of a model, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int
    temperature: float
    seed: int
    prefill: str = ""
    """Starts the reply where the model allows it. `Reply.text` then includes it."""
    stop: tuple[str, ...] = ()
    """Ends the reply, which leaves it out. Applies only where the prefill was used."""
    timeout: float | None = None
    """Seconds for the whole request, retries included."""


@dataclass(frozen=True)
class Reply:
    text: str
    """Without any `<think>` block."""
    cut_off: bool
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    seconds: float


@dataclass(frozen=True)
class Progress:
    kind: Literal["download", "load", "tokens", "notice"]
    done: int
    total: int | None
    text: str


class PromptTooLong(Exception):
    """The prompt does not fit the model's window. A shorter one may."""


class OutOfTime(Exception):
    """`Request.timeout` passed."""


class Model(Protocol):
    @property
    def name(self) -> str:
        """After `prepare`, the model that is really used."""

    @property
    def context_tokens(self) -> int:
        """The window that a prompt and its reply share."""

    @property
    def small(self) -> bool:
        """Whether the model does better with short prompts."""

    @property
    def parallel(self) -> int:
        """How many requests are worth sending at once."""

    def prepare(self) -> None:
        """Do the slow setup: download, convert, load. Raises `Unavailable` or `BadInput`."""

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        """Answer the requests together, and return the replies in their order."""
