"""The server's routes, each behind the access control. /healthz, /wellworn/status and /metrics tell how it is doing."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from importlib.metadata import version
from typing import TYPE_CHECKING, TypeAlias

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from wellworn.access.control import AccessControl, Refusal
from wellworn.access.identity import Role, identity_of
from wellworn.access.keyring import Keyring
from wellworn.deciding.decision import Forwarded
from wellworn.messages.model import Json
from wellworn.providers import strict_json
from wellworn.server.dashboard.routes import Dashboard
from wellworn.server.upstreams import Upstreams, is_proxied
from wellworn.server.workspaces import SharedStore, Workspaces
from wellworn.serving.calls import Caller, Mode
from wellworn.serving.conversation import label
from wellworn.serving.gateway import Controller, Head, error_body
from wellworn.serving.loop import Loop
from wellworn.serving.telemetry import Reporter

if TYPE_CHECKING:
    from wellworn.mcp.toolset import McpCaller


_MAX_MCP_BODY = 32 * 2**20

Built: TypeAlias = tuple[ASGIApp, AbstractAsyncContextManager[object] | None]
"""An application, and what must stay entered while it is in use."""

_OUTCOME_PATH = "/wellworn/outcome"

_MAX_BODY = 2**14
_KEYS = ("success", "user", "conversation", "agent")

_METRICS = "text/plain; version=0.0.4; charset=utf-8"


class App:
    """The ASGI application: the proxy, and in `pages` every other route. It closes `keyring` when it ends."""

    def __init__(
        self,
        workspaces: Workspaces,
        keyring: Keyring,
        *,
        frozen: bool = False,
        run_in_background: Callable[[str, str], None] | None = None,
    ) -> None:
        self._workspaces = workspaces
        self._keyring = keyring
        self._store = SharedStore(keyring)
        self._status = status = StatusRoutes(workspaces, keyring)
        self._mcp = LazyApp(self._build_mcp)
        self._proxy = AccessControl(
            self._call, keyring, max_body=None, refuse=self._refuse, unchecked=workspaces.unknown.proxy
        )
        routes = [
            Route("/healthz", status.health, middleware=self._access(None)),
            Route("/metrics", status.metrics, middleware=self._access(sessions=True)),
            Route("/wellworn/status", status.status, middleware=self._access(sessions=True)),
            Route(_OUTCOME_PATH, self._outcome, methods=["POST"], middleware=self._access()),
            Route("/mcp", self._mcp, middleware=self._access(max_body=_MAX_MCP_BODY)),
            *Dashboard(keyring, self._store, status.refusals, frozen, run_in_background).routes(),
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
        return await _take_outcome(request, workspace.loop, self._workspaces.default)

    def _build_mcp(self) -> Built:
        from wellworn.mcp.server import McpApp

        app = McpApp(self._caller)
        return app, app.running()

    def _caller(self, request: Request) -> "McpCaller":
        from wellworn.mcp.toolset import McpCaller

        identity = identity_of(request.scope)
        agent = request.headers.get("x-wellworn-agent", "").encode("latin-1").decode(errors="replace").strip()
        store = self._store.of(identity.workspace, create=True)
        holder, project = identity.name if identity.token else "", self._store.project(identity.workspace)
        agent = agent or self._workspaces.default.agent
        return McpCaller(store, agent, holder, project=project, reviews=identity.may("reviewer"))

    def _access(
        self, role: Role | None = "agent", *, max_body: int | None = None, sessions: bool = False
    ) -> list[Middleware]:
        """Without `max_body`, the route reads no body, or has a limit of its own."""
        return [Middleware(AccessControl, self._keyring, role, max_body, sessions, self._refuse)]

    def _refuse(self, scope: Scope, refusal: Refusal) -> Response:
        self._status.refusals[refusal.code] += 1
        return _error(scope, refusal)


def create_app(loop: Controller, upstreams: Upstreams, agent: str = "default", mode: Mode | None = None) -> App:
    """The application for a loopback server around one loop, which the caller closes. It serves no other workspace."""
    keyring = Keyring(loop.settings.home if loop.settings else None)
    workspaces = Workspaces(_only(keyring.settings.workspace, loop), upstreams, Caller(agent, mode=mode), Reporter())
    return App(workspaces, keyring)


def _only(workspace: str, loop: Controller) -> Callable[[str], Controller | None]:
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


# `POST /wellworn/outcome`: how a conversation ended.


async def _take_outcome(request: Request, loop: Controller, default: Caller) -> Response:
    # A web page can post text to a local port unasked, but not JSON.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return _refusal(415, "Send the outcome as JSON, with Content-Type: application/json.")
    body = b""
    try:
        async for piece in request.stream():
            if len(body := body + piece) > _MAX_BODY:
                return _refusal(413, f"An outcome may have at most {_MAX_BODY} bytes.")
        given = strict_json.loads(body)
    except (ValueError, ClientDisconnect):
        return _refusal(400, "The body is not JSON.")
    try:
        caller = _caller(given, default)
    except TypeError as error:
        return _refusal(400, str(error))
    if not loop.recording(caller):
        return _refusal(409, "This server records nothing, so it takes no outcomes.")
    loop.outcome(caller, given["success"])
    return JSONResponse({"status": "accepted"}, 202)


def _caller(given: Json, default: Caller) -> Caller:
    if not isinstance(given, dict) or not isinstance(given.get("success"), bool):
        raise TypeError('The body must be an object whose "success" is true or false.')
    if given.keys() - set(_KEYS):
        raise TypeError(f"An outcome has no other keys than {', '.join(_KEYS)}.")
    user, conversation, agent = (label(name, given.get(name)) for name in _KEYS[1:])
    if user is None and conversation is None:
        raise TypeError('Name the "conversation", the "user" or both, as in the X-Wellworn headers of the calls.')
    return Caller(agent or default.agent, user, conversation, default.mode)


def _refusal(status: int, message: str) -> Response:
    body = error_body(Head("POST", _OUTCOME_PATH, {}), "invalid_outcome", message)
    return Response(body.content, status, media_type=body.content_type)


class StatusRoutes:
    def __init__(self, workspaces: Workspaces, keyring: Keyring) -> None:
        self._workspaces = workspaces
        self._keyring = keyring
        self._version = version("wellworn")
        self._process = CollectorRegistry()
        ProcessCollector(registry=self._process)
        self.refusals: Counter[str] = Counter()
        """By their code. A refused request has no workspace."""

    async def health(self, request: Request) -> Response:
        # The store has no say here: without it the proxy still forwards, and must not be taken out of service.
        return JSONResponse({"status": "ok"})

    async def status(self, request: Request) -> Response:
        identity, default = identity_of(request.scope), self._workspaces.default
        loop = (await self._workspaces.get(identity.workspace)).loop
        decider = loop.decider_for(default)
        reason = decider.reason if isinstance(decider, Forwarded) else None
        about = {"name": "wellworn", "version": self._version, "proxy": "/v1", "agent": default.agent}
        caller = {"workspace": identity.workspace, "role": identity.role}
        return JSONResponse(
            about | caller | {"serving": reason is None, "reason": reason, "recording": loop.recording(default)}
        )

    async def metrics(self, request: Request) -> Response:
        name = identity_of(request.scope).workspace
        workspace = await self._workspaces.get(name)
        families = [*workspace.telemetry.metrics.registry.collect(), *self._process.collect(), *self._of_server()]
        if isinstance(workspace.loop, Loop):
            families += _of_loop(name, workspace.loop)
        return Response(generate_latest(_Collected(families)), media_type=_METRICS)

    def _of_server(self) -> Iterator[Metric]:
        up = float(self._keyring.store_up)
        yield GaugeMetricFamily("wellworn_store_up", "Whether the last look at the store succeeded.", up)
        refused = CounterMetricFamily("wellworn_refused_requests", "Requests that were not let in.", labels=["code"])
        for code, count in self.refusals.items():
            refused.add_metric([code], count)
        yield refused
        dropped = self._workspaces.reporter.dropped
        yield CounterMetricFamily("wellworn_unreported_calls", "Calls whose span or log line was dropped.", dropped)


def _of_loop(workspace: str, loop: Loop) -> Iterator[Metric]:
    live = GaugeMetricFamily("wellworn_live_routines", "Live routines in memory.", labels=["workspace", "agent"])
    for agent, count in Counter(agent for agent, _ in loop.live_routines()).items():
        live.add_metric([workspace, agent.encode(errors="replace").decode()], count)
    yield live
    lost = CounterMetricFamily("wellworn_unrecorded_calls", "Calls that could not be stored.", labels=["workspace"])
    lost.add_metric([workspace], loop.dropped)
    yield lost
    waiting = GaugeMetricFamily("wellworn_waiting_bytes", "Calls that are not yet in the store.", labels=["workspace"])
    waiting.add_metric([workspace], loop.waiting_bytes)
    yield waiting


class _Collected:
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        # Each counter comes with the time of its making, which would double the series.
        for family in self._families:
            family.samples = [sample for sample in family.samples if not sample.name.endswith("_created")]
        return self._families
