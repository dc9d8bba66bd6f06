"""However an application cuts or rewords what it sends again, it is one conversation and each turn is there once."""

import json
from itertools import chain, zip_longest

import pytest

from tests.support.histories import write_history
from tests.support.windows import PROMPT, WAYS, exchanges, model_calls, turns_of
from wellworn.history.history import History
from wellworn.history.live_turns import RecordedConversations, made_whole
from wellworn.messages.model import Assistant, Conversation, User
from wellworn.providers.chat_messages import write_message
from wellworn.store.columns import now


def recorded(store, _, calls):
    with store.write() as connection:
        for call in calls:
            whole = made_whole(connection, store.workspace, "default", call)
            RecordedConversations(connection, store.workspace, "default").record(whole, now())


def imported(store, folder, calls):
    History(store).import_files([write_history(folder / "calls.jsonl", calls)])


def logged(store, folder, calls):
    """As requests with their responses, the newest first."""
    lines = [
        {
            "request": {"model": "m", "messages": list(map(write_message, call.messages[:-1]))},
            "response": {"id": f"r{number}", "choices": [{"message": write_message(call.messages[-1])}]},
            "timestamp": 2_000_000_000 + number,
            "session_id": call.id,
        }
        for number, call in enumerate(calls)
    ]
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, reversed(lines))))
    History(store).import_files([folder / "log.jsonl"])


def stored_turns(store):
    return sorted((turns_of(one.messages) for _, one in History(store).conversations()), key=repr)


@pytest.mark.parametrize("keep", [recorded, imported, logged])
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.slow
def test_two_people_at_once_have_one_conversation_each_in_every_way(store, tmp_path, keep, named):
    """The pairs take their turns in a row, so that each way meets the others' conversations in the store."""
    calls, expected = [], []
    for number, way in enumerate(WAYS):
        pair = {seed: exchanges(6, seed=seed) for seed in (2 * number, 2 * number + 1)}
        sent = [
            [Conversation(call, id=f"c{seed}" if named else None) for call in model_calls(one, way)]
            for seed, one in pair.items()
        ]
        calls += chain(*zip_longest(*sent))
        expected += [turns_of(chain(*one)) for one in pair.values()]
    keep(store, tmp_path, calls)
    assert stored_turns(store) == sorted(expected, key=repr)


@pytest.mark.parametrize("keep", [recorded, logged])
@pytest.mark.parametrize("way", ["the last three exchanges", "a summary", "context after", "context in a window"])
def test_talk_without_calls_or_names_is_joined_too(store, tmp_path, keep, way):
    talk = exchanges(8, calls=False)
    keep(store, tmp_path, [Conversation(call) for call in model_calls(talk, way)])
    assert stored_turns(store) == [turns_of(chain(*talk))]


def test_a_log_that_is_imported_again_after_it_has_grown_adds_only_its_new_turns(store, tmp_path):
    calls = [Conversation(call) for call in model_calls(exchanges(9), "the last three exchanges")]
    for size in (10, 18, 18):
        logged(store, tmp_path, calls[:size])
    assert list(map(len, stored_turns(store))) == [18]


@pytest.mark.parametrize("keep", [recorded, imported, logged])
def test_strangers_who_come_to_the_same_words_stay_apart(store, tmp_path, keep):
    same = (
        User("Where do I find the opening hours of your shop?"),
        Assistant("They are on the door, and on our site."),
    )
    ada = (PROMPT, User("I am Ada"), Assistant("Hello, Ada."), *same)
    bo = (PROMPT, User("I am Bo"), Assistant("Hello, Bo."), *same, User("Bye"), Assistant("Bye."))
    keep(store, tmp_path, [Conversation(ada), Conversation(bo)])
    assert {one.messages for _, one in History(store).conversations()} == {ada, bo}


def test_a_window_that_two_strangers_could_have_sent_is_given_to_neither(store, tmp_path):
    (same,) = exchanges(1, calls=False)
    starts = [(User(f"I am {name}"), Assistant(f"Hello, {name}."), *same) for name in ("Ada", "Bo")]
    recorded(store, tmp_path, map(Conversation, [*starts, (*same, User("Bye"), Assistant("Bye."))]))
    assert History(store).count() == 3
