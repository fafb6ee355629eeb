"""The embedded model. It lives in a process of its own, which can be killed at any moment."""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from optimizer.errors import OptimizeError, Unavailable
from optimizer.model.batch import keep_finished
from optimizer.model.types import Progress, Reply, Request

DEFAULT = "Qwen/Qwen2.5-Coder-1.5B-Instruct"
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# A longer prompt takes minutes to read on a CPU, and small models make little of it.
MAX_CONTEXT_TOKENS = 8192


class EmbeddedModel:
    small = True
    # Writing is bound by memory bandwidth, so four replies cost little more than one.
    parallel = 4

    def __init__(self, source: str | Path | None, on_progress: Callable[[Progress], None]) -> None:
        self.name = str(source or DEFAULT)
        self.context_tokens = MAX_CONTEXT_TOKENS
        self._source = source
        self._on_progress = on_progress
        self._worker: _Worker | None = None
        self._lock = threading.Lock()

    def prepare(self) -> None:
        with self._lock:
            self._ready()

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        with self._lock:
            results = self._ready().ask(list(requests), self._on_progress)
        return keep_finished(results, self._on_progress)

    def _ready(self) -> "_Worker":
        if self._worker is None or not self._worker.kill.alive:
            self._worker = _Worker()
            self.name, self.context_tokens = self._worker.ask(self._source, self._on_progress)
        return self._worker


class _Worker:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            # -P keeps the working directory, which is the user's project, off the import path.
            [sys.executable, "-P", "-m", "optimizer.model.embedded.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"},
        )
        self.kill = weakref.finalize(self, _kill, self._process, self._log)

    def ask(self, question: object, on_progress: Callable[[Progress], None]) -> Any:
        try:
            self._send(question)
            while isinstance(answer := self._receive(), Progress):
                on_progress(answer)
            if isinstance(answer, OptimizeError):
                raise answer
        # Above all Ctrl-C: an abandoned batch would go on using the cores that timings need.
        except BaseException:
            self.kill()
            raise
        return answer

    def _send(self, question: object) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(pickle.dumps(question))
            self._process.stdin.flush()
        except BrokenPipeError:
            raise self._crash() from None

    def _receive(self) -> object:
        assert self._process.stdout
        try:
            # The worker runs only this package's code, never the user's or the model's.
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise self._crash() from None

    def _crash(self) -> Unavailable:
        code = self._process.wait()
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return Unavailable(
            f"The embedded model stopped with exit code {code}. {last_words}".strip(),
            "It needs about 6 GB of free memory. Or name another model with --model.",
        )


def _kill(process: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    with log, suppress(BrokenPipeError), process:
        process.kill()
