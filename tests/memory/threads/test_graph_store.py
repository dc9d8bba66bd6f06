import asyncio
from datetime import date, timedelta

import pytest
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore

import wellworn
from wellworn.errors import ThreadError
from wellworn.integrations.langgraph import WellwornSaver, WellwornStore
from wellworn.memory.threads.rows import erase

ITEMS = [
    (("users", "u1", "notes"), "a", {"text": "likes green tea", "n": 1, "tags": ["x"], "at": {"city": "Oslo", "n": 2}}),
    (("users", "u1"), "b", {"text": "drives a van", "n": 5}),
    (("users", "u10"), "c", {"text": "tea tea and a van", "n": 9}),
    (("Users", "u%"), "d", {"text": "我住在北京", "n": 3}),
]


def embed(texts):
    return [[text.count("tea"), text.count("van"), 0.1] for text in texts]


def filled(store):
    for item in ITEMS:
        store.put(*item)
    return store


def keys(found):
    return [item.key for item in found]


def test_it_answers_as_langgraphs_own_store_does(ww):
    def answers(store):
        filters = [None, {"n": 5}, {"n": {"$gt": 1, "$lte": 5}}, {"n": {"$ne": 1}}, {"tags": ["x"]}, {"at": {"n": 2}}]
        prefixes = [(), ("users",), ("users", "u1"), ("users", "u"), ("Users", "u%"), ("Users", "_%")]
        lists = [{}, {"prefix": ("users", "*")}, {"suffix": ("u1",)}, {"max_depth": 1}, {"limit": 2, "offset": 1}]
        ranked = store.search(("users",), query="tea", limit=2)
        return (
            [sorted(keys(store.search(prefix, filter=filter))) for prefix in prefixes for filter in filters],
            [store.list_namespaces(**options) for options in lists],
            [(item.key, round(item.score, 4)) for item in ranked],
            [store.get(namespace, key).value for namespace, key, _ in ITEMS],
        )

    index = {"dims": 3, "embed": embed, "fields": ["text"]}
    assert answers(filled(WellwornStore(ww, index=index))) == answers(filled(InMemoryStore(index=index)))


def test_without_an_index_a_query_ranks_by_words(ww):
    store = filled(WellwornStore(ww))
    assert keys(store.search((), query="Who is driving?", limit=1)) == ["b"]
    assert keys(store.search((), query="北京", limit=1)) == ["d"]


def test_an_item_is_replaced_paged_and_deleted(ww):
    store = filled(WellwornStore(ww))
    first = store.get(("users", "u1"), "b")
    asyncio.run(store.aput(("users", "u1"), "b", {"day": date(2030, 1, 2)}))
    second = store.get(("users", "u1"), "b")
    assert (second.value, second.created_at) == ({"day": "2030-01-02"}, first.created_at)
    assert keys(store.search((), limit=2)) + keys(store.search((), offset=2)) == ["b", "d", "c", "a"]
    assert keys(store.search((), filter={"day": {"$gte": "2030-01-01"}})) == ["b"]
    store.delete(("users", "u1"), "b")
    assert store.get(("users", "u1"), "b") is None


def test_a_batch_with_a_bad_item_stores_nothing(ww):
    store = WellwornStore(ww)
    for bad in (PutOp(("a",), "k", {"v": object()}), PutOp(("a.b",), "k", {}), PutOp(("a",), "k" * 2000, {})):
        with pytest.raises(ThreadError):
            store.batch([PutOp(("a",), "good", {}), bad])
    assert store.search(()) == []


def test_an_item_expires_unless_it_is_read(ww, wait, every_row):
    store = WellwornStore(ww, ttl={"default_ttl": 10})
    for key in ("read", "unread"):
        store.put(("a",), key, {})
    wait(timedelta(minutes=7))
    store.get(("a",), "read")
    store.get(("a",), "unread", refresh_ttl=False)
    wait(timedelta(minutes=7))
    assert keys(store.search(())) == ["read"]
    ww.threads().prune()
    assert "unread" not in every_row()


def test_a_users_own_store_is_closed_to_others(ww):
    filled(WellwornStore(ww, user="u1"))
    assert len(WellwornStore(ww, user=lambda: "u1").search(())) == 4
    assert WellwornStore(ww, user="u10").search(()) == WellwornStore(ww).list_namespaces() == []


def test_erasing_a_user_takes_their_checkpoints_and_items_and_no_others(ww, store, every_row):
    def remember(state):
        user = state["messages"][0].content.split()[0]
        get_store().put(("notes", user), "k", {"text": state["messages"][0].content})
        get_store().put(("shared",), "k", {"text": "for all"})

    shared = WellwornStore(ww)
    builder = StateGraph(MessagesState).add_node(remember).add_edge(START, "remember")
    graph = builder.compile(checkpointer=WellwornSaver(ww), store=shared)
    for user, text in (("u10", "other"), ("u1", "private")):
        with wellworn.conversation(user=user):
            graph.invoke({"messages": [f"{user} {text}"]}, {"configurable": {"thread_id": "t"}})
    shared.put(("notes", "u1"), "k", {"text": "private, and edited outside the conversation"})
    WellwornStore(ww, user="u1").put(("a",), "k", {"text": "private"})
    WellwornStore(ww, owner=lambda namespace: namespace[0]).put(("u1",), "k", {"text": "private"})
    with store.write() as connection:
        erase(connection, store.workspace, "u1")
    assert "private" not in every_row()
    assert shared.list_namespaces() == [("notes", "u10"), ("shared",)]
    assert ww.threads("u10").messages("t")[0]["content"] == "u10 other"
