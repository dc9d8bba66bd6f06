import sqlite3
import threading
from contextlib import closing

import pytest

from wellworn.errors import SourceError
from wellworn.memory.memory import Memory
from wellworn.memory.source_kinds import functions, queries
from wellworn.memory.sources import Sources


@pytest.fixture
def handbook(tmp_path):
    (folder := tmp_path / "handbook").mkdir()
    (folder / "pool.md").write_text(
        "# Pool\n\nThe water is tested daily.\n\n- A locker costs 2 euros.\n- Dogs are not allowed inside.\n"
    )
    return folder


@pytest.fixture
def database(tmp_path):
    def run(script):
        with closing(sqlite3.connect(tmp_path / "loans.db")) as connection:
            connection.executescript(script)

    run("CREATE TABLE loans (id, reader, state); INSERT INTO loans VALUES (41, 'u1', 'open'), (42, 'u2', 'open')")
    run.url = f"sqlite:///{tmp_path / 'loans.db'}"
    return run


def answers(found):
    return [(one.text, one.source) for one in found]


def test_a_folder_is_read_afresh_and_cited(sources, handbook):
    sources.add_folder("rules", handbook)
    assert answers(sources.ask("locker")) == [("- A locker costs 2 euros.", "rules:pool.md:5")]
    (handbook / "pool.md").write_text("Lockers are free.", encoding="utf-16")
    assert answers(sources.ask("locker")) == [("Lockers are free.", "rules:pool.md:1")]
    assert sources.ask("sauna") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_document_reads_the_same_however_it_was_saved(sources, handbook, caplog, encoding):
    (handbook / "prices.csv").write_text("item,price\r\nCafé,5 €\r\n", encoding=encoding)
    (handbook / "empty.md").touch()
    sources.add_folder("rules", handbook)
    assert answers(sources.ask("café")) == [("Café,5 €", "rules:prices.csv:2")]
    assert "could not be decoded" not in caplog.text


def test_a_folder_gives_away_nothing_hidden_or_outside_it(sources, handbook, tmp_path):
    (tmp_path / "outside.md").write_text("A sauna.")
    (handbook / "link.md").symlink_to(tmp_path / "outside.md")
    (handbook / ".hidden.md").write_text("A sauna.")
    sources.add_folder("rules", handbook)
    assert sources.ask("sauna") == []


def test_what_a_folder_states_is_not_stored(sources, handbook, memory):
    sources.add_folder("rules", handbook)
    outcome = memory.remember("A locker costs 3 euros")
    assert (outcome.decision, outcome.passages[0].source) == ("look_up", "rules:pool.md:5")
    assert memory.remember("A towel costs 3 euros").decision == "store"


def test_where_they_disagree_the_source_wins_and_the_fact_is_stale(sources, handbook, memory):
    for text in ("A locker costs 1 euro", "Dogs are allowed inside", "The water is tested daily"):
        memory.remember(text)
    sources.add_folder("rules", handbook)
    [overruled] = memory.recall("locker")
    assert (overruled.text, overruled.source, overruled.fact) == ("- A locker costs 2 euros.", "rules:pool.md:5", None)
    memory.recall("dogs and water")
    assert [fact.status for fact in memory.history().facts] == ["live", "stale", "stale"]


def test_a_query_owns_what_it_is_said_to(sources, database, memory):
    sources.add_sql("loans", database.url, "SELECT id, state FROM loans", owns=["loan state", "loan.*"])
    assert answers(memory.remember("The state of loan 41 is closed").passages)[0] == (
        "id: 41, state: open",
        "loans:id=41",
    )
    assert memory.remember("closed", key="loan.41").decision == "look_up"
    assert memory.remember("I prefer to hear a loan's state by mail").decision == "store"


def test_a_fact_goes_stale_when_its_own_record_changes(sources, database, memory):
    memory.remember("The state of loan 41 is open")
    memory.remember("The state of loan 99 is closed")
    sources.add_sql("loans", database.url, "SELECT id, state FROM loans", owns=["loan state"])
    assert all(one.fact for one in memory.recall("loan"))
    database("UPDATE loans SET state = 'closed' WHERE id = 41")
    assert {one.text for one in memory.recall("loan")} == {"id: 41, state: closed", "The state of loan 99 is closed"}
    assert [fact.text for fact in memory.list(status="stale").facts] == ["The state of loan 41 is open"]


def test_a_query_sees_the_user_and_the_question_only_as_values(store, sources, database):
    sources.add_sql("loans", database.url, "SELECT id FROM loans WHERE reader = :user AND instr(:query, state)")
    assert answers(Memory(store, user="u2").look_up("open'; DROP TABLE loans; --")) == [("id: 42", "loans:id=42")]
    assert Memory(store, user="' OR 1=1 --").look_up("open") == Memory(store).look_up("open") == []


def test_a_query_cannot_write_or_run_for_ever(sources, database, monkeypatch):
    monkeypatch.setattr(queries, "SECONDS", 0.05)
    sources.add_sql("a", database.url, "WITH x AS (SELECT 1) DELETE FROM loans RETURNING id")
    sources.add_sql(
        "b", database.url, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    )
    for name, cause in (("a", "readonly"), ("b", "took more than")):
        with pytest.raises(SourceError, match=cause):
            sources.ask("loans", source=name)


def test_a_postgres_source_is_reached_through_a_variable_and_cannot_write(sources, postgres_url, monkeypatch):
    monkeypatch.setenv("TIDES", postgres_url)
    sources.add_sql("tides", "env:TIDES", "SELECT 'high' AS tide WHERE :query LIKE '%tide%'")
    assert answers(sources.ask("the tide?")) == [("tide: high", "tides:tide=high")]
    sources.add_sql("tides", "env:TIDES", "SELECT current_setting('transaction_read_only') AS tide")
    assert sources.ask("tide")[0].text == "tide: on"


def test_a_function_is_called_each_time_with_what_it_takes(store, sources, memory):
    level = [3]

    async def tide(query, user):
        return [{"text": f"The tide height is {level[0]} metres for {user}", "source": "gauge"}]

    memory.remember("The tide height is 3 metres")
    sources.add_function("tides", tide, owns=["tide height"])
    assert memory.recall("tide")[0].fact is not None
    level[0] = 4
    assert answers(memory.recall("tide")) == [("The tide height is 4 metres for u1", "tides:gauge")]
    assert Sources(store).ask("tide") == []


def test_a_source_that_fails_stops_neither_the_others_nor_recall(sources, handbook, memory, monkeypatch):
    monkeypatch.setattr(functions, "SECONDS", 0.05)
    memory.remember("The locker size is small")
    stuck, errors = threading.Event(), []
    sources.add_function("broken", lambda query: 1 / 0, owns=["locker size"])
    sources.add_function("stuck", lambda query: stuck.wait())
    sources.add_folder("rules", handbook)
    assert [one.source for one in sources.ask("locker", on_error=errors.append)] == ["rules:pool.md:5"]
    assert ["ZeroDivisionError" in str(errors[0]), "did not answer" in str(errors[1])] == [True, True]
    assert memory.recall("locker")[0].fact.status == "live"
    stuck.set()


@pytest.mark.parametrize(
    ("add", "complaint"),
    [
        (lambda sources, url: sources.add_folder("a", "/no/such/folder"), "not a folder"),
        (lambda sources, url: sources.add_sql("a:b", url, "SELECT 1"), "cannot name"),
        (lambda sources, url: sources.add_sql("a", url, "DELETE FROM loans"), "one SELECT"),
        (lambda sources, url: sources.add_sql("a", url, "SELECT :id"), ":id"),
        (lambda sources, url: sources.add_sql("a", "postgresql://me:pw@db.invalid/x", "SELECT 1"), "holds a password"),
        (lambda sources, url: sources.add_function("a", "json:nothing"), "no function"),
        (lambda sources, url: sources.remove("a"), "no source"),
    ],
)
def test_a_source_that_is_not_valid_is_refused(sources, database, add, complaint):
    with pytest.raises(SourceError, match=complaint):
        add(sources, database.url)
    assert sources.list() == []
