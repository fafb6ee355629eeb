"""What a provider's error calls for: another try, a shorter prompt, or the user's attention."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from optimizer.model.hosted.client import NotStreamed
from optimizer.model.hosted.limits import MIN_REPLY_TOKENS
from optimizer.model.text import redact

# Providers quote whole prompts and HTML pages in their errors.
MAX_DETAIL_CHARS = 300

_TOO_LONG = re.compile(
    r"ContextWindowExceeded|context.(length|size|window)|(prompt|input) is too long|max_model_len",
    re.I,
)
_WINDOW = re.compile(r"(?:context length is (?:only )?|max_model_len=(?:max_total_tokens=)?)(\d+)")
_NO_KEY = re.compile(r"api.?key|credentials", re.I)
_UNREACHABLE = re.compile(r"Connect(ion)?\s?(error|refused)|name (or service|resolution)", re.I)
_NO_CREDIT = re.compile(r"insufficient.quota|exceeded your current quota", re.I)
# Gemini has those same words for every limit. Only its details tell a minute's from a day's.
_DAILY_LIMIT = re.compile(r"PerDay|limit: 0\b")
_MINUTE_LIMIT = re.compile(r"PerMinute|retryDelay")
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')
_JSON_MESSAGE = re.compile(
    r'"(?:message|error)":\s*("(?:[^"\\\n]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*")'
)
_WRAPPING = re.compile(r"^((litellm\.)?\w+(Error|Exception|Timeout)\s*[:-]\s*)+")
# Where the variable is not named after the provider.
_KEY_VARIABLES = {
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "sagemaker": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "vertex_ai": "GOOGLE_APPLICATION_CREDENTIALS",
    "huggingface": "HF_TOKEN",
    "ollama_chat": "OLLAMA_API_KEY",
}


class Cause(Enum):
    TOO_LONG = auto()
    KEY = auto()
    PARAMETER = auto()
    UNREACHABLE = auto()
    PASSING = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class Fault:
    cause: Cause
    detail: str
    retry_after: float | None = None
    parameters: frozenset[str] = frozenset()
    window: int | None = None  # in tokens, where the server named it

    def lower_limit(self, asked: int) -> int | None:
        """The most tokens for a reply, where a refusal of the limit names a smaller one."""
        is_refusal = self.cause in (Cause.PARAMETER, Cause.REFUSED)
        if not (is_refusal and re.search(r"max_?\w*tokens", self.detail, re.I)):
            return None
        numbers = map(int, re.findall(r"(?<![\w-])\d{4,7}(?![\w-])", self.detail))
        return max((each for each in numbers if MIN_REPLY_TOKENS <= each < asked), default=None)


def diagnose(error: Exception, optional: Collection[str]) -> Fault:
    """`optional` names the parameters that were sent, and that the call can do without."""
    if isinstance(error, NotStreamed):
        return Fault(Cause.PARAMETER, "", parameters=frozenset({"stream"}))
    error = getattr(error, "original_exception", None) or error
    text = str(error)
    status = getattr(error, "status_code", 500)
    detail = _detail(text)
    if status in (401, 403) or (status >= 500 and _NO_KEY.search(text)):
        return Fault(Cause.KEY, detail)
    if status == 413 or (status != 429 and _TOO_LONG.search(text)):
        window = _WINDOW.search(text)
        return Fault(Cause.TOO_LONG, detail, window=int(window[1]) if window else None)
    named = frozenset(name for name in optional if re.search(rf"\b{name}\b", text))
    if status in (400, 422) and named:
        return Fault(Cause.PARAMETER, detail, parameters=named)
    if status >= 500 and _UNREACHABLE.search(text):
        return Fault(Cause.UNREACHABLE, detail)
    is_spent = _DAILY_LIMIT.search(text) or (
        _NO_CREDIT.search(text) and not _MINUTE_LIMIT.search(text)
    )
    if (status in (408, 409, 429) or status >= 500) and not is_spent:
        return Fault(Cause.PASSING, detail, _retry_after(error))
    return Fault(Cause.REFUSED, detail)


def key_hint(provider: str) -> str:
    variables = _KEY_VARIABLES.get(provider, f"{provider.upper()}_API_KEY")
    return f"Set the provider's key, usually in {variables}."


def _detail(text: str) -> str:
    """For many providers litellm quotes the whole body."""
    if message := _JSON_MESSAGE.search(text):
        text = " ".join(json.loads(message[1], strict=False).split())
    return _WRAPPING.sub("", redact(text).partition("\n")[0])[:MAX_DETAIL_CHARS]


def _retry_after(error: Exception) -> float | None:
    value = next(filter(None, _named_pauses(error)), "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None


def _named_pauses(error: Exception) -> Iterator[str | None]:
    """Where litellm leaves the headers depends on the provider and the status."""
    yield (getattr(error, "litellm_response_headers", None) or {}).get("retry-after")
    yield getattr(getattr(error, "response", None), "headers", {}).get("retry-after")
    yield from _RETRY_DELAY.findall(str(error))
