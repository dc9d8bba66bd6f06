import gzip
import json
import time
from contextlib import closing
from dataclasses import replace

import httpx2
import openai
import pytest

import wellworn
from tests.support.loop import KEY, Desk, configure, locating, on_disk, said
from tests.support.provider import completion
from tests.support.serving import NOVEL, ROUTINE, eventually
from wellworn.deciding.decision import Forwarded
from wellworn.messages.model import Assistant
from wellworn.providers.chat import ChatCompletions
from wellworn.serving.calls import Caller, ObservedCall
from wellworn.serving.loop import Loop


def observed(user=None, **changes):
    answer = json.dumps(completion({"role": "assistant", "content": "String is long."})).encode()
    request, verdict = json.dumps(NOVEL).encode(), Forwarded("no routine fits")
    codec, path = ChatCompletions(), "/v1/chat/completions"
    head = (Caller("default", user), codec, path, request, codec.read(path, NOVEL), verdict)
    return replace(ObservedCall(*head, 200, "application/json", "", answer, time.time(), 0.5), **changes)


def test_the_first_call_makes_the_home_and_a_conversation_stays_one_row(desk, home):
    assert not home.exists()
    desk.talk("Hello", "Where is parcel P1?", user="ada")
    (conversation,) = desk.history()
    assert (said(conversation), len(conversation.messages)) == (["Hello", "Where is parcel P1?"], 6)
    assert (conversation.group, conversation.model, conversation.tools[0].name) == ("ada", "gpt-4o", "get_parcel")
    assert KEY.encode() not in on_disk(home)


def test_served_calls_and_replies_are_marked_and_the_models_turns_are_not(live):
    assert live.talk("Where is parcel P1?", "Hello") == ["served", "served", "no routine fits"]
    turns = [one for one in live.history()[0].messages if isinstance(one, Assistant)]
    assert [turn.served for turn in turns] == [True, True, False]


def test_a_failed_call_is_in_the_trail_and_not_in_the_history(desk):
    desk.model = lambda messages: None
    with pytest.raises(openai.InternalServerError):
        desk.talk("Hello")
    assert ([line.status for line in desk.trail()], desk.history()) == ([500], [])


def test_a_call_that_got_no_answer_is_in_the_trail(desk, cli):
    def silent(messages):
        raise httpx2.ReadTimeout("silent")

    desk.model = silent
    with pytest.raises(openai.APITimeoutError):
        desk.talk("Hello")
    assert ([line.status for line in desk.trail()], desk.history()) == ([0], [])
    assert cli("trail").out.endswith("(no answer)\n")


def test_a_compressed_answer_is_read_and_an_unreadable_call_costs_the_others_nothing(desk):
    whole = observed("ada").response
    desk.loop.observe(observed("ada", response=gzip.compress(whole), content_encoding="gzip"))
    desk.loop.observe(observed("bo", response=b"\xff", content_encoding="gzip"))
    desk.loop.observe(observed("cy", request=b"[" * 5000, call=None))
    desk.loop.observe(observed("di", response=whole[:40]))
    assert ([one.group for one in desk.history()], len(desk.trail())) == (["ada"], 4)


def test_calls_and_outcomes_outlast_a_lock_that_is_held_through_many_attempts(desk, store, monkeypatch):
    monkeypatch.setattr("wellworn.recording.draining._LOCK_WAIT", 0.001)
    with store.write():
        desk.talk("Hello", user="ada")
        desk.loop.outcome(Caller("default", user="ada"), False)
        assert not desk.loop.flush(1)
    assert [one.success for one in desk.history()] == [False]


@pytest.mark.sqlite
def test_a_store_that_cannot_be_written_is_logged_once_and_never_reaches_the_agent(home, caplog):
    home.mkdir()
    (home / "wellworn.db").write_text("This is not a database, however long one looks at it.")
    with closing(Desk(home)) as desk:
        for number in (1, 2):
            assert (len(desk.talk(f"Where is parcel P{number}?")), desk.loop.flush()) == (2, False)
    assert sum("cannot record" in record.getMessage() for record in caplog.records) == 1


def test_nothing_is_recorded_while_the_settings_cannot_be_read(desk):
    desk.configure('scrub = "yes"')
    desk.talk("I am ada@example.com")
    desk.settle()
    desk.configure("")
    assert desk.history() == []


def test_a_frozen_loop_records_nothing(home):
    with closing(Loop(home, frozen=True)) as loop:
        loop.observe(observed())
        assert (loop.recording(Caller("default")), loop.flush(1)) == (False, True)
    assert not home.exists()


def test_an_outcome_finds_the_calls_of_its_own_block(desk):
    for text, success in (("Hello", True), ("Good day", False)):
        with wellworn.conversation() as block:
            desk.turn([{"role": "user", "content": text}])
        desk.talk("Someone else")
        block.outcome(success=success)
    assert {said(one)[0]: one.success for one in desk.history()} == {
        "Hello": True,
        "Good day": False,
        "Someone else": None,
    }


def test_a_call_that_ends_after_its_blocks_outcome_still_gets_it(desk):
    with wellworn.conversation() as block:
        desk.turn([{"role": "user", "content": "Hello"}])
        block.outcome(success=False)
        desk.turn([{"role": "user", "content": "Good day"}])
    assert [one.success for one in desk.history()] == [False, False]


def test_an_outcome_that_comes_later_finds_a_conversation_by_its_id_or_as_the_users_last(desk):
    with wellworn.conversation(id=7):
        desk.turn([{"role": "user", "content": "Hello"}])
    desk.talk("First", user="ada")
    desk.talk("Second", user="ada")
    with wellworn.conversation(id=7) as block:
        block.outcome(success=False)
    desk.loop.outcome(Caller("default", user="ada"), True)
    assert [one.success for one in desk.history()] == [False, None, True]


def test_an_outcome_waits_for_a_conversation_that_is_still_on_its_way(desk):
    desk.loop.outcome(Caller("default", user="ada"), False)
    desk.settle()
    desk.talk("Hello", user="ada")
    assert desk.history()[0].success is False


@pytest.mark.parametrize("user", [True, 1.5, b"ada"])
def test_a_user_that_is_no_id_is_refused(user):
    with pytest.raises(TypeError, match="user must be text"), wellworn.conversation(user=user):
        pass


def test_scrubbed_traffic_threads_and_leaves_no_value_on_disk(live, home):
    live.configure("scrub = true\nspot_check_share = 1")
    live.model = lambda messages: locating(messages) if len(messages) > 1 else Assistant("Hello, ada@example.com.")
    live.talk("I am ada@example.com, on (415) 555-0132", "Where is parcel P1?", user="ada@example.com")
    (conversation,) = live.history()
    assert conversation.group in conversation.messages[0].text
    assert conversation.messages[1].text == f"Hello, {conversation.group}."
    assert b"ada@example" not in on_disk(home)
    assert b"555-0132" not in on_disk(home)


def test_scrubbed_traffic_leaves_no_secret_on_disk(live, home):
    live.configure("scrub = true")
    live.model = lambda messages: Assistant("What is your password?")
    live.talk("Pay GB82WEST12345698765432. My SSN is 219-09-9999.", "Marigold77", "Is Marigold77 right?")
    assert len(live.history()) == 1
    assert [one for one in (b"WEST1234", b"09-9999", b"Marigold") if one in on_disk(home)] == []


def test_a_reminder_that_ends_every_request_is_usual_once_it_has_been_recorded(live):
    def turn(number, reminder):
        with wellworn.conversation(user=f"user {number}"):
            asked = {"role": "user", "content": f"Where is parcel P{number}?"}
            return live.turn([asked, {"role": "system", "content": reminder}])[1].partition(";")[0]

    assert {turn(number, f"Be brief. It is 09:1{number}.") for number in range(4)} == {"forwarded"}
    live.install(ROUTINE)
    live.configure("spot_check_share = 0")
    assert (turn(5, "Be brief. It is 17:02."), turn(6, "Tell nobody.")) == ("served", "forwarded")


def test_old_conversations_and_their_trail_expire_by_themselves(home):
    configure(home, "retention_days = 1\nidle_seconds = 0.05")
    with closing(Desk(home)) as desk:
        desk.loop.observe(observed("old customer", started=time.time() - 2 * 86_400))
        desk.loop.observe(observed("new"))
        eventually(
            lambda: [one.group for one in desk.history()] == [line.user_group for line in desk.trail()] == ["new"]
        )
        eventually(lambda: b"old customer" not in on_disk(home))
