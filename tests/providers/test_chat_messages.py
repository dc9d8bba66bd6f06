import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wellworn.messages.model import Assistant, Call, Result, System, Tool, User
from wellworn.providers.chat_messages import read_messages, read_tools, write_message, write_tool
from wellworn.providers.codec import is_served_id, new_id
from wellworn.providers.fields import WireError


def turn(arguments, call_id="c1"):
    call = {"id": call_id, "type": "function", "function": {"name": "weigh", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ({"role": "developer", "content": "Be brief."}, System("Be brief.")),
        ({"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]}, User("a\nb")),
        ({"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}, User("", media=True)),
        ({"role": "user", "content": [{"type": "hologram"}, "see"]}, User("see", media=True)),
        ({"role": "assistant", "content": None, "refusal": "No."}, Assistant("No.")),
        ({"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]}, Assistant("No.")),
        ({"role": "assistant", "content": "Hi", "tool_calls": None, "function_call": None}, Assistant("Hi")),
        ({"role": "tool", "tool_call_id": "c", "content": [{"type": "text", "text": "7"}]}, Result("c", "7")),
        ({"role": "tool", "tool_call_id": "c", "content": {"kg": 7}}, Result("c", '{"kg": 7}')),
        ({"role": "tool", "tool_call_id": "c", "content": [{"type": "box"}]}, Result("c", '[{"type": "box"}]')),
        ({"role": "tool", "tool_call_id": "c", "content": []}, Result("c", "[]")),
        ({"role": "tool", "tool_call_id": 4, "content": 0}, Result("4", "0")),
    ],
)
def test_reads_each_form_of_message(raw, expected):
    assert read_messages([raw]) == (expected,)


@pytest.mark.parametrize(
    ("written", "read"), [('{"kg": 2}', {"kg": 2}), ({"kg": 2}, {"kg": 2}), ("", {}), (None, {}), ("{}", {})]
)
def test_reads_arguments_as_text_or_as_an_object(written, read):
    assert read_messages([turn(written)])[0].calls == (Call("c1", "weigh", read),)


@pytest.mark.parametrize("written", ['{"a":1}{"a":2}', "[1]", "null", '{"a": NaN}', '{"a":', "\ud800", "[" * 9999])
def test_keeps_malformed_arguments_as_written(written):
    assert read_messages([turn(written)])[0].calls == (Call("c1", "weigh", {}, malformed=written),)


def test_pairs_legacy_function_calls_with_their_results():
    legacy = [
        {"role": "assistant", "content": None, "function_call": {"name": "weigh", "arguments": "{}"}},
        {"role": "function", "name": "weigh", "content": "7"},
    ]
    first, first_result, second, second_result = read_messages(legacy * 2)
    assert first.calls[0].id == first_result.call_id != second.calls[0].id == second_result.call_id


def test_knows_a_served_turn_by_its_call_ids():
    ours, theirs = read_messages([turn("{}", new_id("call_")), turn("{}", "call_wwQ3kT9xLm2Pz7Rb5Vn8Yc1D")])
    assert (ours.served, theirs.served) == (True, False)


def test_ids_are_unique_and_in_the_providers_form():
    ids = {new_id("call_") for _ in range(5000)}
    assert len(ids) == 5000
    assert all(len(each) == 29 and each.removeprefix("call_").isalnum() and is_served_id(each) for each in ids)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (None, "messages must be a list, but is missing"),
        (["hi"], "messages[0] must be an object, but is text"),
        ([{"role": "narrator"}], "messages[0].role must be system,"),
        ([{"role": "user", "content": 3}], "messages[0].content must be text or a list of parts, but is a number"),
        ([{"role": "user", "content": [{"type": "tool_result"}]}], "messages[0].content[0] is a tool_result block"),
        ([{"role": "assistant", "tool_calls": [{"function": {}}]}], "messages[0].tool_calls[0].function.name must"),
        ([{"role": "tool", "content": "7"}], "messages[0] has no tool_call_id"),
    ],
)
def test_an_error_names_the_place_and_the_cause(raw, message):
    with pytest.raises(WireError) as refusal:
        read_messages(raw)
    assert str(refusal.value).startswith(message)


def test_reads_functions_however_they_are_listed_and_leaves_out_other_tools():
    schema = {"type": "object"}
    assert read_tools(
        [
            {"type": "function", "function": {"name": "a", "description": None, "parameters": schema}},
            {"name": "b", "inputSchema": schema, "annotations": {"readOnlyHint": True}},
            {"type": "function", "function": {"name": "c"}, "annotations": {"readOnlyHint": "yes"}},
            {"type": "custom", "custom": {"name": "d"}},
        ]
    ) == (Tool("a", "", schema), Tool("b", "", schema, read_only=True), Tool("c"))


def test_what_is_written_reads_back_the_same():
    messages = (
        System("Be brief."),
        User("Look", media=True),
        Assistant("One moment", (Call("c1", "weigh", {"é": [1.5]}), Call("c2", "weigh", {}, malformed="{"))),
        Result("c1", "no scale", error=True),
        Result("c2", "", media=True),
        Assistant("Done", served=True),
        Assistant(calls=(Call(new_id("call_"), "weigh", {}),), served=True),
    )
    tools = (Tool("a"), Tool("b", "Weighs.", {"type": "object"}, read_only=False))
    assert read_messages([write_message(message) for message in messages]) == messages
    assert read_tools([write_tool(tool) for tool in tools]) == tools


KEYS = st.sampled_from(["content", "tool_calls", "function", "name", "arguments", "id", "type", "text", "refusal"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.sampled_from(["system", "user", "assistant", "tool"]), st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_json_is_refused_or_read_as_a_message_that_can_be_written(role, fields):
    try:
        messages = read_messages([{"role": role, "tool_call_id": "c", **fields}])
    except WireError:
        return
    assert read_messages([write_message(messages[0])]) == messages
