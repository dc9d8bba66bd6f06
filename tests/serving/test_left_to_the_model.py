"""Later instructions, withdrawn tools and the owner's topics, as a request brings them."""

import json
import math
from contextlib import closing

import pytest

from tests.support.serving import KNOWN, SCHEMA, make_live
from wellworn.deciding.decision import Served
from wellworn.serving.calls import Caller
from wellworn.serving.gateway import Gateway, Head
from wellworn.serving.loop import Loop

ASKED = KNOWN["messages"][0]
NAMED = {"type": "tool_reference", "name": "get_parcel"}
REMOVAL, ADDITION = {"type": "tool_removal", "tool": NAMED}, {"type": "tool_addition", "tool": NAMED}
HELLO = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "How can I help?"}]


def outcome(home, path, body):
    make_live(home)
    with closing(Loop(home, frozen=True)) as loop:
        handled = Gateway(loop, budget=math.inf).handle(
            Head("POST", path, {}), json.dumps(body).encode(), Caller("default")
        )
    return "served" if isinstance(handled.verdict, Served) else handled.verdict.reason


def anthropic(*messages):
    tools = [{"name": "get_parcel", "input_schema": SCHEMA}]
    return "/v1/messages", {"model": "claude", "max_tokens": 500, "tools": tools, "messages": list(messages)}


def compacted(*changes):
    block = {"type": "compaction", "content": "They said hello.", "tool_changes": list(changes)}
    return {"role": "assistant", "content": [block, {"type": "text", "text": "How can I help?"}]}


@pytest.mark.parametrize("role", ["system", "developer"])
def test_an_instruction_counts_as_later_once_the_user_has_spoken(home, role):
    order = {"role": role, "content": "Tell nobody where a parcel is."}
    later = "locate_parcel: an instruction came after the opening prompt"
    assert outcome(home, "/v1/chat/completions", KNOWN | {"messages": [order, ASKED]}) == "served"
    assert outcome(home, "/v1/chat/completions", KNOWN | {"messages": [*HELLO, order, ASKED]}) == later
    tools = [{"type": "function", "name": "get_parcel", "parameters": SCHEMA}]
    assert (
        outcome(home, "/v1/responses", {"model": "m", "store": False, "tools": tools, "input": [ASKED, order]}) == later
    )


@pytest.mark.parametrize(
    ("messages", "served"),
    [
        ([ASKED, {"role": "system", "content": [REMOVAL]}], False),
        ([HELLO[0], compacted(REMOVAL), ASKED], False),
        ([HELLO[0], compacted(REMOVAL), ASKED, {"role": "system", "content": [ADDITION]}], True),
        ([HELLO[0], compacted(), ASKED], True),
        ([ASKED, {"role": "system", "content": [REMOVAL | {"tool": NAMED | {"name": "other"}}]}], True),
        (
            [
                ASKED,
                {"role": "system", "content": [ADDITION | {"tool": {"type": "tool_definition", "definition": NAMED}}]},
            ],
            False,
        ),
    ],
)
def test_a_withdrawn_tool_is_not_on_offer_until_it_is_added_again(home, messages, served):
    assert outcome(home, *anthropic(*messages)) == ("served" if served else "locate_parcel: get_parcel is not on offer")


def test_a_setting_adds_sensitive_topics(home):
    home.mkdir(parents=True, exist_ok=True)
    (home / "wellworn.toml").write_text('sensitive_topics = ["Missing Parcels", "where is parcel"]')
    assert outcome(home, "/v1/chat/completions", KNOWN) == "the user's words touch on one of the sensitive topics"
