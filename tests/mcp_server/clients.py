"""The official client, made synchronous, and servers for it to reach."""

import json
import os
import subprocess
import sys
import threading
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from wellworn.access.keyring import Keyring
from wellworn.mcp.server import create_app
from wellworn.mcp.server import create_server as create_mcp
from wellworn.mcp.toolset import McpCaller
from wellworn.server.listening import create_server, listen

COMMAND = [sys.executable, "-m", "wellworn"]


class Agent:
    """`agent.tool_name(...)` gives a result that is no error, and `agent.refused("tool_name", ...)` one that is."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def ask(self, method, *arguments):
        return self.portal.call(getattr(self.client, method), *arguments)

    def call(self, tool, action=None, /, **arguments):
        result = self.ask("call_tool", tool, arguments | ({"action": action} if action else {}))
        assert json.loads(result.content[0].text) == result.structured_content
        return result

    def refused(self, *which, **arguments):
        result = self.call(*which, **arguments)
        assert result.is_error, result.structured_content
        return result.structured_content

    def __getattr__(self, tool):
        def call(*action, **arguments):
            result = self.call(tool, *action, **arguments)
            assert not result.is_error, result.structured_content
            return result.structured_content

        return call


@contextmanager
def connected(server, headers=None, **options):
    """To a `McpCaller` in this process, a URL, or the parameters of a program."""

    @asynccontextmanager
    async def client():
        async with AsyncExitStack() as stack:
            way = create_mcp(lambda _: server) if isinstance(server, McpCaller) else server
            if isinstance(server, str):
                http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=60, verify=False))
                way = streamable_http_client(server, http_client=http)
            yield await stack.enter_async_context(Client(way, **options))

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client()) as opened:
        yield Agent(portal, opened)


def program(*arguments, cwd=None, **env):
    arguments = [*COMMAND[1:], "mcp", *map(str, arguments)]
    return StdioServerParameters(command=COMMAND[0], args=arguments, cwd=cwd, env={**os.environ, **env})


@contextmanager
def served(caller):
    """The URL of a server in this process."""
    with listen("127.0.0.1", 0) as listener, Keyring(caller.store.settings.home) as keyring:
        url, server = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", create_server(create_app(keyring, caller), 1)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def started(*arguments, cwd=None):
    """The URL of a server that a command starts."""
    command = [*COMMAND, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=cwd) as process:
        try:
            line = next(line for line in process.stderr if "http://127.0.0.1" in line)
            yield line[line.index("http://") :].strip().removesuffix("mcp") + "mcp"
        finally:
            process.terminate()
            process.communicate(timeout=60)
