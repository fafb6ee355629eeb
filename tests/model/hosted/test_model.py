"""Provider faults, through real litellm against a server on loopback."""

import signal
import socket
import subprocess
import sys
import threading
from email.utils import formatdate

import pytest

from optimizer.errors import BadInput, Unavailable
from optimizer.model.choose import open_model
from optimizer.model.hosted import model as hosted
from optimizer.model.text import MAX_REPLY_CHARS
from optimizer.model.types import OutOfTime, PromptTooLong
from tests.model.hosted.asking import KEY, asking
from tests.scripted_server import Answer, Fault, Raw, Stall, prompt_of


@pytest.fixture
def progress():
    return []


@pytest.fixture
def model(model_server, progress):
    return open_model("openai/scripted", model_server.url, progress.append)


@pytest.fixture
def ollama(model_server, progress):
    return open_model("ollama_chat/scripted", model_server.root, progress.append)


def test_a_server_that_wants_no_key_needs_none(model, model_server):
    model_server.replies = [Answer("x" * 40, prompt_tokens=12)]
    [reply] = model.complete([asking(prefill="```python\n", stop=("```",))])
    assert (reply.text, reply.cut_off, reply.cost_usd) == ("x" * 40, False, None)
    assert (reply.input_tokens, reply.output_tokens) == (12, 10)
    assert model_server.requests == [
        {
            "model": "scripted",
            "messages": [{"role": "user", "content": "Make it faster."}],
            "max_tokens": 100,
            "temperature": 0.5,
            "seed": 7,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
    ]


def test_a_name_with_no_provider_is_one_on_the_openai_compatible_server(model_server):
    model_server.replies = ["ok"]
    open_model("Qwen/coder", model_server.url, print).complete([asking()])
    assert model_server.requests[0]["model"] == "Qwen/coder"


def test_a_known_model_has_its_window_and_its_price(model_server):
    model_server.replies = ["a reply"]
    model = open_model("gpt-4o", model_server.url, print)
    [reply] = model.complete([asking()])
    assert model.context_tokens == 128_000
    assert 0 < reply.cost_usd < 0.001


def test_requests_are_sent_together_and_answered_in_order(model, model_server):
    all_arrived = threading.Barrier(3, timeout=30)

    def echo(request):
        all_arrived.wait()
        return prompt_of(request)

    model_server.replies = echo
    assert [reply.text for reply in model.complete([*map(asking, "abc")])] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("retry_after", "pause"), [("0.3", "0.3 s"), (formatdate(0, usegmt=True), "0.0 s")]
)
def test_a_rate_limit_is_waited_out(model, model_server, progress, retry_after, pause):
    model_server.replies = [Fault(429, "slow down", {"Retry-After": retry_after}), "ok"]
    assert model.complete([asking()])[0].text == "ok"
    assert f"Trying again in {pause}" in progress[0].text


def test_a_pause_beyond_the_deadline_is_not_begun(model, model_server):
    model_server.replies = [Fault(429, headers={"Retry-After": "100"})]
    with pytest.raises(OutOfTime, match="scripted fault"):
        model.complete([asking(timeout=60)])


@pytest.mark.parametrize(
    "fault",
    [
        Fault(429, "come back tomorrow", {"Retry-After": "86400"}),
        Fault(429, "You exceeded your current quota"),
        Fault(404, "no such model"),
        Fault(400, "bad request"),
    ],
)
def test_what_waiting_cannot_mend_is_not_retried(model, model_server, fault):
    model_server.replies = [fault, "ok"]
    with pytest.raises(Unavailable, match=fault.message):
        model.complete([asking()])
    assert len(model_server.requests) == 1


@pytest.mark.parametrize(
    "fault", [Fault(500), Fault(502), Fault(503), Raw(b"<html>"), Raw(b'{"choices": []}')]
)
def test_a_passing_fault_is_retried_in_silence(model, model_server, capfd, fault):
    model_server.replies = [fault, "ok"]
    assert model.complete([asking()])[0].text == "ok"
    assert capfd.readouterr() == ("", "")


def test_a_lasting_fault_ends_the_tries(model, model_server):
    model_server.replies = lambda _: Fault(503, "overloaded")
    with pytest.raises(Unavailable, match=r"keeps failing.*overloaded"):
        model.complete([asking()])
    assert len(model_server.requests) == 3


def test_a_stall_is_retried(model, model_server, monkeypatch):
    monkeypatch.setattr(hosted, "STALL_SECONDS", 1.0)
    model_server.replies = [Stall(), "ok", "ok"]
    assert model.complete([asking()])[0].text == "ok"


@pytest.mark.parametrize("timeout", [0.0, 0.3])
def test_a_stall_ends_at_the_deadline(model, model_server, timeout):
    model_server.replies = [Stall()]
    with pytest.raises(OutOfTime):
        model.complete([asking(timeout=timeout)])


def test_one_failure_loses_no_finished_reply(model, model_server, progress):
    model_server.replies = lambda request: Stall() if prompt_of(request) == "a" else "done"
    failed, finished = model.complete([asking("a", timeout=0.3), asking("b")])
    assert (failed.text, failed.cut_off, finished.text) == ("", True, "done")
    assert "1 of 2 requests failed" in progress[-1].text


@pytest.mark.parametrize(
    ("answer", "text", "cut_off"),
    [
        (Answer("def f(", "length"), "def f(", True),
        (Answer(None), "", False),
        (Answer(""), "", False),
        (Answer("<think>\nhm\n</think>\n\ncode"), "code", False),
        (Answer("hm\n</think>\ncode"), "code", False),
        (Answer("<think>```python\nhalf a thought", "length"), "", True),
        (Answer("tag = '<think></think>'"), "tag = '<think></think>'", False),
        (Answer("```\ns = '''\n</think>'''\n```"), "```\ns = '''\n</think>'''\n```", False),
        (Answer("s = '\ud800'"), r"s = '\ud800'", False),
        pytest.param(Answer("x" * 2_000_000), "x" * MAX_REPLY_CHARS, True, id="huge"),
    ],
)
def test_odd_replies(model, model_server, answer, text, cut_off):
    model_server.replies = [answer]
    [reply] = model.complete([asking()])
    assert (reply.text.strip(), reply.cut_off) == (text, cut_off)


def test_a_lone_surrogate_in_a_prompt_is_sent_as_its_escape(model, model_server):
    model_server.replies = ["ok"]
    assert model.complete([asking("f('\ud800')")])[0].text == "ok"
    assert model_server.prompts == [r"f('\ud800')"]


def test_a_model_seen_to_think_gets_room_for_it(model, model_server):
    model_server.replies = [Answer("<think>hm", "length"), "code"]
    model.complete([asking()])
    model.complete([asking()])
    limits = [request["max_tokens"] for request in model_server.requests]
    assert limits == [100, 100 + hosted.THINKING_TOKENS]


def test_refused_parameters_are_dropped_for_good(model, model_server):
    def reasoning_model(request):
        if "temperature" in request:
            return Fault(400, "Unsupported value: 'temperature' does not support 0.5.")
        if "max_tokens" in request:
            return Fault(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        return "ok"

    model_server.replies = reasoning_model
    assert [model.complete([asking()])[0].text for _ in range(2)] == ["ok", "ok"]
    assert len(model_server.requests) == 4
    assert model_server.requests[-1]["max_completion_tokens"] == 100


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "This model's maximum context length is 4096 tokens. Lower max_tokens."),
        Fault(400, "the request exceeds the available context size"),
        Fault(413, "too large"),
    ],
)
def test_too_long_a_prompt_is_told_apart(model, model_server, fault):
    model_server.replies = lambda _: fault
    with pytest.raises(PromptTooLong):
        model.complete([asking()])


def test_a_wrong_key_is_reported_and_never_shown(model, model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model_server.replies = [Fault(401, f"Incorrect API key provided: {KEY}")]
    with pytest.raises(Unavailable, match="missing or was refused") as caught:
        model.complete([asking()])
    assert model_server.keys == [f"Bearer {KEY}"]
    assert KEY not in caught.value.message
    assert "OPENAI_API_KEY" in caught.value.hint


def test_a_notice_shows_no_key(model, model_server, monkeypatch, progress):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model_server.replies = [Fault(500, f"lost {KEY}"), "ok"]
    model.complete([asking()])
    assert "lost [hidden]" in progress[0].text


def test_a_missing_key_is_found_before_any_call():
    with pytest.raises(Unavailable, match="needs a key"):
        open_model("gpt-4o", None, print).prepare()


def test_another_providers_missing_key_is_named(model_server):
    with pytest.raises(Unavailable) as caught:
        open_model("anthropic/claude", model_server.root, print).complete([asking()])
    assert "ANTHROPIC_API_KEY" in caught.value.hint


@pytest.mark.parametrize("name", ["openai/scripted", "ollama_chat/scripted"])
def test_an_unreachable_server_is_named_without_its_password(name, progress):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        model = open_model(name, f"http://me:{KEY}@{address}", progress.append)
        with pytest.raises(Unavailable, match=f"Could not reach .*{address}") as caught:
            model.complete([asking()])
    assert KEY not in f"{caught.value.message} {progress}"


def test_an_unknown_provider_is_bad_input():
    with pytest.raises(BadInput, match="no provider"):
        open_model("nonesuch/model", None, print).prepare()


def test_ollama_is_told_the_window(ollama, model_server):
    model_server.replies = [Answer("ok", "length")]
    [reply] = ollama.complete([asking()])
    assert (reply.text, reply.cut_off) == ("ok", True)
    assert model_server.requests[0]["options"]["num_ctx"] == ollama.context_tokens


def test_ollama_is_not_sent_what_it_would_cut(ollama, model_server):
    with pytest.raises(PromptTooLong):
        ollama.complete([asking("word " * ollama.context_tokens)])
    assert model_server.requests == []


def test_ollamas_silent_cut_is_noticed(ollama, model_server):
    model_server.replies = [Answer("an answer to half the question", prompt_tokens=2048)]
    with pytest.raises(PromptTooLong, match="2048"):
        ollama.complete([asking("word " * 6000)])
    assert ollama.context_tokens < 4096


def test_ctrl_c_does_not_wait_for_a_stalled_server(model_server):
    script = (
        "from optimizer.model.choose import open_model\n"
        "from optimizer.model.types import Message, Request\n"
        f"model = open_model('openai/x', {model_server.url!r}, print)\n"
        "model.complete([Request((Message('user', 'hi'),), 9, 0, 0)])"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as process:

        def interrupt(_):
            process.send_signal(signal.SIGINT)
            return Stall()

        model_server.replies = interrupt
        assert process.wait(timeout=120) == -signal.SIGINT


def test_a_server_that_counts_no_tokens_still_answers(model, model_server):
    model_server.replies = [Raw(b'{"choices": [{"message": {"content": "ok"}}]}')]
    [reply] = model.complete([asking()])
    assert (reply.text, reply.input_tokens) == ("ok", 0)
