"""What the server tells of each call: metrics at once, and a span and a log line from a thread. No message text."""

import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import TypeAlias

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from wellworn.deciding.decision import Forwarded, Served, Verdict
from wellworn.serving.calls import ObservedCall, Tee
from wellworn.serving.gateway import GatewayResult
from wellworn.serving.loop import read_call

logger = logging.getLogger("wellworn")

_MOST_WAITING = 10_000
_MOST_BYTES = 64 * 2**20
_CLOSE_WAIT = 5.0
_TRACE_HEADERS = ("traceparent", "tracestate")

MOST_AGENTS = 100
"""Callers choose these names, and each makes new series. Any more are counted under one name."""

_OTHER_AGENTS = "(other)"
_CALL_BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_DECIDING_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2)

_PROVIDERS = {"azure": "azure.ai.openai", "gemini": "gcp.gemini"}
_LONGEST = 200


@dataclass(slots=True)
class ProxiedCall:
    """One call through the proxy, filled in as it goes."""

    workspace: str
    agent: str
    provider: str
    host: str | None
    port: int | None
    trace: Mapping[str, str]
    """The headers that name the caller's span."""
    copied: bool
    """Whether someone will read the answer, for its usage."""
    started: float = field(default_factory=time.time)
    clock: float = field(default_factory=time.perf_counter)
    deciding: float = 0
    seconds: float = 0
    verdict: Verdict = field(default=Forwarded("deciding failed"))
    observed: ObservedCall | None = field(default=None, repr=False)
    """None unless it is a request for a turn."""
    status: int = 0
    """0 if the caller left before an answer began."""
    failure: str | None = None
    copy: Tee | None = None

    @property
    def api(self) -> str:
        return self.observed.codec.name if self.observed else "other"

    @property
    def result(self) -> str:
        return "served" if isinstance(self.verdict, Served) else "forwarded"

    @property
    def routine(self) -> str:
        return self.verdict.routine if isinstance(self.verdict, Served) else ""

    def decided(self, outcome: GatewayResult) -> None:
        self.verdict, self.observed, self.deciding = outcome.verdict, outcome.observed, time.perf_counter() - self.clock

    def answered(self, status: int, headers: Mapping[str, str]) -> Tee | None:
        """Returns what takes a copy of a forwarded body, if one is wanted."""
        self.status = status
        if self.copied and (observed := self.observed) and status == 200 and self.result == "forwarded":
            kind, encoding = headers.get("content-type", ""), headers.get("content-encoding", "")

            def done(body: bytes) -> None:
                self.observed = replace(
                    observed, status=200, content_type=kind, content_encoding=encoding, response=body
                )

            self.copy = Tee(done)
        return self.copy

    def failed(self, begun: bool) -> None:
        self.status, self.failure = (self.status, "upstream_broke_off") if begun else (502, "upstream_unreachable")


Listener: TypeAlias = Callable[[ProxiedCall], None]


class Reporter:
    """Hands finished calls to listeners in a thread, so that a slow one holds up no call. Past its limits it drops."""

    def __init__(self, listeners: Sequence[Listener] = (), *, reads_answers: bool = False) -> None:
        self.listeners = listeners
        self.reads_answers = reads_answers
        self.dropped = 0
        self._queue: queue.Queue[tuple[ProxiedCall, int] | None] = queue.Queue(_MOST_WAITING)
        self._bytes_in = self._bytes_out = 0  # Each has one writer.
        self._thread = threading.Thread(target=self._run, name="wellworn-telemetry", daemon=True)
        if listeners:
            self._thread.start()

    def put(self, measure: ProxiedCall) -> None:
        if measure.copy:
            measure.copy.close()
        size = len(measure.observed.request) + len(measure.observed.response) if measure.observed else 0
        if self._queue.full() or self._bytes_in - self._bytes_out + size > _MOST_BYTES:
            self.dropped += 1
        else:
            self._bytes_in += size
            self._queue.put_nowait((measure, size))

    def close(self) -> None:
        """Wait a little for what is queued."""
        if self._thread.is_alive():
            with suppress(queue.Full):
                self._queue.put(None, timeout=_CLOSE_WAIT)
                self._thread.join(_CLOSE_WAIT)

    def _run(self) -> None:
        level = logging.ERROR
        while item := self._queue.get():
            for listener in self.listeners:
                try:
                    listener(item[0])
                except Exception:
                    logger.log(level, "Wellworn could not report a call.", exc_info=True)
                    level = logging.DEBUG
            self._bytes_out += item[1]


class Telemetry:
    """Of one workspace."""

    def __init__(self, workspace: str, reporter: Reporter) -> None:
        self.metrics = Metrics(workspace)
        self._workspace = workspace
        self._reporter = reporter

    @contextmanager
    def measuring(
        self, agent: str, provider: str, host: str | None, port: int | None, headers: Mapping[str, str]
    ) -> Iterator[ProxiedCall]:
        reporter = self._reporter
        trace = {name: headers[name] for name in _TRACE_HEADERS if name in headers} if reporter.listeners else {}
        measure = ProxiedCall(self._workspace, agent, provider, host, port, trace, reporter.reads_answers)
        self.metrics.begin()
        try:
            yield measure
        finally:
            measure.seconds = time.perf_counter() - measure.clock
            self.metrics.end(measure)
            if reporter.listeners:
                reporter.put(measure)


# One workspace's Prometheus metrics. docs/deployment.md lists them.


class Metrics:
    """Each workspace has a registry of its own, so that a token's scrape holds nothing of another's."""

    def __init__(self, workspace: str) -> None:
        self.registry = registry = CollectorRegistry()
        self._workspace = workspace
        self._agents: set[str] = set()
        self._calls = Counter(
            "wellworn_calls",
            "Calls through the proxy. The status is 0 if the caller left before an answer.",
            ("workspace", "agent", "api", "result", "routine", "status"),
            registry=registry,
        )
        self._failures = Counter(
            "wellworn_upstream_failures",
            "Forwarded calls for which the provider could not be reached, or broke off.",
            ("workspace", "provider", "cause"),
            registry=registry,
        )
        self._seconds = Histogram(
            "wellworn_call_duration_seconds",
            "From the whole request to the end of its answer.",
            ("workspace", "result"),
            buckets=_CALL_BUCKETS,
            registry=registry,
        )
        self._deciding = Histogram(
            "wellworn_deciding_duration_seconds",
            "Reading a request for a turn, and deciding whether to serve it.",
            ("workspace",),
            buckets=_DECIDING_BUCKETS,
            registry=registry,
        ).labels(workspace)
        self._open = Gauge(
            "wellworn_open_calls", "Calls and streams that are under way.", ("workspace",), registry=registry
        ).labels(workspace)

    def begin(self) -> None:
        self._open.inc()

    def end(self, call: "ProxiedCall") -> None:
        self._open.dec()
        workspace, agent = self._workspace, call.agent[:100]
        if len(self._agents) < MOST_AGENTS:
            self._agents.add(agent)
        agent = agent if agent in self._agents else _OTHER_AGENTS
        self._calls.labels(workspace, agent, call.api, call.result, call.routine, call.status).inc()
        self._seconds.labels(workspace, call.result).observe(call.seconds)
        if call.observed:
            self._deciding.observe(call.deciding)
        if call.failure:
            self._failures.labels(workspace, call.provider, call.failure).inc()


class Spans:
    """A span for each call, by OpenTelemetry's conventions for generative AI, made afterwards with the call's times."""

    def __init__(self, provider: trace.TracerProvider) -> None:
        self._tracer = provider.get_tracer("wellworn", version("wellworn"))

    def __call__(self, call: ProxiedCall) -> None:
        if (observed := call.observed) is None:
            return
        line, served = read_call(observed, None).line, isinstance(call.verdict, Served)
        operation = "generate_content" if call.api == "gemini" else "chat"
        model = line.model and line.model[:_LONGEST]
        on_vertex = call.provider == "gemini" and "/publishers/" in observed.path
        error = call.failure or ("cancelled" if call.status == 0 else str(call.status) if call.status >= 400 else None)
        attributes = {
            "gen_ai.operation.name": operation,
            "gen_ai.provider.name": "gcp.vertex_ai" if on_vertex else _PROVIDERS.get(call.provider, call.provider),
            "gen_ai.request.model": model,
            "gen_ai.agent.name": call.agent[:_LONGEST],
            "gen_ai.conversation.id": observed.caller.conversation and observed.caller.conversation[:_LONGEST],
            "gen_ai.usage.input_tokens": 0 if served else line.input_tokens,
            "gen_ai.usage.output_tokens": 0 if served else line.output_tokens,
            "server.address": None if served else call.host,
            "server.port": None if served else call.port,
            "error.type": error,
            "wellworn.workspace": call.workspace,
            "wellworn.result": call.result,
            "wellworn.routine": call.routine or None,
            "wellworn.reason": None if served else line.reason,
        }
        span = self._tracer.start_span(
            f"{operation} {model}" if model else operation,
            TraceContextTextMapPropagator().extract(call.trace, Context()),
            trace.SpanKind.CLIENT,
            {name: value for name, value in attributes.items() if value is not None},
            start_time=int(call.started * 1e9),
        )
        if error:
            span.set_status(trace.StatusCode.ERROR)
        span.end(int((call.started + call.seconds) * 1e9))


@contextmanager
def spans_from_environment() -> Iterator[Spans | None]:
    """Spans for the provider that this process already has, or else for the exporter that `OTEL_…` variables name."""
    environ = os.environ
    endpoint = environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    kind = environ.get("OTEL_TRACES_EXPORTER", "").strip().lower() or ("otlp" if endpoint else "none")
    protocol = environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    if not isinstance(known := trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider):
        yield Spans(known)
    elif kind == "none" or environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        yield None
    elif kind not in ("otlp", "console") or (kind == "otlp" and protocol not in (None, "", "http/protobuf")):
        logger.warning("Wellworn sends no spans: it exports them to the console, or by OTLP as http/protobuf.")
        yield None
    else:
        with _exporting(kind) as spans:
            yield spans


@contextmanager
def _exporting(kind: str) -> Iterator[Spans | None]:
    try:
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

        if kind == "otlp":
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    except ImportError:
        logger.warning("Wellworn sends no spans without its `otel` extra. Install it as `wellworn[otel]`.")
        yield None
        return
    resource = Resource.create()
    if str(resource.attributes.get("service.name")).startswith("unknown_service"):
        resource = Resource.create({"service.name": "wellworn"})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    exporter = OTLPSpanExporter() if kind == "otlp" else ConsoleSpanExporter(out=sys.stdout)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    try:
        yield Spans(provider)
    finally:
        provider.shutdown()
