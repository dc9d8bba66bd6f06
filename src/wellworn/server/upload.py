"""The body of a request to the proxy."""

import asyncio
from collections.abc import AsyncIterator

from starlette.requests import ClientDisconnect
from starlette.types import Receive


class Upload:
    """A request's body, which can be read once, and the news that the caller has gone."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._held: list[bytes] = []
        self._ended = asyncio.Event()

    async def read(self, limit: int) -> bytes | None:
        """The body, or None if more is to come once `limit` bytes are passed. `stream` then gives all of it."""
        size = 0
        while not self._ended.is_set():
            if size > limit:
                return None
            self._held.append(await self._next())
            size += len(self._held[-1])
        body, self._held = b"".join(self._held), []
        return body

    async def stream(self) -> AsyncIterator[bytes]:
        while self._held:
            yield self._held.pop(0)
        while not self._ended.is_set():
            yield await self._next()

    async def disconnected(self) -> None:
        await self._ended.wait()
        await self._receive()

    async def _next(self) -> bytes:
        message = await self._receive()
        if not message.get("more_body"):
            self._ended.set()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        return bytes(message.get("body", b""))
