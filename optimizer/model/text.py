"""The text that goes to a model, and the text that comes back."""

import os
import re

from optimizer.model.types import Request

# Some 25,000 tokens: far above any one function, and still quick to parse and to store.
MAX_REPLY_CHARS = 100_000
# Leaves room for thinking before a reply of full length. A model that writes more is stopped.
MAX_OUTPUT_CHARS = 10 * MAX_REPLY_CHARS

_THINKING = re.compile(r"\A\s*<think>.*?(</think>\s*|\Z)", re.S)
# Some templates open the block in the prompt, so that the reply holds only its end.
_END_OF_THINKING = re.compile(r"^</think>\s*", re.M)
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.I)
_SECRET_TEXT = re.compile(
    r"\bsk-[\w*.-]{6,}|(?<=Bearer )\S+|(?<=://)[^/\s]+(?=@)|(?<=key=)[^&\s]+|(?<=token=)[^&\s]+"
)


def redact(text: str) -> str:
    for name, value in os.environ.items():
        # Shorter values are switches, such as TOKENIZERS_PARALLELISM=false.
        if _SECRET_NAME.search(name) and len(value) >= 6:
            text = text.replace(value, "[hidden]")
    return _SECRET_TEXT.sub("[hidden]", text)


def encodable(text: str) -> str:
    """Writes a lone surrogate, which no encoder takes, as the escape that Python reads as one."""
    return text.encode(errors="backslashreplace").decode()


def plain_messages(request: Request) -> list[dict[str, str]]:
    return [{"role": each.role, "content": encodable(each.content)} for each in request.messages]


def without_thinking(text: str) -> str:
    """Only a leading block goes, since the same tags may stand in the code's own strings."""
    if block := _THINKING.match(text):
        return text[block.end() :]
    end = _END_OF_THINKING.search(text)
    outside_code = end and text.count("```", 0, end.start()) % 2 == 0
    return text[end.end() :] if end and outside_code else text
