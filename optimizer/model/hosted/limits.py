"""How many tokens a reply may take, by what is known of a model and what it has shown."""

import math
from dataclasses import dataclass

from optimizer.model.types import PromptTooLong, Request

# Thinking counts against the limit on a reply. A hard function takes about this much of it.
THINKING_TOKENS = 16_384
# The room is doubled each time that it runs out. Few providers allow a longer reply than this.
MAX_THINKING_TOKENS = 65_536
# With less room than this, a shorter prompt serves better than a shorter reply.
MIN_REPLY_TOKENS = 512
# Code runs at three to four characters a token.
USUAL_CHARS_PER_TOKEN = 3


def prompt_chars(request: Request) -> int:
    return sum(len(message.content) for message in request.messages)


@dataclass
class RequestLimits:
    thinking: int = 0
    max_output: float = math.inf
    window: float = math.inf  # which the prompt and the reply must share, where that is known

    def reply_tokens(self, request: Request, ceiling: float = math.inf) -> int:
        room = min(self.window - prompt_chars(request) // USUAL_CHARS_PER_TOKEN, ceiling)
        if room < min(request.max_tokens, MIN_REPLY_TOKENS):
            raise PromptTooLong(f"The prompt does not fit in {self.window} tokens.")
        return int(min(request.max_tokens + self.thinking, self.max_output, room))

    def note_thinking(self, exhausted: int) -> None:
        """`exhausted` is the room for thinking that a reply used up, or 0."""
        self.thinking = max(self.thinking, THINKING_TOKENS, min(2 * exhausted, MAX_THINKING_TOKENS))
