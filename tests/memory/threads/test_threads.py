from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
from openai.types.chat import ChatCompletionMessage

from wellworn import Wellworn
from wellworn.errors import ThreadError
from wellworn.memory.threads.rows import erase
from wellworn.store import audit

DAY = timedelta(days=1)


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


def test_each_checkpoint_gives_back_what_was_saved(threads):
    threads.save("t", said("a"), state={"goal": "g"}, label="start")
    threads.save("t", said("a", "b\x00\ud83d 北京"))
    threads.save("t", state={})
    assert [(one.number, one.parent, one.message_count) for one in threads.checkpoints("t")] == [
        (3, 2, 2),
        (2, 1, 2),
        (1, None, 1),
    ]
    first, second, third = (threads.get("t", number) for number in (1, 2, None))
    assert (first.messages, first.state, first.label) == (said("a"), {"goal": "g"}, "start")
    assert (second.messages, second.state) == (said("a", "b\x00\ud83d 北京"), {"goal": "g"})
    assert (third.messages, third.state) == (second.messages, {})


def test_appending_adds_messages_and_keys(threads):
    threads.append("t", state={"a": 1, "b": 1})
    threads.append("t", said("x"), state={"b": 2})
    threads.append("t", [ChatCompletionMessage(role="assistant", content="y")])
    assert threads.messages("t") == [*said("x"), {"role": "assistant", "content": "y"}]
    assert threads.get("t").state == {"a": 1, "b": 2}


def test_no_concurrent_append_is_lost(threads):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: threads.append("t", said(number)), range(24)))
    assert sorted(message["content"] for message in threads.messages("t")) == list(range(24))


def test_a_save_from_an_older_checkpoint_is_refused(threads):
    threads.save("t", said("a"), after=0)
    threads.save("t", said("b"), after=1)
    with pytest.raises(ThreadError, match="at checkpoint 2, not 1"):
        threads.save("t", said("c"), after=1)
    assert threads.messages("t") == said("b")


def test_resuming_an_earlier_checkpoint_loses_no_later_one(threads):
    threads.save("t", said("a"), state={"n": 1})
    threads.save("t", said("a", "wrong"), state={"n": 2})
    assert threads.resume("t").number == 2
    resumed = threads.resume("t", 1)
    assert (resumed.number, resumed.parent, resumed.state) == (3, 1, {"n": 1})
    threads.append("t", said("right"))
    assert threads.messages("t") == said("a", "right")
    assert threads.get("t", 2).messages == said("a", "wrong")


def test_a_fork_holds_nothing_later_and_outlives_its_source(threads, every_row):
    threads.append("t", said("a"))
    threads.append("t", said("later"))
    assert threads.fork("t", "f", 1).messages == said("a")
    with pytest.raises(ThreadError, match='already a thread "f"'):
        threads.fork("t", "f")
    threads.append("f", said("b"))
    assert threads.messages("t") == said("a", "later")
    assert threads.delete("t")
    assert threads.messages("f") == said("a", "b")
    assert [(one.id, one.forked_from, one.forked_at) for one in threads.list()] == [("f", "t", 1)]
    assert "later" not in every_row()


def test_lists_come_in_pages(threads):
    for name in "abcaa":
        threads.append(name, said("x"))
    assert [(one.id, one.checkpoints) for one in threads.list(limit=2)] == [("a", 3), ("c", 1)]
    assert [one.id for one in threads.list(offset=2)] == ["b"]
    assert [one.number for one in threads.checkpoints("a", before=3, limit=1)] == [2]


def test_those_who_share_a_thread_id_see_only_their_own(ww, home):
    with Wellworn(home, agent="other") as agent, Wellworn(home, workspace="other") as tenant:
        owners = [ww.threads("u1"), ww.threads("u10"), ww.threads(), agent.threads("u1"), tenant.threads("u1")]
        for number, threads in enumerate(owners):
            assert "t" not in [thread.id for thread in threads.list()]
            threads.append("t", said("first"))
            threads.append("t", said(number))
        owners[0].prune(keep=1)
        owners[0].delete("t")
        for number, threads in list(enumerate(owners))[1:]:
            assert threads.messages("t") == said("first", number)
            assert [one.checkpoints for one in threads.list()] == [2]


def test_erasing_a_user_leaves_nothing_of_theirs(ww, store, every_row):
    ww.threads("u1").save("t", said("private"))
    ww.threads("u10").save("t", said("other"))
    with store.write() as connection:
        assert erase(connection, store.workspace, "u1") == 1
    assert "private" not in every_row()
    assert "'u1'" not in every_row()
    assert ww.threads("u10").messages("t") == said("other")


def test_a_thread_expires_once_it_goes_unused(threads, wait, every_row):
    threads.save("t", said("private"), expires_in=2 * DAY)
    threads.save("kept", said("x"), expires_in=DAY)
    threads.expire("kept", None)
    for use in (threads.resume, threads.save):
        wait(1.5 * DAY)
        use("t")
    wait(2.5 * DAY)
    assert [one.id for one in threads.list()] == ["kept"]
    with pytest.raises(ThreadError, match="expired"):
        threads.get("t")
    assert threads.prune().to_json() == {"threads": 1, "checkpoints": 2, "bytes": 37}
    assert "private" not in every_row()


@pytest.mark.parametrize("name", ["t", "another"])
def test_a_new_thread_starts_empty_and_clears_away_expired_ones(threads, wait, every_row, name):
    threads.save("t", said("private"), expires_in=DAY)
    wait(2 * DAY)
    threads.append(name, said("new"))
    assert threads.messages(name) == said("new")
    assert "private" not in every_row()


def test_the_audit_log_tells_of_a_deletion_and_names_no_one(threads, store):
    threads.save("ana's thread", said("a"))
    threads.delete("ana's thread", by="ops")
    with store.read() as connection:
        [event] = audit.events(connection, store.workspace, agent="default", subject="thread 1")
    assert (event.actor, event.action, event.detail) == ("ops", "threads.delete", {})


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"thread": " "}, "not blank"),
        ({"thread": "t" * 300}, "256 characters"),
        ({"messages": "hello"}, "must be a list"),
        ({"messages": ["hello"]}, "Message 0 is a str"),
        ({"state": []}, "must be a dict"),
        ({"state": {"day": date(2030, 1, 1)}}, "a date is not a JSON value"),
        ({"state": {"n": float("nan")}}, "cannot be saved as JSON"),
        ({"state": {"deep": nested(150)}}, "nested more than 100"),
        ({"state": {"deep": nested(100_000)}}, "nested more than 100"),
        ({"expires_in": 5}, "timedelta"),
        ({"after": -1}, "whole number"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_leaves_nothing(threads, arguments, cause):
    for write in (threads.save, threads.append):
        with pytest.raises(ThreadError, match=cause):
            write(**{"thread": "t", **arguments})
    assert threads.list() == []
