"""Responses, Anthropic and Gemini requests, and served answers by each SDK's own types."""

import copy
import json

import anthropic.types
import openai.types.responses
import pytest
from google.genai.types import GenerateContentResponse
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from tests.providers.test_answers import ANTHROPIC, CALLS, CHAT, GEMINI, RESPONSES, made, mutated
from wellworn.messages.model import Assistant, Call, Limits, Result, System, Tool, User
from wellworn.providers.fields import WireError

SCHEMA = {"type": "object", "properties": {"crate_id": {"type": ["string", "null"], "minLength": 1}}}
GEMINI_SCHEMA = {"type": "OBJECT", "properties": {"crate_id": {"type": "string", "nullable": True, "min_length": "1"}}}
ASK = {"role": "user", "content": "Weigh it."}
REQUESTS = {
    RESPONSES: {
        "model": "m",
        "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Weigh it."}]},
            {"type": "reasoning", "id": "rs_1", "summary": []},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Wait."}]},
            {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "weigh", "arguments": '{"crate_id": "7"}'},
            {"type": "function_call_output", "call_id": "c", "output": '{"kg": 3}'},
        ],
        "tools": [{"type": "web_search"}, {"type": "function", "name": "weigh", "parameters": SCHEMA}],
    },
    ANTHROPIC: {
        "model": "m",
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [
            ASK,
            {"role": "assistant", "content": "Wait."},
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "c", "name": "weigh", "input": {"crate_id": "7"}}],
            },
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": '{"kg": 3}'}]}
                ],
            },
        ],
        "tools": [{"type": "web_search_20250305", "name": "web_search"}, {"name": "weigh", "input_schema": SCHEMA}],
    },
    GEMINI: {
        "system_instruction": {"parts": {"text": "Be brief."}},
        "contents": [
            {"parts": [{"text": "Weigh it."}]},
            {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "Wa"}]},
            {
                "role": "model",
                "parts": [{"text": "it."}, {"function_call": {"id": "c", "name": "weigh", "args": {"crate_id": "7"}}}],
            },
            {"role": "user", "parts": [{"functionResponse": {"name": "weigh", "response": {"result": {"kg": 3}}}}]},
        ],
        "tools": [{"googleSearch": {}}, {"functionDeclarations": [{"name": "weigh", "parameters": GEMINI_SCHEMA}]}],
    },
    CHAT: {"model": "m", "messages": [ASK]},
}
NEWER = pytest.mark.parametrize("codec", [RESPONSES, ANTHROPIC, GEMINI], ids=lambda codec: codec.name)
TURNS = pytest.mark.parametrize(("text", "calls"), [("Line\u2028é\n\ndata: x", []), ("", CALLS), ("Wait.", CALLS)])


def read(codec, action="generateContent", query="", **parameters):
    return codec.read(f"/v1/models/m:{action}", REQUESTS[codec] | parameters, query)


def calling(**config):
    return {"toolConfig": {"functionCallingConfig": config}}


def data_of(body):
    return [line.removeprefix("data: ") for line in body.content.decode("ascii").split("\n") if line.startswith("data")]


@NEWER
def test_the_same_conversation_reads_alike_on_every_api(codec):
    call = read(codec)
    turn = Assistant("Wait.", (Call("c", "weigh", {"crate_id": "7"}),))
    assert call.conversation.messages == (System("Be brief."), User("Weigh it."), turn, Result("c", '{"kg": 3}'))
    assert (call.conversation.tools, call.conversation.model) == ((Tool("weigh", "", SCHEMA),), "m")
    assert (call.obstacle, call.call_obstacle, call.limits) == (None, None, Limits())


@NEWER
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(data=st.data())
def test_any_wrong_shape_is_read_or_refused_by_its_place(codec, data):
    request = mutated(copy.deepcopy(REQUESTS[codec]), data.draw)
    try:
        named = codec.read("/m:generateContent", request).conversation.messages is not None
    except WireError as error:
        named = bool(error.place)
    assert named


ONLY = frozenset({"weigh"})


@pytest.mark.parametrize(
    ("codec", "parameters", "limits"),
    [
        (RESPONSES, {"tool_choice": "none"}, Limits(tools=frozenset())),
        (RESPONSES, {"tool_choice": "required", "parallel_tool_calls": False}, Limits(False, None, False)),
        (RESPONSES, {"tool_choice": {"type": "function", "name": "weigh"}}, Limits(False, ONLY, False)),
        (RESPONSES, {"tool_choice": {"type": "web_search"}}, Limits(False, frozenset(), False)),
        (
            RESPONSES,
            {
                "tool_choice": {
                    "type": "allowed_tools",
                    "mode": "auto",
                    "tools": [{"type": "function", "name": "weigh"}],
                }
            },
            Limits(tools=ONLY),
        ),
        (
            RESPONSES,
            {"tools": [{"type": "function", "name": "weigh", "defer_loading": True}]},
            Limits(tools=frozenset()),
        ),
        (ANTHROPIC, {"tool_choice": {"type": "none"}}, Limits(tools=frozenset())),
        (ANTHROPIC, {"tool_choice": {"type": "any", "disable_parallel_tool_use": True}}, Limits(False, None, False)),
        (ANTHROPIC, {"tool_choice": {"type": "tool", "name": "weigh"}}, Limits(False, ONLY)),
        (
            ANTHROPIC,
            {"tools": [{"name": "weigh"}, {"name": "sum", "allowed_callers": ["code_execution"]}]},
            Limits(tools=ONLY),
        ),
        (GEMINI, calling(mode="NONE"), Limits(tools=frozenset())),
        (GEMINI, calling(mode="ANY"), Limits(text=False)),
        (GEMINI, calling(mode="VALIDATED", allowed_function_names=["weigh"]), Limits(tools=ONLY)),
    ],
)
def test_reads_what_the_request_allows(codec, parameters, limits):
    assert read(codec, **parameters).limits == limits


@pytest.mark.parametrize(
    ("codec", "parameters", "words"),
    [
        (RESPONSES, {"previous_response_id": "resp_1"}, "holds part of the transcript"),
        (RESPONSES, {"conversation": "conv_1"}, "holds part of the transcript"),
        (RESPONSES, {"input": [{"id": "msg_1"}, ASK]}, "holds part of the transcript"),
        (RESPONSES, {"input": [ASK, {"type": "mcp_approval_response"}]}, "only the provider can read"),
        (RESPONSES, {"text": {"format": {"type": "grammar"}}}, "unknown output format"),
        (RESPONSES, {"background": True}, "sets background"),
        (RESPONSES, {"include": ["message.output_text.logprobs"]}, "log probabilities"),
        (RESPONSES, {"prompt_cache_options": {"prewarm": True}}, "warms the cache"),
        (ANTHROPIC, {"container": "c"}, "sets container"),
        (ANTHROPIC, {"messages": [ASK, {"role": "assistant", "content": "{"}]}, "the assistant's"),
        (GEMINI, {"cachedContent": "cachedContents/1"}, "holds part of the transcript"),
        (GEMINI, {"generation_config": {"response_mime_type": "text/x.enum"}}, "unknown output format"),
        (GEMINI, {"generationConfig": {"candidateCount": 2}}, "sets candidateCount"),
        (GEMINI, {"query": "alt=proto"}, "not JSON"),
    ],
)
def test_what_no_routine_can_honour_is_an_obstacle(codec, parameters, words):
    assert words in read(codec, **parameters).obstacle


@pytest.mark.parametrize(
    ("codec", "parameters"),
    [
        (CHAT, {"provider": {"sort": "price"}, "reasoning": {"effort": "low"}, "usage": {"include": True}}),
        (CHAT, {"session_id": "s", "chat_template_kwargs": {"enable_thinking": False}, "keep_alive": "5m"}),
        (RESPONSES, {"provider": {"sort": "price"}, "session_id": "s", "chat_template_kwargs": {"a": 1}}),
        (ANTHROPIC, {"output_config": {"task_budget": {"type": "tokens", "total": 9}}, "diagnostics": {}}),
    ],
)
def test_routing_thinking_and_accounting_are_no_obstacle(codec, parameters):
    assert read(codec, **parameters).obstacle is None


@pytest.mark.parametrize("codec", REQUESTS, ids=lambda codec: codec.name)
def test_the_user_can_call_a_parameter_harmless(codec):
    path, request = "/m:generateContent", REQUESTS[codec] | {"tenant": "a"}
    assert codec.read(path, request, "", frozenset({"other"})).obstacle == "the request sets tenant"
    assert codec.read(path, request, "", frozenset({"tenant"})).obstacle is None


def test_calling_a_parameter_harmless_does_not_stop_it_from_being_honoured():
    request = REQUESTS[ANTHROPIC] | {"thread": {"type": "continue"}, "tool_choice": {"type": "none"}}
    call = ANTHROPIC.read("", request, "", frozenset({"thread", "tool_choice"}))
    assert (call.obstacle, call.limits.tools) == ("the provider holds part of the transcript", frozenset())


@pytest.mark.parametrize(
    ("codec", "parameters"),
    [
        (CHAT, {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": SCHEMA}}}),
        (CHAT, {"response_format": {"type": "json_object"}}),
        (RESPONSES, {"text": {"format": {"type": "json_schema", "name": "a", "schema": SCHEMA}}}),
        (ANTHROPIC, {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}}),
        (ANTHROPIC, {"output_format": {"type": "json_schema", "schema": SCHEMA}}),
        (GEMINI, {"generation_config": {"response_mime_type": "application/json", "response_json_schema": SCHEMA}}),
        (GEMINI, {"generationConfig": {"responseMimeType": "application/json"}}),
    ],
)
def test_structured_output_allows_calls_and_no_text(codec, parameters):
    call = read(codec, **parameters)
    assert (call.obstacle, call.limits, call.objection("", CALLS)) == (None, Limits(text=False), None)
    assert call.objection("One moment.", CALLS) == "the request asks for structured output"


def formats(schema):
    yield CHAT, {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}}
    yield RESPONSES, {"text": {"format": {"type": "json_schema", "name": "a", "schema": schema}}}
    yield ANTHROPIC, {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
    yield GEMINI, {"generation_config": {"response_mime_type": "application/json", "response_schema": schema}}


@pytest.mark.parametrize(
    ("codec", "parameters"), list(formats({"type": "object", "properties": {"to_user": {"type": "string"}}}))
)
def test_a_format_of_one_text_only_wraps_a_reply(codec, parameters):
    call, text = read(codec, **parameters), 'It is in "Oslo", \\ they say.\n'
    assert (call.limits, call.objection(text, ())) == (Limits(), None)
    assert json.loads(call.wrapped(text)) == {"to_user": text}
    assert call.objection("One moment.", CALLS) == call.objection('{"to_user": "Hi"}', ()) is not None


@pytest.mark.parametrize(
    "narrower",
    [
        {"properties": {"city": {"type": "string"}}},
        {"properties": {"reply": {"type": "string", "maxLength": 9}}},
        {"properties": {"reply": {"type": "string", "enum": ["yes"]}}},
        {"properties": {"reply": {"type": "integer"}}},
        {"properties": {"reply": {"type": "string"}, "b": {"type": "string"}}},
        {"required": ["reply", "b"]},
        {"minProperties": 2},
    ],
)
def test_a_format_that_asks_for_more_than_any_text_leaves_the_reply_to_the_model(narrower):
    for codec, parameters in formats({"type": "object", "properties": {"reply": {"type": "string"}}} | narrower):
        assert read(codec, **parameters).objection("Hello", ()) == "the request asks for structured output"


def test_a_tool_in_a_namespace_is_not_the_tool_of_the_same_name_outside_it():
    weigh = {"type": "function", "name": "weigh"}
    space = {"type": "namespace", "name": "archive", "tools": [weigh, weigh | {"name": "sum", "defer_loading": True}]}
    call = read(RESPONSES, tools=[weigh, space])
    assert [tool.name for tool in call.conversation.tools] == ["weigh", "archive.weigh", "archive.sum"]
    assert call.limits.tools == {"weigh", "archive.weigh"}
    body = RESPONSES.write(call, "", [("archive.weigh", {}), ("weigh", {})])
    items = json.loads(body.content)["output"]
    assert [(item.get("namespace"), item["name"]) for item in items] == [("archive", "weigh"), (None, "weigh")]
    assert made(RESPONSES.read_answer("", body.content)) == [("archive.weigh", {}), ("weigh", {})]


@pytest.mark.parametrize(
    ("codec", "parameters"),
    [
        (RESPONSES, {"max_output_tokens": 2}),
        (ANTHROPIC, {"max_tokens": 0}),
        (ANTHROPIC, {"stop_sequences": ["kg"]}),
        (GEMINI, {"generationConfig": {"maxOutputTokens": 2}}),
        (GEMINI, {"generationConfig": {"stopSequences": ["kg"]}}),
    ],
)
def test_objects_to_an_answer_that_the_provider_would_have_cut(codec, parameters):
    assert read(codec, **parameters).objection("It weighs 3 kg.", [])


@pytest.mark.parametrize(
    ("codec", "parameters", "refused"),
    [
        (ANTHROPIC, {"model": "claude-x", "thinking": {"type": "enabled"}}, True),
        (ANTHROPIC, {"model": "claude-x", "thinking": {"type": "between_tools"}}, True),
        (ANTHROPIC, {"model": "claude-x", "thinking": {"type": "adaptive"}}, False),
        (ANTHROPIC, {"model": "other", "thinking": {"type": "adaptive"}}, True),
        (ANTHROPIC, {"messages": [ASK, {"role": "assistant", "content": [{"type": "thinking"}]}, ASK]}, True),
        (ANTHROPIC, {"model": "deepseek-v4-pro", "thinking": {"type": "disabled"}}, False),
        (CHAT, {"model": "deepseek-reasoner"}, True),
        (CHAT, {"model": "anthropic/claude-x", "reasoning_effort": "low"}, True),
        (CHAT, {"model": "anthropic/claude-x", "reasoning": {"max_tokens": 2000}}, True),
        (CHAT, {"model": "anthropic/claude-x", "reasoning": {"enabled": False}}, False),
        (CHAT, {"model": "deepseek-chat", "thinking": {"type": "enabled"}}, True),
        (CHAT, {"model": "gpt", "reasoning_effort": "low"}, False),
    ],
)
def test_where_a_call_needs_the_models_thinking_only_replies_are_served(codec, parameters, refused):
    call = read(codec, **parameters)
    assert (call.objection("", CALLS) is not None, call.objection("Done.", [])) == (refused, None)


@pytest.mark.parametrize(
    ("on_turn", "on_call", "blocked"),
    [
        ({"reasoning_content": "Hm."}, {}, True),
        ({"reasoning_details": [{"type": "reasoning.encrypted"}]}, {}, True),
        ({"provider_specific_fields": {"thinking_blocks": [{}]}}, {}, True),
        ({}, {"extra_content": {"google": {"thought_signature": "c2ln"}}}, True),
        ({}, {"id": "c__thought__c2ln"}, True),
        ({}, {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}, False),
        ({"reasoning_content": None, "provider_specific_fields": {"refusal": None}}, {}, False),
    ],
)
def test_a_chat_whose_turns_carry_reasoning_is_left_to_its_server(on_turn, on_call, blocked):
    call = {"id": "c", "function": {"name": "weigh", "arguments": "{}"}} | on_call
    turn, result = {"role": "assistant", "tool_calls": [call]} | on_turn, {"role": "tool", "tool_call_id": call["id"]}
    assert (read(CHAT, messages=[ASK, turn, result]).obstacle is not None) == blocked


@pytest.mark.parametrize(
    ("model", "harmless", "obstacle"),
    [
        ("openai/gpt-5", (), None),
        ("qwen3:8b", (), None),
        ("other", (), "earlier turns carry reasoning"),
        ("other", ("reasoning",), None),
    ],
)
def test_reasoning_is_no_obstacle_where_a_turn_may_go_without(model, harmless, obstacle):
    messages = [ASK, {"role": "assistant", "content": "Which?", "reasoning": "Hm."}, ASK]
    assert CHAT.read("", {"model": model, "messages": messages}, "", frozenset(harmless)).obstacle == obstacle


def test_a_served_chat_call_has_the_form_that_the_models_maker_wants():
    def served(model):
        return json.loads(CHAT.write(read(CHAT, model=model), "", CALLS).content)["choices"][0]["message"]

    message = served("mistral-large-latest")
    assert [(len(call["id"]), call["id"].isalnum()) for call in message["tool_calls"]] == [(9, True)] * 2
    assert read(CHAT, messages=[message]).conversation.messages[0].served
    signed = served("gemini-3-pro")["tool_calls"][0]["extra_content"]
    assert signed == {"google": {"thought_signature": "skip_thought_signature_validator"}}


@pytest.mark.parametrize(
    ("response", "result"),
    [
        ({"kg": 3}, Result("c", '{"kg": 3}')),
        ({"output": "3 kg"}, Result("c", "3 kg")),
        ({"name": "weigh", "content": {"kg": 3}}, Result("c", '{"kg": 3}')),
        ({"name": "weigh", "error": "No scales."}, Result("c", '{"error": "No scales."}', error=True)),
        ({"name": "Crate", "content": "nails"}, Result("c", '{"name": "Crate", "content": "nails"}')),
        ({"result": 3, "unit": "kg"}, Result("c", '{"result": 3, "unit": "kg"}')),
        ({"error": "No scales."}, Result("c", '{"error": "No scales."}', error=True)),
    ],
)
def test_a_gemini_result_is_read_without_its_envelope(response, result):
    answered = {"parts": [{"functionResponse": {"name": "weigh", "response": response}}]}
    assert read(GEMINI, contents=[*REQUESTS[GEMINI]["contents"][:-1], answered]).conversation.messages[-1] == result


@NEWER
@TURNS
@pytest.mark.parametrize("stream", [False, True])
def test_a_served_answer_is_valid_by_the_sdks_types_and_reads_back(codec, text, calls, stream):
    gemini_stream = {"action": "streamGenerateContent", "query": "key=k&alt=sse"}
    body = codec.write(
        read(codec, **(gemini_stream if codec is GEMINI else {"stream": True}) if stream else {}), text, calls
    )
    kind = {
        RESPONSES: (openai.types.responses.Response, openai.types.responses.ResponseStreamEvent),
        ANTHROPIC: (anthropic.types.Message, anthropic.types.RawMessageStreamEvent),
        GEMINI: (GenerateContentResponse, GenerateContentResponse),
    }[codec][stream]
    adapter = TypeAdapter(kind)
    assert [adapter.validate_json(each) for each in (data_of(body) if stream else [body.content])]
    assert body.content_type.startswith("text/event-stream" if stream else "application/json")
    answer = codec.read_answer(body.content_type, body.content)
    assert (answer.turn.text, made(answer), answer.turn.served, answer.complete) == (text, calls, True, True)
    assert len({call.id for call in answer.turn.calls if len(call.id) <= 40}) == len(calls)


def test_a_gemini_stream_without_alt_is_a_json_array():
    body = GEMINI.write(read(GEMINI, "streamGenerateContent"), "Hi", [])
    (chunk,) = json.loads(body.content)
    assert (body.content_type, GenerateContentResponse.model_validate(chunk).text) == ("application/json", "Hi")


def test_served_streams_number_their_parallel_calls_and_events_from_zero():
    events = [json.loads(each) for each in data_of(RESPONSES.write(read(RESPONSES, stream=True), "", CALLS))]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert [event["output_index"] for event in events if event["type"].endswith("item.added")] == [0, 1]
    events = [json.loads(each) for each in data_of(ANTHROPIC.write(read(ANTHROPIC, stream=True), "", CALLS))]
    assert [event["index"] for event in events if event["type"] == "content_block_start"] == [0, 1]
