import random

import pytest
from sqlalchemy import func, select

from wellworn import Wellworn
from wellworn.store import tables


@pytest.fixture
def ww(home):
    with Wellworn(home) as opened:
        yield opened


@pytest.fixture
def threads(ww):
    return ww.threads("u1")


@pytest.fixture
def prose():
    """Gives another 2 KB of text at each call."""
    chance = random.Random(7)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(3000)]
    return lambda: " ".join(chance.choices(words, k=400))[:2048]


@pytest.fixture
def stored_bytes(store):
    def measure():
        with store.read() as connection:
            return connection.scalar(select(func.sum(func.length(tables.thread_pieces.c.body)))) or 0

    return measure


@pytest.fixture
def every_row(store):
    """All that the tables of threads hold, as one text."""
    names = ("threads", "thread_checkpoints", "thread_writes", "thread_pieces", "graph_items")

    def dump():
        with store.read() as connection:
            return repr([connection.execute(select(getattr(tables, name))).all() for name in names])

    return dump


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock of threads on."""
    from wellworn.memory.threads import graph_items, pruning, rows

    def move(time):
        later = rows.now() + time
        for module in (graph_items, pruning, rows):
            monkeypatch.setattr(module, "now", lambda: later)

    return move
