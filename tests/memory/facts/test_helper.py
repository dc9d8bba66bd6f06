import json
from dataclasses import replace

import pytest

from tests.support.provider import Provider
from wellworn.history.history import History
from wellworn.memory.consolidation import consolidate
from wellworn.memory.memory import Memory
from wellworn.recording.savings import savings
from wellworn.settings import HelperSettings

HIVES = {"action": "add", "text": "Keeps bees", "evidence": "hives are thriving"}


@pytest.fixture
def helper(store):
    """A server that is set as the helper, and gives `helper.items` as its answer."""
    with Provider() as provider:
        provider.items = [HIVES]
        provider.reply = lambda request: {"role": "assistant", "content": json.dumps(provider.items)}
        store.settings = replace(store.settings, helper=HelperSettings(f"small {id(provider)}", provider.url))
        yield provider


def texts(added):
    return [fact.text for fact in added.added]


def test_add_shows_the_helper_the_related_facts_and_follows_its_answer(store, helper):
    memory = Memory(store, user="u1")
    old = memory.remember("My hives are empty").fact
    helper.items = [HIVES | {"action": "replace", "fact": old.id}]
    (change,) = memory.add("The hives are thriving.").replaced
    assert (change.old.id, change.new.text) == (old.id, "Keeps bees")
    assert b"My hives are empty" in helper.received[0].body
    assert savings(store).helpers == ()


def test_consolidation_asks_the_helper(store, helper, tmp_path):
    said = [{"role": "user", "content": "The hives are thriving."}, {"role": "assistant", "content": "Good."}]
    (tmp_path / "chat.jsonl").write_text(json.dumps({"group": "u1", "messages": said}))
    History(store).import_files([tmp_path / "chat.jsonl"])
    consolidate(store)
    assert [fact.text for fact in Memory(store, user="u1").list().facts] == ["Keeps bees"]


def test_a_model_that_is_given_comes_before_the_helper(store, helper):
    added = Memory(store, user="u1").add(
        "The hives are thriving.", model=lambda prompt: json.dumps([HIVES | {"text": "Has hives"}])
    )
    assert (texts(added), helper.received) == (["Has hives"], [])


def test_a_helper_that_fails_is_left_alone_and_the_facts_are_read_without_it(store, helper):
    helper.script = lambda handler: handler.send_error(500)
    memory = Memory(store, user="u1")
    assert [texts(memory.add(one)) for one in ("I keep bees.", "I live in Porto.")] == [
        ["I keep bees."],
        ["I live in Porto."],
    ]
    assert len(helper.received) == 1


def test_memory_leaves_half_of_the_daily_tokens_to_serving(store, helper):
    store.settings = replace(store.settings, helper=replace(store.settings.helper, daily_tokens=4))
    memory = Memory(store, user="u1")
    assert texts(memory.add("The hives are thriving.")) == ["Keeps bees"]
    assert (texts(memory.add("I live in Porto.")), len(helper.received)) == (["I live in Porto."], 1)


def test_with_scrubbing_the_helper_sees_no_address_and_no_stand_in_becomes_a_fact(store, helper):
    store.settings = replace(store.settings, scrub=True)
    helper.items = [HIVES, HIVES | {"text": "Their email is qz@wvu.org"}]
    assert texts(Memory(store, user="u1").add("The hives are thriving. Write to jo@bee.org.")) == ["Keeps bees"]
    assert b"jo@bee.org" not in helper.received[0].body
