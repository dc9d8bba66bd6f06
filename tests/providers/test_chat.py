import json

import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from wellworn.messages.model import Limits
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.fields import WireError

CODEC = ChatCompletions()
ASK = {"role": "user", "content": "Hello"}
CALLS = [("weigh", {"crate": "é1"}), ("weigh", {"crate": "2"})]


def read(**parameters):
    return CODEC.read("/v1/chat/completions", {"model": "m", "messages": [ASK], **parameters})


def named(name):
    return {"type": "function", "function": {"name": name}}


def allowed(mode, *tools):
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": list(tools)}}


def turn(arguments="{}"):
    return {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "weigh", "arguments": arguments}}]}


def chunks_of(body):
    *events, done, end = body.content.decode("ascii").split("\n\n")
    assert (done, end) == ("data: [DONE]", "")
    return [ChatCompletionChunk.model_validate_json(event.removeprefix("data: "), strict=True) for event in events]


@pytest.mark.parametrize(
    ("parameters", "limits"),
    [
        ({}, Limits()),
        ({"tool_choice": "auto", "parallel_tool_calls": False}, Limits(parallel=False)),
        ({"tool_choice": "none"}, Limits(tools=frozenset())),
        ({"tool_choice": "required"}, Limits(text=False)),
        ({"tool_choice": named("a")}, Limits(text=False, tools=frozenset("a"), parallel=False)),
        ({"tool_choice": {"type": "custom", "custom": {"name": "a"}}}, Limits(False, frozenset(), False)),
        ({"tool_choice": allowed("auto", named("a"), named("b"))}, Limits(tools=frozenset("ab"))),
        ({"tool_choice": allowed("required", named("a"))}, Limits(text=False, tools=frozenset("a"))),
    ],
)
def test_reads_what_the_request_allows(parameters, limits):
    assert read(**parameters).limits == limits


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n", 2),
        ("logprobs", True),
        ("top_logprobs", 3),
        ("modalities", ["text", "audio"]),
        ("audio", {"voice": "alloy", "format": "wav"}),
        ("functions", [{"name": "weigh"}]),
        ("function_call", "auto"),
        ("web_search_options", {}),
        ("logit_bias", {"1": -100}),
        ("moderation", {"model": "m"}),
        ("guided_choice", ["yes", "no"]),
    ],
)
def test_a_parameter_that_no_routine_can_honour_is_an_obstacle(name, value):
    assert read(**{name: value}).obstacle == f"the request sets {name}"


def test_parameters_that_ask_nothing_of_the_answer_are_no_obstacle():
    call = read(n=1, logprobs=False, response_format={"type": "text"}, audio=None, temperature=0, seed=1, user="u")
    assert call.obstacle is None


def test_an_odd_parameter_name_is_not_quoted():
    assert read(**{"Ana's\r\nsecret": 1}).obstacle == "the request sets an unknown parameter"


RESULT = {"role": "tool", "tool_call_id": "c", "content": "7"}


@pytest.mark.parametrize(
    ("messages", "obstacle"),
    [
        ([ASK, turn(), RESULT, turn(), RESULT], None),
        ([ASK, turn('{"a":1}{"a":2}'), RESULT], "a call has arguments that are not a JSON object"),
        ([ASK, turn(), ASK], "a call has no result"),
        ([ASK, turn(), RESULT, RESULT], "a result answers no call"),
        ([ASK, {"role": "assistant", "content": "Well,"}], "the last message is the assistant's"),
    ],
)
def test_a_history_that_is_for_the_provider_to_judge_is_an_obstacle(messages, obstacle):
    assert read(messages=messages).obstacle == obstacle


@pytest.mark.parametrize(
    "parameters",
    [{"tool_choice": "any"}, {"tool_choice": {"type": "function"}}, {"stream": "no"}, {"stop": 1}, {"max_tokens": "9"}],
)
def test_a_parameter_of_the_wrong_shape_is_refused_by_name(parameters):
    with pytest.raises(WireError, match=f"^{next(iter(parameters))} must"):
        read(**parameters)


@pytest.mark.parametrize(
    ("parameters", "text", "calls", "objection"),
    [
        ({"stop": "\n"}, "One.\nTwo.", [], "the answer holds a stop sequence"),
        ({"stop": ["crate"]}, "", CALLS, "the answer holds a stop sequence"),
        ({"stop": ["END", ""]}, "One.", [], None),
        ({"max_tokens": 5}, "This is longer than that.", [], "the answer may pass the token limit"),
        ({"max_tokens": 900, "max_completion_tokens": 16}, "", CALLS, "the answer may pass the token limit"),
        ({"max_completion_tokens": 100}, "Short.", CALLS, None),
    ],
)
def test_objects_to_an_answer_that_the_provider_would_have_cut(parameters, text, calls, objection):
    assert read(**parameters).objection(text, calls) == objection


@pytest.mark.parametrize(("text", "calls"), [("Line\u2028é\n\ndata: x", []), ("", CALLS), ("Wait.", CALLS)])
@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_is_valid_by_the_sdks_types(text, calls, stream):
    body = CODEC.write(read(stream=stream), text, calls)
    if stream:
        state = ChatCompletionStreamState()
        for chunk in chunks_of(body):
            state.handle_chunk(chunk)
        completion = state.get_final_completion()
    else:
        completion = ChatCompletion.model_validate_json(body.content, strict=True)
        assert completion.usage.total_tokens == 0
    (choice,) = completion.choices
    made = choice.message.tool_calls or []
    assert (completion.model, choice.message.content) == ("m", text or None)
    assert choice.finish_reason == ("tool_calls" if calls else "stop")
    assert [(call.function.name, json.loads(call.function.arguments)) for call in made] == calls
    assert len({call.id for call in made}) == len(calls)


def test_streamed_parallel_calls_are_numbered_from_zero():
    chunks = chunks_of(CODEC.write(read(stream=True), "", CALLS))
    assert [call.index for chunk in chunks for call in chunk.choices[0].delta.tool_calls or ()] == [0, 0, 1, 1]


def test_a_stream_ends_with_usage_only_when_asked():
    *rest, last = chunks_of(CODEC.write(read(stream=True, stream_options={"include_usage": True}), "Hi", []))
    assert (last.choices, last.usage.prompt_tokens, last.usage.completion_tokens) == ([], 0, 0)
    assert all(chunk.usage is None and chunk.choices for chunk in rest)
    assert all(chunk.usage is None for chunk in chunks_of(CODEC.write(read(stream=True), "Hi", [])))
