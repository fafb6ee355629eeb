"""A program as the model: the prompt on its standard input, and the reply on its output."""

import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from optimizer.errors import Unavailable
from optimizer.model.batch import Failure, keep_finished
from optimizer.model.text import (
    MAX_OUTPUT_CHARS,
    MAX_REPLY_CHARS,
    encodable,
    redact,
    without_thinking,
)
from optimizer.model.types import OutOfTime, Progress, Reply, Request
from sandbox.scheduling import check_cancelled

PREFIX = "cmd:"
# Enough of the end of its errors to say why it failed.
ERROR_CHARS = 300
POLL_SECONDS = 0.02


class CommandModel:
    small = False
    # A program cannot be asked for its window. Those of hosted models are at least this large.
    context_tokens = 128_000
    # It may keep state of its own, or hold a model that fits in memory only once.
    parallel = 1

    def __init__(self, command: str, on_progress: Callable[[Progress], None]) -> None:
        self.name = redact(PREFIX + command)
        self._command = command
        self._on_progress = on_progress

    def prepare(self) -> None:
        """Each request starts the program anew."""

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        started = time.monotonic()
        results: list[Reply | Failure] = []
        for request in requests:
            timeout = math.inf if request.timeout is None else request.timeout
            try:
                results.append(self._answer(request, started + timeout))
            except (OutOfTime, Unavailable) as failure:
                results.append(failure)
        return keep_finished(results, self._on_progress)

    def _answer(self, request: Request, deadline: float) -> Reply:
        started = time.monotonic()
        # Files, since a pipe would stay open in whatever the program leaves running.
        with (
            tempfile.TemporaryFile() as prompt,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            # The roles tell a worked example from the task that follows it.
            turns = (f"[{each.role}]\n{each.content}\n" for each in request.messages)
            prompt.write(encodable("\n".join(turns)).encode())
            prompt.seek(0)
            code = self._run(prompt, output, errors, deadline)
            flooded = _size(output) > MAX_OUTPUT_CHARS
            if code != 0 and not flooded:
                raise self._failure(code, errors if _size(errors) else output)
            output.seek(0)
            text = without_thinking(output.read(MAX_OUTPUT_CHARS).decode(errors="replace"))
        cut_off = flooded or len(text) > MAX_REPLY_CHARS
        return Reply(text[:MAX_REPLY_CHARS], cut_off, 0, 0, None, time.monotonic() - started)

    def _run(self, prompt: IO[bytes], output: IO[bytes], errors: IO[bytes], deadline: float) -> int:
        # A coding agent would obey the settings in its working directory, and edit the files there.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            process = subprocess.Popen(
                self._command,
                shell=True,
                cwd=folder,
                env=os.environ | {"PWD": folder, "OLDPWD": folder},
                stdin=prompt,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
            logs = output, errors
            try:
                while process.poll() is None and max(map(_size, logs)) <= MAX_OUTPUT_CHARS:
                    if time.monotonic() >= deadline:
                        raise OutOfTime(f"{self.name} did not answer in the time that was left.")
                    check_cancelled()
                    time.sleep(POLL_SECONDS)
            finally:
                _kill_with_children(process)
        return process.returncode

    def _failure(self, code: int, log: IO[bytes]) -> Unavailable:
        log.seek(max(0, _size(log) - MAX_OUTPUT_CHARS))
        last_words = " ".join(redact(log.read().decode(errors="replace")).split())[-ERROR_CHARS:]
        return Unavailable(
            f"{self.name} ended with exit code {code}. {last_words}".strip(),
            "It must read the prompt from standard input and print the reply."
            " It runs in an empty folder, so name files by their full paths.",
        )


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
