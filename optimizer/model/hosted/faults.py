"""What a provider's error calls for: another try, a shorter prompt, or the user's attention."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from optimizer.model.text import redact

# Providers quote whole prompts and HTML pages in their errors.
MAX_DETAIL_CHARS = 300

_TOO_LONG = re.compile(
    r"ContextWindowExceeded|context.(length|size|window)|(prompt|input) is too long", re.I
)
_NO_KEY = re.compile(r"api.?key|credentials", re.I)
_UNREACHABLE = re.compile(r"Connect(ion)?\s?(error|refused)|name (or service|resolution)", re.I)
_NO_CREDIT = re.compile(r"insufficient.quota|exceeded your current quota", re.I)
_WRAPPING = re.compile(r"^((litellm\.)?\w+(Error|Exception|Timeout)\s*[:-]\s*)+")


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


def diagnose(error: Exception, optional: Collection[str]) -> Fault:
    """`optional` names the parameters that were sent, and that the call can do without."""
    text = str(error)
    status = getattr(error, "status_code", 500)
    detail = _WRAPPING.sub("", redact(text).partition("\n")[0])[:MAX_DETAIL_CHARS]
    if status in (401, 403) or (status >= 500 and _NO_KEY.search(text)):
        return Fault(Cause.KEY, detail)
    if status == 413 or (status != 429 and _TOO_LONG.search(text)):
        return Fault(Cause.TOO_LONG, detail)
    named = frozenset(name for name in optional if re.search(rf"\b{name}\b", text))
    if status in (400, 422) and named:
        return Fault(Cause.PARAMETER, detail, parameters=named)
    if status >= 500 and _UNREACHABLE.search(text):
        return Fault(Cause.UNREACHABLE, detail)
    if (status in (408, 409, 429) or status >= 500) and not _NO_CREDIT.search(text):
        return Fault(Cause.PASSING, detail, _retry_after(error))
    return Fault(Cause.REFUSED, detail)


def _retry_after(error: Exception) -> float | None:
    value = next(filter(None, _retry_after_headers(error)), "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    except (ValueError, TypeError):
        return None


def _retry_after_headers(error: Exception) -> Iterator[str | None]:
    """Where litellm leaves the headers depends on the provider and the status."""
    yield (getattr(error, "litellm_response_headers", None) or {}).get("retry-after")
    yield getattr(getattr(error, "response", None), "headers", {}).get("retry-after")
