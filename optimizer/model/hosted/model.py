"""Asks a hosted model, and tries again where that can help."""

import logging
import math
import os
import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cache
from itertools import count
from typing import Any

from optimizer.errors import BadInput, Unavailable
from optimizer.model.batch import Failure, keep_finished
from optimizer.model.hosted.faults import Cause, Fault, diagnose
from optimizer.model.text import (
    MAX_REPLY_CHARS,
    encodable,
    plain_messages,
    redact,
    without_thinking,
)
from optimizer.model.types import OutOfTime, Progress, PromptTooLong, Reply, Request

# Pauses between tries, where the provider names none.
BACKOFF_SECONDS = (0.5, 2.0, 6.0, 15.0)
# A provider that asks for a longer pause is out of quota rather than busy.
MAX_PAUSE_SECONDS = 120.0
# A try that is silent for this long has stalled. Reasoning models do take minutes.
STALL_SECONDS = 300.0
# For a model that litellm does not know, and the window that Ollama is told to allocate.
ASSUMED_CONTEXT_TOKENS = 16_384
# Thinking counts against the limit on a reply, and would otherwise use all of it.
THINKING_TOKENS = 8192
# Code runs at three to four characters a token. Far more means that the prompt was not all read.
USUAL_CHARS_PER_TOKEN = 3
MAX_CHARS_PER_TOKEN = 8
OPTIONAL_PARAMETERS = ("temperature", "seed", "max_tokens")
OLLAMA = ("ollama", "ollama_chat")


class HostedModel:
    small = False

    def __init__(
        self, name: str, api_base: str | None, on_progress: Callable[[Progress], None]
    ) -> None:
        self.name = name
        self.context_tokens = ASSUMED_CONTEXT_TOKENS
        self._ollama = name.partition("/")[0] in OLLAMA
        # Ollama answers one request at a time unless it is set up otherwise.
        self.parallel = 1 if self._ollama else 4
        self._api_base = api_base
        self._on_progress = on_progress
        self._route: dict[str, Any] = {}
        self._refused: set[str] = set()
        self._thinks = False
        self._max_output = math.inf

    def prepare(self) -> None:
        if self._route:
            return
        litellm = _import_litellm()
        model, provider = self._resolve()
        route: dict[str, Any] = {"model": f"{provider}/{model}", "api_base": self._api_base}
        if self._ollama:
            route["num_ctx"] = self.context_tokens
            # Otherwise litellm asks about the model at Ollama's usual address, whatever was named.
            litellm.model_cost.setdefault(route["model"], {"litellm_provider": provider})
        else:
            known = litellm.model_cost.get(route["model"]) or litellm.model_cost.get(model, {})
            self.context_tokens = known.get("max_input_tokens") or self.context_tokens
            self._max_output = known.get("max_output_tokens") or math.inf
            self._thinks = bool(known.get("supports_reasoning"))
        if provider == "openai" and not os.environ.get("OPENAI_API_KEY"):
            if not (self._api_base or {"OPENAI_API_BASE", "OPENAI_BASE_URL"} & set(os.environ)):
                raise Unavailable(f"{self.name} needs a key.", "Set OPENAI_API_KEY.")
            # The client insists on a key, even for a server that wants none.
            route["api_key"] = "none"
        self._route = route

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        self.prepare()
        started = time.monotonic()
        calls = [_in_background(self._answer, request) for request in requests]
        results: list[Reply | Failure] = []
        for request, call in zip(requests, calls, strict=True):
            try:
                # litellm's own time-out is for each read, so a trickle of bytes would outlast it.
                left = request.timeout and started + request.timeout - time.monotonic()
                results.append(call.result(left))
            except TimeoutError:
                results.append(self._out_of_time())
            except (PromptTooLong, OutOfTime, Unavailable) as failure:
                results.append(failure)
        return keep_finished(results, self._on_progress)

    def _resolve(self) -> tuple[str, str]:
        litellm = _import_litellm()
        if self._api_base and self.name.partition("/")[0] not in litellm.provider_list:
            return self.name, "openai"
        try:
            model, provider, *_ = litellm.get_llm_provider(self.name)
        except litellm.BadRequestError:
            raise BadInput(
                f"litellm knows no provider for the model {self.name!r}.",
                "Write PROVIDER/NAME, such as ollama_chat/qwen2.5-coder, or hf:OWNER/NAME to run"
                " a model from Hugging Face here.",
            ) from None
        return model, provider

    def _answer(self, request: Request) -> Reply:
        started = time.monotonic()
        deadline = started + (math.inf if request.timeout is None else request.timeout)
        characters = sum(len(message.content) for message in request.messages)
        # Ollama drops the start of a prompt that does not fit, and does not say so.
        needed = characters / USUAL_CHARS_PER_TOKEN + request.max_tokens
        if self._ollama and needed > self.context_tokens:
            raise PromptTooLong(f"The prompt does not fit in {self.context_tokens} tokens.")
        response = self._call_until_answered(request, deadline)
        read = response.usage.prompt_tokens
        if self._ollama and 0 < read < characters / MAX_CHARS_PER_TOKEN:
            self.context_tokens = min(self.context_tokens, read + request.max_tokens)
            raise PromptTooLong(f"Ollama cut the prompt to {read} tokens.")
        return self._reply(response, time.monotonic() - started)

    def _call_until_answered(self, request: Request, deadline: float) -> Any:
        tries = count()
        while (left := deadline - time.monotonic()) > 0:
            options = self._options(request)
            try:
                response = _import_litellm().completion(
                    messages=plain_messages(request),
                    timeout=min(left, STALL_SECONDS),
                    max_retries=0,
                    drop_params=True,
                    **self._route,
                    **options,
                )
            # litellm's errors have no common base of their own, and some providers' escape it.
            except Exception as error:
                fault = diagnose(error, options.keys() & OPTIONAL_PARAMETERS)
            else:
                if response.choices:
                    return response
                fault = Fault(Cause.PASSING, "the response holds no reply")
            if fault.cause is Cause.PARAMETER:
                self._refused |= fault.parameters
            elif time.monotonic() < deadline:
                self._pause_or_raise(fault, next(tries), deadline)
        raise self._out_of_time()

    def _options(self, request: Request) -> dict[str, float]:
        limit = min(request.max_tokens + THINKING_TOKENS * self._thinks, self._max_output)
        options = {"temperature": request.temperature, "seed": request.seed % 2**31}
        options["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = limit
        return {name: value for name, value in options.items() if name not in self._refused}

    def _pause_or_raise(self, fault: Fault, tried: int, deadline: float) -> None:
        retries = {Cause.PASSING: len(BACKOFF_SECONDS), Cause.UNREACHABLE: 1}.get(fault.cause, 0)
        if tried >= retries or (fault.retry_after or 0) > MAX_PAUSE_SECONDS:
            raise self._failure(fault)
        # The jitter keeps the requests of one batch from coming back together.
        backoff = BACKOFF_SECONDS[tried] * random.uniform(1, 1.25)
        pause = backoff if fault.retry_after is None else fault.retry_after
        if time.monotonic() + pause >= deadline:
            raise OutOfTime(f"{self.name} failed, with no time left to try again: {fault.detail}")
        text = f"{self.name}: {fault.detail.rstrip('.')}. Trying again in {pause:.1f} s."
        self._on_progress(Progress("notice", 0, None, text))
        time.sleep(pause)

    def _failure(self, fault: Fault) -> Failure:
        where = f"{self.name} at {redact(self._api_base)}" if self._api_base else self.name
        match fault.cause:
            case Cause.TOO_LONG:
                return PromptTooLong(fault.detail)
            case Cause.KEY:
                variable = f"{self._route['model'].partition('/')[0].upper()}_API_KEY"
                return Unavailable(
                    f"The key for {where} is missing or was refused: {fault.detail}",
                    f"Set the provider's key, usually in {variable}.",
                )
            case Cause.UNREACHABLE:
                return Unavailable(
                    f"Could not reach {where}: {fault.detail}",
                    "Check that the server is running, and --api-base.",
                )
            case Cause.PASSING:
                return Unavailable(f"{where} keeps failing: {fault.detail}", "Try again later.")
            case _:
                return Unavailable(
                    f"{where} refused the request: {fault.detail}", "Check --model and --api-base."
                )

    def _out_of_time(self) -> OutOfTime:
        return OutOfTime(f"{self.name} did not answer in the time that was left.")

    def _reply(self, response: Any, seconds: float) -> Reply:
        choice = response.choices[0]
        raw = encodable(choice.message.content or "")
        text = without_thinking(raw)
        if text != raw or getattr(choice.message, "reasoning_content", None):
            self._thinks = True
        return Reply(
            text=text[:MAX_REPLY_CHARS],
            cut_off=choice.finish_reason == "length" or len(text) > MAX_REPLY_CHARS,
            input_tokens=response.usage.prompt_tokens,
            output_tokens=response.usage.completion_tokens,
            cost_usd=response._hidden_params.get("response_cost") or None,
            seconds=seconds,
        )


@cache
def _import_litellm() -> Any:
    # Otherwise it fetches prices and headers from GitHub, and tokenizers from Hugging Face.
    os.environ["LITELLM_OFFLINE_MODE"] = "true"
    # Otherwise the import loads the project's .env file.
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    import litellm

    litellm.suppress_debug_info = True
    # Its log repeats errors that are reported here, and without hiding keys.
    logging.getLogger("LiteLLM").disabled = True
    return litellm


def _in_background(answer: Callable[[Request], Reply], request: Request) -> Future[Reply]:
    """On a daemon thread, since a pool's threads would hold up the exit after Ctrl-C."""
    future: Future[Reply] = Future()

    def run() -> None:
        try:
            future.set_result(answer(request))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
