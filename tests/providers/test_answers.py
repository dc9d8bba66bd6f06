"""Reading responses of every API, whole, streamed and cut off."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import provider, provider_apis
from wellworn.messages.model import Assistant
from wellworn.providers.anthropic import AnthropicMessages
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.codec import TokenUsage
from wellworn.providers.gemini import GeminiContent
from wellworn.providers.responses import Responses

CHAT, RESPONSES, ANTHROPIC, GEMINI = ChatCompletions(), Responses(), AnthropicMessages(), GeminiContent()
CALLS = [("weigh", {"crate": "é"}), ("weigh", {"crate": "2"})]
REPLY = {
    "role": "assistant",
    "content": "你\u2028好",
    "tool_calls": [
        {"id": f"c{at}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for at, (name, arguments) in enumerate(CALLS)
    ],
}


def body(answer):
    return json.dumps(answer).encode() if isinstance(answer, dict) else b"".join(answer[0])


def of(api, path="", **request):
    return body(api(path, {"input": "", "messages": [], "contents": []} | request, REPLY, {}))


CACHED = TokenUsage(31, 7, 20, 5)
BODIES = {
    "chat": (CHAT, body(provider.completion(REPLY)), TokenUsage(31, 7)),
    "chat stream": (CHAT, b"".join(provider.events(REPLY, usage=True)), TokenUsage(31, 7)),
    "responses": (RESPONSES, of(provider_apis.responses), CACHED),
    "responses stream": (RESPONSES, of(provider_apis.responses, stream=True), CACHED),
    "anthropic": (ANTHROPIC, of(provider_apis.anthropic, thinking={"type": "enabled"}), CACHED),
    "anthropic stream": (ANTHROPIC, of(provider_apis.anthropic, stream=True, thinking={"type": "enabled"}), CACHED),
    "gemini": (GEMINI, of(provider_apis.gemini, ":generateContent"), TokenUsage(31, 7, 20)),
    "gemini stream": (GEMINI, of(provider_apis.gemini, "?alt=sse"), TokenUsage(31, 7, 20)),
    "gemini array": (GEMINI, of(provider_apis.gemini), TokenUsage(31, 7, 20)),
}
EVERY = pytest.mark.parametrize(("codec", "content", "usage"), BODIES.values(), ids=BODIES)


def made(answer):
    return [(call.name, call.arguments) for call in answer.turn.calls]


def chat_stream(*pieces, finish="tool_calls"):
    choices = [*({"delta": {"tool_calls": [piece]}} for piece in pieces), {"delta": {}, "finish_reason": finish}]
    return body(provider_apis.sse([{"choices": [choice]} for choice in choices], named=False))


@EVERY
def test_reads_the_turn_the_model_and_the_usage(codec, content, usage):
    answer = codec.read_answer("text/plain", content)
    assert (answer.turn.text, made(answer), answer.turn.served) == (REPLY["content"], CALLS, False)
    assert (answer.model, answer.usage, answer.complete) == ("stand-in", usage, True)


@EVERY
def test_a_body_cut_anywhere_is_incomplete_or_holds_the_whole_turn(codec, content, usage):
    whole = codec.read_answer("", content).turn
    answers = [codec.read_answer("", content[:end]) for end in range(0, len(content), 1 + len(content) // 700)]
    assert all(answer.turn == whole for answer in answers if answer.complete)
    assert not any(answer.complete for answer in answers[: len(answers) // 2])


@EVERY
def test_a_turn_stopped_by_the_token_limit_is_incomplete(codec, content, usage):
    stops = {b'": "tool_calls"': b'": "length"', b'"completed"': b'"incomplete"', b'"STOP"': b'"MAX_TOKENS"'}
    for ended, stopped in (stops | {b'reason": "tool_use"': b'reason": "max_tokens"'}).items():
        content = content.replace(ended, stopped)
    answer = codec.read_answer("", content)
    assert (answer.complete, answer.usage) == (False, usage)


@pytest.mark.parametrize("codec", [CHAT, RESPONSES, ANTHROPIC, GEMINI], ids=lambda codec: codec.name)
@pytest.mark.parametrize(
    "content", [b"", b"<html>", b'{"error": {"message": "No."}}', b"[" * 9999, b"data: 7\n\n"], ids=range(5)
)
def test_what_is_no_answer_is_read_as_none(codec, content):
    answer = codec.read_answer("application/json", content)
    assert (answer.turn, answer.complete) == (Assistant(), False)


def mutated(value, draw):
    """The value with one part, at any depth, replaced."""
    if isinstance(value, dict | list) and value and draw(st.integers(0, 7)):
        key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value[key] = mutated(value[key], draw)
        return value
    return draw(st.sampled_from([None, True, -1, 1.5, "", "x", [], [[]], [{}], {}, {"type": []}]))


@EVERY
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(data=st.data())
def test_no_wrong_shape_raises(codec, content, usage, data):
    if content[:1] in b"{[":
        content = json.dumps(mutated(json.loads(content), data.draw)).encode()
    else:
        events = [json.loads(line[5:]) for line in content.splitlines() if line.startswith(b"data: {")]
        at = data.draw(st.integers(0, len(events) - 1))
        events[at] = mutated(events[at], data.draw)
        content = body(provider_apis.sse(events, named=False))
    assert isinstance(codec.read_answer("", content).turn.text, str)


def piece(arguments, name=None, **head):
    return head | {"function": {"name": name, "arguments": arguments}}


ONE, TWO = '{"crate":"é"}', '{"crate":"2"}'
STREAMS = {
    "both at index 0": [
        piece("", "weigh", index=0, id="a"),
        piece(ONE, index=0),
        piece("", "weigh", index=0, id="b"),
        piece(TWO, index=0),
    ],
    "no index": [piece(ONE, "weigh", id="a"), piece(TWO, "weigh", id="b")],
    "no ids": [piece(ONE, "weigh", index=0), piece(TWO, "weigh", index=0)],
    "interleaved": [
        piece("{", "weigh", index=0, id="a"),
        piece(TWO, "weigh", index=1, id="b"),
        piece(ONE[1:], index=0),
    ],
    "interleaved by id": [
        piece("{", "weigh", index=0, id="a"),
        piece(TWO, "weigh", index=0, id="b"),
        piece(ONE[1:], index=0, id="a"),
    ],
    "id and name repeated": [
        piece("{", "weigh", index=0, id="a"),
        piece(ONE[1:], "weigh", index=0, id="a"),
        piece(TWO, "weigh", index=1, id="b"),
    ],
}


@pytest.mark.parametrize("pieces", STREAMS.values(), ids=STREAMS)
def test_parallel_calls_are_told_apart_however_a_server_numbers_them(pieces):
    answer = CHAT.read_answer("text/event-stream", chat_stream(*pieces))
    assert (made(answer), len({call.id for call in answer.turn.calls})) == (CALLS, 2)


def test_an_error_in_the_middle_of_a_stream_leaves_it_incomplete():
    content = chat_stream(piece(ONE, "weigh", id="a")) + b'data: {"error": {"message": "Overloaded"}}\n\n'
    assert not CHAT.read_answer("text/event-stream", content).complete


def test_comments_a_byte_order_mark_and_data_on_several_lines_are_read():
    content = b'\xef\xbb\xbf: busy\n\ndata:{"choices": [{"delta":\rdata: {"content": "Hi"}, "finish_reason": "stop"}]}'
    answer = CHAT.read_answer("text/event-stream", content)
    assert (answer.turn, answer.complete) == (Assistant("Hi"), True)
