"""No served turn makes a provider refuse a later call. The stand-in enforces each provider's rules."""

import json

import anthropic
import openai
import pytest
from google import genai

from tests.integrations.test_matrix import ASYNC, LOOK_UP, STREAMED, calling
from tests.support.provider import MODEL_TEXT
from tests.support.provider_sdks import AnthropicTalk, ChatTalk, GeminiTalk, ResponsesTalk
from tests.support.serving import SCHEMA, SERVED, eventually
from wellworn.deciding.decision import Forwarded
from wellworn.errors import StoreError
from wellworn.serving.gateway import MAX_BODY

ASK = "Where is parcel P17?"
THINKING = {"type": "enabled", "budget_tokens": 1024}


def sent(provider):
    return json.loads(provider.received[-1].body)


def stop_serving(loop):
    loop.decider_for = lambda caller: Forwarded("serving is off")


def test_the_stand_in_refuses_what_the_providers_refuse(provider):
    root, provider.reply = provider.url.removesuffix("/v1"), calling("P17")
    with AnthropicTalk(root) as talk:
        talk.say(ASK)
        talk.parameters = {"thinking": THINKING}
        with pytest.raises(anthropic.BadRequestError, match="thinking block"):
            talk.give({})
    with GeminiTalk(root) as talk:
        talk.say(ASK)
        talk.chat.get_history(curated=True)[-1].parts[0].thought_signature = None
        with pytest.raises(genai.errors.ClientError, match="thought_signature"):
            talk.give({})
    for unknown in ({"previous_response_id": "resp_x"}, {"input": [{"type": "item_reference", "id": "msg_x"}]}):
        with ResponsesTalk(root, **unknown) as talk, pytest.raises(openai.BadRequestError, match="not found"):
            talk.say(ASK)


@STREAMED
def test_with_thinking_enabled_a_call_is_forwarded_and_a_reply_is_served(door, provider, stream):
    with AnthropicTalk(*door, stream=stream, thinking=THINKING) as talk:
        provider.reply = calling("P17")
        assert (talk.say(ASK), len(provider.received)) == (("", [LOOK_UP]), 1)
        assert (talk.give({"city": "Oslo"}), len(provider.received)) == (("It is in Oslo.", []), 1)
        talk.say("Look again.")
    assert len(provider.received) == 2


def test_with_adaptive_thinking_a_call_is_served(door, provider):
    with AnthropicTalk(*door, thinking={"type": "adaptive"}) as talk:
        assert (talk.say(ASK), provider.received) == (("", [LOOK_UP]), [])


def test_a_served_gemini_call_carries_the_placeholder_signature(door, provider):
    with GeminiTalk(*door) as talk:
        talk.say(ASK)
        assert talk.chat.get_history()[-1].parts[0].thought_signature == b"skip_thought_signature_validator"


def test_gemini_runs_a_python_function_on_a_served_call(door, provider):
    def get_parcel(parcel_id: str) -> dict:
        return {"city": {"P17": "Oslo"}[parcel_id]}

    with GeminiTalk(*door, tools=[get_parcel], http_options={"timeout": 20_000}) as talk:
        assert (talk.say(ASK), provider.received) == (("It is in Oslo.", []), [])


def test_gemini_on_vertex_is_served_without_ids(door, provider, loop):
    class OnVertex(GeminiTalk):
        def connect(self, root):
            return genai.Client(vertexai=True, api_key="key", http_options={"base_url": root, "api_version": "v1beta1"})

    with OnVertex(*door) as talk:
        assert (talk.say(ASK), talk.call_ids) == (("", [LOOK_UP]), [None])
        stop_serving(loop)
        assert talk.give({}) == (MODEL_TEXT, [])
    assert [each.target for each in provider.received] == ["/v1beta1/publishers/google/models/gemini:generateContent"]


@STREAMED
def test_anthropic_on_vertex_is_served(door, provider, stream):
    class OnVertex(AnthropicTalk):
        def connect(self, root):
            return anthropic.AnthropicVertex(base_url=f"{root}/v1", region="r", project_id="p", access_token="t")

    with OnVertex(*door, stream=stream) as talk:
        assert (talk.say(ASK), talk.give({"city": "Oslo"})[0], talk.say("Hi")[0]) == (
            ("", [LOOK_UP]),
            "It is in Oslo.",
            MODEL_TEXT,
        )


@pytest.mark.parametrize(
    ("kind", "path"), [(ChatTalk, "deployments/gpt/chat/completions"), (ResponsesTalk, "responses")]
)
def test_azures_paths_are_served_and_forwarded(door, provider, kind, path):
    class OnAzure(kind):
        def connect(self, root):
            return openai.AzureOpenAI(azure_endpoint=root, api_key="key", api_version="2025-04-01")

    with OnAzure(*door) as talk:
        assert (talk.say(ASK), talk.give({"city": "Oslo"})[0], talk.say("Hi")[0]) == (
            ("", [LOOK_UP]),
            "It is in Oslo.",
            MODEL_TEXT,
        )
    assert [each.target for each in provider.received] == [f"/openai/{path}?api-version=2025-04-01"]


@STREAMED
@pytest.mark.parametrize("end", ["", "/anthropic"])
def test_claude_on_foundry_is_served_and_forwarded_with_its_key(door, provider, stream, end):
    class OnFoundry(AnthropicTalk):
        def connect(self, root):
            return anthropic.AnthropicFoundry(base_url=root + end, api_key="key")

    with OnFoundry(*door, stream=stream) as talk:
        assert (talk.say(ASK)[1], talk.give({"city": "Oslo"})[0], talk.say("Hi")[0]) == (
            [LOOK_UP],
            "It is in Oslo.",
            MODEL_TEXT,
        )
    assert [each.headers["api-key"] for each in provider.received] == ["key"]


def test_a_server_that_gave_out_reasoning_keeps_every_turn(door, provider):
    provider.reply = calling("P17") | {"reasoning_content": "I should look."}
    with ChatTalk(*door, model="other") as talk:
        talk.say("Hello")
        talk.give({"city": "Oslo"})
        talk.history.pop()
        talk.say(ASK)
    assert len(provider.received) == 3


@pytest.mark.parametrize("store", [True, openai.omit])
def test_a_response_that_could_be_named_later_is_forwarded_at_first(door, provider, store):
    with ResponsesTalk(*door, store=store) as talk:
        assert talk.say(ASK) == (MODEL_TEXT, [])


@STREAMED
@ASYNC
def test_served_turns_of_a_chain_reach_the_provider_even_once_serving_is_off(door, provider, loop, stream, is_async):
    loop.chain(True)
    with ResponsesTalk(*door, stream=stream, is_async=is_async, store=True) as talk:
        talk.say("Hello")
        first = talk.previous
        eventually(lambda: loop.observed_calls)
        assert talk.say(ASK) == ("", [LOOK_UP])
        assert (list(loop.kept), talk.answer.previous_response_id) == ([talk.previous], first)
        assert talk.give({"city": "Oslo"}) == ("It is in Oslo.", [])
        loop.chain(False)
        stop_serving(loop)
        assert talk.say("Thanks") == (MODEL_TEXT, [])
    assert (len(provider.received), sent(provider)["previous_response_id"]) == (2, first)
    transcript = [item.get("content") or item["type"] for item in provider.stored[talk.previous][2:-1]]
    assert transcript == [ASK, "function_call", "function_call_output", "It is in Oslo.", "Thanks"]


@pytest.mark.parametrize("chained", [False, True])
def test_a_chain_is_recorded_whole_when_nothing_is_served(door, provider, loop, chained):
    loop.chain(chained)
    stop_serving(loop)
    with ResponsesTalk(*door, store=True) as talk:
        talk.say("Hello")
        eventually(lambda: loop.observed_calls)
        talk.say("Again")
    eventually(lambda: len(loop.observed_calls) == 2)
    assert [each.text for each in loop.observed_calls[1].call.conversation.messages[1:]] == [
        "Hello",
        MODEL_TEXT,
        "Again",
    ]


def test_a_chain_with_an_unknown_beginning_is_forwarded(door, provider, loop):
    loop.chain(True)
    provider.stored["resp_elsewhere"] = []
    with ResponsesTalk(*door, store=True) as talk:
        talk.previous = "resp_elsewhere"
        assert talk.say(ASK) == (MODEL_TEXT, [])


def test_a_turn_that_cannot_be_stored_is_not_served(door, provider, loop, monkeypatch):
    def full(id, data):
        raise StoreError("The disk is full.")

    loop.chain(True)
    monkeypatch.setattr(loop, "keep_turn", full)
    with ResponsesTalk(*door, store=True) as talk:
        assert talk.say(ASK) == (MODEL_TEXT, [])


def test_a_reference_to_a_served_item_is_replaced_by_the_item(door, provider, loop):
    loop.chain(True)
    with ResponsesTalk(*door, store=True) as talk:
        talk.say(ASK)
        talk.previous = openai.omit
        talk.history = [{"role": "user", "content": ASK}, {"type": "item_reference", "id": talk.answer.output[0].id}]
        stop_serving(loop)
        assert talk.give({}) == (MODEL_TEXT, [])
    assert sent(provider)["input"][1]["name"] == "get_parcel"


@pytest.mark.parametrize("chained", [False, True])
def test_a_reference_to_the_providers_own_item_is_recorded_as_the_item_and_forwarded_as_it_is(
    door, provider, loop, chained
):
    loop.chain(chained)
    with ResponsesTalk(*door, store=True) as talk:
        talk.say("Hello")
        eventually(lambda: loop.observed_calls)
        reference = {"type": "item_reference", "id": talk.answer.output[0].id}
        talk.previous, talk.history = openai.omit, [{"role": "user", "content": "Hello"}, reference]
        talk.say("Again")
    eventually(lambda: len(loop.observed_calls) == 2)
    assert [each.text for each in loop.observed_calls[1].call.conversation.messages[1:]] == [
        "Hello",
        MODEL_TEXT,
        "Again",
    ]
    assert (loop.observed_calls[1].call.partial, sent(provider)["input"][1]) == (False, reference)


def test_served_ids_are_repaired_in_a_body_too_large_to_decide_on(door, provider):
    with ResponsesTalk(*door) as talk:
        talk.say(ASK)
        assert talk.give("x" * MAX_BODY) == (MODEL_TEXT, [])


def test_a_reasoning_item_with_null_fields_is_forwarded_unchanged(door, provider):
    provider.stored["rs_1"] = reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "status": None}
    request = {
        "model": "m",
        "store": False,
        "tools": [{"type": "function", "name": "get_parcel", "parameters": SCHEMA}],
    }
    with ResponsesTalk(*door) as talk:
        create, asked = talk.client.responses.with_raw_response.create, {"role": "user", "content": ASK}
        assert create(**request, input=[asked]).headers["X-Wellworn"] == SERVED
        raw = create(**request, input=[reasoning, asked])
    assert [received.body for received in provider.received] == [raw.http_request.content]
