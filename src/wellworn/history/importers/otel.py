"""The envelopes that OpenTelemetry spans come in: OTLP JSON (which Tempo also gives), Jaeger, lists and tables."""

from collections.abc import Iterator

from wellworn.history.importers.loose_json import as_object, first, flattened, label, objects, seconds
from wellworn.history.importers.partial_conversations import ImportedItem, ValueOrigin
from wellworn.history.importers.span_attributes import KIND, Events
from wellworn.history.importers.spans import TraceSpan
from wellworn.messages.model import Json, JsonObject

_RESOURCES = ("resourceSpans", "resource_spans", "batches", "resourceLogs", "resource_logs")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs")
_LISTS = ("data", "rows", "trace", "traces", "result")
_SPAN_ID = ("span_id", "spanId", "spanID", "context.span_id")
_TRACE_ID = ("trace_id", "traceId", "traceID", "context.trace_id")
_PARENT_ID = ("parent_span_id", "parentSpanId", "parentSpanID", "parent_id", "parentId")
_START = ("start_time", "startTime", "start_timestamp", "timestamp")
_CONVENTIONS = ("gen_ai.", "openinference.", "llm.input_messages")


def recognises(data: JsonObject) -> bool:
    return next(_spans(data), None) is not None or any(isinstance(data.get(name), list) for name in _RESOURCES[:2])


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    for raw in _spans(data):
        yield _read_span(raw).piece(source)


def _spans(data: JsonObject) -> Iterator[JsonObject]:
    """Every span and log record, through whatever is wrapped around them."""
    if any(name in data for name in _SPAN_ID) or "span_id" in as_object(data.get("context")):
        if not data.keys().isdisjoint(("attributes", "tags", "name", "operationName", "body")):
            yield data
    elif any(name.startswith(_CONVENTIONS) for name in data):
        yield {"attributes": data}
    elif isinstance(inner := data.get("attributes"), dict) and any(name.startswith(_CONVENTIONS) for name in inner):
        yield data
    else:
        for name in (*_RESOURCES, *_SCOPES, "spans", "logRecords", "log_records", *_LISTS):
            if isinstance(data.get(name), (dict, list)):
                for inner in objects(data[name]):
                    yield from _spans(inner)


def _read_span(raw: JsonObject) -> TraceSpan:
    context = as_object(raw.get("context"))
    attributes = _read_attributes(first(raw, "attributes", "tags"))
    # A data frame of Phoenix's has a column for each attribute.
    attributes |= {name.removeprefix("attributes."): raw[name] for name in raw if name.startswith("attributes.")}
    if kind := label(raw, "span_kind"):
        attributes.setdefault(KIND, kind)
    trace, span = (
        label(raw, *_TRACE_ID) or label(context, "trace_id"),
        label(raw, *_SPAN_ID) or label(context, "span_id"),
    )
    event = label(raw, "eventName", "event_name") or label(attributes, "event.name")
    if "body" in raw or (
        event and raw.keys().isdisjoint(("name", "span_name"))
    ):  # a log record, which adds an event to its span
        return TraceSpan(trace, span, {}, events=[(event, attributes | as_object(_read_value(raw.get("body"))))])
    parents = [as_object(first(raw, "parent", "parentSpanContext")), *objects(raw.get("references"))]
    start = seconds(first(raw, "startTimeUnixNano", "start_time_unix_nano", *_START))
    return TraceSpan(
        trace,
        span,
        attributes,
        parent=label(raw, *_PARENT_ID) or next(filter(None, (label(parent, *_SPAN_ID) for parent in parents)), ""),
        name=label(raw, "name", "operationName", "span_name"),
        start=start,
        end=seconds(first(raw, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime", "end_timestamp")),
        error=_read_error(as_object(raw.get("status")) or raw, attributes),
        events=_read_events(raw),
    )


def _read_error(status: JsonObject, attributes: JsonObject) -> str | None:
    code = label(status, "code", "status_code", "otel_status_code") or label(attributes, "otel.status_code")
    if code.upper() in ("2", "ERROR", "STATUS_CODE_ERROR") or attributes.get("error") is True:
        names = (
            ("otel_status_message",) if "otel_status_code" in status else ("message", "description", "status_message")
        )
        return label(status, *names) or label(attributes, "otel.status_description")
    return None


def _read_events(raw: JsonObject) -> Events:
    events = []
    for event in objects(first(raw, "events", "span_events", "otel_events", "logs")):
        fields = _read_attributes(first(event, "attributes", "fields")) | as_object(event.get("body"))
        events.append((label(event, "name", "event_name") or label(fields, "event", "event.name"), fields))
    return events


def _read_attributes(raw: Json) -> JsonObject:
    if isinstance(raw, list):
        return {label(pair, "key"): _read_value(pair.get("value")) for pair in objects(raw)}
    attributes = as_object(raw)
    nested = {name: value for name, value in attributes.items() if "." not in name and isinstance(value, dict)}
    return attributes | flattened(nested)


def _read_value(value: Json) -> Json:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict) or len(value) > 1:
        return value
    for kind, inner in value.items():
        if kind in ("arrayValue", "array_value"):
            return [_read_value(item) for item in objects(as_object(inner).get("values"))]
        if kind in ("kvlistValue", "kvlist_value"):
            return _read_attributes(objects(as_object(inner).get("values")))
        if kind in ("intValue", "int_value") and isinstance(inner, str) and len(inner) <= len(str(-(2**63))):
            return int(inner) if inner.removeprefix("-").isdecimal() else inner
        return inner if kind.endswith(("Value", "_value")) else value
    return None
