"""The tools of another MCP server, over stdio or Streamable HTTP."""

import asyncio
import sys
import threading
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wellworn.messages.model import Json, JsonObject, Tool
from wellworn.routines.schemas import mismatch
from wellworn.runs import tools
from wellworn.runs.function_tools import as_json, parsed
from wellworn.runs.registrations import ServerRegistration, environment
from wellworn.runs.tools import CallError, NotCalledError, Runnable, UnknownOutcomeError, UnreachedError

if TYPE_CHECKING:
    from mcp import Client, types

_CONNECTING_SECONDS = 60
_CLOSING_SECONDS = 10
_MOST_PAGES = 100
_REFUSALS = (-32601, -32602)  # JSON-RPC's "method not found" and "invalid params"


class Connection:
    """One server. It is started when first needed, and again after it was lost. Threads may share it."""

    def __init__(self, name: str, server: ServerRegistration, folder: Path) -> None:
        self.name = name
        self.prefix = f"{name}." if server.prefix is None else server.prefix
        self._server = server
        self._folder = folder / server.folder
        self._lock = threading.Lock()
        self._open: tuple[Client, Future[None], Future[None]] | None = None
        self._tools: dict[str, Runnable] = {}

    def tools(self) -> dict[str, Runnable]:
        """Raises `UnreachedError` if the server cannot be started or asked."""
        self._client()
        return self._tools

    def close(self) -> None:
        with self._lock:
            opened, self._open = self._open, None
        if opened:
            _, closing, holding = opened
            if not closing.done():
                closing.set_result(None)
            wait([holding], _CLOSING_SECONDS)

    def _client(self) -> "Client":
        with self._lock:
            if self._open is None or self._open[2].done():
                ready: Future[Client] = Future()
                closing: Future[None] = Future()
                holding = tools.submit(self._hold(ready, closing))
                try:
                    self._open = tools.result_within(ready, _CONNECTING_SECONDS), closing, holding
                except Exception as error:
                    holding.cancel()
                    raise UnreachedError(f'the MCP server "{self.name}" cannot be reached ({_cause(error)})') from error
            return self._open[0]

    async def _hold(self, ready: "Future[Client]", closing: Future[None]) -> None:
        """The SDK's client must be entered and left in one task, so this one lasts as long as the connection."""
        try:
            async with AsyncExitStack() as stack:
                client = await self._connect(stack)
                self._tools = {self.prefix + one.name: self._runnable(one) for one in await _listed(client)}
                ready.set_result(client)
                await asyncio.wrap_future(closing)
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)

    async def _connect(self, stack: AsyncExitStack) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server = self._server
        if server.url:
            http = httpx2.AsyncClient(headers=environment(server.headers), timeout=httpx2.Timeout(30, read=None))
            transport = streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
        else:
            program, *arguments = server.run
            start = StdioServerParameters(
                command=program, args=arguments, env=environment(server.env), cwd=self._folder
            )
            transport = stdio_client(start, errlog=sys.__stderr__ or sys.stderr)
        return await stack.enter_async_context(Client(transport, validate_tool_results=False))

    def _runnable(self, listed: "types.Tool") -> Runnable:
        read_only = listed.annotations.read_only_hint if listed.annotations else None
        spec = Tool(self.prefix + listed.name, listed.description or "", listed.input_schema, read_only)
        return Runnable(spec, partial(self._call, listed), self._server.timeout, None, frozenset(self._server.secrets))

    def _call(self, listed: "types.Tool", arguments: JsonObject, timeout: float | None) -> Json:
        if fault := mismatch(arguments, listed.input_schema):
            raise NotCalledError(f"its arguments do not fit ({fault})")
        calling = tools.submit(self._client().call_tool(listed.name, arguments))
        try:
            result = tools.result_within(calling, timeout)
        except UnknownOutcomeError:
            raise
        except Exception as error:
            if getattr(error, "code", None) in _REFUSALS:
                raise CallError(str(error)) from error
            self.close()
            raise UnknownOutcomeError(f'the MCP server "{self.name}" did not answer ({_cause(error)})') from error
        return _value(result, listed)


async def _listed(client: "Client") -> "list[types.Tool]":
    found, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        found += page.tools
        if not (cursor := page.next_cursor):
            return found
    raise ValueError(f"its list of tools has more than {_MOST_PAGES} pages")


def _value(result: "types.CallToolResult", listed: "types.Tool") -> Json:
    texts = [block.text for block in result.content if block.type == "text"]
    if result.is_error:
        raise CallError("\n".join(texts) or "the server gave no reason")
    value = result.structured_content
    # Servers made with the Python SDK wrap whatever is not an object in one with this single key.
    if isinstance(value, dict) and [*value] == [*(listed.output_schema or {}).get("properties", ())] == ["result"]:
        value = value["result"]
    elif value is None and len(texts) < len(result.content):
        value = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
    elif value is None and texts:
        value = texts[0] if len(texts) == 1 else [parsed(text) for text in texts]
    return parsed(value) if isinstance(value, str) else as_json(value)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
