"""How the server is doing: /healthz, /wellworn/status and /metrics."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from wellworn.access.identity import identity_of
from wellworn.access.keyring import Keyring
from wellworn.deciding.decision import Forwarded
from wellworn.server.workspaces import Workspaces
from wellworn.serving.loop import Loop

_METRICS = "text/plain; version=0.0.4; charset=utf-8"


class Status:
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
