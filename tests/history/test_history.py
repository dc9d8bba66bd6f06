import json
from dataclasses import replace

import pytest
from sqlalchemy import delete, func, select

from tests.support.library import FIND_BOOK, history_file, record
from wellworn.errors import HistoryError
from wellworn.history.history import History, Imported
from wellworn.messages.model import Assistant, Call, Conversation, Result, System, Tool, User
from wellworn.store import tables
from wellworn.store.database import Store

HELLO = Conversation((User("Hello"), Assistant("Hi")))


@pytest.fixture
def history(store):
    return History(store)


@pytest.fixture
def load(history, tmp_path):
    return lambda *records: history.import_files([history_file(tmp_path, *records)])


def exported(history):
    return [json.loads(line) for line in history.export()]


def rows(store, table):
    with store.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_importing_twice_adds_nothing(history, load):
    assert load(record(1), record(2), record(1)) == Imported(2, 2, 0)
    again = load(record(2), record(1))
    assert (again, again.known, history.count()) == (Imported(0, 0, 0), 2, 2)


def test_the_order_of_keys_does_not_make_another_conversation(load):
    load(record())
    assert load(json.loads(json.dumps(record(), sort_keys=True))).conversations == 0


def test_equal_messages_with_other_ids_or_groups_are_other_conversations(store, load):
    assert load(record(), record(id="other"), record(group="other"), record(id=None)).conversations == 4
    assert (rows(store, tables.messages), rows(store, tables.tool_lists)) == (5, 1)


def test_an_outcome_that_comes_later_is_kept_and_never_unset(history, load):
    load(record())
    load(record(success=False))
    load(record())
    assert exported(history) == [record(success=False)]


def test_a_history_that_is_sent_again_at_every_turn_stores_each_message_once(store, history):
    said = tuple(User(f"turn {number}") for number in range(30))
    history.add(Conversation(said[:length]) for length in range(1, 31))
    assert rows(store, tables.messages) == 30
    assert [len(conversation.messages) for _, conversation in history.conversations()] == list(range(1, 31))


def test_a_message_that_is_repeated_stays_repeated(history):
    echo = Conversation((User("yes"),) * 3)
    history.add([echo])
    assert list(history.conversations()) == [(1, echo)]


def test_all_that_a_conversation_says_survives_the_store_and_an_export(store, history, tmp_path):
    calls = (Call("a", "find_book", {"title": "\x00"}), Call("b", "find_book", {}, malformed="{oops"))
    messages = (
        System("\uffff0000"),
        User("look", media=True),
        Assistant("", calls, served=True),
        Result("a", "cut \ud83d", error=True),
        Result("b", "", media=True),
        Assistant("Sorry.", served=True),
    )
    tools = (Tool("find_book", "Finds.", {"type": "object"}, read_only=True),)
    whole = Conversation(messages, tools, id="\x00", group="\udc00", success=False, model="m")
    history.add([whole])
    (tmp_path / "export").write_text("".join(history.export()))
    copy = History(store, "copy")
    copy.import_files([tmp_path / "export"])
    assert list(history.conversations()) == [(1, whole)]
    assert list(copy.conversations()) == [(2, whole)]


def test_an_export_keeps_what_wellworn_has_no_use_for(history, load):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    given = record(
        messages=[{"role": "user", "name": "ada", "content": [image]}, {"role": "assistant", "reasoning": "hm"}],
        tools=[FIND_BOOK, {"type": "web_search"}],
        metadata={"region": "north"},
    )
    load(given)
    assert exported(history) == [given]


def test_many_conversations_come_back_in_the_order_given(history):
    many = [replace(HELLO, id=str(number)) for number in range(1, 451)]
    history.add(iter(many))
    assert list(history.conversations()) == list(enumerate(many, 1))


def test_a_number_is_never_used_again(store, history):
    history.add([HELLO])
    with store.write() as connection:
        connection.execute(delete(tables.conversations))
    history.add([HELLO])
    assert list(history.conversations()) == [(2, HELLO)]


def test_agents_and_workspaces_see_only_their_own(store, history, load):
    load(record())
    with Store.open(replace(store.settings, workspace="other")) as elsewhere:
        for other in (History(store, "other"), History(elsewhere)):
            assert (other.count(), other.tools(), exported(other)) == (0, {}, [])
            other.add([HELLO])
    assert exported(history) == [record()]


def test_each_tool_has_the_schema_that_it_was_last_seen_with(history):
    old, new, other = Tool("find", "old"), Tool("find", "new"), Tool("lend")
    history.add(replace(HELLO, id=str(at), tools=tools) for at, tools in enumerate([(new,), (old, other), (new,)]))
    assert history.tools() == {"find": new, "lend": other}


def test_a_tool_that_is_only_called_is_known_by_name(history, load):
    load(record(tools=None))
    assert history.tools() == {"find_book": Tool("find_book")}


def test_problems_are_reported_and_counted(history, tmp_path):
    path, problems = history_file(tmp_path, record(1), {"messages": 3}, record(2)), []
    assert history.import_files([path], on_problem=problems.append) == Imported(2, 2, 1)
    assert [(problem.file, problem.line) for problem in problems] == [(str(path), 2)]


def test_a_missing_file_stops_an_import_before_it_starts(history, tmp_path):
    with pytest.raises(HistoryError, match="nowhere"):
        history.import_files([history_file(tmp_path, record()), tmp_path / "nowhere"])
    assert history.count() == 0


def test_a_conversation_that_could_not_be_read_back_is_refused(history):
    with pytest.raises(HistoryError, match='conversation c1: has no "messages"'):
        history.add([Conversation((), id="c1")])


@pytest.mark.parametrize("field", ["id", "group"])
def test_a_label_that_no_index_could_hold_costs_only_its_line(store, tmp_path, field):
    lines = [{"messages": [{"role": "user", "content": "Hello"}], field: "é" * size} for size in (500, 501)]
    (file := tmp_path / "history.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    problems = []
    assert History(store).import_files([file], problems.append).conversations == 1
    assert [(one.line, "at most 1,000 bytes" in one.message) for one in problems] == [(2, True)]
