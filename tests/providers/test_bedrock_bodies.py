"""Converse's shapes, and Amazon's event stream."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.providers.test_answers import CALLS, REPLY, body, made, mutated
from tests.support import provider_apis
from wellworn.messages.model import Assistant, Call, Limits, Result, System, Tool, User
from wellworn.providers.bedrock import AnthropicOnBedrock, Converse
from wellworn.providers.events import read_frames
from wellworn.providers.fields import WireError

CONVERSE, PATH = Converse(), "/model/amazon.nova-pro-v1:0/converse"
CACHE = {"cachePoint": {"type": "default"}}
TOOLS = [{"toolSpec": {"name": "weigh", "inputSchema": {"json": {"type": "object"}}}}, CACHE]
REQUEST = {
    "system": [{"text": "Be brief."}, CACHE],
    "messages": [
        {"role": "user", "content": [{"guardContent": {"text": {"text": "Weigh it."}}}, {"image": {"format": "png"}}]},
        {
            "role": "assistant",
            "content": [
                {"reasoningContent": {"reasoningText": {"text": "Hm."}}},
                {"citationsContent": {"content": [{"text": "Wait."}]}},
                {"toolUse": {"toolUseId": "c", "name": "weigh", "input": {"crate": 7}}},
            ],
        },
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [], "status": "error"}}, CACHE]},
    ],
    "toolConfig": {"tools": TOOLS},
}
STREAMS = {
    CONVERSE: body(provider_apis.converse("-stream", REQUEST, REPLY, {})),
    AnthropicOnBedrock(): body(
        provider_apis.invoke_model("-stream", {"anthropic_version": "", "messages": []}, REPLY, {})
    ),
}
EACH = pytest.mark.parametrize("codec", STREAMS, ids=lambda codec: codec.name)
SEEDED = settings(derandomize=True, max_examples=80, deadline=None, database=None)


def test_reads_a_conversation():
    call = CONVERSE.read(PATH, REQUEST)
    turn, result = Assistant("Wait.", (Call("c", "weigh", {"crate": 7}),)), Result("c", "", error=True)
    assert call.conversation.messages == (System("Be brief."), User("Weigh it.", media=True), turn, result)
    assert call.conversation.tools == (Tool("weigh", "", {"type": "object"}),)
    assert (call.conversation.model, call.obstacle) == ("amazon.nova-pro-v1:0", None)
    assert "signed thinking" in call.call_obstacle


@pytest.mark.parametrize(
    ("parameters", "limits"),
    [
        ({"toolConfig": {"tools": TOOLS, "toolChoice": {"auto": {}}}}, Limits()),
        ({"toolConfig": {"tools": TOOLS, "toolChoice": {"any": {}}}}, Limits(text=False)),
        ({"toolConfig": {"toolChoice": {"tool": {"name": "weigh"}}}}, Limits(False, frozenset({"weigh"}))),
        ({"outputConfig": {"textFormat": {"type": "json_schema"}}}, Limits(text=False)),
    ],
)
def test_reads_what_the_request_allows(parameters, limits):
    assert CONVERSE.read(PATH, REQUEST | parameters).limits == limits


@SEEDED
@given(data=st.data())
def test_any_wrong_shape_is_read_or_refused_by_its_place(data):
    try:
        named = CONVERSE.read(PATH, mutated(copy.deepcopy(REQUEST), data.draw)).conversation is not None
    except WireError as error:
        named = bool(error.place)
    assert named


@EACH
@SEEDED
@given(data=st.data())
def test_no_wrong_shape_of_an_answer_raises(codec, data):
    events = list(read_frames(STREAMS[codec]))
    at = data.draw(st.integers(0, len(events) - 1))
    events[at] = events[at][0], mutated(events[at][1], data.draw)
    whole = mutated(provider_apis.converse("", REQUEST, REPLY, {}), data.draw)
    for content in (body(provider_apis.frames(events)), json.dumps(whole).encode()):
        assert isinstance(codec.read_answer("", content).turn.text, str)


@EACH
def test_a_stream_that_is_cut_or_damaged_is_incomplete(codec):
    content = STREAMS[codec]
    answer = codec.read_answer("", content)
    assert (answer.turn.text, made(answer), answer.complete) == (REPLY["content"], CALLS, True)
    for at in range(0, len(content) // 2, 41):
        assert not codec.read_answer("", content[:at]).complete
        assert not codec.read_answer("", content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]).complete
