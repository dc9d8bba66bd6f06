import random
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import event, select

from wellworn.history.live_turns import RecordedConversations, count_steps, made_whole, record_all
from wellworn.messages.model import Assistant, Call, Conversation, Result, System, Tool, User
from wellworn.store import tables
from wellworn.store.columns import now

TOOLS = (Tool("find_book", "Finds a book."),)


def talk(number, opening, **caller):
    """Each request with its answer. A served reply comes back without its mark."""
    call = Call(f"call_of_conversation_{number}", "find_book", {"title": f"Title {number}"})
    said = [User(opening), Assistant("Hello!"), User(f"Is title {number} in?"), Assistant(calls=(call,))]
    said += [Result(call.id, str(number)), Assistant(f"{number} copies."), User("Thanks"), Assistant("Goodbye.")]
    for length in (2, 4, 6, 8):
        turn = replace(said[length - 1], served=length == 6)
        yield Conversation((System("Help."), *said[: length - 1], turn), TOOLS if length < 8 else (), **caller)


def traffic(seed):
    """Conversations that overlap in time, with shared openings, retries, trimmed requests and overtaken turns."""
    chance, start, turns = random.Random(seed), now(), []
    for number in range(24):
        caller = chance.choice([{}, {"group": f"user {number}"}, {"group": "ada", "id": str(number)}])
        at = start + timedelta(seconds=chance.uniform(0, 20))
        for turn in talk(number, "Hi" if caller and chance.random() < 0.4 else f"Hi, I am {number}", **caller):
            at += timedelta(seconds=chance.uniform(1, 3))
            arrives, luck = at, chance.random()
            if luck < 0.1:
                turns.append((at, turn, at))
            elif luck < 0.2 and len(turn.messages) > 5:
                turn = replace(turn, messages=turn.messages[3:])
            elif luck < 0.3:
                arrives += timedelta(seconds=4)
            turns.append((arrives, turn, at))
    return [(turn, at) for _, turn, at in sorted(turns, key=lambda one: one[0])]


def contents(connection, workspace):
    found = {}
    for table in (tables.conversations, tables.messages, tables.tool_lists, tables.served_replies):
        columns = [column for column in table.c if column.name not in ("workspace", "identity")]
        found[table.name] = set(map(tuple, connection.execute(select(*columns).where(table.c.workspace == workspace))))
    return found


@pytest.mark.parametrize(("seed", "size"), [(1, 1), (2, 7), (3, 30), (4, 30), (5, 200)])
def test_a_batch_is_stored_as_its_turns_would_be_one_by_one(store, seed, size):
    turns, alone, together = traffic(seed), [], []
    with store.write() as connection:
        for turn, at in turns:
            whole = made_whole(connection, "alone", "desk", turn)
            alone.append(
                (RecordedConversations(connection, "alone", "desk").record(whole, at), count_steps(whole.messages))
            )
        for start in range(0, len(turns), size):
            together += record_all(connection, "together", "desk", turns[start : start + size])
        assert together == alone
        assert contents(connection, "together") == contents(connection, "alone")


def test_plain_turns_take_a_few_statements_however_many_they_are(store):
    talks = [list(talk(number, f"Hi, I am {number}", group=f"user {number}")) for number in range(10)]
    statements = []
    with store.write() as connection:
        event.listen(connection, "before_execute", lambda *called: statements.append(called[1]))
        for step in range(4):
            found = record_all(connection, store.workspace, "desk", [(turns[step], now()) for turns in talks])
            assert found == [(number, step + 1) for number in range(1, 11)]
    assert len(statements) < 30


def test_a_greeting_at_which_many_stand_hides_no_retry(store):
    opening = next(talk(0, "Good morning", group="ada"))
    greetings = [(next(talk(number, "Hi", group=f"user {number}")), now()) for number in range(110)]
    with store.write() as connection:
        first = record_all(connection, store.workspace, "desk", [(opening, now()), *greetings])
        again = record_all(connection, store.workspace, "desk", [greetings[-1], (opening, now())])
    assert again == [first[-1], first[0]]
