from datetime import UTC, datetime, timedelta

import pytest

from tests.support.databases import missing
from wellworn.language.inference import pair_reader
from wellworn.memory.memory import Memory
from wellworn.memory.review import FactReview
from wellworn.memory.sources import Sources
from wellworn.store import columns


@pytest.fixture
def inference(model, monkeypatch, tmp_path):
    """Turns the inference model on as well."""
    monkeypatch.delenv("WELLWORN_INFERENCE")
    return pair_reader(tmp_path, download="patiently") or missing("The inference model cannot be downloaded.")


@pytest.fixture
def memory(store):
    return Memory(store, user="u1")


@pytest.fixture
def facts(store):
    return FactReview(store)


@pytest.fixture
def sources(store):
    return Sources(store)


@pytest.fixture
def clock(monkeypatch):
    """`clock(days=3)` moves the time on, and returns it."""
    ahead = [timedelta()]

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + ahead[0]

    def advance(**span):
        ahead[0] += timedelta(**span)
        return Later.now(UTC)

    monkeypatch.setattr(columns, "datetime", Later)
    return advance
