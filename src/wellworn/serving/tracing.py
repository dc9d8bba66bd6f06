"""A span for each model call, by OpenTelemetry's conventions for generative AI. No message text goes into one."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from wellworn.deciding.decision import Served
from wellworn.serving.loop import read_call
from wellworn.serving.telemetry import ProxiedCall

logger = logging.getLogger("wellworn")

_PROVIDERS = {"azure": "azure.ai.openai", "gemini": "gcp.gemini"}
_LONGEST = 200


class Spans:
    """A listener. A span is made once its call is over, with the call's own times."""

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
