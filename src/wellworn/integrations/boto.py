"""Wrapping boto3's client for Bedrock, which sends with urllib3 and has no way to make a copy."""

import copy
import io
from collections.abc import Iterator
from importlib import import_module
from inspect import iscoroutinefunction
from typing import Any
from urllib.parse import unquote, urlsplit

from wellworn.providers.events import AWS_EVENT_STREAM
from wellworn.serving.calls import Tee
from wellworn.serving.gateway import HEADER, GatewayResult, Head
from wellworn.serving.transport import ClientRoute


def is_wrappable(client: Any) -> bool:
    """Not one of aiobotocore, whose classes have the same names."""
    send = getattr(getattr(getattr(client, "_endpoint", None), "http_session", None), "send", None)
    return send is not None and not iscoroutinefunction(send)


def wrapped(client: Any, route: ClientRoute) -> Any:
    """A copy that shares the original's connections, credentials and event handlers."""
    twin = object.__new__(type(client))  # `copy` would ask the empty client for attributes, and never return.
    vars(twin).update(vars(client), _endpoint=copy.copy(client._endpoint))
    session = client._endpoint.http_session
    twin._endpoint.http_session = _Session(session.inner if isinstance(session, _Session) else session, route)
    return twin


class _Session:
    """In place of botocore's HTTP session. Requests are signed when they come here, and are passed on untouched."""

    def __init__(self, inner: Any, route: ClientRoute) -> None:
        self.inner = inner
        self._route = route

    def send(self, request: Any) -> Any:
        url, gateway = urlsplit(request.url), self._route.gateway
        headers = {name.lower(): _text(value) for name, value in request.headers.items()}
        body = request.body.encode() if isinstance(request.body, str) else request.body
        held = bytes(body) if isinstance(body, bytes | bytearray) else None
        outcome = gateway.handle(
            Head(request.method, unquote(url.path), headers, url.query), held, self._route.caller()
        )
        if (served := outcome.response) is not None:
            labels = {"content-type": served.content_type, "content-length": str(len(served.content))}
            labels[HEADER] = outcome.header()
            return import_module("botocore.awsrequest").AWSResponse(request.url, 200, labels, _raw(served.content))
        with self._route.awaiting(outcome):
            return self._forwarded(self.inner.send(request), outcome, streams=request.stream_output)

    def close(self) -> None:
        self.inner.close()

    def _forwarded(self, response: Any, outcome: GatewayResult, *, streams: bool) -> Any:
        tee = self._route.gateway.tee(outcome, response.status_code, response.headers)
        if tee and AWS_EVENT_STREAM in response.headers.get("content-type", ""):
            response.raw = _Copied(response.raw, tee)
        elif tee:
            tee.add(content := response.content)
            tee.close()
            if streams:  # InvokeModel hands its one JSON object to the caller as a file.
                response.raw = _raw(content)
        response.headers[HEADER] = outcome.header(response.headers.get(HEADER))
        return response


class _Copied:
    """A response's stream of events, with each piece also given to a tee."""

    def __init__(self, inner: Any, tee: Tee) -> None:
        self._inner = inner
        self._tee = tee

    def stream(self, *args: Any, **options: Any) -> Iterator[bytes]:
        return self._tee.through(self._inner.stream(*args, **options))

    def close(self) -> None:
        self._tee.close()
        self._inner.close()


def _raw(content: bytes) -> Any:
    return import_module("urllib3").HTTPResponse(io.BytesIO(content), status=200, preload_content=False)


def _text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
