"""A small Qwen2 with key biases as large as the default model's, against plain NumPy."""

import json

import numpy as np
import pytest

from optimizer.model.choose import embedded_installed

pytestmark = pytest.mark.skipif(
    not embedded_installed(), reason="needs the embedded runtime: pip install '.[local]'"
)

HEADS, HEAD, WORDS = 2, 128, 256
WIDTH = HEADS * HEAD
CONFIG = {
    "model_type": "qwen2",
    "vocab_size": WORDS,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": HEADS,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1e6,
}
LAYER = "model.layers.0."


def random_weights(random):
    def matrix():
        """Such that 8 bits hold it exactly, so that only the arithmetic is measured."""
        steps = random.integers(-127, 128, (WIDTH, WIDTH))
        steps[:, ::32] = 127 * random.choice([-1, 1], (WIDTH, WIDTH // 32))
        return steps / 1024

    weights = {"model.embed_tokens.weight": matrix(), "lm_head.weight": matrix()}
    weights |= {f"{LAYER}self_attn.{name}_proj.weight": matrix() for name in "qkvo"}
    weights |= {f"{LAYER}self_attn.{name}_proj.bias": np.zeros(WIDTH) for name in "qkv"}
    weights |= {f"{LAYER}mlp.{name}_proj.weight": matrix() for name in ("gate", "up", "down")}
    for name in ("model.norm", f"{LAYER}input_layernorm", f"{LAYER}post_attention_layernorm"):
        weights[f"{name}.weight"] = np.ones(WIDTH)
    # In the dimensions that rotate slowest, so that they shift every score alike.
    weights[f"{LAYER}self_attn.k_proj.bias"].reshape(-1, HEAD // 2)[:, -8:] = 300
    return weights


def save(weights, folder):
    header, data = {}, b""
    for name, values in weights.items():
        span = [len(data), len(data := data + values.astype("<f4").tobytes())]
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": span}
    head = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + data)
    (folder / "config.json").write_text(json.dumps(CONFIG))


def log_softmax(x):
    return x - np.logaddexp.reduce(x, axis=-1, keepdims=True)


def exact_log_probabilities(weights, tokens):
    def norm(x):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + CONFIG["rms_norm_eps"])

    def linear(x, name):
        return x @ weights[f"{LAYER}{name}_proj.weight"].T + weights.get(
            f"{LAYER}{name}_proj.bias", 0
        )

    def rotated(x):
        rates = CONFIG["rope_theta"] ** (-np.arange(0, HEAD, 2) / HEAD)
        turns = np.exp(1j * np.outer(np.arange(len(tokens)), rates))
        return (x[..., : HEAD // 2] + 1j * x[..., HEAD // 2 :]) * turns

    x = weights["model.embed_tokens.weight"][tokens]
    q, k, v = (
        linear(norm(x), f"self_attn.{name}").reshape(-1, HEADS, HEAD).swapaxes(0, 1)
        for name in "qkv"
    )
    scores = (rotated(q) @ rotated(k).conj().swapaxes(1, 2)).real / HEAD**0.5
    attention = np.exp(log_softmax(np.where(np.tri(len(tokens)), scores, -np.inf)))
    x = x + linear((attention @ v).swapaxes(0, 1).reshape(-1, WIDTH), "self_attn.o")
    gate = linear(norm(x), "mlp.gate")
    x = x + linear(gate / (1 + np.exp(-gate)) * linear(norm(x), "mlp.up"), "mlp.down")
    return log_softmax(norm(x) @ weights["lm_head.weight"].T)[range(len(tokens) - 1), tokens[1:]]


def test_large_key_biases_survive(tmp_path):
    from optimizer.model.embedded.convert import write_gguf
    from optimizer.model.embedded.runtime import genai, open_pipeline, openvino, save_network

    random = np.random.default_rng(0)
    weights, tokens = random_weights(random), random.integers(WORDS, size=100)
    save(weights, tmp_path)
    write_gguf(tmp_path, tmp_path / "model.gguf", id)
    save_network(tmp_path / "model.gguf")
    pipeline = open_pipeline(tmp_path)
    config = genai.GenerationConfig(echo=True, max_new_tokens=0)
    config.set_eos_token_id(0)
    handle = pipeline.add_request(0, openvino.Tensor(tokens[None]), config)
    while pipeline.has_non_finished_requests():
        pipeline.step()
    found = handle.read_all()[0].generated_log_probs[1 : len(tokens)]
    assert np.abs(found - exact_log_probabilities(weights, tokens)).mean() < 0.05
