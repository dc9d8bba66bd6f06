import pytest

from tests.mcp_server.clients import connected
from wellworn.mcp.caller import Seat


@pytest.fixture(autouse=True)
def _search_by_words(monkeypatch):
    monkeypatch.setenv("WELLWORN_EMBEDDINGS", "off")


@pytest.fixture
def seat(store, tmp_path):
    return Seat(store, project=tmp_path)


@pytest.fixture
def agent(seat):
    with connected(seat) as opened:
        yield opened
