"""One call through litellm, and what came back."""

import json
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any

from optimizer.model.text import MAX_OUTPUT_CHARS, encodable


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool
    reasoned: bool  # apart from the text, whether or not the provider shows it
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class NoReply(Exception):
    """The response ended before it held a whole reply."""


class NotStreamed(Exception):
    """A stream was asked for, and the response was none."""


@cache
def import_litellm() -> Any:
    # Otherwise it fetches prices and headers from GitHub, and tokenizers from Hugging Face.
    os.environ["LITELLM_OFFLINE_MODE"] = "true"
    # Otherwise the import loads the project's .env file.
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_streaming_logging = True
    # Its log repeats errors that are reported here, and without hiding keys.
    logging.getLogger("LiteLLM").disabled = True
    # Its types for Gemini make pydantic warn, in the middle of a run.
    warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier", module="pydantic")
    return litellm


def call(is_wanted: Callable[[], bool], **arguments: Any) -> Completion:
    """A stream is closed once it is no longer wanted, so that the server stops writing."""
    litellm = import_litellm()
    response = litellm.completion(max_retries=0, drop_params=True, **arguments)
    if not arguments.get("stream"):
        return _whole(response, response._hidden_params.get("response_cost"))
    with closing(response):
        # Some OpenAI-compatible servers answer in one piece, whatever they were asked.
        http = getattr(response.completion_stream, "response", None)
        if http is not None and "application/json" in http.headers.get("content-type", ""):
            body = json.loads(http.read())
            if not body.get("choices"):
                raise NoReply(f"the response holds no reply: {body}")
            whole = litellm.ModelResponse(choices=body["choices"], usage=body.get("usage"))
            return _whole(whole, _price(whole, arguments["model"]))
        return _streamed(response, is_wanted)


def _price(response: Any, model: str) -> float | None:
    try:
        return float(import_litellm().completion_cost(response, model))
    # For a model that it does not know, litellm raises a bare Exception.
    except Exception:
        return None


def _whole(response: Any, cost: float | None) -> Completion:
    if not response.choices:
        raise NoReply("the response holds no reply")
    # The message items of OpenAI's Responses API can come as several choices.
    messages = [choice.message for choice in response.choices]
    items = (item for each in messages for item in _message_items(each.content or "", each))
    return _completion(
        "\n\n".join(items),
        cut_off=any(choice.finish_reason == "length" for choice in response.choices),
        reasoned=any(getattr(message, "reasoning_content", None) for message in messages),
        usage=getattr(response, "usage", None),
        cost=cost,
    )


def _streamed(stream: Any, is_wanted: Callable[[], bool]) -> Completion:
    text, reasoned, usage = "", False, None
    for chunk in stream:
        usage = getattr(chunk, "usage", None) or usage
        for choice in chunk.choices:
            text += choice.delta.content or ""
            reasoned |= bool(getattr(choice.delta, "reasoning_content", None))
            text = "\n\n".join(_message_items(text, choice.delta))
        if not is_wanted():
            raise NoReply("the reply was given up")
        if len(text) > MAX_OUTPUT_CHARS:
            return _completion(text, cut_off=True, reasoned=reasoned, usage=usage, cost=None)
    # Where the server gave no reason, litellm's last chunk says "stop" all the same.
    reason = stream.received_finish_reason or stream.intermittent_finish_reason
    if reason is None:
        raise NoReply("the reply broke off") if text or reasoned else NotStreamed
    cost = getattr(usage, "cost", None)
    return _completion(text, cut_off=reason == "length", reasoned=reasoned, usage=usage, cost=cost)


def _message_items(text: str, message: Any) -> Iterator[str]:
    """litellm joins those of the Responses API with nothing between, and notes their lengths."""
    extras = getattr(message, "provider_specific_fields", None) or {}
    replay = extras.get("openai_responses_replay", {})
    items = [item for item in replay.get("items", ()) if item.get("type") == "message"]
    for item in items[:-1]:
        length = sum(item.get("parts", ()))
        yield text[:length]
        text = text[length:]
    yield text


def _completion(
    text: str, *, cut_off: bool, reasoned: bool, usage: Any, cost: float | None
) -> Completion:
    details = getattr(usage, "completion_tokens_details", None)
    return Completion(
        encodable(text),
        cut_off,
        reasoned or bool(getattr(details, "reasoning_tokens", 0)),
        getattr(usage, "prompt_tokens", 0),
        getattr(usage, "completion_tokens", 0),
        cost or None,
    )
