import pytest

from tests.mcp_server.clients import connected
from wellworn.mcp.caller import McpCaller


@pytest.fixture(autouse=True)
def _search_by_words(monkeypatch):
    monkeypatch.setenv("WELLWORN_EMBEDDINGS", "off")


@pytest.fixture
def caller(store, tmp_path):
    return McpCaller(store, project=tmp_path)


@pytest.fixture
def agent(caller):
    with connected(caller) as opened:
        yield opened
