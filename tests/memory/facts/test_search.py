import socket
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
from sqlalchemy import text

from wellworn.errors import FactError, SettingsError
from wellworn.language.dates import CalendarPeriod, period_in
from wellworn.memory.memory import Memory
from wellworn.memory.search import finding, index, schema, vectors
from wellworn.settings import Settings, load_settings
from wellworn.store import transfer
from wellworn.store.database import Store

FACTS = ["I am vegetarian", "My daughter plays the cello", "The attic floods in March", "I swam the Channel"]


def recalled(memory, query):
    return [one.text for one in memory.recall(query)]


@pytest.fixture
def stocked(memory):
    for fact in FACTS:
        memory.remember(fact)
    return memory


def test_recall_finds_by_meaning_and_can_find_nothing(model, stocked):
    assert recalled(stocked, "Which instrument does my child learn?") == [FACTS[1]]
    assert recalled(stocked, "exchange rates in Peru") == recalled(stocked, " ") == []


def test_without_the_model_recall_goes_by_words(stocked):
    assert recalled(stocked, "swimming") == [FACTS[3]]
    assert recalled(stocked, "Which instrument does my child learn?") == []


def test_facts_written_without_the_model_get_their_vectors_later(stocked, request):
    request.getfixturevalue("model")
    assert recalled(stocked, "Which instrument does my child learn?") == [FACTS[1]]


def test_a_restored_fact_is_still_found_by_meaning(model, memory):
    memory.remember(FACTS[1], "hobby")
    memory.rollback(memory.remember("She has taken up chess", "hobby").fact.id)
    assert index.count_waiting(memory._store) == 0
    assert recalled(memory, "Which instrument does my child learn?") == [FACTS[1]]


@pytest.mark.parametrize(
    ("fact", "query"),
    [
        ("我住在北京朝阳区", "北京"),
        ("猫が好きです", "猫"),
        ("서울에 살아요", "서울"),
        ("I was born in Århus", "ARHUS"),
        ("Я живу в Казани", "казани"),
    ],
)
def test_any_script_is_found(model, memory, fact, query):
    for one in (fact, "我喜欢喝绿茶", "Мне нравится чай"):
        memory.remember(one)
    assert recalled(memory, query) == [fact]


@pytest.mark.parametrize("query", ['"attic', "attic AND (NOT*", "attic:* & !", "attic\x00\ud83d", "attic'); --"])
def test_a_query_is_only_text(model, stocked, query):
    assert recalled(stocked, query)[0] == FACTS[2]


def test_any_text_comes_back_as_it_was(model, memory):
    odd = "The attic holds \x00, \ud83d and 100% of <b>it</b>"
    memory.remember(odd, key="k\x00")
    assert recalled(memory, "attic") == [odd]
    assert [len(memory.list(containing=part).facts) for part in ("100%", "1%0")] == [1, 0]


def test_a_large_shelf_finds_the_same(model, stocked, monkeypatch):
    for number in range(110):
        stocked.remember(
            f"Crate {number} holds {('nails', 'rope', 'wax')[number % 3]} in the {('shed', 'barn')[number % 2]}"
        )
    queries = ("Which instrument does my child learn?", "crate 7 rope barn")
    whole = [recalled(stocked, query)[0] for query in queries]
    monkeypatch.setattr(vectors, "_READ_WHOLE", 10)
    monkeypatch.setattr(vectors, "_SCANNED_BY_POSTGRES", 10)
    assert [recalled(stocked, query)[0] for query in queries] == whole == [FACTS[1], "Crate 7 holds rope in the barn"]
    stocked.remember("Our parrot bites")
    assert recalled(stocked, "aggressive pet bird") == ["Our parrot bites"]


def test_common_words_together_still_find_the_one_fact(memory, monkeypatch):
    monkeypatch.setattr(finding, "COMMON", 3)
    for one in ("The red boat", *(f"A {word} thing {number}" for number in range(4) for word in ("red", "boat"))):
        memory.remember(one)
    assert recalled(memory, "red boat")[0] == "The red boat"


def test_bits_are_counted_alike_by_an_older_numpy(monkeypatch):
    row = np.array([0, 1, 2**64 - 1, 0xF0F0], np.uint64)
    monkeypatch.delattr(np, "bitwise_count", raising=False)
    assert vectors._count_bits(row).tolist() == [0, 1, 64, 8]


def test_the_index_is_built_again_after_a_copy_to_postgres(model, tmp_path, postgres_url):
    origin, copy = Settings(tmp_path, f"sqlite:///{tmp_path / 'a.db'}"), Settings(tmp_path, postgres_url)
    with Store.open(origin) as store:
        Memory(store, user="u1").remember(FACTS[1])
        Memory(store, user="u1").index([{"source": "t1", "text": "我住在北京朝阳区"}])
    transfer.copy(origin, copy)
    with Store.open(copy) as store:
        memory = Memory(store, user="u1")
        assert recalled(memory, "Which instrument does my child learn?") == [FACTS[1]]
        assert [turn.source for turn in memory.search("北京")] == ["t1"]
        with store.read() as connection:
            assert connection.scalar(text(f"SELECT count(vector_dims(vector)) FROM {schema.PGVECTORS}")) == 1


def test_postgres_without_pgvector_still_finds_by_meaning(model, tmp_path, postgres_url):
    with Store.open(Settings(tmp_path, postgres_url.removesuffix(",public"))) as store:
        Memory(store).remember(FACTS[1])
        assert recalled(Memory(store), "Which instrument does my child learn?") == [FACTS[1]]
        with store.read() as connection:
            assert schema.vector_table(connection) == schema.BLOBS


WITH_A_SILENT_HUB = """
import wellworn
from wellworn.language import model_files
model_files._FIRST_SIGN = 0.2
memory = wellworn.Wellworn().memory(user="u1")
memory.remember("I keep bees")
print(memory.recall("bees")[0].text)
"""


@pytest.mark.slow
def test_a_hub_that_never_answers_is_waited_for_once(home, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.delenv("WELLWORN_EMBEDDINGS")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "600")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        start = [sys.executable, "-c", WITH_A_SILENT_HUB]
        runs = [subprocess.run(start, capture_output=True, text=True, timeout=120) for _ in range(2)]
    assert [(run.stdout, "compared by their words" in run.stderr) for run in runs] == [
        ("I keep bees\n", True),
        ("I keep bees\n", False),
    ]


def test_a_folder_that_holds_no_model_is_named(memory, monkeypatch, tmp_path):
    monkeypatch.setenv("WELLWORN_EMBEDDINGS", str(tmp_path))
    with pytest.raises(SettingsError, match="WELLWORN_EMBEDDINGS"):
        memory.remember("I keep bees")


def talk(name, time, *lines):
    return [
        {"source": f"{name}{number}", "speaker": ("Ana", "Ivo")[number % 2], "text": line, "time": time}
        for number, line in enumerate(lines)
    ]


def found(memory, query, limit=1):
    return [turn.source for turn in memory.search(query, limit=limit)]


def test_an_answer_is_found_by_the_question_before_it(model, memory):
    memory.index(talk("a", "2025-03-02", "When did you repaint the boat?", "Oh, two weeks ago.", "Nice!"))
    memory.index(talk("b", "2025-04-09", "The train was late.", "It always is."))
    assert found(memory, "When did Ivo repaint the boat?") == ["a1"]
    assert (found(memory, "quantum chromodynamics"), memory.recall("boat")) == ([], [])


def test_a_query_may_name_the_speaker_or_the_day(memory):
    memory.index(talk("a", datetime(2025, 3, 2, 9), "I baked bread.", "I baked bread."))
    memory.index(talk("b", "9:15 am on 9 June, 2025", "I baked bread.", "I baked bread."))
    assert found(memory, "What did Ana bake in March?") == ["a0"]
    assert found(memory, "What did Ivo bake on 2025-06-09?") == ["b1"]
    assert sorted(found(memory, "What happened on March 2nd, 2025?", 5)) == ["a0", "a1"]


def test_a_conversation_given_again_adds_only_what_is_new(memory):
    turns = talk("a", None, "Where is the kayak?", "In the garage.")
    assert [memory.index(part) for part in (turns[:1], turns, turns, [])] == [1, 1, 0, 0]
    assert sorted(found(memory, "kayak", 5)) == ["a0", "a1"]


def test_a_bad_turn_is_named_and_nothing_is_indexed(memory):
    with pytest.raises(FactError, match='Turn 2 has no "text"'):
        memory.index([{"text": "kayak"}, {"content": "kayak"}])
    assert found(memory, "kayak") == []


def test_indexed_turns_do_not_outlast_the_retention(home, clock):
    home.mkdir()
    (home / "wellworn.toml").write_text("retention_days = 7")
    with Store.open(load_settings(home)) as store:
        memory = Memory(store, user="u1")
        memory.index(talk("a", None, "The kayak leaks."))
        clock(days=8)
        memory.index(talk("b", None, "The kayak is mended."))
        memory.consolidate()
        assert found(memory, "kayak", 5) == ["b0"]


@pytest.mark.parametrize(
    ("words", "period"),
    [
        ("3rd of May", CalendarPeriod(None, 5, 3)),
        ("Sept. 2024", CalendarPeriod(2024, 9, None)),
        ("you may go", None),
        ("01/02/2024", None),
    ],
)
def test_periods(words, period):
    assert period_in(words) == period
