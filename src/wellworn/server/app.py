"""The server's routes, each behind a guard."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from wellworn.access.guard import Guard, Refusal
from wellworn.access.identity import Role, identity_of
from wellworn.access.keyring import Keyring
from wellworn.server import outcomes
from wellworn.server.dashboard.routes import Dashboard
from wellworn.server.lazy import Built, LazyApp
from wellworn.server.routing import Upstreams, is_proxied
from wellworn.server.status import Status
from wellworn.server.stores import SharedStore
from wellworn.server.workspaces import Workspaces
from wellworn.serving.calls import Caller, Mode
from wellworn.serving.gateway import Head, Steers, error_body
from wellworn.serving.telemetry import Reporter

if TYPE_CHECKING:
    from wellworn.mcp.caller import Seat

MAX_MCP_BODY = 32 * 2**20


class App:
    """The ASGI application: the proxy, and in `pages` every other route. It closes `keyring` when it ends."""

    def __init__(
        self,
        workspaces: Workspaces,
        keyring: Keyring,
        *,
        frozen: bool = False,
        run_chore: Callable[[str, str], None] | None = None,
    ) -> None:
        self._workspaces = workspaces
        self._keyring = keyring
        self._store = SharedStore(keyring)
        self._status = status = Status(workspaces, keyring)
        self._mcp = LazyApp(self._build_mcp)
        self._proxy = Guard(self._call, keyring, max_body=None, refuse=self._refuse, unchecked=workspaces.unknown.proxy)
        routes = [
            Route("/healthz", status.health, middleware=self._guard(None)),
            Route("/metrics", status.metrics, middleware=self._guard(sessions=True)),
            Route("/wellworn/status", status.status, middleware=self._guard(sessions=True)),
            Route(outcomes.PATH, self._outcome, methods=["POST"], middleware=self._guard()),
            Route("/mcp", self._mcp, middleware=self._guard(max_body=MAX_MCP_BODY)),
            *Dashboard(keyring, self._store, status.refusals, frozen, run_chore).routes(),
        ]
        self.pages = Starlette(routes=routes, exception_handlers={404: _not_found}, lifespan=lambda _: self._running())
        self.pages.router.redirect_slashes = False  # Such a redirect is made from the Host header.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # By the path as it was sent: a router would decode it first.
        proxied = scope["type"] == "http" and is_proxied(scope["raw_path"])
        await (self._proxy if proxied else self.pages)(scope, receive, send)

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            stack.callback(self._keyring.close)
            stack.callback(self._store.close)
            await stack.enter_async_context(self._workspaces.upstreams.connected())
            await stack.enter_async_context(self._mcp.running())
            yield

    async def _call(self, scope: Scope, receive: Receive, send: Send) -> None:
        workspace = await self._workspaces.get(identity_of(scope).workspace)
        await workspace.proxy(scope, receive, send)

    async def _outcome(self, request: Request) -> Response:
        workspace = await self._workspaces.get(identity_of(request.scope).workspace)
        return await outcomes.take_outcome(request, workspace.loop, self._workspaces.default)

    def _build_mcp(self) -> Built:
        from wellworn.mcp.http import McpApp

        app = McpApp(self._seat)
        return app, app.running()

    def _seat(self, request: Request) -> "Seat":
        from wellworn.mcp.caller import Seat

        identity = identity_of(request.scope)
        agent = request.headers.get("x-wellworn-agent", "").encode("latin-1").decode(errors="replace").strip()
        store = self._store.of(identity.workspace, create=True)
        holder, project = identity.name if identity.token else "", self._store.project(identity.workspace)
        return Seat(store, agent or self._workspaces.default.agent, holder, project=project)

    def _guard(
        self, role: Role | None = "agent", *, max_body: int | None = None, sessions: bool = False
    ) -> list[Middleware]:
        """Without `max_body`, the route reads no body, or has a limit of its own."""
        return [Middleware(Guard, self._keyring, role, max_body, sessions, self._refuse)]

    def _refuse(self, scope: Scope, refusal: Refusal) -> Response:
        self._status.refusals[refusal.code] += 1
        return _error(scope, refusal)


def create_app(loop: Steers, upstreams: Upstreams, agent: str = "default", mode: Mode | None = None) -> App:
    """The application for a loopback server around one loop, which the caller closes. It serves no other workspace."""
    keyring = Keyring(loop.settings.home if loop.settings else None)
    workspaces = Workspaces(_only(keyring.settings.workspace, loop), upstreams, Caller(agent, mode=mode), Reporter())
    return App(workspaces, keyring)


def _only(workspace: str, loop: Steers) -> Callable[[str], Steers | None]:
    return lambda name: loop if name == workspace else None


async def _not_found(request: Request, error: Exception) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        from wellworn.server.dashboard.rendering import problem_page

        return problem_page(404, "There is no such page.")
    message = "Nothing is here. The base URL for an OpenAI client ends in /v1."
    return _error(request.scope, Refusal(404, "not_found", message))


def _error(scope: Scope, refusal: Refusal) -> Response:
    body = error_body(Head(scope["method"], scope["path"], {}), refusal.code, refusal.message)
    return Response(body.content, refusal.status, media_type=body.content_type)
