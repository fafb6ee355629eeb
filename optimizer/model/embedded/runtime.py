"""Generate with OpenVINO GenAI: requests run as one batch, and share a cache of prompt prefixes."""

import json
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from optimizer.model.batch import Failure
from optimizer.model.embedded.chat import Chat
from optimizer.model.embedded.model import MAX_CONTEXT_TOKENS
from optimizer.model.text import without_thinking
from optimizer.model.types import OutOfTime, Progress, PromptTooLong, Reply, Request

# Importing openvino imports its conversion tool where it can, and that tool sends telemetry.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402
import openvino_genai as genai  # noqa: E402

# Holds one full window of SmolLM2-1.7B with room to spare. Old prefixes are evicted beyond it.
CACHE_GB = 2
# Deadlines are checked between steps, so a step reads about a second's worth of prompt.
STEP_TOKENS = 256
# Cuts the tail in which a small model's sampling derails.
TOP_K = 40
TOP_P = 0.95
# For a model with biases on its keys. They can be in the hundreds, so that the 16 bits in which a
# CPU may compute, and the 8 in which it caches, lose what tells one key from another.
FULL_PRECISION = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32"}


def save_network(gguf_file: Path) -> None:
    """Write OpenVINO's own form beside the file. It loads several times faster."""
    genai.ContinuousBatchingPipeline(
        gguf_file, genai.SchedulerConfig(), "CPU", {"enable_save_ov_model": True}
    )


def open_pipeline(folder: Path) -> genai.ContinuousBatchingPipeline:
    scheduler = genai.SchedulerConfig()
    scheduler.enable_prefix_caching = True
    scheduler.cache_size = CACHE_GB
    scheduler.max_num_batched_tokens = STEP_TOKENS
    # Pinned threads would stall behind whatever else runs on their cores.
    properties: dict[str, object] = {"ENABLE_CPU_PINNING": False}
    config = json.loads((folder / "config.json").read_bytes())
    if config["model_type"] == "qwen2" or config.get("attention_bias"):
        properties |= FULL_PRECISION
    return genai.ContinuousBatchingPipeline(folder, scheduler, "CPU", properties)


class Runtime:
    def __init__(self, folder: Path) -> None:
        self._chat = Chat(folder)
        self.context_tokens = min(self._chat.window, MAX_CONTEXT_TOKENS)
        self._pipeline = open_pipeline(folder)
        self._ids = count()

    def complete(
        self, requests: Sequence[Request], on_progress: Callable[[Progress], None]
    ) -> list[Reply | Failure]:
        generations = [_Generation(request, self._chat) for request in requests]
        waiting = deque(generations)
        while waiting or self._pipeline.has_non_finished_requests():
            # One prompt is read at a time, so that the next finds their shared start in the cache.
            if waiting and not any(generation.reading for generation in generations):
                waiting.popleft().start(self._pipeline, next(self._ids), self.context_tokens)
                continue
            self._pipeline.step()
            for generation in generations:
                generation.advance()
            written = sum(len(generation.tokens) for generation in generations)
            on_progress(Progress("tokens", written, None, "writing" if written else "reading"))
        return [generation.result() for generation in generations]


class _Generation:
    def __init__(self, request: Request, chat: Chat) -> None:
        self._request = replace(request, prefill=chat.whole_tokens(request.prefill))
        self._chat = chat
        self._prompt = chat.encode(self._request)
        self._started = time.monotonic()
        self._seconds = 0.0
        self._handle: genai.GenerationHandle | None = None
        self._failure: Failure | None = None
        self._text = ""
        self._ended = False
        self.tokens: list[int] = []

    @property
    def reading(self) -> bool:
        return self._handle is not None and not self.tokens

    def start(self, pipeline: genai.ContinuousBatchingPipeline, number: int, window: int) -> None:
        room = window - len(self._prompt)
        if room <= 0:
            self._failure = PromptTooLong(
                f"The prompt has {len(self._prompt)} tokens, and the model's window {window}."
            )
            return
        if self._out_of_time():
            return
        config = genai.GenerationConfig()
        config.max_new_tokens = min(self._request.max_tokens, room)
        config.eos_token_id = min(self._chat.end_tokens)
        config.stop_token_ids = self._chat.end_tokens
        if self._request.temperature > 0:
            config.do_sample = True
            config.temperature = self._request.temperature
            config.top_k = TOP_K
            config.top_p = TOP_P
            config.rng_seed = self._request.seed % 2**32
        prompt = openvino.Tensor(np.array([self._prompt], dtype=np.int64))
        self._handle = pipeline.add_request(number, prompt, config)

    def advance(self) -> None:
        if (handle := self._handle) is None:
            return
        self._seconds = time.monotonic() - self._started
        while handle.can_read():
            for output in handle.read().values():
                self.tokens += output.generated_ids
                self._ended = output.finish_reason == genai.GenerationFinishReason.STOP
        self._text = self._chat.decode(self.tokens)
        for stop in self._request.stop if self._request.prefill else ():
            self._text, found, _ = self._text.partition(stop)
            self._ended |= bool(found)
        running = handle.get_status() == genai.GenerationStatus.RUNNING
        if self._ended or not running or self._out_of_time():
            handle.stop()
            self._handle = None

    def _out_of_time(self) -> bool:
        timeout = self._request.timeout
        if timeout is not None and time.monotonic() - self._started >= timeout:
            self._failure = OutOfTime("The model did not answer in the time that was left.")
        return self._failure is not None

    def result(self) -> Reply | Failure:
        return self._failure or Reply(
            text=without_thinking(self._request.prefill + self._text),
            cut_off=not self._ended,
            input_tokens=len(self._prompt),
            output_tokens=len(self.tokens),
            cost_usd=0.0,
            seconds=self._seconds,
        )
