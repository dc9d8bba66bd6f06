"""The proxy: each request is served, or passed to the provider and back byte for byte."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace

from anyio import to_thread
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wellworn.providers.codec import Body
from wellworn.server.upstreams import Destination, RoutingError, UpstreamError, Upstreams, with_version
from wellworn.serving.calls import Caller
from wellworn.serving.gateway import HEADER, OF_THE_BODY, RECORDED, Gateway, GatewayResult, Head, error_body
from wellworn.serving.telemetry import ProxiedCall, Telemetry

logger = logging.getLogger("wellworn")

_OURS = HEADER.lower().encode()
_HOP_BY_HOP = frozenset(
    {b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"}
    | {b"te", b"trailer", b"transfer-encoding", b"upgrade"}
)
# Both concern the caller's connection to the proxy, and have been dealt with.
_ANSWERED_HERE = frozenset({b"host", b"expect"})
# A link can open a provider's file under the dashboard's origin, where its scripts could fill in the forms.
_SANDBOX = (b"content-security-policy", b"sandbox")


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


class Proxy:
    """An ASGI application for the providers' paths, in one workspace. `default` is for those that name no agent."""

    def __init__(self, gateway: Gateway, upstreams: Upstreams, default: Caller, telemetry: Telemetry) -> None:
        self._gateway = gateway
        self._upstreams = upstreams
        self._default = default
        self._telemetry = telemetry

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        head = Head(scope["method"], with_version(scope["path"]), Headers(scope=scope), _text(scope["query_string"]))
        try:
            destination = self._upstreams.route(_text(scope["raw_path"]), head.query, head.headers)
        except RoutingError as error:
            return await _respond(400, error_body(head, error.code, str(error)))(scope, receive, send)
        upload = Upload(receive)
        try:
            body = await upload.read(self._gateway.body_limit(head))
        except ClientDisconnect:
            return None
        caller = self._caller(head)
        url = destination.upstream.url
        with self._telemetry.measuring(caller.agent, destination.provider, url.host, url.port, head.headers) as measure:
            if (outcome := self._gateway.handle_at_once(head, body, caller)) is None:
                # Not asyncio's own few threads, which also look up the upstream's address.
                outcome = await to_thread.run_sync(self._gateway.handle, head, body, caller)
            measure.decided(outcome)
            if outcome.response is not None:
                measure.answered(200, {})
                return await _respond(200, outcome.response, self._labels(outcome))(scope, receive, send)

            content = upload.stream() if body is None else outcome.repaired or body
            passing = self._forward(scope, head, destination, content, outcome, measure, receive, send)
            forwarding, watching = asyncio.create_task(passing), asyncio.create_task(upload.disconnected())
            try:
                await asyncio.wait((forwarding, watching), return_when=asyncio.FIRST_COMPLETED)
            finally:
                watching.cancel()
                if not forwarding.cancel():
                    forwarding.result()
        return None

    def _caller(self, head: Head) -> Caller:
        agent, user, conversation = (
            _text(head.headers.get(f"x-wellworn-{name}", "").encode("latin-1")) or None
            for name in ("agent", "user", "conversation")
        )
        return replace(self._default, agent=agent or self._default.agent, user=user, conversation=conversation)

    def _labels(self, outcome: GatewayResult, upstream: str | None = None) -> dict[str, str]:
        return {HEADER: outcome.header(upstream)} | ({RECORDED: "true"} if self._gateway.records(outcome) else {})

    async def _forward(
        self,
        scope: Scope,
        head: Head,
        destination: Destination,
        content: bytes | AsyncIterator[bytes],
        outcome: GatewayResult,
        measure: ProxiedCall,
        receive: Receive,
        send: Send,
    ) -> None:
        upstream, url, _ = destination
        dropped = _ANSWERED_HERE | OF_THE_BODY if outcome.repaired else _ANSWERED_HERE
        passed = [(_text(name), _text(value)) for name, value in _end_to_end(scope["headers"]) if name not in dropped]
        started, tee = False, None
        try:
            async with upstream.request(head.method, url, passed, content) as response:
                labels = self._labels(outcome, response.headers.get(HEADER))
                headers = _end_to_end(response.raw_headers)
                headers += [(name.lower().encode(), value.encode(errors="replace")) for name, value in labels.items()]
                if _is_navigation(head):
                    headers.append(_SANDBOX)
                started, tee = True, self._gateway.tee(outcome, response.status, response.headers)
                copy = measure.answered(response.status, response.headers)
                await send({"type": "http.response.start", "status": response.status, "headers": headers})
                async for piece in response.content.iter_any():
                    if tee:
                        tee.add(piece)
                        if response.content.at_eof():  # A call is on disk before the caller has the end of it.
                            tee.close()
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
                    if copy:
                        copy.add(piece)
            if tee:
                tee.close()
            await send({"type": "http.response.body"})
        except UpstreamError as error:
            message = f"Wellworn got no {'whole ' if started else ''}answer from {upstream.url.host}: {error}."
            logger.warning("%s", message)
            measure.failed(started)
            # Once it has started, a response is left unfinished. The server then drops the connection, and the
            # caller sees a broken answer for what it is.
            if not started:
                self._gateway.unanswered(outcome, 502)
                refusal = error_body(head, "upstream_unreachable", message)
                await _respond(502, refusal, self._labels(outcome))(scope, receive, send)
        except asyncio.CancelledError:
            if not started:
                self._gateway.unanswered(outcome)
            raise
        finally:
            if tee:
                tee.close()


def _is_navigation(head: Head) -> bool:
    return head.headers.get("sec-fetch-mode") == "navigate" or "text/html" in head.headers.get("accept", "")


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Without the headers that concern one connection (RFC 9110, section 7.6.1), and without Wellworn's own."""
    lowered = [(name.lower(), value) for name, value in headers]
    named = {token.strip() for name, value in lowered if name == b"connection" for token in value.lower().split(b",")}
    return [
        (name, value)
        for name, value in lowered
        if name not in _HOP_BY_HOP and name not in named and not name.startswith(_OURS)
    ]


def _respond(status: int, body: Body, headers: dict[str, str] | None = None) -> Response:
    return Response(body.content, status, headers, body.content_type)


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")
