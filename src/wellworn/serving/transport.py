"""An HTTP client that serves what it can, and hands the rest to the client that it stands in for.

It steps in at `send` and not below, as an httpx transport would. A transport sits under a second client, which would
follow redirects, apply auth and keep cookies over again. Here a forwarded request takes exactly the way that it took
before, and the caller gets the very response that came back.
"""

import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from types import ModuleType
from typing import Any, Self

from wellworn.providers.codec import Body
from wellworn.serving.calls import Caller, Mode, Tee
from wellworn.serving.conversation import current_caller
from wellworn.serving.gateway import HEADER, OF_THE_BODY, Gateway, GatewayResult, Head

# `httpx2` and the older `httpx` have the same interface and no type in common, hence `Any` throughout.
LIBRARIES = ("httpx2", "httpx")


@dataclass(frozen=True, slots=True)
class ClientRoute:
    """Where a client's calls go, and in whose name."""

    gateway: Gateway
    agent: str
    mode: Mode | None

    def caller(self) -> Caller:
        return current_caller(self.agent, self.mode, self.gateway.loop)

    @contextmanager
    def awaiting(self, outcome: GatewayResult) -> Iterator[None]:
        """Around the wait for a forwarded request's response."""
        try:
            yield
        except BaseException:  # Cancellation is no Exception.
            self.gateway.unanswered(outcome)
            raise


def is_http_client(value: object) -> bool:
    return _library_of(value) is not None


def serving_client(client: Any, route: ClientRoute) -> Any:
    """A stand-in for `client`, sync or async and of either library. Closing one closes the other."""
    if isinstance(client, _StandIn):
        client = client.wellworn_inner
    library = _library_of(client)
    if library is None:
        raise TypeError(f"Expected an httpx2 or httpx client, but got {type(client).__name__}.")
    return _class_for(library, isinstance(client, library.AsyncClient))(client, library, route)


def _library_of(value: object) -> ModuleType | None:
    # A library that nobody has imported cannot have made the value.
    loaded = filter(None, map(sys.modules.get, LIBRARIES))
    return next((each for each in loaded if isinstance(value, each.Client | each.AsyncClient)), None)


@cache
def _class_for(library: ModuleType, is_async: bool) -> type:
    # The SDKs check their `http_client` with isinstance.
    bases = (_AsyncStandIn, library.AsyncClient) if is_async else (_SyncStandIn, library.Client)
    return type(f"Wellworn{bases[1].__name__}", bases, {"__module__": __name__})


class _StandIn:
    """Has no state of its own as a client: timeouts, hooks, cookies and the pool are read from the inner one."""

    wellworn_inner: Any
    _route: ClientRoute

    def __init__(self, inner: Any, library: ModuleType, route: ClientRoute) -> None:
        vars(self).update(wellworn_inner=inner, _library=library, _route=route)

    def __getattr__(self, name: str) -> Any:
        if name == "wellworn_inner":  # `copy` probes an instance before it has filled it.
            raise AttributeError(name)
        return getattr(self.wellworn_inner, name)

    def __setattr__(self, name: str, value: object) -> None:
        # Methods stay here: a tracer that patches `send` calls ours, which would then call the tracer again.
        if callable(getattr(type(self), name, None)):
            vars(self)[name] = value
        else:
            setattr(self.wellworn_inner, name, value)

    def __deepcopy__(self, memo: object) -> Self:
        # Frameworks copy their settings, client and all. A pool of connections and a loop are for sharing.
        return self

    def build_request(self, *args: Any, **options: Any) -> Any:
        return self.wellworn_inner.build_request(*args, **options)

    def _arrive(self, request: Any) -> tuple[Head, bytes | None, Caller]:
        if self.wellworn_inner.is_closed:
            raise RuntimeError("Cannot send a request, as the client has been closed.")
        try:
            body = request.content
        except self._library.RequestNotRead:
            body = None
        head = Head(request.method, request.url.path, request.headers, request.url.query.decode("latin-1"))
        return head, body, self._route.caller()

    def _served(self, request: Any, outcome: GatewayResult, body: Body, start: float) -> Any:
        headers = {
            "Content-Type": body.content_type,
            "Content-Length": str(len(body.content)),
            HEADER: outcome.header(),
        }
        stream = self._library.ByteStream(body.content)
        response = self._library.Response(200, headers=headers, stream=stream, request=request)
        response.elapsed = timedelta(seconds=time.perf_counter() - start)
        return response

    def _to_forward(self, request: Any, outcome: GatewayResult) -> Any:
        if outcome.repaired is None:
            return request
        headers = [(name, value) for name, value in request.headers.raw if name.lower() not in OF_THE_BODY]
        return self._library.Request(
            request.method, request.url, headers=headers, content=outcome.repaired, extensions=request.extensions
        )

    def _forwarded(self, response: Any, outcome: GatewayResult) -> Any:
        try:
            content = response.content
        except self._library.ResponseNotRead:
            content = None
        tee = self._route.gateway.tee(outcome, response.status_code, response.headers, decoded=content is not None)
        if tee and content is None:
            response.stream = _stream_class(self._library, isinstance(self, _AsyncStandIn))(response.stream, tee)
        elif tee and content is not None:
            tee.add(content)
            tee.close()
        response.headers[HEADER] = outcome.header(response.headers.get(HEADER))
        return response


class _SyncStandIn(_StandIn):
    def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        start = time.perf_counter()
        outcome = self._route.gateway.handle(*self._arrive(request))
        if outcome.response is None:
            with self._route.awaiting(outcome):
                response = self.wellworn_inner.send(self._to_forward(request, outcome), stream=stream, **options)
            return self._forwarded(response, outcome)
        response = self._served(request, outcome, outcome.response, start)
        if not stream:
            response.read()
        return response

    def close(self) -> None:
        self.wellworn_inner.close()

    def __enter__(self) -> Self:
        self.wellworn_inner.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self.wellworn_inner.__exit__(*error)


class _AsyncStandIn(_StandIn):
    async def send(self, request: Any, *, stream: bool = False, **options: Any) -> Any:
        start, gateway = time.perf_counter(), self._route.gateway
        head, body, caller = self._arrive(request)
        if (outcome := gateway.handle_at_once(head, body, caller)) is None:
            from anyio import to_thread  # The SDKs run on trio too.

            outcome = await to_thread.run_sync(gateway.handle, head, body, caller)
        if outcome.response is None:
            with self._route.awaiting(outcome):
                response = await self.wellworn_inner.send(self._to_forward(request, outcome), stream=stream, **options)
            return self._forwarded(response, outcome)
        response = self._served(request, outcome, outcome.response, start)
        if not stream:
            await response.aread()
        return response

    async def aclose(self) -> None:
        await self.wellworn_inner.aclose()

    async def __aenter__(self) -> Self:
        await self.wellworn_inner.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.wellworn_inner.__aexit__(*error)


class _Copied:
    """A response's stream, with each piece also given to a tee. The response closes it once it is read."""

    def __init__(self, inner: Any, tee: Tee) -> None:
        self._inner = inner
        self._tee = tee

    def __getattr__(self, name: str) -> Any:
        if name == "_inner":
            raise AttributeError(name)
        return getattr(self._inner, name)


class _SyncCopied(_Copied):
    def __iter__(self) -> Iterator[bytes]:
        return self._tee.through(self._inner)

    def close(self) -> None:
        self._tee.close()
        self._inner.close()


class _AsyncCopied(_Copied):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        pieces = aiter(self._inner)
        try:
            async for piece in pieces:
                self._tee.add(piece)
                yield piece
        finally:
            self._tee.close()
            if close := getattr(pieces, "aclose", None):
                await close()

    async def aclose(self) -> None:
        self._tee.close()
        await self._inner.aclose()


@cache
def _stream_class(library: ModuleType, is_async: bool) -> type:
    bases = (_AsyncCopied, library.AsyncByteStream) if is_async else (_SyncCopied, library.SyncByteStream)
    return type(f"Wellworn{bases[1].__name__}", bases, {"__module__": __name__})
