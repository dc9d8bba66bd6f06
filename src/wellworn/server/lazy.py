"""Parts of the server that are slow to import, and so are loaded by their first request."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import TypeAlias

from starlette.types import ASGIApp, Receive, Scope, Send

Built: TypeAlias = tuple[ASGIApp, AbstractAsyncContextManager[object] | None]
"""An application, and what must stay entered while it is in use."""


class LazyApp:
    """Use it inside `async with lazy.running()`. `build` runs in a thread, so calls go on meanwhile."""

    def __init__(self, build: Callable[[], Built]) -> None:
        self._build = build
        self._task: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._ready: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()
        self._stop = asyncio.Event()
        try:
            yield
        finally:
            self._stop.set()
            if self._task is not None:
                await self._task

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._task = self._task or asyncio.create_task(self._hold())
        app = await asyncio.shield(self._ready)
        await app(scope, receive, send)

    async def _hold(self) -> None:
        """In a task of its own, since a task group must be left by the task that entered it."""
        try:
            app, lifespan = await asyncio.to_thread(self._build)
            async with lifespan or nullcontext():
                self._ready.set_result(app)
                await self._stop.wait()
        except Exception as error:
            if self._ready.done():
                raise
            self._ready.set_exception(error)
