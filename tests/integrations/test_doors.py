"""The real SDK through both doors, `wrap` and the proxy, which must behave alike."""

import asyncio
import gzip
import json
import threading

import openai
import pytest
from pydantic import BaseModel

from tests.support.provider import MODEL_TEXT, USAGE, completion, events
from tests.support.serving import KNOWN, NOVEL, SERVED, asking, eventually, proxy
from wellworn.integrations.wrap import wrap
from wellworn.serving.loop import shared_loop

LOOK_UP = [("get_parcel", {"parcel_id": "P17"})]
EITHER = pytest.mark.parametrize("served", [True, False], ids=["served", "forwarded"])


@pytest.fixture(scope="module", params=["wrap", "proxy"])
def connect(request, running_provider, live_home):
    options = {"api_key": "key", "max_retries": 0, "timeout": 20}
    if request.param == "wrap":
        yield lambda kind: wrap(kind(base_url=running_provider.url, **options), home=live_home)
    else:
        with proxy(shared_loop(live_home), running_provider.url) as port:
            yield lambda kind: kind(base_url=f"http://127.0.0.1:{port}/v1", **options)


@pytest.fixture(scope="module")
def chat(connect):
    with connect(openai.OpenAI) as client:
        yield client.chat.completions


def calls_of(message):
    return [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or ()]


def check(served, message, provider):
    assert (message.content, calls_of(message)) == ((None, LOOK_UP) if served else (MODEL_TEXT, []))
    assert len(provider.received) == (0 if served else 1)


@EITHER
@pytest.mark.parametrize("stream", [False, True])
def test_a_sync_call(chat, provider, served, stream):
    request = KNOWN if served else NOVEL
    if stream:
        with chat.stream(**request) as chunks:
            answer = chunks.get_final_completion()
    else:
        answer = chat.create(**request)
    check(served, answer.choices[0].message, provider)


@EITHER
@pytest.mark.parametrize("way", ["create", "stream", "parse", "raw", "streaming response"])
def test_an_async_call(connect, provider, served, way):
    async def call(request):
        async with connect(openai.AsyncOpenAI) as client:
            chat = client.chat.completions
            if way == "stream":
                async with chat.stream(**request) as chunks:
                    return await chunks.get_final_completion()
            if way == "streaming response":
                async with chat.with_streaming_response.create(**request) as response:
                    return await response.parse()
            if way == "raw":
                return (await chat.with_raw_response.create(**request)).parse()
            return await getattr(chat, way)(**request)

    check(served, asyncio.run(call(KNOWN if served else NOVEL)).choices[0].message, provider)


@EITHER
def test_a_raw_response_says_what_happened(chat, provider, served):
    raw = chat.with_raw_response.create(**(KNOWN if served else NOVEL))
    assert raw.headers["X-Wellworn"] == (SERVED if served else "forwarded; reason=no routine fits")
    assert raw.elapsed.total_seconds() > 0
    check(served, raw.parse().choices[0].message, provider)


@EITHER
def test_a_streaming_response_gives_its_lines(chat, provider, served):
    with chat.with_streaming_response.create(**(KNOWN if served else NOVEL), stream=True) as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        assert [line for line in response.iter_lines() if line][-1] == "data: [DONE]"


@EITHER
def test_parse_reads_the_answer(chat, provider, served):
    message = chat.parse(**(KNOWN if served else NOVEL)).choices[0].message
    check(served, message, provider)
    assert not served or message.tool_calls[0].function.parsed_arguments == {"parcel_id": "P17"}


def test_parse_with_a_response_format_is_served_a_call_and_gets_its_reply_from_the_model(chat, provider):
    class Place(BaseModel):
        city: str

    provider.reply = {"role": "assistant", "content": '{"city": "Oslo"}'}
    called = chat.parse(**KNOWN, response_format=Place).choices[0].message
    result = {"role": "tool", "tool_call_id": called.tool_calls[0].id, "content": '{"city": "Bergen"}'}
    asked = KNOWN | {"messages": [*KNOWN["messages"], called, result]}
    assert chat.parse(**asked, response_format=Place).choices[0].message.parsed == Place(city="Oslo")
    assert len(provider.received) == 1


@EITHER
def test_a_stream_ends_with_its_usage(chat, provider, served):
    with chat.create(**(KNOWN if served else NOVEL), stream=True, stream_options={"include_usage": True}) as stream:
        *_, last = stream
    assert last.choices == []
    assert last.usage.total_tokens == 0 if served else last.usage.to_dict() == USAGE


def test_the_provider_accepts_a_history_with_served_turns(chat, provider):
    messages = list(KNOWN["messages"])
    messages.append(chat.create(**KNOWN).choices[0].message)
    messages.append({"role": "tool", "tool_call_id": messages[-1].tool_calls[0].id, "content": '{"city": "Tromsø"}'})
    messages.append(chat.create(**KNOWN | {"messages": messages}).choices[0].message)
    assert (messages[-1].content, provider.received) == ("It is in Tromsø.", [])
    messages.append({"role": "user", "content": "Is it cold there?"})
    assert chat.create(**KNOWN | {"messages": messages}).choices[0].message.content == MODEL_TEXT


PICTURE = [{"type": "text", "text": "Where is parcel P17?"}, {"type": "image_url", "image_url": {"url": "data:,"}}]


@pytest.mark.parametrize(
    "change",
    [
        {"tool_choice": "none"},
        {"tool_choice": {"type": "function", "function": {"name": "get_depot"}}},
        {"tools": [{"type": "function", "function": {"name": "get_depot"}}]},
        {"n": 2},
        {"max_tokens": 3},
        asking(PICTURE),
    ],
)
def test_a_known_request_that_asks_for_more_is_forwarded(chat, provider, change):
    check(False, chat.create(**KNOWN | change).choices[0].message, provider)


def test_a_history_with_malformed_arguments_is_forwarded_unchanged(chat, provider):
    call = {"id": "c", "type": "function", "function": {"name": "get_parcel", "arguments": '{"a":1}{"a":2}'}}
    earlier = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": "?"}]
    raw = chat.with_raw_response.create(**KNOWN | {"messages": earlier + KNOWN["messages"]})
    assert [received.body for received in provider.received] == [raw.http_request.content]
    assert provider.received[0].headers["Authorization"] == "Bearer key"


def test_a_stream_cut_inside_characters_is_exact_and_not_held_back(chat, provider):
    first_seen, in_time = threading.Event(), []

    def pieces():
        role, first, *rest = events(provider.reply)
        for part in (role + first, b"".join(rest)):
            yield from (part[at : at + 7] for at in range(0, len(part), 7))
            in_time.append(first_seen.wait(5))

    provider.script = lambda handler: handler.send_stream(pieces())
    text = ""
    for chunk in chat.create(**NOVEL, stream=True):
        text += chunk.choices[0].delta.content or ""
        if text:
            first_seen.set()
    assert (text, in_time[0]) == (MODEL_TEXT, True)


def test_closing_a_stream_hangs_up_on_the_provider(chat, provider):
    hung_up = []

    def endless(handler):
        handler.send_head(200, [("Content-Type", "text/event-stream")])
        handler.wfile.write(events(provider.reply)[0])
        hung_up.append(handler.sees_hang_up())

    provider.script = endless
    with chat.create(**NOVEL, stream=True) as stream:
        next(stream)
    eventually(lambda: hung_up)
    assert hung_up == [True]


def test_a_compressed_answer_is_decompressed_once(chat, provider):
    body = gzip.compress(json.dumps(completion(provider.reply)).encode())
    headers = [("Content-Type", "application/json"), ("Content-Encoding", "gzip")]
    provider.script = lambda handler: handler.send_bytes(body, headers=headers)
    check(False, chat.create(**NOVEL).choices[0].message, provider)


@pytest.mark.parametrize("stream", [False, True])
def test_a_providers_error_passes_untouched_and_is_not_retried(chat, provider, stream):
    error = {"message": "Slow down.", "code": "rate_limit_exceeded"}
    provider.script = lambda handler: handler.send_json({"error": error}, 429, [("Retry-After", "7")])
    with pytest.raises(openai.RateLimitError) as raised:
        chat.create(**NOVEL, stream=stream)
    assert (raised.value.body, raised.value.response.headers["Retry-After"]) == (error, "7")
    assert len(provider.received) == 1
