"""Asks a hosted model, and tries again where that can help."""

import math
import os
import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from itertools import count
from typing import Any

from optimizer.errors import BadInput, Unavailable
from optimizer.model.batch import Failure, keep_finished
from optimizer.model.hosted.client import Completion, call, import_litellm
from optimizer.model.hosted.faults import Cause, Fault, diagnose, key_hint
from optimizer.model.hosted.limits import THINKING_TOKENS, RequestLimits, prompt_chars
from optimizer.model.text import MAX_REPLY_CHARS, plain_messages, redact, without_thinking
from optimizer.model.types import OutOfTime, Progress, PromptTooLong, Reply, Request
from sandbox.scheduling import check_cancelled

# Pauses between tries, where the provider names none.
BACKOFF_SECONDS = (0.5, 2.0, 6.0, 15.0)
# A provider that asks for a longer pause is out of quota rather than busy.
MAX_PAUSE_SECONDS = 120.0
# How soon a wait for a reply notices that its job was called off.
POLL_SECONDS = 0.05
# A stream that is silent for this long has stalled.
STALL_SECONDS = 300.0
# The same where silence is healthy: in hidden reasoning, with no stream, or as Ollama reads a
# long prompt on a CPU.
LONG_STALL_SECONDS = 1800.0
# For a model that litellm does not know, and the window that Ollama is told to allocate.
ASSUMED_CONTEXT_TOKENS = 16_384
# Far more characters a token than code has mean that the prompt was not all read.
MAX_CHARS_PER_TOKEN = 8
OPTIONAL_PARAMETERS = ("temperature", "seed", "max_tokens", "stream", "stream_options")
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
        self._limits = RequestLimits()

    def prepare(self) -> None:
        if self._route:
            return
        litellm = import_litellm()
        model, provider = self._resolve()
        route: dict[str, Any] = {"model": f"{provider}/{model}", "api_base": self._api_base}
        if self._ollama:
            # Ollama drops the start of a prompt that does not fit, and does not say so.
            self._limits.window = self.context_tokens
            # Otherwise litellm asks about the model at Ollama's usual address, whatever was named.
            litellm.model_cost.setdefault(route["model"], {"litellm_provider": provider})
        else:
            known = litellm.model_cost.get(route["model"]) or litellm.model_cost.get(model, {})
            self.context_tokens = known.get("max_input_tokens") or self.context_tokens
            self._limits.max_output = known.get("max_output_tokens") or math.inf
            self._limits.thinking = THINKING_TOKENS if known.get("supports_reasoning") else 0
        if provider == "openai" and not os.environ.get("OPENAI_API_KEY"):
            if not (self._api_base or {"OPENAI_API_BASE", "OPENAI_BASE_URL"} & set(os.environ)):
                raise Unavailable(f"{self.name} needs a key.", "Set OPENAI_API_KEY.")
            # The client insists on a key, even for a server that wants none.
            route["api_key"] = "none"
        self._route = route

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        self.prepare()
        started = time.monotonic()
        abandoned = threading.Event()
        calls = [_in_background(partial(self._answer, each, abandoned)) for each in requests]
        results: list[Reply | Failure] = []
        try:
            for request, pending in zip(requests, calls, strict=True):
                # litellm's own time-out is for each read, so a trickle of bytes would outlast it.
                deadline = started + (math.inf if request.timeout is None else request.timeout)
                while time.monotonic() < deadline and not wait([pending], POLL_SECONDS).done:
                    check_cancelled()
                try:
                    results.append(pending.result(0))
                except TimeoutError:
                    results.append(self._out_of_time())
                except (PromptTooLong, OutOfTime, Unavailable) as failure:
                    results.append(failure)
        finally:
            abandoned.set()
        return keep_finished(results, self._on_progress)

    def _resolve(self) -> tuple[str, str]:
        litellm = import_litellm()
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

    def _answer(self, request: Request, abandoned: threading.Event) -> Reply:
        started = time.monotonic()
        deadline = started + (math.inf if request.timeout is None else request.timeout)
        room_to_think = self._limits.thinking
        completion = self._call_until_answered(request, deadline, abandoned)
        read = completion.input_tokens
        if self._ollama and 0 < read < prompt_chars(request) / MAX_CHARS_PER_TOKEN:
            self._narrow(read + request.max_tokens)
            raise PromptTooLong(f"Ollama cut the prompt to {read} tokens.")
        text = without_thinking(completion.text)
        # Where a provider hides even the count, the only sign is a limit spent on no text.
        spent_unseen = completion.cut_off and not text.strip()
        if completion.reasoned or text != completion.text or spent_unseen:
            self._limits.note_thinking(room_to_think if completion.cut_off else 0)
            if self._ollama and self._limits.window == ASSUMED_CONTEXT_TOKENS:
                self._limits.window += THINKING_TOKENS
        return Reply(
            text=text[:MAX_REPLY_CHARS],
            cut_off=completion.cut_off or len(text) > MAX_REPLY_CHARS,
            input_tokens=read,
            output_tokens=completion.output_tokens,
            cost_usd=completion.cost_usd,
            seconds=time.monotonic() - started,
        )

    def _call_until_answered(
        self, request: Request, deadline: float, abandoned: threading.Event
    ) -> Completion:
        def is_wanted() -> bool:
            return time.monotonic() < deadline and not abandoned.is_set()

        tries, ceiling = count(), math.inf
        while is_wanted():
            limit = self._limits.reply_tokens(request, ceiling)
            options = self._options(request, limit)
            is_quiet = self._ollama or self._limits.thinking or "stream" not in options
            patience = LONG_STALL_SECONDS if is_quiet else STALL_SECONDS
            timeout = min(deadline - time.monotonic(), patience)
            messages = plain_messages(request)
            try:
                return call(is_wanted, messages=messages, timeout=timeout, **self._route, **options)
            # litellm's errors have no common base of their own, and some providers' escape it.
            except Exception as error:
                fault = diagnose(error, options.keys() & OPTIONAL_PARAMETERS)
            if most := fault.lower_limit(limit):
                self._limits.max_output = most
            elif fault.cause is Cause.PARAMETER:
                self._refused |= fault.parameters
            elif fault.window:
                # vLLM refuses a limit that the window has no room for, however short the prompt.
                self._narrow(fault.window)
                if self._limits.reply_tokens(request) >= limit:
                    ceiling = limit // 2
            elif is_wanted():
                self._pause_or_raise(fault, next(tries), deadline)
        raise self._out_of_time()

    def _narrow(self, window: int) -> None:
        self._limits.window = min(self._limits.window, window)
        self.context_tokens = min(self.context_tokens, window)

    def _options(self, request: Request, limit: int) -> dict[str, object]:
        options: dict[str, object] = {
            "temperature": request.temperature,
            "seed": request.seed % 2**31,
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": limit,
        }
        if "stream" not in self._refused:
            options |= {"stream": True, "stream_options": {"include_usage": True}}
        if self._ollama:
            options["num_ctx"] = self._limits.window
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
                return Unavailable(
                    f"The key for {where} is missing or was refused: {fault.detail}",
                    key_hint(self._route["model"].partition("/")[0]),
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


def _in_background(answer: Callable[[], Reply]) -> Future[Reply]:
    """On a daemon thread, since a pool's threads would hold up the exit after Ctrl-C."""
    future: Future[Reply] = Future()

    def run() -> None:
        try:
            future.set_result(answer())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
