import pytest
from sqlalchemy import inspect, text

from tests.support.loop import on_disk
from wellworn.errors import FactError
from wellworn.history.history import History
from wellworn.memory.forgetting import forget
from wellworn.memory.memory import Memory
from wellworn.memory.scopes import FactPlace
from wellworn.memory.search import schema
from wellworn.memory.search.index import shelf_of
from wellworn.memory.threads.threads import Threads
from wellworn.messages.model import Assistant, Conversation, User
from wellworn.runs.runs import Runs
from wellworn.settings import load_settings
from wellworn.store.database import Store


def seen(memory):
    recalled = {one.text.split()[-1] for one in memory.recall("mascot")}
    assert recalled == {fact.text.split()[-1] for fact in memory.history().facts}
    return recalled


def test_each_reader_sees_its_own_scopes_and_no_others(store):
    writer = Memory(store, "desk", user="u1", thread="t")
    for scope in ("workspace", "agent", "user", "thread"):
        writer.remember(f"A mascot belongs to this {scope}", scope=scope)
    assert seen(writer) == {"workspace", "agent", "user", "thread"}
    assert seen(Memory(store, "desk", user="u1")) == {"workspace", "agent", "user"}
    assert seen(Memory(store, "desk", user="u2", thread="t")) == {"workspace", "agent"}
    assert seen(Memory(store, "desk", thread="t")) == {"workspace", "agent"}
    assert seen(Memory(store, "other", user="u1", thread="t")) == {"workspace", "user"}
    assert seen(Memory(store.of("elsewhere"), "desk", user="u1", thread="t")) == set()


def test_two_users_with_one_thread_id_share_nothing(store):
    ana, bea = (Memory(store, user=user, thread="t") for user in ("u1", "u2"))
    theirs = ana.remember("My name is Ana", conversation="c")
    ana.index([{"text": "I am Ana"}])
    assert bea.remember("My name is Bea").superseded == ()
    assert (bea.search("Ana"), bea.list(user="u1").facts, bea.users()) == ([], (), {"u2": 1})
    for attempt in (bea.get, bea.history, bea.changes, bea.approve, bea.decline, bea.rollback, bea.erase):
        with pytest.raises(FactError, match="no fact"):
            attempt(theirs.fact.id)
    for named in ({"write": theirs.write}, {"conversation": "c"}):
        with pytest.raises(FactError, match="no write"):
            bea.rollback(**named)


def test_a_shared_fact_does_not_quote_one_user_to_another(store, memory, facts):
    id = memory.remember("The lift is slow", scope="workspace", evidence="I was late again").fact.id
    quoted = [reader.get(id).evidence for reader in (memory, facts, Memory(store, user="u2"))]
    assert quoted == ["I was late again", "I was late again", None]


def test_a_blank_user_is_not_taken_for_none(store):
    with pytest.raises(FactError, match="cannot be empty"):
        Memory(store, user=" ")


def test_the_narrowest_scope_answers_for_a_key(store, memory):
    Memory(store).remember("Reply in English", "tongue", scope="workspace")
    memory.remember("Deutsch, bitte", "tongue")
    assert [one.text for one in memory.recall("reply")] == ["Deutsch, bitte"]
    assert [one.text for one in Memory(store, user="u2").recall("reply")] == ["Reply in English"]


def every_row(store):
    with store.read() as connection:
        names = inspect(connection).get_table_names()
        return repr([connection.execute(text(f'SELECT * FROM "{name}"')).all() for name in names])


def test_a_forgotten_user_is_in_no_table_index_or_file(store, home, tmp_path, model):
    gone, kept = Memory(store, user="zoltan"), Memory(store, user="zoltan0")
    kept.remember("I keep goats")
    for number in range(150):
        gone.remember(f"Quokka {number} lives with me", source="quokka mail", evidence="quokkas", by="zoltan")
    gone.remember("My quokka has diabetes")
    gone.remember("Quokka treats are in the drawer", later=True)
    gone.remember("Quokkas are welcome in the office", scope="workspace")
    Memory(store, "other", user="zoltan", thread="t").remember("One quokka is called Q")
    gone.index([{"speaker": "zoltan", "text": "My quokka is ill"}])
    History(store).add([Conversation((User("Quokka food?"), Assistant("Leaves.")), group="zoltan")])
    Threads(store, "default", user="zoltan").save("t", [{"role": "user", "content": "quokka"}])
    (routine := tmp_path / "echo.yaml").write_text(
        "routine: echo\ninputs: {word: string}\nsteps:\n  - say: ${inputs.word}\n"
    )
    Runs(store).start(routine, {"word": "quokka"}, user="zoltan")
    shelf = shelf_of(store.workspace, "live", FactPlace("user", user="zoltan").digest)
    traces = ["quokka", "'zoltan'", shelf, schema.token(shelf, "quokka")]
    assert all(trace in every_row(store).lower() for trace in traces)

    erased = forget(store, "zoltan")
    assert (erased.facts, erased.turns, erased.conversations, erased.threads, erased.runs) == (153, 1, 1, 1, 1)
    left = every_row(store).lower() + on_disk(home).decode("latin-1").lower()
    assert [trace for trace in [*traces, traces[-1][3:]] if trace in left] == []
    assert "zoltan" not in left.replace("zoltan0", "")
    assert [one.text for one in kept.recall("goats")] == ["I keep goats"]
    with store.read() as connection:
        assert connection.scalar(text(f"SELECT count(*) FROM {schema.vector_table(connection)}")) == 1


def test_forgetting_withdraws_a_users_writes_from_the_wider_scopes(store, memory):
    other = Memory(store, user="u2")
    other.remember("The wiki's owner is Ivo", scope="workspace")
    memory.remember("The wiki's owner is Jo", scope="workspace")
    for writer in (memory, other):
        writer.remember("The wiki is slow", scope="agent", source=f"from {writer.user}")
    memory.forget()
    assert {(one.text, one.sources) for one in other.recall("wiki")} == {
        ("The wiki's owner is Ivo", ()),
        ("The wiki is slow", ("from u2",)),
    }


def test_a_scrubbed_user_finds_their_facts_and_is_forgotten(home):
    home.mkdir()
    (home / "wellworn.toml").write_text("scrub = true")
    with Store.open(load_settings(home)) as store:
        said = User("I prefer green tea. My usual number is +44 20 7946 0958.")
        History(store).add([Conversation((said, Assistant("Noted.")), group="ada@example.com")])
        memory = Memory(store, user="ada@example.com")
        memory.consolidate()
        memory.index([{"text": "Write to ada@example.com about tea"}])
        assert [fact.text for fact in memory.list().facts] == ["I prefer green tea."]
        assert len(memory.search("tea")) == 1
        assert "ada@" not in every_row(store)
        assert (memory.forget().facts, memory.search("tea")) == (1, [])


def test_one_fact_can_be_erased_for_good(memory, home):
    memory.erase(memory.remember("I keep quokkas").fact.id)
    assert (memory.history().facts, b"quokka" in on_disk(home)) == ((), False)
