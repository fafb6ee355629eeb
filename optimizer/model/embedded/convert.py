"""Turn a folder of safetensors weights into one quantised GGUF file, with NumPy alone.

OpenVINO builds its network from that file. Its own exporter, and llama.cpp's, need torch.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from optimizer.errors import BadInput
from optimizer.model.types import Progress

Kind = gguf.GGMLQuantizationType

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "qwen2": gguf.MODEL_ARCH.QWEN2}
STORED_AS = {"BF16": Kind.BF16, "F16": Kind.F16, "F32": Kind.F32}
OTHER_MODELS = "Serve other models with Ollama or llama-server, and name them with --model."


def write_gguf(
    folder: Path, out: Path, on_progress: Callable[[Progress], None], kind: Kind = Kind.Q8_0
) -> None:
    config = check_supported(folder)
    architecture = ARCHITECTURES[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = {
        renamed: tensor
        for file in sorted(folder.glob("*.safetensors"))
        for name, tensor in SafetensorsLocal(file).tensors.items()
        if (renamed := names.get_name(name, try_suffixes=(".weight", ".bias")))
    }
    writer = gguf.GGUFWriter(out, config["model_type"])
    _describe_network(writer, config)
    _describe_vocabulary(writer, config["vocab_size"])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{kind.name}"])
    for done, (name, tensor) in enumerate(tensors.items()):
        on_progress(Progress("load", done, len(tensors), "converting the weights, once"))
        values = _read(tensor)
        if architecture is gguf.MODEL_ARCH.LLAMA and (".attn_q." in name or ".attn_k." in name):
            values = _interleave_halves(values, _head_size(config))
        stored = _storage(name, values, kind)
        writer.add_tensor(name, gguf.quantize(values, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def check_supported(folder: Path) -> dict[str, Any]:
    """Return the model's configuration, if it is one that converts correctly."""
    try:
        config = dict(json.loads((folder / "config.json").read_bytes()))
    except (ValueError, TypeError) as error:
        raise BadInput(f"{folder / 'config.json'} is not a model's configuration.") from error
    if config.get("model_type") not in ARCHITECTURES:
        raise BadInput(
            f"The embedded runtime converts {' and '.join(ARCHITECTURES)} models,"
            f" and {folder} holds {config.get('model_type')!r}.",
            OTHER_MODELS,
        )
    if _rope(config).get("rope_type", _rope(config).get("type", "default")) != "default":
        raise BadInput(f"{folder} uses RoPE scaling, which is not converted.", OTHER_MODELS)
    if _head_size(config) * config["num_attention_heads"] != config["hidden_size"]:
        raise BadInput(f"{folder} has attention heads of an unusual size.", OTHER_MODELS)
    if config.get("quantization_config"):
        raise BadInput(f"{folder} is already quantised. Use the original weights.", OTHER_MODELS)
    return config


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    """transformers 5 moved these settings."""
    return config.get("rope_parameters") or {
        "rope_theta": config.get("rope_theta", 10_000),
        **(config.get("rope_scaling") or {}),
    }


def _head_size(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(_rope(config)["rope_theta"]))


def _describe_vocabulary(writer: gguf.GGUFWriter, size: int) -> None:
    """The format insists on one. It is never used: text goes through the model's own tokenizer."""
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(["a", "b", "ab", "<end>", *map(str, range(4, size))])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if i == 3 else gguf.TokenType.NORMAL for i in range(size)]
    )
    writer.add_token_merges(["a b"])
    writer.add_bos_token_id(3)
    writer.add_eos_token_id(3)


def _read(tensor: LocalTensor) -> NDArray[np.float32]:
    return gguf.dequantize(tensor.mmap_bytes(), STORED_AS[tensor.dtype]).reshape(tensor.shape)


def _interleave_halves(values: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """For llama, GGUF rotates neighbouring pairs, where transformers pairs the two halves."""
    halves = values.reshape(-1, 2, head_size // 2, *values.shape[1:])
    return halves.swapaxes(1, 2).reshape(values.shape)


def _storage(name: str, values: NDArray[np.float32], kind: Kind) -> Kind:
    if values.ndim == 1 or values.shape[-1] % gguf.GGML_QUANT_SIZES[kind][0]:
        return Kind.F32
    # The output layer loses most from coarser steps.
    return Kind.Q8_0 if name in ("token_embd.weight", "output.weight") else kind
