import pytest

from tests.mcp_server.clients import connected
from wellworn.mcp.toolset import McpCaller


@pytest.fixture
def caller(store, tmp_path):
    return McpCaller(store, project=tmp_path)


@pytest.fixture
def agent(caller):
    with connected(caller) as opened:
        yield opened
