"""Measure runtimes for the embedded model, and check the chosen one against transformers.

In a virtual environment of its own:

    pip install '.[local]' torch transformers ctranslate2 xllamacpp mistralrs
    python benchmarks/runtimes.py > reports/runtimes.json
"""

import argparse
import inspect
import json
import os
import platform
import subprocess
import sys
import tempfile
import textwrap
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from optimizer.model.embedded.convert import Kind, write_gguf
from optimizer.model.embedded.download import download
from optimizer.model.embedded.model import FALLBACK
from optimizer.model.embedded.runtime import genai, openvino, save_network

CODE = inspect.getsource(textwrap)
PROMPT_TOKENS = 200
REPLY_TOKENS = 24
SCORED_TOKENS = 700
BATCH = 4
THREADS = os.cpu_count() or 1
PACKAGES = ("openvino-genai", "xllamacpp", "ctranslate2", "mistralrs", "transformers")

# Takes the prompt, the size of the batch and the length of each reply.
Generate = Callable[[list[int], int, int], object]
# Converts the weights into the scratch folder, and returns the function that loads them.
Arm = Callable[[Path, Path], Callable[[], Generate]]


def ignore(_: object) -> None:
    pass


def tokenizer(weights: Path) -> Tokenizer:
    return Tokenizer.from_file(str(weights / "tokenizer.json"))


def gguf_file(weights: Path, scratch: Path, kind: Kind) -> Path:
    file = scratch / f"{weights.name}-{kind.name}" / "model.gguf"
    if not file.exists():
        file.parent.mkdir()
        write_gguf(weights, file, ignore, kind)
        save_network(file)
    return file


def openvino_pipeline(file: Path) -> Any:
    scheduler = genai.SchedulerConfig()
    scheduler.cache_size = 1
    properties = {"ENABLE_CPU_PINNING": False}
    return genai.ContinuousBatchingPipeline(file.parent, scheduler, "CPU", properties)


def openvino_arm(kind: Kind, weights: Path, scratch: Path) -> Callable[[], Generate]:
    file = gguf_file(weights, scratch, kind)

    def generate(pipeline: Any, prompt: list[int], batch: int, length: int) -> object:
        config = genai.GenerationConfig(max_new_tokens=length, ignore_eos=True)
        config.set_eos_token_id(0)
        return pipeline.generate([openvino.Tensor(np.array([prompt]))] * batch, [config] * batch)

    return lambda: partial(generate, openvino_pipeline(file))


def llama_cpp_arm(kind: Kind, weights: Path, scratch: Path) -> Callable[[], Generate]:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(gguf_file(weights, scratch, kind))
    params.n_ctx, params.n_parallel, params.cache_ram_mib, params.verbosity = 2048, BATCH, 0, 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = THREADS

    def generate(server: Any, prompt: list[int], batch: int, length: int) -> object:
        body = {"prompt": prompt, "n_predict": length, "ignore_eos": True, "cache_prompt": False}
        with ThreadPoolExecutor(batch) as pool:
            replies = list(pool.map(server.handle_completions, [body] * batch))
        assert all(reply["usage"]["completion_tokens"] == length for reply in replies)
        return replies

    return lambda: partial(generate, xllamacpp.Server(params))


def ctranslate2_arm(weights: Path, scratch: Path) -> Callable[[], Generate]:
    import ctranslate2

    folder = str(scratch / "ctranslate2")
    ctranslate2.converters.TransformersConverter(str(weights)).convert(folder, quantization="int8")
    name = tokenizer(weights).id_to_token

    def generate(generator: Any, prompt: list[int], batch: int, length: int) -> object:
        return generator.generate_batch(
            [[name(token) for token in prompt]] * batch,
            min_length=length,
            max_length=length,
            include_prompt_in_result=False,
        )

    return lambda: partial(generate, ctranslate2.Generator(folder, intra_threads=THREADS))


def mistralrs_arm(weights: Path, scratch: Path) -> Callable[[], Generate]:
    import mistralrs

    decode = tokenizer(weights).decode

    def generate(runner: Any, prompt: list[int], batch: int, length: int) -> object:
        request = mistralrs.CompletionRequest(
            prompt=decode(prompt), model="default", max_tokens=length, top_k=1
        )
        # In turn: 0.9.5 refuses a second thread, and fails on n_choices with quantised weights.
        replies = [runner.send_completion_request(request) for _ in range(batch)]
        assert all(reply.usage.completion_tokens >= length for reply in replies)
        return replies

    which = mistralrs.Which.Plain(model_id=str(weights))
    return lambda: partial(
        generate, mistralrs.Runner(which, in_situ_quant="Q8_0", prefix_cache_n=0)
    )


ARMS: dict[str, Arm] = {
    "OpenVINO GenAI, 8-bit": partial(openvino_arm, Kind.Q8_0),
    "OpenVINO GenAI, 4-bit": partial(openvino_arm, Kind.Q4_0),
    "llama.cpp (xllamacpp), 8-bit": partial(llama_cpp_arm, Kind.Q8_0),
    "llama.cpp (xllamacpp), 4-bit": partial(llama_cpp_arm, Kind.Q4_0),
    "CTranslate2, 8-bit": ctranslate2_arm,
    "mistral.rs, 8-bit": mistralrs_arm,
}


def speed(arm: Arm, weights: Path, scratch: Path, repeats: int) -> dict[str, object]:
    load = arm(weights, scratch)
    code = tokenizer(weights).encode(CODE).ids
    started = time.perf_counter()
    generate = load()
    # Some runtimes put off part of the loading until the first call.
    generate(code[:8], 1, 1)
    loaded = time.perf_counter() - started
    others_before = others_cpu_seconds()
    started = time.perf_counter()

    def seconds(prompt: int, batch: int, length: int) -> float:
        """The best run, since other processes can only add time."""
        call = partial(generate, code[:prompt], batch, length)
        return min(timeit.repeat(call, number=1, repeat=repeats))

    def writing(batch: int) -> float:
        """After a short prompt, so that reading it adds little noise."""
        return batch * REPLY_TOKENS / (seconds(8, batch, REPLY_TOKENS + 1) - seconds(8, batch, 1))

    rates = {
        "prompt": PROMPT_TOKENS / seconds(PROMPT_TOKENS, 1, 1),
        "reply": writing(1),
        "reply_batch_of_4": writing(BATCH),
    }
    busy = (others_cpu_seconds() - others_before) / (time.perf_counter() - started)
    return {
        "load_seconds": round(loaded, 1),
        "tokens_per_second": {name: round(rate, 1) for name, rate in rates.items()},
        "cores_used_by_other_processes": round(busy, 2),
    }


def others_cpu_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - time.process_time()


def fidelity(weights: Path, scratch: Path, tokens: list[int], *kinds: Kind) -> dict[str, object]:
    """Compare each token's log-probability with that from transformers in float32."""
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(weights, dtype=torch.float32)
    with torch.no_grad():
        scores = model(torch.tensor([tokens])).logits[0].log_softmax(-1)
    expected = scores[range(len(tokens) - 1), tokens[1:]].numpy()
    result: dict[str, object] = {
        "float32": {"perplexity": perplexity(expected), "spread": round(float(expected.std()), 3)}
    }
    config = genai.GenerationConfig(echo=True, max_new_tokens=0)
    config.set_eos_token_id(0)
    for kind in kinds:
        pipeline = openvino_pipeline(gguf_file(weights, scratch, kind))
        handle = pipeline.add_request(0, openvino.Tensor(np.array([tokens])), config)
        while pipeline.has_non_finished_requests():
            pipeline.step()
        found = np.array(handle.read_all()[0].generated_log_probs[1 : len(tokens)])
        error = round(float(np.abs(found - expected).mean()), 3)
        result[kind.name] = {"perplexity": perplexity(found), "mean_error": error}
    return result


def perplexity(log_probabilities: Any) -> float:
    return round(float(np.exp(-log_probabilities.mean())), 3)


def random_qwen2(folder: Path) -> Path:
    """Two layers with the attention of Qwen2.5-Coder-1.5B: grouped heads, biases, its RoPE base."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.Qwen2Config(
        vocab_size=512,
        hidden_size=1536,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=12,
        num_key_value_heads=2,
        rope_theta=1e6,
        tie_word_embeddings=True,
        initializer_range=0.035,
    )
    model = transformers.Qwen2ForCausalLM(config)
    for parameter in model.parameters():
        # Biases start at zero and norms at one, which would hide a converter that dropped them.
        if parameter.ndim == 1:
            parameter.data += 0.3 * torch.randn_like(parameter)
    model.bfloat16().save_pretrained(folder)
    return folder


def measure(part: str, scratch: Path, repeats: int) -> dict[str, object]:
    weights = download(FALLBACK, ignore)
    if part in ARMS:
        return speed(ARMS[part], weights, scratch, repeats)
    code = tokenizer(weights).encode(CODE).ids[:SCORED_TOKENS]
    noise = np.random.default_rng(0).integers(512, size=200).tolist()
    return {
        FALLBACK: fidelity(weights, scratch, code, Kind.Q8_0, Kind.Q4_0),
        "random Qwen2": fidelity(random_qwen2(scratch / "qwen2"), scratch, noise, Kind.Q8_0),
    }


def in_own_process(part: str, scratch: str, repeats: int) -> object:
    """Each runtime brings its own thread pool, and they disturb one another."""
    command = [sys.executable, __file__, "--repeats", str(repeats), "--part", part, scratch]
    subprocess.run(command, stdout=sys.stderr, check=True)
    return json.loads(Path(scratch, "result.json").read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--part", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.part:
        result = measure(args.part[0], Path(args.part[1]), args.repeats)
        Path(args.part[1], "result.json").write_text(json.dumps(result))
        return
    processor = Path("/proc/cpuinfo").read_text().partition("model name\t: ")[2].partition("\n")[0]
    with tempfile.TemporaryDirectory() as scratch:
        report = {
            "model": FALLBACK,
            "machine": f"{THREADS} cores, {processor}, Python {platform.python_version()}",
            "versions": {package: version(package) for package in PACKAGES},
            "speed": {name: in_own_process(name, scratch, args.repeats) for name in ARMS},
            "fidelity": in_own_process("fidelity", scratch, args.repeats),
        }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
