"""What is particular to a provider, each in its own protocol."""

import json
import threading
import time

import pytest

from optimizer.errors import Unavailable
from optimizer.model.choose import open_model
from optimizer.model.hosted import model as hosted
from optimizer.model.hosted.limits import MAX_THINKING_TOKENS, THINKING_TOKENS
from optimizer.model.types import OutOfTime, PromptTooLong
from tests.model.hosted.asking import KEY, asking
from tests.scripted_server import Answer, Fault, Raw, events, prompt_of

GEMINI = "gemini/gemini-2.5-flash"
CLAUDE = "anthropic/claude-sonnet-4-5"


@pytest.fixture
def notices():
    return []


@pytest.fixture
def connect(model_server, strays, notices, monkeypatch):
    for provider in ("ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)
    yield lambda name: open_model(name, model_server.root, notices.append)
    assert strays == [], "only the named server may be contacted"


def as_json(body, status=200):
    return Raw(json.dumps(body, indent=2).encode(), status)


def chunk(text, finish_reason=None):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "model": "m", "choices": [choice]}


def claude_says(text, stop_reason="end_turn"):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def gemini_says(text, reason="STOP"):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": reason}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def gemini_quota(period):
    violation = {"quotaId": f"GenerateRequests{period}PerProjectPerModel-FreeTier"}
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.2s"},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return as_json({"error": error}, 429)


@pytest.mark.parametrize(
    ("name", "stream", "cut_off"),
    [
        (CLAUDE, claude_says("ok"), False),
        (CLAUDE, claude_says("ok", "max_tokens"), True),
        (GEMINI, gemini_says("ok"), False),
        (GEMINI, gemini_says("ok", "MAX_TOKENS"), True),
    ],
)
def test_a_stream_gives_its_text_tokens_and_price(connect, model_server, name, stream, cut_off):
    model_server.replies = [events(stream)]
    [reply] = connect(name).complete([asking()])
    assert (reply.text, reply.cut_off) == ("ok", cut_off)
    assert (reply.input_tokens, reply.output_tokens) == (10, 5)
    assert 0 < reply.cost_usd < 0.001


@pytest.mark.parametrize("name", ["openai/meta-llama/llama-3-8b", "ollama_chat/llama-3-tuned"])
def test_no_tokenizer_is_fetched_and_no_other_server_asked(connect, model_server, name):
    uncounted = events([chunk("ok", "stop")])
    model_server.replies = [uncounted if name.startswith("openai") else "ok"]
    assert connect(name).complete([asking()])[0].text == "ok"


@pytest.mark.parametrize("first", [Answer("", "length"), Answer("code", reasoning_tokens=50)])
def test_hidden_reasoning_gets_room_that_grows_as_it_runs_out(connect, model_server, first):
    model_server.replies = [first, *[Answer("", "length")] * 4]
    model = connect("openai/reasoner")
    for _ in range(5):
        model.complete([asking()])
    rooms = [request["max_tokens"] - 100 for request in model_server.requests]
    assert rooms == [0, THINKING_TOKENS, 2 * THINKING_TOKENS, *[MAX_THINKING_TOKENS] * 2]


@pytest.mark.parametrize("chars_per_token", [4, 1])
@pytest.mark.parametrize(
    "refusal",
    [
        "This model's maximum context length is 4096 tokens. However, you requested {total} tokens"
        " ({read} in the messages, {limit} in the completion).",
        "'max_tokens' or 'max_completion_tokens' is too large: {limit}. This model's maximum"
        " context length is 4096 tokens and your request has {read} input tokens.",
        "max_tokens={limit} cannot be greater than max_model_len=max_total_tokens=4096.",
    ],
)
def test_vllm_is_asked_for_no_more_than_its_window(connect, model_server, refusal, chars_per_token):
    def vllm(request):
        read, limit = len(prompt_of(request)) // chars_per_token, request["max_tokens"]
        if read + limit > 4096:
            return Fault(400, refusal.format(read=read, limit=limit, total=read + limit))
        return "ok"

    model_server.replies = vllm
    model = connect("hosted_vllm/coder")
    assert model.complete([asking("x" * 2480, max_tokens=4200)])[0].text == "ok"
    assert model.context_tokens == 4096
    with pytest.raises(PromptTooLong):
        model.complete([asking("x" * 4000 * chars_per_token, max_tokens=4200)])


def test_room_to_think_is_cut_to_what_the_server_allows(connect, model_server):
    def capped(request):
        if (limit := request["max_tokens"]) > 16_384:
            most = "This model supports at most 16384 completion tokens"
            return Fault(400, f"max_tokens is too large: {limit}. {most}.")
        return Answer("ok", reasoning_tokens=9)

    model_server.replies = capped
    model = connect("openai/thinker")
    for _ in range(2):
        assert model.complete([asking("x", max_tokens=4200)])[0].text == "ok"
    assert model_server.requests[-1]["max_tokens"] == 16_384


def test_ollamas_window_holds_the_prompt_the_thinking_and_the_reply(connect, model_server):
    model_server.replies = lambda _: Answer("", "length", reasoning_tokens=9)
    model = connect("ollama_chat/thinker")
    for _ in range(3):
        model.complete([asking("x" * 30_000, max_tokens=4200)])
    sent = [request["options"] for request in model_server.requests]
    assert all(10_000 + each["num_predict"] <= each["num_ctx"] for each in sent)
    assert sent[1]["num_predict"] == 4200 + THINKING_TOKENS


def ollama_line(text, done=False):
    line = {"model": "m", "message": {"role": "assistant", "content": text}, "done": done}
    return json.dumps(line).encode() + b"\n"


@pytest.mark.parametrize("name", ["ollama_chat/slow", "openai/slow"])
def test_a_reply_may_take_longer_than_a_stall(connect, model_server, monkeypatch, name):
    monkeypatch.setattr(hosted, "STALL_SECONDS", 1.0)
    monkeypatch.setattr(hosted, "LONG_STALL_SECONDS", 1.0)

    def slowly():
        for number in range(12):
            time.sleep(0.1)
            yield f"{number} ", number == 11

    def server(request):
        assert request["stream"]
        if name.startswith("ollama"):
            return Raw(ollama_line(text, done) for text, done in slowly())
        return events(chunk(text, "stop" if done else None) for text, done in slowly())

    model_server.replies = server
    assert connect(name).complete([asking()])[0].text.split() == [*map(str, range(12))]


def test_an_endless_stream_is_closed_at_the_deadline(connect, model_server):
    closed = threading.Event()

    def endless():
        try:
            while not model_server.closing.wait(0.01):
                yield chunk(str(time.monotonic()))
        finally:
            closed.set()

    model_server.replies = lambda _: events(endless())
    model = connect("openai/endless")
    model.prepare()
    with pytest.raises(OutOfTime):
        model.complete([asking(timeout=1.5)])
    assert not model_server.requests or closed.wait(60)


@pytest.mark.parametrize(
    ("name", "broken", "whole"),
    [
        ("openai/m", events([chunk("half")]), "ok"),
        ("ollama_chat/m", Raw(ollama_line("half")), "ok"),
        (CLAUDE, events(claude_says("half")[:3]), events(claude_says("ok"))),
    ],
)
def test_a_stream_that_breaks_off_is_tried_again(connect, model_server, name, broken, whole):
    model_server.replies = [broken, whole]
    assert connect(name).complete([asking()])[0].text == "ok"


def test_a_server_may_answer_in_one_piece(connect, model_server):
    choice = {"message": {"content": "ok"}, "finish_reason": "length"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    model_server.replies = [as_json({"choices": [choice], "usage": usage})]
    [reply] = connect("openai/gpt-4o").complete([asking()])
    assert (reply.text, reply.cut_off, reply.output_tokens) == ("ok", True, 5)
    assert 0 < reply.cost_usd < 0.001


def test_a_proxy_that_cannot_stream_is_asked_without(connect, model_server):
    message = claude_says("")[0]["message"] | {"model": "m", "stop_reason": "end_turn"}
    model_server.replies = lambda _: as_json(
        message | {"content": [{"type": "text", "text": "ok"}]}
    )
    assert connect(CLAUDE).complete([asking()])[0].text == "ok"


@pytest.mark.parametrize("streams", [True, False])
def test_both_message_items_of_a_reply_are_kept(connect, model_server, streams):
    texts = {"commentary": "I will use a set.", "final_answer": "```python\npass\n```"}
    items = [
        {"type": "message", "id": phase, "role": "assistant", "status": "completed", "phase": phase}
        | {"content": [{"type": "output_text", "text": text, "annotations": []}]}
        for phase, text in texts.items()
    ]
    response = {"id": "r", "object": "response", "created_at": 0, "model": "gpt-5", "output": items}
    response |= {"status": "completed"}
    response["usage"] = {"input_tokens": 3, "output_tokens": 5, "total_tokens": 8}

    def stream():
        for number, item in enumerate(items):
            place = {"output_index": number, "item_id": item["id"], "content_index": 0}
            yield place | {"type": "response.output_item.added", "item": item | {"content": []}}
            yield place | {"type": "response.output_text.delta", "delta": texts[item["phase"]]}
            yield place | {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": response}

    def server(request):
        if not request.get("stream"):
            return as_json(response)
        return events(stream()) if streams else Fault(400, "You must be verified to stream this.")

    model_server.replies = server
    [reply] = connect("openai/responses/gpt-5").complete([asking()])
    assert reply.text == "\n\n".join(texts.values())


def test_geminis_limit_for_a_minute_is_waited_out(connect, model_server, notices):
    model_server.replies = [gemini_quota("PerMinute"), events(gemini_says("ok"))]
    assert connect(GEMINI).complete([asking()])[0].text == "ok"
    assert notices[0].text.endswith("billing details. Trying again in 0.2 s.")


def test_geminis_limit_for_a_day_fails_at_once_in_its_words(connect, model_server):
    model_server.replies = lambda _: gemini_quota("PerDay")
    with pytest.raises(Unavailable, match=r"request: You exceeded your current quota.*details\.$"):
        connect(GEMINI).complete([asking()])
    assert len(model_server.requests) == 1


def test_bedrocks_hint_names_the_variables_of_aws(connect, model_server, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")
    for variable in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(variable, KEY)
    message = "The security token included in the request is invalid."
    model_server.replies = [as_json({"message": message}, 403)]
    with pytest.raises(Unavailable, match=f"refused: {message}") as caught:
        connect("bedrock/anthropic.claude-3-5-sonnet-20240620-v1:0").complete([asking()])
    assert "AWS_ACCESS_KEY_ID" in caught.value.hint
