"""A model server on loopback that says what a test tells it to, and records what it was asked.

It speaks OpenAI's chat protocol (`--model openai/scripted --api-base URL`) and Ollama's,
streamed or not. A `Raw` reply stands for any other.
"""

import json
import shlex
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Body = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """A reply that needs more than its text."""

    text: str | None
    finish_reason: str = "stop"
    prompt_tokens: int | None = None
    reasoning_tokens: int = 0


@dataclass(frozen=True)
class Fault:
    status: int
    message: str = "scripted fault"
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """A response with this body, whatever the protocol wants. An iterator is sent as it yields."""

    body: bytes | Iterator[bytes]
    status: int = 200
    content_type: str = "application/json"


@dataclass(frozen=True)
class Stall:
    """Holds the request open, and never answers."""


Scripted = str | Answer | Fault | Raw | Stall


class ScriptedServer(ThreadingHTTPServer):
    """`replies` is a list, used up in order, or a function of the request's JSON body.

    `requests` holds those bodies, and `keys` their Authorization headers.
    """

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.replies: list[Scripted] | Callable[[Body], Scripted] = []
        self.requests: list[Body] = []
        self.keys: list[str | None] = []
        self.closing = threading.Event()
        self._lock = threading.Lock()

    def command(self, name: str = "scripted") -> str:
        """The value for --model that reaches it through a program."""
        client = str(Path(__file__).with_name("scripted_client.py"))
        return "cmd:" + shlex.join([sys.executable, "-IS", "-Xutf8", client, self.url, name])

    @property
    def prompts(self) -> list[str]:
        """The text of each request's messages."""
        return [prompt_of(request) for request in self.requests]

    def reply_to(self, request: Body, key: str | None) -> Scripted:
        with self._lock:
            self.requests.append(request)
            self.keys.append(key)
            if not callable(self.replies):
                return self.replies.pop(0) if self.replies else Fault(400, "the script ran out")
        return self.replies(request)


def events(bodies: Iterable[Body]) -> Raw:
    """As server-sent events."""
    lines = (f"data: {json.dumps(body)}\n\n".encode() for body in bodies)
    return Raw(lines, content_type="text/event-stream")


def prompt_of(request: Body) -> str:
    return "\n\n".join(message["content"] for message in request["messages"])


@contextmanager
def serve() -> Iterator[ScriptedServer]:
    with ScriptedServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/api/show"):
            self._send(Raw(b"{}", 404))
            return
        reply = self.server.reply_to(request, self.headers["Authorization"])
        match Answer(reply) if isinstance(reply, str) else reply:
            case Answer() as answer:
                encode = _ollama if self.path.endswith("/api/chat") else _openai
                self._send(encode(request, answer))
            case Fault(status, message, headers):
                self._send(
                    Raw(json.dumps({"error": {"message": message}}).encode(), status), headers
                )
            case Raw() as raw:
                self._send(raw)
            case Stall():
                self.server.closing.wait()

    def _send(self, raw: Raw, headers: Mapping[str, str] | None = None) -> None:
        # A client that gave up is part of some scripts.
        with suppress(ConnectionError):
            self.send_response(raw.status)
            self.send_header("Content-Type", raw.content_type)
            for name, value in (headers or {}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.writelines([raw.body] if isinstance(raw.body, bytes) else raw.body)

    def log_message(self, format: str, *args: object) -> None:
        """Tests read standard error."""


def _usage(request: Body, answer: Answer) -> tuple[int, int]:
    return answer.prompt_tokens or len(prompt_of(request)) // 4, len(answer.text or "") // 4


def _openai(request: Body, answer: Answer) -> Raw:
    read, written = _usage(request, answer)
    head = {"id": "scripted", "created": 0, "model": request["model"]}
    message = {"role": "assistant", "content": answer.text}
    end = {"index": 0, "finish_reason": answer.finish_reason}
    usage = {
        "prompt_tokens": read,
        "completion_tokens": written + answer.reasoning_tokens,
        "total_tokens": read + written + answer.reasoning_tokens,
        "completion_tokens_details": {"reasoning_tokens": answer.reasoning_tokens},
    }
    if not request.get("stream"):
        whole = {"object": "chat.completion", "choices": [end | {"message": message}]}
        return Raw(json.dumps(head | whole | {"usage": usage}).encode())
    chunks = [
        {"choices": [{"index": 0, "delta": message}]},
        {"choices": [end | {"delta": {}}]},
        {"choices": [], "usage": usage},
    ]
    return events(head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks)


def _ollama(request: Body, answer: Answer) -> Raw:
    """A stream may be one line."""
    read, written = _usage(request, answer)
    thinking = "hm" * answer.reasoning_tokens
    line = {
        "model": request["model"],
        "message": {"role": "assistant", "content": answer.text, "thinking": thinking},
        "done": True,
        "done_reason": answer.finish_reason,
        "prompt_eval_count": read,
        "eval_count": written,
    }
    return Raw(json.dumps(line).encode())
