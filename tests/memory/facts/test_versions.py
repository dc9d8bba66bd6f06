import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select

from wellworn.errors import FactError
from wellworn.memory.memory import Memory
from wellworn.store.tables import audit_log


def live(memory, **filters):
    return sorted(fact.text for fact in memory.list(**filters).facts)


def test_the_same_sentence_twice_is_one_fact_with_both_sources(memory):
    memory.remember("I keep bees.", source="mail")
    again = memory.remember("i keep  bees", source="call")
    assert again.status == "merged"
    assert [(one.text, one.source, one.sources) for one in memory.recall("bees")] == [
        ("I keep bees.", "mail", ("mail", "call"))
    ]


def test_a_new_name_supersedes_the_old_without_a_key(memory):
    old, new = memory.remember("My name is Ana"), memory.remember("My name is Bea")
    assert [one.text for one in memory.recall("What is my name?")] == ["My name is Bea"]
    assert new.superseded == (old.fact.id,)
    versions = [(fact.text, fact.status, fact.version) for fact in memory.history(new.fact.id).facts]
    assert versions == [("My name is Bea", "live", 2), ("My name is Ana", "superseded", 1)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I live in Porto", "Actually, I moved to Ghent."),
        ("My favourite colour is red", "My favorite colour is teal"),
        ("My email is a@example.org", "My new email address is b@example.org"),
        ("The user's name is Ana", "Call me Bea"),
        ("I like olives", "I don't like olives any more"),
        ("I love olives", "I hate olives"),
        ("Always squash commits", "Never squash commits"),
        ("The port of the staging cache is 6379", "The port of the staging cache is 6380"),
        ("The log directory is /var/App", "The log directory is /var/app"),
    ],
)
def test_a_new_value_for_one_matter_supersedes(memory, old, new):
    memory.remember(old)
    memory.remember(new)
    assert live(memory) == [new]


@pytest.mark.parametrize(
    "both",
    [
        ("I like olives", "I like figs"),
        ("I like C", "I like C++"),
        ("My sister is a nurse", "My sister is vegetarian"),
        ("My name is Ana", "My dog's name is Rex"),
        ("My name is Ana", "My name is hard to spell"),
        ("My name is Ana and I keep bees", "My name is Bea"),
        ("My work email is a@example.org", "My home email is b@example.org"),
        ("I live in Porto", "Ivo lives in Ghent"),
        ("I live in Porto", "I live in a flat"),
        ("Call me Bea", "Call me after six"),
        ("The port of the cache is 6379", "The port of the queue is 5672"),
    ],
)
def test_other_matters_stand_side_by_side(memory, both):
    for text in both:
        memory.remember(text)
    assert live(memory) == sorted(both)


def test_keys_keep_equal_words_apart_and_join_unequal_ones(memory):
    for key, text in [("newsletter", "yes"), ("calls", "yes"), ("newsletter", "no")]:
        memory.remember(text, key)
    assert [(fact.key, fact.text) for fact in memory.list().facts] == [("newsletter", "no"), ("calls", "yes")]
    memory.remember("Ana", key="name")
    assert memory.remember("My name is Bea").fact.key == "name"
    assert live(memory, key="name") == ["My name is Bea"]


def test_a_fact_carries_where_it_came_from(memory):
    fact = memory.remember("I keep bees", by="intake", conversation="c1", evidence="my hives", confidence=0.8).fact
    assert (fact.author, fact.conversation, fact.evidence, fact.confidence) == ("intake", "c1", "my hives", 0.8)


def test_of_writes_that_expect_one_version_exactly_one_wins(memory):
    memory.remember("The desk is 1", "desk", expected_version=0)

    def write(number):
        try:
            return memory.remember(f"The desk is {number}", "desk", expected_version=1).fact.text
        except FactError as error:
            return str(error)

    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(write, range(2, 6)))
    assert sum("at version 2, not 1" in outcome for outcome in outcomes) == 3
    assert live(memory) == [outcome for outcome in outcomes if outcome.startswith("The desk")]


def test_rolling_back_a_write_restores_what_it_superseded(memory):
    memory.remember("My name is Ana")
    memory.rollback(write=memory.remember("My name is Bea").write)
    assert [one.text for one in memory.recall("name")] == ["My name is Ana"]


def test_a_fact_stands_while_any_of_its_writes_does(memory):
    first = memory.remember("I keep bees", source="mail")
    memory.remember("I keep bees", source="call", confidence=0.5)
    [fact] = memory.rollback(write=first.write)
    assert (fact.status, fact.sources, fact.confidence) == ("live", ("call",), 0.5)
    with pytest.raises(FactError, match="rolled back already"):
        memory.rollback(write=first.write)


def test_rolling_back_the_middle_of_a_chain_leaves_it_whole(memory):
    _, bea, cy = (memory.remember(f"My name is {name}").fact.id for name in ("Ana", "Bea", "Cy"))
    memory.rollback(bea)
    assert live(memory) == ["My name is Cy"]
    memory.rollback(cy)
    assert live(memory) == ["My name is Ana"]


def test_a_conversation_is_rolled_back_whole_and_for_its_user_alone(store, memory):
    other = Memory(store, user="u2")
    other.remember("I keep goats", conversation="c2")
    memory.remember("My name is Ana", conversation="c1")
    for text in ("My name is Bea", "My name is Cy", "I keep bees"):
        memory.remember(text, conversation="c2")
    memory.remember("I keep hens", conversation="c2", later=True)
    memory.rollback(conversation="c2")
    memory.consolidate()
    assert (live(memory), live(other)) == (["My name is Ana"], ["I keep goats"])


def test_what_was_believed_on_a_date(memory, clock):
    before = clock(days=0) - timedelta(days=1)
    memory.remember("My name is Ana")
    first = clock(days=10)
    clock(days=1)
    wrong = memory.remember("My name is Bea")
    second = clock(days=10)
    clock(days=1)
    memory.rollback(wrong.fact.id)
    assert [live(memory, as_of=when) for when in (before, first, second.date())] == [
        [],
        ["My name is Ana"],
        ["My name is Bea"],
    ]
    assert [one.text for one in memory.recall("name", as_of=second.isoformat())] == ["My name is Bea"]


def test_a_fact_holds_only_within_its_validity(memory, clock):
    now = clock(days=0)
    memory.remember("I live in Porto")
    memory.remember("I live in Ghent", valid_from=now + timedelta(days=5), valid_until=now + timedelta(days=20))
    assert [one.text for one in memory.recall("live")] == ["I live in Porto"]
    clock(days=6)
    assert [one.text for one in memory.recall("live")] == ["I live in Ghent"]
    memory.consolidate()
    assert live(memory) == ["I live in Ghent"]
    clock(days=20)
    assert (memory.recall("live"), live(memory, status="expired")) == ([], ["I live in Ghent"])


def test_every_change_is_audited_without_the_users_words(store, memory):
    memory.remember("My name is Ana", by="u1")
    memory.rollback(memory.remember("My name is Bea", by="desk").fact.id, by="ops")
    with store.read() as connection:
        rows = connection.execute(select(audit_log).order_by(audit_log.c.number)).all()
    assert [(row.actor, row.action, row.subject) for row in rows] == [
        ("the user", "fact.store", "fact 1"),
        ("desk", "fact.store", "fact 2"),
        ("desk", "fact.supersede", "fact 1"),
        ("ops", "fact.rollback", "fact 2"),
        ("ops", "fact.restore", "fact 1"),
    ]
    assert not any(word in repr(rows) for word in ("Ana", "Bea", "u1"))
    assert [change.status for change in memory.changes(1)] == ["live", "superseded", "live"]


def test_pages_follow_each_other(memory):
    for number in range(5):
        memory.remember(f"Hive {number} is blue")
    first = memory.list(limit=3)
    rest = memory.list(limit=3, cursor=first.cursor)
    assert ([fact.id for fact in first.facts + rest.facts], rest.cursor) == ([5, 4, 3, 2, 1], None)


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"text": "  "}, "cannot be empty"),
        ({"text": None}, "must be text"),
        ({"text": "a " * 20_000}, "up to 20,000"),
        ({"confidence": float("nan")}, "from 0 to 1"),
        ({"scope": "thread"}, "needs a thread"),
        ({"scope": "world"}, "not a scope"),
        ({"valid_until": "soon"}, "must be a date"),
        ({"valid_until": "2001-01-01"}, "in the future"),
        ({"later": True, "expected_version": 1}, "cannot expect"),
    ],
)
def test_bad_input_is_refused_with_its_cause(memory, given, complaint):
    with pytest.raises(FactError, match=complaint):
        memory.remember(**{"text": "I keep bees"} | given)


WRITER = """
import sys, wellworn
with wellworn.Wellworn() as ww:
    memory = ww.memory(user="u1")
    for number in range(40):
        memory.remember(f"Keeper {sys.argv[1]} painted hive {number}")
"""


@pytest.mark.slow
def test_eight_processes_open_a_new_store_and_write_at_once(request):
    start = [sys.executable, "-c", WRITER]
    writers = [subprocess.Popen([*start, str(number)], stderr=subprocess.PIPE, text=True) for number in range(8)]
    assert [writer.communicate()[1] for writer in writers] == [""] * 8
    memory = request.getfixturevalue("memory")
    assert memory.users() == {"u1": 320}
    assert memory.recall("keeper 7 hive 39")[0].text == "Keeper 7 painted hive 39"
