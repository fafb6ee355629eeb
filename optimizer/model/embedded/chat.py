"""Between messages and tokens, by a model's own chat template and tokenizer."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from optimizer.errors import BadInput
from optimizer.model.text import encodable, plain_messages
from optimizer.model.types import Request

FILES = (
    "chat_template.jinja",
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
)


class Chat:
    def __init__(self, folder: Path) -> None:
        settings = _read_json(folder / "tokenizer_config.json")
        file = folder / "chat_template.jinja"
        template = file.read_text("utf-8") if file.exists() else settings.get("chat_template")
        if not isinstance(template, str) or not settings.get("eos_token"):
            raise BadInput(f"{folder} has no chat template.", "Use an instruction-tuned model.")
        special = {
            name: token["content"] if isinstance(token, dict) else token
            for name in ("bos_token", "eos_token")
            if (token := settings.get(name))
        }
        # The template is somebody else's code.
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self._template = jinja.from_string(template, globals=special)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        ends = _read_json(folder / "generation_config.json").get("eos_token_id") or []
        self.end_tokens: set[int] = {ends} if isinstance(ends, int) else set(ends)
        self.end_tokens.update(self._tokens(special["eos_token"]))
        self.window: int = _read_json(folder / "config.json")["max_position_embeddings"]

    def encode(self, request: Request) -> list[int]:
        prompt = self._template.render(messages=plain_messages(request), add_generation_prompt=True)
        return self._tokens(prompt + request.prefill)

    def whole_tokens(self, prefill: str) -> str:
        """Qwen writes a signature's colon and its line break as one token. Do not split it."""
        joined = len(self._tokens(prefill + "\n")) <= len(self._tokens(prefill))
        return prefill + "\n" if prefill.endswith(":") and joined else prefill

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens)))

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(encodable(text), add_special_tokens=False).ids)


def _read_json(file: Path) -> dict[str, Any]:
    return json.loads(file.read_bytes()) if file.exists() else {}
