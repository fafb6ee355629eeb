"""From `--model` and `--api-base` to a model. Nothing slow happens until `prepare`."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from optimizer.errors import BadInput, Unavailable
from optimizer.model import command
from optimizer.model.embedded.model import EmbeddedModel
from optimizer.model.hosted.model import HostedModel
from optimizer.model.types import Model, Progress

HUB_PREFIX = "hf:"


def embedded_installed() -> bool:
    return all(find_spec(module) for module in ("openvino_genai", "gguf"))


def open_model(
    name: str | None, api_base: str | None, on_progress: Callable[[Progress], None]
) -> Model:
    if name and name.startswith(command.PREFIX):
        if not (program := name.removeprefix(command.PREFIX).strip()):
            raise BadInput(f"{command.PREFIX} names no command.", "Write cmd:COMMAND.")
        return command.CommandModel(program, on_progress)
    if api_base:
        if not name:
            raise BadInput("--api-base needs --model.", "Add --model openai/NAME.")
        if not api_base.startswith(("http://", "https://")):
            raise BadInput("--api-base is not a URL.", "Write it as http://localhost:8080/v1.")
        return HostedModel(name, api_base, on_progress)
    source = _weights(name) if name else None
    if name and source is None:
        return HostedModel(name, None, on_progress)
    if not embedded_installed():
        raise Unavailable(
            f"{name} needs the embedded runtime, which is not installed."
            if name
            else "No model is named, and the embedded one is not installed.",
            "Either install the embedded model, with `pip install '.[local]'` in this tool's"
            " checkout, or name a model, as in --model ollama_chat/qwen2.5-coder.",
        )
    return EmbeddedModel(source, on_progress)


def _weights(name: str) -> str | Path | None:
    """A name on the hub or a folder, or None for a name that is litellm's."""
    if name == HUB_PREFIX:
        raise BadInput(f"{name} names no model.", "Write hf:OWNER/NAME.")
    if name.startswith(HUB_PREFIX):
        return name.removeprefix(HUB_PREFIX)
    folder = Path(os.path.expanduser(name))
    has_weights = os.path.isdir(folder) and any(folder.glob("*.safetensors"))
    if has_weights and (folder / "config.json").exists() and (folder / "tokenizer.json").exists():
        return folder
    if has_weights or folder.is_absolute() or name.startswith((".", "~")):
        raise BadInput(
            f"{name} is not a folder of weights.",
            "It should hold config.json, tokenizer.json and *.safetensors.",
        )
    return None
