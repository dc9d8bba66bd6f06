"""MCP over Streamable HTTP, as an ASGI app."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from anyio import to_thread
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from wellworn.access.control import AccessControl
from wellworn.access.identity import identity_of
from wellworn.access.keyring import Keyring
from wellworn.errors import AccessError, WellwornError
from wellworn.mcp.caller import McpCaller
from wellworn.mcp.routine_tools import Context
from wellworn.mcp.server import create_server

PATH = "/mcp"

_CALLER = "wellworn.caller"
_LARGEST_REQUEST = 32 * 2**20  # the largest file that may be written, in base64


class McpApp:
    """`admit` says whom a request is from, or raises `AccessError`. It runs in a thread, for every request."""

    def __init__(self, admit: Callable[[Request], McpCaller]) -> None:
        self._admit = admit
        self._sessions = StreamableHTTPSessionManager(create_server(_caller_of), max_request_body_size=_LARGEST_REQUEST)

    def running(self) -> AbstractAsyncContextManager[None]:
        """To be entered once, for the lifespan of the server that mounts this."""
        return self._sessions.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            caller = await to_thread.run_sync(self._admit, Request(scope))
        except AccessError as error:
            await _refusal(401, error)(scope, receive, send)
        except WellwornError as error:
            await _refusal(503, error)(scope, receive, send)
        else:
            caller = replace(caller, user=caller.user or _header(scope, "x-wellworn-user") or None)
            # The SDK lets only the user who opened a session use it.
            owner = AccessToken(token="", client_id=caller.holder, subject=caller.store.workspace, scopes=[])
            await self._sessions.handle_request(
                {**scope, _CALLER: caller, "user": AuthenticatedUser(owner)}, receive, send
            )


def create_app(keyring: Keyring, own: McpCaller) -> Starlette:
    """MCP alone, behind the guard. `own` is the caller of the server's workspace, and the pattern for the others."""

    def admit(request: Request) -> McpCaller:
        identity = identity_of(request.scope)
        return replace(
            own,
            store=own.store.of(identity.workspace),
            agent=_header(request.scope, "x-wellworn-agent") or own.agent,
            holder=identity.name if identity.token else "",
            reviews=identity.may("reviewer"),
            project=own.project if identity.workspace == own.store.workspace else None,
        )

    app, guard = McpApp(admit), Middleware(AccessControl, keyring=keyring, max_body=_LARGEST_REQUEST)
    whole = Starlette(routes=[Route(PATH, app, middleware=[guard])], lifespan=lambda _: app.running())
    whole.router.redirect_slashes = False  # such a redirect is made from the Host header
    return whole


def _header(scope: Scope, name: str) -> str:
    return Request(scope).headers.get(name, "").encode("latin-1").decode(errors="replace").strip()


def _caller_of(context: Context) -> McpCaller:
    assert context.request is not None
    caller: McpCaller = context.request.scope[_CALLER]
    return caller


def _refusal(status: int, reason: object) -> JSONResponse:
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": str(reason)}}
    return JSONResponse(body, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
