"""The embedded runtime, with a real model."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from optimizer.errors import BadInput, Unavailable
from optimizer.model.choose import embedded_installed, open_model
from optimizer.model.embedded.model import DEFAULT, FALLBACK
from optimizer.model.types import Message, OutOfTime, PromptTooLong, Request

pytestmark = pytest.mark.skipif(
    not embedded_installed(), reason="needs the embedded runtime: pip install '.[local]'"
)

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
ADD = Request(
    (Message("user", "Write a Python function that adds two numbers."),),
    max_tokens=60,
    temperature=0,
    seed=0,
    prefill="```python\ndef add(a, b):",
    stop=("\n\n", "\n```"),
)
STORY = Request((Message("user", "Tell a very long story."),), 12, temperature=1.0, seed=1)


def ignore(_):
    pass


@pytest.fixture(scope="module")
def weights():
    from optimizer.model.embedded.download import download

    try:
        return download(TINY, ignore)
    except Unavailable as error:
        pytest.skip(f"needs a download: {error.message}")


@pytest.fixture(scope="module")
def model(weights):
    return open_model(f"hf:{TINY}", None, ignore)


@pytest.fixture
def folder(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("OPTIMIZE_CACHE_DIR", str(tmp_path / "cache"))
    return shutil.copytree(weights, tmp_path / "weights")


@pytest.fixture
def refusing_hub(tmp_path, monkeypatch):
    class Refuse(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

    with ThreadingHTTPServer(("127.0.0.1", 0), Refuse) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("OPTIMIZE_CACHE_DIR", str(tmp_path / "cache"))
        yield
        hub.shutdown()


def test_it_writes_working_code_from_the_prefill_to_the_stop(model, capfd):
    [reply] = model.complete([ADD])
    assert reply.text.strip() == "```python\ndef add(a, b):\n    return a + b"
    assert not reply.cut_off
    assert 0 < reply.output_tokens < reply.input_tokens
    assert model.name == TINY
    assert capfd.readouterr() == ("", "")


def test_each_request_of_a_batch_has_its_own_prompt_seed_and_limit(model):
    first, code, second = model.complete([STORY, ADD, replace(STORY, seed=2)])
    assert "return a + b" in code.text
    assert first.text != second.text
    assert (first.cut_off, first.output_tokens) == (True, 12)


def test_a_reply_that_ends_by_itself_is_not_cut_off(model):
    question = (Message("user", "What is the capital of France?"),)
    [reply] = model.complete([Request(question, 200, 0, 0, stop=("Paris",))])
    assert "Paris" in reply.text
    assert not reply.cut_off


@pytest.mark.parametrize(
    ("bad", "failure"),
    [
        (replace(ADD, messages=(Message("user", "word \ud800" * 9000),)), PromptTooLong),
        (replace(ADD, timeout=0), OutOfTime),
        (replace(STORY, messages=(Message("user", "word " * 7000),), timeout=0.1), OutOfTime),
    ],
)
def test_it_goes_on_after_a_request_that_failed(model, bad, failure):
    with pytest.raises(failure):
        model.complete([bad])
    assert "return a + b" in model.complete([ADD])[0].text


def test_it_goes_on_after_an_interrupt(weights):
    interrupts = [KeyboardInterrupt()]

    def interrupt(progress):
        if progress.kind == "tokens" and interrupts:
            raise interrupts.pop()

    model = open_model(f"hf:{TINY}", None, interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.complete([STORY])
    assert "return a + b" in model.complete([ADD])[0].text


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_worker_does_not_outlive_a_killed_parent(weights):
    import select

    script = (
        "from optimizer.model.choose import open_model\n"
        f"model = open_model('hf:{TINY}', None, id)\n"
        "model.prepare(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        parent.stdout.readline()
        with open(f"/proc/{parent.pid}/task/{parent.pid}/children") as children:
            worker = os.pidfd_open(int(children.read()))
        parent.send_signal(signal.SIGKILL)
    assert select.select([worker], [], [], 60)[0] == [worker]
    os.close(worker)


def test_a_folder_of_weights_is_converted_once(folder, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit('the project was imported')")
    monkeypatch.chdir(tmp_path)
    first, second = [], []
    assert "return a + b" in open_model("weights", None, first.append).complete([ADD])[0].text
    open_model("weights", None, second.append).prepare()
    assert any("converting" in progress.text for progress in first)
    assert not any("converting" in progress.text for progress in second)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "gpt2"}, "converts llama and qwen2"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "RoPE scaling"),
        ({"quantization_config": {"bits": 4}}, "already quantised"),
    ],
)
def test_a_model_that_would_convert_wrongly_is_turned_down(folder, change, message):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(BadInput, match=message):
        open_model(str(folder), None, ignore).prepare()


def test_truncated_weights_are_bad_input(folder):
    os.truncate(folder / "model.safetensors", 100_000)
    with pytest.raises(BadInput, match="damaged or incomplete"):
        open_model(str(folder), None, ignore).prepare()


def test_when_the_hub_refuses_the_default_the_fallback_is_tried(refusing_hub):
    progress = []
    with pytest.raises(Unavailable, match=f"refused {FALLBACK}"):
        open_model(None, None, progress.append).prepare()
    [notice] = progress
    assert notice.text == f"Hugging Face refused {DEFAULT} (HTTP 403). Using {FALLBACK} instead."


def test_a_named_model_has_no_fallback(refusing_hub):
    with pytest.raises(Unavailable, match="refused owner/name"):
        open_model("hf:owner/name", None, ignore).prepare()


def test_a_prefill_does_not_split_a_colon_from_its_line_break(folder):
    from tokenizers import Tokenizer

    from optimizer.model.embedded.chat import Chat

    assert Chat(folder).whole_tokens("def f():") == "def f():"
    like_qwen = Tokenizer.from_file(str(folder / "tokenizer.json"))
    like_qwen.add_tokens(["():\n"])
    like_qwen.save(str(folder / "tokenizer.json"))
    assert Chat(folder).whole_tokens("def f():") == "def f():\n"


def test_the_runtime_loads_no_telemetry():
    script = (
        "import sys, optimizer.model.embedded.runtime\n"
        "print([m for m in sys.modules if 'telem' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
