import pytest
from sqlalchemy import func, select

import wellworn
from tests.support.loop import said
from wellworn.messages.model import Assistant
from wellworn.store import tables

PROMPT = {"role": "system", "content": "You work at a parcel desk."}
SUMMARY = {"role": "user", "content": "So far we have made small talk."}
REMARKS = [f"Remark {number}" for number in range(6)]


@pytest.fixture
def chatty(desk):
    desk.model = lambda messages: Assistant(f"Noted: {messages[-1].text}")
    return desk


def window(desk, remarks=REMARKS, *, head=(PROMPT,), tries=1, **names):
    """Sends the last three messages at each turn."""
    messages = []
    with wellworn.conversation(**names):
        for text in remarks:
            messages.append({"role": "user", "content": text})
            sent = [*head, *messages[-3:]] if len(messages) > 3 else [PROMPT, *messages]
            messages.append([desk.turn(sent)[0] for _ in range(tries)][-1])


@pytest.mark.parametrize("tries", [1, 2])
@pytest.mark.parametrize("names", [{"user": "ada"}, {"id": "c1"}, {"user": "ada", "id": "c1"}])
def test_a_sliding_window_is_one_conversation_and_each_message_is_stored_once(chatty, names, tries):
    window(chatty, tries=tries, **names)
    assert [said(one) for one in chatty.history()] == [REMARKS]
    with chatty.store() as store, store.read() as connection:
        assert connection.scalar(select(func.count()).select_from(tables.messages)) == 1 + 2 * len(REMARKS)


def test_a_summary_in_place_of_older_messages_is_joined_by_the_id(chatty):
    window(chatty, head=(PROMPT, SUMMARY), id="c1")
    assert [said(one) for one in chatty.history()] == [REMARKS]


@pytest.mark.parametrize("users", [("ada", "bo"), (None, None)])
def test_nobody_is_given_the_start_of_a_strangers_conversation(chatty, users):
    window(chatty, ["I am Ada", "Hello"], user=users[0])
    noted = {"role": "assistant", "content": "Noted: Hello"}
    with wellworn.conversation(user=users[1]):
        chatty.turn([PROMPT, {"role": "user", "content": "Hello"}, noted, {"role": "user", "content": "Bye"}])
    assert [said(one) for one in chatty.history()] == [["I am Ada", "Hello"], ["Hello", "Bye"]]


def test_a_new_conversation_that_starts_as_the_users_last_one_ended_is_its_own(chatty):
    window(chatty, ["I am Ada", "Hello"], user="ada")
    window(chatty, ["Hello", "Bye"], user="ada")
    assert [said(one) for one in chatty.history()] == [["I am Ada", "Hello"], ["Hello", "Bye"]]


def test_a_conversation_that_never_ends_is_stored_in_parts(chatty, monkeypatch):
    monkeypatch.setattr("wellworn.history.live_turns.LONGEST_JOINED", 3)
    window(chatty, user="ada")
    assert [said(one) for one in chatty.history()] == [REMARKS[:4], REMARKS[4:]]


def test_a_spot_check_finds_its_turn_in_the_whole_conversation(live, cli):
    live.configure("spot_check_share = 1")
    window(live, ["Hello", "Good day", "Are you there?", "Where is parcel P1?"], user="ada")
    live.settle()
    (routine,) = cli("report", "--json").json()["routines"]
    assert (routine["spot_checks"], routine["agreed"]) == (1, 1)


def test_context_on_the_latest_message_only_leaves_one_conversation_without_a_user_or_id(chatty):
    messages = [PROMPT]
    for number, text in enumerate(REMARKS):
        reply, _ = chatty.turn([*messages, {"role": "user", "content": f"{text}\n\nContext: note {number}"}])
        messages += [{"role": "user", "content": text}, reply]
    assert [[text.partition("\n")[0] for text in said(one)] for one in chatty.history()] == [REMARKS]
