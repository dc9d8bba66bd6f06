"""What the server tells of each call: metrics at once, and a span and a log line from a thread. No message text."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from wellworn.deciding.decision import Forwarded, Served, Verdict
from wellworn.serving.calls import ObservedCall, Tee
from wellworn.serving.gateway import GatewayResult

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


# One workspace's Prometheus metrics. docs/operations.md lists them.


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
