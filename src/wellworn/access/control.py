"""The one way in for every HTTP request: Host, Origin, token, role and size.

with Keyring(home, address) as keyring:     # refuses an address off loopback until a token exists
    app = AccessControl(inner, keyring)     # inside, `identity_of(scope)` gives the workspace and the role
"""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from starlette.datastructures import Headers
from starlette.requests import cookie_parser
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wellworn.access.hosts import is_cross_site, is_our_host
from wellworn.access.identity import SCOPE_KEY, Identity, Role
from wellworn.access.keyring import Keyring
from wellworn.access.keys import PREFIX, TOKEN
from wellworn.errors import AccessError

HEADER = "x-wellworn-token"
COOKIE = "wellworn_session"
MAX_BODY = 16 * 2**20
"""Bytes, unless an `AccessControl` is given another limit."""

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")


@dataclass(frozen=True, slots=True)
class Refusal:
    status: int
    code: str
    message: str
    """Never quotes the request."""


_WRONG_HOST = Refusal(
    403, "wrong_host", "This server does not go by that name. Add it to allowed_hosts in the settings."
)
_CROSS_SITE = Refusal(403, "cross_site", "A page of another site sent this. If it is yours, add it to allowed_origins.")
_IN_URL = Refusal(400, "token_in_url", "A URL is no place for a token. Send it in the header X-Wellworn-Token.")
_MISSING = Refusal(401, "missing_token", "This server needs a Wellworn token. Send it in the header X-Wellworn-Token.")
_INVALID = Refusal(401, "invalid_token", "The Wellworn token is unknown, has expired or was revoked.")
_UNCHECKED = Refusal(503, "tokens_unavailable", "Tokens cannot be checked until the store has been reached once.")


def refuse_as_json(scope: Scope, refusal: Refusal) -> Response:
    error = {"message": refusal.message, "type": "wellworn_error", "param": None, "code": refusal.code}
    return JSONResponse({"error": error}, refusal.status)


@dataclass(frozen=True, slots=True)
class AccessControl:
    """An ASGI application around `app`, which never sees a token."""

    app: ASGIApp
    keyring: Keyring
    role: Role | None = "agent"
    """The least that a caller needs. None asks for no token, and gives no identity."""
    max_body: int | None = MAX_BODY
    """A body is held back until it is known to be within this. None lets any body through as it arrives."""
    sessions: bool = False
    """Whether the dashboard's cookie counts."""
    refuse: Callable[[Scope, Refusal], Response] = refuse_as_json
    unchecked: ASGIApp | None = None
    """For requests on loopback with no token, while it is not known whether one is needed. It gets no identity."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        headers = Headers(scope=scope)
        found = self._screen(scope, headers) or (await self._identify(headers) if self.role else None)
        if found is _UNCHECKED and self.unchecked and self.keyring.local and not _token(headers):
            return await self.unchecked(_without_secrets(scope, None), receive, send)
        if not isinstance(found, Refusal):
            if self.max_body is None:
                return await self.app(_without_secrets(scope, found), receive, send)
            if (replay := await _within(self.max_body, headers, receive)) is not None:
                return await self.app(_without_secrets(scope, found), replay, send)
            found = Refusal(413, "body_too_large", f"The body may have at most {self.max_body:,} bytes.")
        response = self.refuse(scope, found)
        if response.status_code == 401:
            response.headers["WWW-Authenticate"] = 'Bearer realm="wellworn"'
        return await response(scope, receive, send)

    def _screen(self, scope: Scope, headers: Headers) -> Refusal | None:
        settings = self.keyring.settings
        if not is_our_host(headers.get("host", ""), settings.allowed_hosts, local=self.keyring.local):
            return _WRONG_HOST
        if is_cross_site(scope["method"], headers, settings.allowed_origins):
            return _CROSS_SITE
        query = unquote_to_bytes(scope["query_string"]).decode("latin-1")
        return _IN_URL if TOKEN.search(scope["path"]) or TOKEN.search(query) else None

    async def _identify(self, headers: Headers) -> Identity | Refusal:
        token, keyring = _token(headers), self.keyring
        if not keyring.known:
            return _UNCHECKED
        # What has the form of a token is never passed over: its calls would land in another workspace.
        if token and (token.startswith(PREFIX) or keyring.owner is None):
            identity = await keyring.check(token)
        elif (identity := keyring.owner) is None and self.sessions:
            cookie = cookie_parser("; ".join(headers.getlist("cookie"))).get(COOKIE)
            identity = await keyring.check_session(cookie) if cookie else None
        if identity is None:
            return _INVALID if token else _MISSING
        try:
            identity.require(self.role or "agent")
        except AccessError as error:
            return Refusal(403, "wrong_role", str(error))
        return identity


def _token(headers: Headers) -> str:
    """From its own header, or else from one that would hold a provider's key."""
    if token := headers.get(HEADER, "").strip():
        return token
    keys = (headers.get(name, "").strip().rpartition(" ")[2] for name in _KEY_HEADERS)
    return next((key for key in keys if key.startswith(PREFIX)), "")


def _without_secrets(scope: Scope, identity: Identity | None) -> Scope:
    kept = []
    for name, value in scope["headers"]:
        if name == b"cookie" and COOKIE.encode() in value:
            others = (one for one in value.split(b";") if not one.strip().startswith(COOKIE.encode()))
            if not (value := b";".join(others).strip()):
                continue
        if name != HEADER.encode() and not (PREFIX.encode() in value and _is_secret(name, value)):
            kept.append((name, value))
    return {**scope, "headers": kept, SCOPE_KEY: identity}


def _is_secret(name: bytes, value: bytes) -> bool:
    """A provider's own key may hold the prefix by chance, but does not start with it."""
    text = value.decode("latin-1")
    mistyped = name.decode("latin-1") in _KEY_HEADERS and text.strip().rpartition(" ")[2].startswith(PREFIX)
    return mistyped or TOKEN.search(text) is not None


async def _within(limit: int, headers: Headers, receive: Receive) -> Receive | None:
    """What gives the body again, or None if it is too large."""
    length = headers.get("content-length", "")
    if length.isdecimal() and (len(length) > 20 or int(length) > limit):
        return None
    body, more = bytearray(), True
    while more:
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > limit:
            return None
    held = [{**message, "body": bytes(body)} if message["type"] == "http.request" else message]

    async def replay() -> Message:
        return held.pop() if held else await receive()

    return replay
