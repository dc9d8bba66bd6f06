"""Calls whose responses the provider would store are served once the agent's own traffic shows that it is safe."""

import gzip
import json
from contextlib import closing, contextmanager

import openai
import pytest

import wellworn
from tests.integrations.test_matrix import LOOK_UP
from tests.support.provider import MODEL_TEXT
from tests.support.provider_sdks import ChatTalk, ResponsesTalk
from tests.support.serving import make_live
from wellworn.serving.calls import Caller
from wellworn.serving.loop import shared_loop

ASK = "Where is parcel P17?"


@pytest.fixture
def process(home, root):
    """Gives a function that starts a conversation. All that a process knows is lost at the end of the block."""
    make_live(home)

    @contextmanager
    def running(kind=ResponsesTalk, settings="", agent="default"):
        (home / "wellworn.toml").write_text(f"spot_check_share = 0\n{settings}")
        store = True if kind is ChatTalk else None
        with closing(shared_loop(home)), kind(root, lambda one: wellworn.wrap(one, agent=agent), store=store) as talk:
            yield talk

    return running


def ask(talk, times=1):
    """Whether each of so many new conversations was served its first turn."""
    served = []
    for _ in range(times):
        talk.history = []
        served.append(talk.say(ASK) == ("", [LOOK_UP]))
    return served


@pytest.mark.parametrize("kind", [ResponsesTalk, ChatTalk])
def test_twenty_whole_calls_in_any_mode_and_process_start_serving(process, home, kind):
    with process(kind, 'mode = "record"') as talk:
        ask(talk, 19)
    with process(kind, agent="other") as talk:
        ask(talk, 2)
    with process(kind) as talk:
        assert ask(talk) == [False]
        shared_loop(home).flush()
        shared_loop(home).refresh()
        assert ask(talk) == [True]


def test_a_served_response_that_is_named_after_all_is_repaired_and_serving_stops(process, provider):
    with process() as talk:
        ask(talk, 20)
    with process() as talk:
        assert ask(talk) == [True]
        talk.previous, talk.history = talk.answer.id, []
        assert talk.give({"city": "Oslo"}) == (MODEL_TEXT, [])
        assert json.loads(provider.received[-1].body)["input"][0]["content"] == ASK
        talk.previous = openai.omit
        assert ask(talk) == [False]
    with process() as talk:
        ask(talk, 20)
    with process() as talk:
        assert ask(talk) == [False]
        talk.parameters["store"] = False
        assert ask(talk) == [True]


@pytest.mark.parametrize(
    ("kind", "fetch"),
    [
        (ResponsesTalk, lambda client: client.responses.retrieve("resp_1")),
        (ResponsesTalk, lambda client: client.responses.input_items.list("resp_1")),
        (ResponsesTalk, lambda client: client.responses.compact(model="m", previous_response_id="resp_1")),
        (ChatTalk, lambda client: client.chat.completions.list()),
        (ChatTalk, lambda client: client.chat.completions.update("chatcmpl-1", metadata={})),
    ],
    ids=range(5),
)
def test_fetching_a_stored_response_stops_serving_at_once(root, wrapping, loop, kind, fetch, request):
    agent, routines = request.node.name, loop.decider_for
    loop.who_names[agent], loop.decider_for = False, lambda caller: routines(Caller("default"))
    with kind(root, lambda one: wrapping(one, agent=agent), store=True if kind is ChatTalk else None) as talk:
        talk.client.responses.compact(model="m", input="Hi", previous_response_id=None)
        assert ask(talk) == [True]
        fetch(talk.client)
        assert ask(talk) == [False]


def test_other_processes_learn_of_a_fetch(process):
    with process() as talk:
        talk.client.responses.retrieve("resp_1")
    with process() as talk:
        ask(talk, 20)
    with process() as talk:
        assert ask(talk) == [False]


def test_the_setting_forces_either_way(process):
    with process(settings="serve_stored = true") as talk:
        assert ask(talk) == [True]
    with process() as talk:
        ask(talk, 20)
    with process(settings="serve_stored = false") as talk:
        assert ask(talk) == [False]


def test_served_ids_in_a_compressed_request_are_repaired_and_sent_plain(door, provider):
    with ResponsesTalk(*door) as talk:
        talk.say(ASK)
        items = [{"role": "user", "content": "Hello"}, talk.answer.output[0].to_dict()]
        items.append({"type": "function_call_output", "call_id": talk.call_ids[0], "output": "{}"})
        packed = gzip.compress(json.dumps({"model": "m", "store": False, "input": items}).encode())
        answer = talk.client._client.post(
            f"{door[0]}/v1/responses", content=packed, headers={"Content-Encoding": "gzip"}
        )
    assert (answer.status_code, provider.received[0].headers["Content-Encoding"]) == (200, None)
