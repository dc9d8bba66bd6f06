"""What the server tells of each call: metrics at once, and a span and a log line from a thread. No message text."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from wellworn.deciding.decision import Forwarded, Served, Verdict
from wellworn.serving.calls import Passage
from wellworn.serving.gateway import Outcome
from wellworn.serving.metrics import Metrics
from wellworn.serving.tee import Tee

logger = logging.getLogger("wellworn")

_MOST_WAITING = 10_000
_MOST_BYTES = 64 * 2**20
_CLOSE_WAIT = 5.0
_TRACE_HEADERS = ("traceparent", "tracestate")


@dataclass(slots=True)
class Measure:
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
    passage: Passage | None = field(default=None, repr=False)
    """None unless it is a request for a turn."""
    status: int = 0
    """0 if the caller left before an answer began."""
    failure: str | None = None
    copy: Tee | None = None

    @property
    def api(self) -> str:
        return self.passage.codec.name if self.passage else "other"

    @property
    def result(self) -> str:
        return "served" if isinstance(self.verdict, Served) else "forwarded"

    @property
    def routine(self) -> str:
        return self.verdict.routine if isinstance(self.verdict, Served) else ""

    def decided(self, outcome: Outcome) -> None:
        self.verdict, self.passage, self.deciding = outcome.verdict, outcome.passage, time.perf_counter() - self.clock

    def answered(self, status: int, headers: Mapping[str, str]) -> Tee | None:
        """Returns what takes a copy of a forwarded body, if one is wanted."""
        self.status = status
        if self.copied and (passage := self.passage) and status == 200 and self.result == "forwarded":
            kind, encoding = headers.get("content-type", ""), headers.get("content-encoding", "")

            def done(body: bytes) -> None:
                self.passage = replace(passage, status=200, content_type=kind, content_encoding=encoding, response=body)

            self.copy = Tee(done)
        return self.copy

    def failed(self, begun: bool) -> None:
        self.status, self.failure = (self.status, "upstream_broke_off") if begun else (502, "upstream_unreachable")


Listener: TypeAlias = Callable[[Measure], None]


class Reporter:
    """Hands finished calls to listeners in a thread, so that a slow one holds up no call. Past its limits it drops."""

    def __init__(self, listeners: Sequence[Listener] = (), *, reads_answers: bool = False) -> None:
        self.listeners = listeners
        self.reads_answers = reads_answers
        self.dropped = 0
        self._queue: queue.Queue[tuple[Measure, int] | None] = queue.Queue(_MOST_WAITING)
        self._bytes_in = self._bytes_out = 0  # Each has one writer.
        self._thread = threading.Thread(target=self._run, name="wellworn-telemetry", daemon=True)
        if listeners:
            self._thread.start()

    def put(self, measure: Measure) -> None:
        if measure.copy:
            measure.copy.close()
        size = len(measure.passage.request) + len(measure.passage.response) if measure.passage else 0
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
    ) -> Iterator[Measure]:
        reporter = self._reporter
        trace = {name: headers[name] for name in _TRACE_HEADERS if name in headers} if reporter.listeners else {}
        measure = Measure(self._workspace, agent, provider, host, port, trace, reporter.reads_answers)
        self.metrics.begin()
        try:
            yield measure
        finally:
            measure.seconds = time.perf_counter() - measure.clock
            self.metrics.end(measure)
            if reporter.listeners:
                reporter.put(measure)
