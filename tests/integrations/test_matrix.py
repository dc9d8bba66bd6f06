"""Every API with its real SDK, streamed or not, sync and async, through `wrap` and through the proxy."""

import gzip
import json
import threading

import anthropic
import openai
import pytest
from google import genai

from tests.support.provider import MODEL_TEXT, completion
from tests.support.provider_apis import api_for
from tests.support.provider_sdks import PROMPT, TALKS, ChatTalk
from tests.support.serving import eventually
from wellworn.deciding.decision import Served
from wellworn.messages.model import Assistant, Result, System, User
from wellworn.serving.conversation import conversation

# Google's SDK subclasses an aiohttp session for its async calls.
pytestmark = pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession:DeprecationWarning")

LOOK_UP = ("get_parcel", {"parcel_id": "P17"})
APIS = pytest.mark.parametrize("api", TALKS)
STREAMED = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
ASYNC = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])


def answers(loop, count):
    eventually(lambda: len(loop.observed_calls) >= count)
    assert len(loop.observed_calls) == count
    return [observed.codec.read_answer(observed.content_type, observed.response) for observed in loop.observed_calls]


def calling(*parcels):
    functions = [{"name": "get_parcel", "arguments": json.dumps({"parcel_id": each})} for each in parcels]
    calls = [{"id": f"call_{at}", "type": "function", "function": each} for at, each in enumerate(functions)]
    return {"role": "assistant", "content": None, "tool_calls": calls}


@APIS
@STREAMED
@ASYNC
def test_served_turns_and_then_a_forwarded_one_make_one_conversation(door, provider, loop, api, stream, is_async):
    with TALKS[api](*door, stream=stream, is_async=is_async) as talk:
        assert talk.say("Where is parcel P17?") == ("", [LOOK_UP])
        assert [0 < len(call_id) <= 40 for call_id in talk.call_ids] == [True]
        assert talk.give({"city": "Tromsø"}) == ("It is in Tromsø.", [])
        assert provider.received == []
        assert talk.say("Is it cold there?") == (MODEL_TEXT, [])
    assert len(provider.received) == 1

    recorded = [(answer.turn.text, answer.turn.served, answer.complete) for answer in answers(loop, 3)]
    assert recorded == [("", True, True), ("It is in Tromsø.", True, True), (MODEL_TEXT, False, True)]
    system, asked, called, result, *_, last = loop.observed_calls[-1].call.conversation.messages
    assert (system, asked, last) == (System(PROMPT), User("Where is parcel P17?"), User("Is it cold there?"))
    assert (called.served, result.call_id, json.loads(result.text)) == (True, called.calls[0].id, {"city": "Tromsø"})


@APIS
@STREAMED
def test_the_provider_takes_over_in_the_middle_of_served_calls(door, provider, loop, api, stream):
    class TwoAtOnce:
        def decide(self, conversation, limits, *, deadline):
            return Served("both", "One moment.", (LOOK_UP, ("get_parcel", {"parcel_id": "P18"})))

    loop.decider_for, routines = lambda caller: TwoAtOnce(), loop.decider_for
    with TALKS[api](*door, stream=stream) as talk:
        text, calls = talk.say("Compare my parcels.")
        assert (text, len(calls), len(set(talk.call_ids))) == ("One moment.", 2, 2)
        loop.decider_for = routines
        assert talk.give({}) == (MODEL_TEXT, [])


@APIS
@STREAMED
def test_the_models_calls_are_recorded_as_they_come_back(door, provider, loop, api, stream):
    provider.reply = calling("P1", "P2")
    with TALKS[api](*door, stream=stream) as talk:
        talk.say("Compare my parcels.")
        talk.give({"city": "Bergen"})
    answer = answers(loop, 2)[0]
    assert [call.arguments for call in answer.turn.calls] == [{"parcel_id": "P1"}, {"parcel_id": "P2"}]
    assert (answer.model, answer.usage.input, answer.usage.output) == ("stand-in", 31, 7)
    _, _, turn, *results = loop.observed_calls[1].call.conversation.messages
    assert turn == answer.turn
    assert results == [Result(call.id, '{"city": "Bergen"}') for call in turn.calls]


@APIS
def test_a_stream_in_pieces_of_seven_bytes_is_exact_for_the_client_and_the_record(door, provider, loop, api):
    provider.piece_size = 7
    with TALKS[api](*door, stream=True) as talk:
        assert talk.say("Greet me.") == (MODEL_TEXT, [])
    assert answers(loop, 1)[0].turn == Assistant(MODEL_TEXT)


@ASYNC
def test_a_stream_that_the_provider_breaks_off_is_no_complete_answer(door, provider, loop, is_async):
    def broken(handler):
        handler.send_head(200, [("Content-Type", "text/event-stream"), ("Transfer-Encoding", "chunked")])
        pieces, _ = api_for(handler.path)(handler.path, json.loads(handler.received.body), provider.reply, {})
        piece = b"".join(pieces[:6])
        handler.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        handler.hang_up()

    provider.script = broken
    with (
        TALKS["anthropic"](*door, stream=True, is_async=is_async) as talk,
        pytest.raises(Exception, match=r"(?i)connection"),
    ):
        talk.say("Greet me.")
    (answer,) = answers(loop, 1)
    assert (answer.turn.text, answer.complete) == ("The", False)


def test_a_stream_is_not_held_back_and_closing_it_hangs_up_and_records_a_part(door, provider, loop):
    hung_up = threading.Event()

    def endless(handler):
        handler.send_head(200, [("Content-Type", "text/event-stream")])
        handler.wfile.write(
            api_for(handler.path)(handler.path, {"input": "", "stream": True}, provider.reply, {})[0][0]
        )
        if handler.sees_hang_up():
            hung_up.set()

    provider.script = endless
    with TALKS["responses"](*door) as talk, talk.client.responses.create(model="m", input="Hi", stream=True) as stream:
        assert next(stream).type == "response.created"
    assert hung_up.wait(10)
    assert not answers(loop, 1)[0].complete


@APIS
@STREAMED
def test_a_providers_error_passes_untouched_and_is_not_retried(door, provider, loop, api, stream):
    error = {"error": {"message": "Slow down.", "code": 429}}
    provider.script = lambda handler: handler.send_json(error, 429, [("X-RateLimit-Remaining", "0")])
    refusals = (openai.RateLimitError, anthropic.RateLimitError, genai.errors.ClientError)
    with TALKS[api](*door, stream=stream) as talk, pytest.raises(refusals, match="Slow down") as raised:
        talk.say("Greet me.")
    response = raised.value.response
    assert (response.status_code, response.headers["X-RateLimit-Remaining"], len(provider.received)) == (429, "0", 1)
    assert (answers(loop, 1)[0].complete, loop.observed_calls[0].status) == (False, 429)


@pytest.mark.parametrize("lazily", [False, True])
def test_a_compressed_answer_is_recorded_with_the_encoding_that_it_still_has(door, provider, loop, lazily):
    plain = json.dumps(completion(provider.reply)).encode()
    provider.script = lambda handler: handler.send_bytes(gzip.compress(plain), headers=[("Content-Encoding", "gzip")])
    with ChatTalk(*door) as talk:
        if lazily:
            with talk.client.chat.completions.with_streaming_response.create(model="m", messages=[]) as response:
                response.read()
        else:
            talk.client.chat.completions.create(model="m", messages=[])
    eventually(lambda: loop.observed_calls)
    (observed,) = loop.observed_calls
    assert (gzip.decompress(observed.response) if observed.content_encoding == "gzip" else observed.response) == plain


@pytest.mark.parametrize("api", ["responses", "anthropic"])
@pytest.mark.parametrize(("text", "label"), [("Where is parcel P17?", "served"), ("Greet me.", "forwarded")])
def test_raw_streaming_and_parsed_responses_work(door, provider, api, text, label):
    with TALKS[api](*door) as talk:
        resource = talk.client.responses if api == "responses" else talk.client.messages
        create, requests = resource.create, []
        resource.with_raw_response, resource.with_streaming_response  # noqa: B018  Both bind `create` when first used.
        resource.create = lambda **request: requests.append(request) or create(**request)
        talk.say(text)
        request = requests[0] | {"input" if api == "responses" else "messages": talk.history[:1]}

        raw = resource.with_raw_response.create(**request)
        assert raw.headers["X-Wellworn"].startswith(label)
        with resource.with_streaming_response.create(**request) as response:
            parsed = [raw.parse(), response.parse(), resource.parse(**request)]
    kinds = {(each.output if api == "responses" else each.content)[0].type for each in parsed}
    assert kinds <= ({"function_call", "tool_use"} if label == "served" else {"message", "text"})


@APIS
def test_no_key_reaches_the_record(door, provider, loop, api):
    with TALKS[api](*door) as talk:
        talk.say("Greet me.")
    answers(loop, 1)
    observed = loop.observed_calls[0]
    assert "key" not in f"{observed.path} {observed.request} {observed.call} {observed.caller}"


@pytest.mark.parametrize("records", [True, False])
def test_a_call_through_both_doors_is_recorded_once(provider, proxy_root, wrapping, loop, records):
    # Only the wrapped client knows the user.
    loop.recording, original = lambda caller: records or caller.user is not None, loop.recording
    try:
        with ChatTalk(proxy_root, wrapping) as talk, conversation(user="ana"):
            talk.say("Greet me.")
        answers(loop, 1)
    finally:
        loop.recording = original
    assert loop.observed_calls[0].caller.user == (None if records else "ana")
