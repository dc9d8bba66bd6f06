from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import func, select

from tests.support.library import history_file, record
from wellworn.history.history import History
from wellworn.history.live_turns import RecordedConversations
from wellworn.messages.model import Assistant, Call, Conversation, Result, System, User
from wellworn.store import tables
from wellworn.store.columns import now

HI, HELLO = User("Hi"), Assistant("Hello!")
ASKED = (HI, HELLO, User("Is Emma in?"), Assistant(calls=(Call("a", "find_book", {"title": "Emma", "shelf": 2}),)))
WHOLE = (*ASKED, Result("a", "2"), Assistant("Two copies."))


@pytest.fixture
def see(store):
    def seen(*messages, ago=0, **known):
        with store.write() as connection:
            at = now() - timedelta(seconds=ago)
            return RecordedConversations(connection, store.workspace, "default").record(
                Conversation(messages, **known), at
            )

    return seen


def stored(store):
    return [conversation.messages for _, conversation in History(store).conversations()]


def message_rows(store):
    with store.read() as connection:
        return connection.scalar(select(func.count()).select_from(tables.messages))


def test_a_conversation_that_is_sent_again_at_every_turn_is_one_row_and_each_message_is_stored_once(store, see):
    assert {see(*WHOLE[:length]) for length in (2, 4, 6)} == {1}
    assert (stored(store), message_rows(store)) == ([WHOLE], 6)


def test_turns_and_prompts_that_the_client_writes_anew_still_extend_it(store, see):
    see(System("It is 9:00."), *ASKED[:2])
    see(System("It is 9:01."), HI, Assistant(" Hello!\n"), *ASKED[2:])
    call = Assistant("Let me look.", (Call("renamed", "find_book", {"shelf": 2, "title": "Emma"}),))
    last = (System("It is 9:02."), *ASKED[:3], call, Result("renamed", "2"), WHOLE[-1])
    see(*last)
    assert (stored(store), message_rows(store)) == ([last], 7)


@pytest.mark.parametrize("second_greeting", [HELLO, Assistant("Good day.")])
@pytest.mark.parametrize("users", [(None, None), ("ada", "bo")])
def test_two_users_who_open_with_the_same_words_stay_two(store, see, second_greeting, users):
    other = (HI, second_greeting, User("When do you close?"), Assistant("At six."))
    see(HI, HELLO, group=users[0])
    see(*other[:2], group=users[1])
    see(*ASKED, group=users[0])
    see(*other, group=users[1])
    assert stored(store) == [ASKED, other]


def test_a_retry_takes_the_place_of_the_turn_before(store, see):
    see(*WHOLE)
    again = (*WHOLE[:-1], Assistant("We have two."))
    see(*again)
    assert (stored(store), message_rows(store)) == ([again], 6)


def test_the_same_question_on_another_day_is_another_conversation(see):
    assert see(HI, HELLO, group="ada", ago=86_400) != see(HI, HELLO, group="ada")


def test_a_fork_is_a_conversation_of_its_own_that_shares_its_start(store, see):
    for length in (2, 4, 6):
        see(*WHOLE[:length])
    fork = (HI, HELLO, User("Is Ivanhoe in?"), Assistant("No."))
    see(*fork)
    assert (stored(store), message_rows(store)) == ([WHOLE, fork], 8)


def test_a_user_who_is_named_only_later_keeps_the_conversation(store, see):
    assert see(HI, HELLO) == see(*ASKED, group="ada")
    assert [one.group for _, one in History(store).conversations()] == ["ada"]


def test_a_served_reply_stays_marked_when_it_comes_back_unmarked_or_trimmed(store, see):
    see(*WHOLE[:-1], replace(WHOLE[-1], served=True))
    thanks = (User("Thanks"), Assistant("Bye."))
    see(*WHOLE, *thanks)
    see(*WHOLE[2:], *thanks)
    for messages in stored(store):
        assert [one.text for one in messages if isinstance(one, Assistant) and one.served] == ["Two copies."]


@pytest.mark.parametrize("order", [(2, 4, 6), (4, 2, 6)])
def test_the_models_reply_is_not_marked_because_a_routine_said_the_same_to_another(store, see, order):
    see(HI, replace(HELLO, served=True), group="ada", ago=20)
    for length in order:
        see(*WHOLE[:length], group="bo", ago=10 - length)
    assert stored(store)[1] == WHOLE


def test_a_replica_that_writes_an_earlier_turn_late_adds_only_its_mark(store, see):
    served = replace(HELLO, served=True)
    assert see(*WHOLE) == see(*ASKED, ago=1) == see(HI, served, ago=2)
    assert (stored(store), message_rows(store)) == ([(HI, served, *WHOLE[2:])], 6)


@pytest.mark.parametrize("id", ["c1", None])
def test_an_imported_conversation_that_has_grown_extends_its_row_and_the_old_file_adds_nothing(store, tmp_path, id):
    history, long = History(store), record(id=id)
    old = history_file(tmp_path, long | {"messages": long["messages"][:3]}, name="old.jsonl")
    history.import_files([old])
    assert history.import_files([history_file(tmp_path, long)]).grown == 1
    assert history.import_files([old]).conversations == 0
    assert [(number, len(one.messages)) for number, one in history.conversations()] == [(1, 5)]


def test_an_export_of_recorded_traffic_adds_nothing_to_its_own_home(store, see, tmp_path):
    see(*WHOLE, group="ada")
    (tmp_path / "export.jsonl").write_text("".join(History(store).export()))
    assert History(store).import_files([tmp_path / "export.jsonl"]).conversations == 0
