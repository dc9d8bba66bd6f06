"""How long `Memory.recall` takes among many facts, all of them in the one scope that is asked, and `add` beside them.

    python benchmarks/recall.py [--facts 100000] [--home FOLDER]

Each query is timed whole: its embedding, both searches, and reading the facts. Embedding the facts takes some minutes,
so a home that is named is kept, and used again. WELLWORN_DATABASE_URL may name an empty PostgreSQL store.
"""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from pathlib import Path

from sqlalchemy import func, insert, select

from wellworn.language.embeddings import embedder
from wellworn.language.inference import pair_reader
from wellworn.memory import topics
from wellworn.memory.evaluation import cases
from wellworn.memory.memory import Memory
from wellworn.memory.scopes import FactPlace, digest
from wellworn.memory.search import index
from wellworn.settings import load_settings
from wellworn.store import counters
from wellworn.store.columns import now
from wellworn.store.database import Store
from wellworn.store.tables import fact_writes, facts

USER = "reader"
SYLLABLES = ["ka", "lo", "mi", "ren", "to", "sa", "vi", "dor", "el", "na", "bru", "shi", "an", "po", "ul", "tes"]
THINGS = [
    *("tea", "coffee", "maps", "bicycles", "gardens", "letters", "reports", "trains", "museums", "chess", "pottery"),
    *("jazz", "bread", "boats", "poems", "lamps", "budgets", "backups", "meetings", "cameras", "rivers", "dogs"),
    *("violins", "soups", "tents", "stamps", "films", "bees"),
]
KINDS = ["old", "quiet", "cheap", "green", "short", "local", "weekly", "heavy", "French", "early", "shared", "plain"]
FORMS = (
    ("{who} prefers {kind} {thing} when visiting {where}", "What does {who} like in {where}?"),
    ("{who} keeps the {kind} {thing} in the {where} office", "Where does {who} store {thing}?"),
    ("The {where} team asks {who} about {kind} {thing}", "Who knows about {kind} {thing} on the {where} team?"),
    ("{who} stopped buying {kind} {thing} after the trip to {where}", "Why did {who} stop buying {thing}?"),
)
VAGUE = ("Who prefers {kind} {thing}?", "office team trip", "anything about {thing}", "tidal power in the Atlantic")


def made_up(count: int) -> dict[str, tuple[str, str]]:
    """Facts, each with a query for it and a vague one. A few words are in a quarter of all facts."""
    chance = random.Random(1)
    people = ["".join(parts).title() for parts in itertools.product(SYLLABLES, repeat=3)]
    places = [f"{first}{second}ville".title() for first, second in itertools.product(SYLLABLES, repeat=2)]
    found: dict[str, tuple[str, str]] = {}
    while len(found) < count:
        fact, query = chance.choice(FORMS)
        words = dict(
            zip(("who", "where", "kind", "thing"), map(chance.choice, (people, places, KINDS, THINGS)), strict=True)
        )
        found[fact.format(**words)] = (query.format(**words), chance.choice(VAGUE).format(**words))
    return found


def fill(store: Store, texts: list[str]) -> None:
    """Rows go in by the thousand, as in a copy of a store, and the index then catches up with them."""
    place, mine = (
        FactPlace("user", user=USER).digest,
        {"workspace": store.workspace, "user_id": USER, "confidence": 1.0},
    )
    fact = mine | {"scope": "user", "place": place, "kind": "fact", "version": 1, "status": "live", "reason": ""}
    with store.read() as connection:
        there = connection.scalar(select(func.count()).where(facts.c.workspace == store.workspace)) or 0
    for start in range(there, len(texts), 5000):
        batch = list(enumerate(texts[start : start + 5000], start + 1))
        rows = [
            fact
            | {"number": number, "serial": number, "text": text, "created": now(), "used": now()}
            | {"wording": topics.wording(text), "gist": digest(place, topics.gist(text)), "topic": topics.topic(text)}
            for number, text in batch
        ]
        writes = [mine | {"number": number, "fact": number, "at": now(), "author": "benchmark"} for number, _ in batch]
        with store.write() as connection:
            connection.execute(insert(facts), rows)
            connection.execute(insert(fact_writes), writes)
            for counter in ("facts", "fact writes", "fact changes"):
                counters.take(connection, store.workspace, counter, len(batch))
    index.bring_up_to_date(store)
    if model := embedder(store.settings.home, download="patiently"):
        index.embed_waiting(store, model)
    print(f"{len(texts):,} facts, {'with' if model else 'WITHOUT'} embeddings")


def measure(memory: Memory, asked: list[tuple[str, tuple[str, str]]]) -> None:
    start = time.perf_counter()
    memory.recall("anything")
    print(f"the first recall of the process: {time.perf_counter() - start:.2f} s")
    clock, processor, hits = [], [], 0
    for text, queries in asked:
        for query in queries:
            start, used = time.perf_counter(), time.process_time()
            found = memory.recall(query)
            clock.append(time.perf_counter() - start)
            processor.append(time.process_time() - used)
            hits += query == queries[0] and text in [one.text for one in found]
    for name, times in (("by the clock", clock), ("of this process's CPU", processor)):
        cuts = statistics.quantiles(times, n=100)
        print(f"{len(times)} recalls, {name}: median {cuts[49] * 1000:.1f} ms, p95 {cuts[94] * 1000:.1f} ms")
    print(f"the fact that was asked for is in the first 10: {hits / len(asked):.1%}")


def measure_adding(store: Store) -> None:
    """Twenty turns of the user's with their replies, for a user who has added as many before."""
    print(f"{'with' if pair_reader(store.settings.home, download='patiently') else 'WITHOUT'} the inference model")
    tuned = cases.read_cases(Path(__file__).parent / "memory_tuning" / "conversations.jsonl")
    stated = [case.texts[0] for case in tuned if case.type == "stated"]
    memory = Memory(store, user=f"adder {time.time()}")
    for part in (stated[20:40], stated[40:60]):
        replies = [
            {"role": "assistant", "content": f"Thank you. Here is what I suggest, given this: {one}"} for one in part
        ]
        start, used = time.perf_counter(), time.process_time()
        memory.add([message for pair in zip(part, replies, strict=True) for message in pair])
        print(f"adding 20 turns: {time.perf_counter() - start:.2f} s, {time.process_time() - used:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--facts", type=int, default=100_000)
    parser.add_argument("--home", type=Path)
    options = parser.parse_args()
    made = made_up(options.facts)
    with tempfile.TemporaryDirectory() as folder, Store.open(load_settings(options.home or folder)) as store:
        fill(store, list(made))
        measure(Memory(store, user=USER), random.Random(2).sample(list(made.items()), min(250, len(made))))
        measure_adding(store)


if __name__ == "__main__":
    main()
