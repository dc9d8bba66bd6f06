"""Langfuse's traces and observations: downloads, exports of tables, pages of its API, and files in blob storage."""

from collections.abc import Iterator

from wellworn.errors import HistoryError
from wellworn.history.importers.loose_json import as_object, first, label, objects, seconds, unquoted
from wellworn.history.importers.partial_conversations import ImportedItem, ValueOrigin
from wellworn.history.importers.span_attributes import INPUT, KIND, OUTPUT, THREAD
from wellworn.history.importers.spans import TraceSpan
from wellworn.messages.model import JsonObject

_TRACE_ID = ("traceId", "trace_id")
_TOO_LARGE = "<truncated due to size exceeding limit>"
_TYPES = frozenset("AGENT CHAIN EMBEDDING EVALUATOR EVENT GENERATION GUARDRAIL RETRIEVER SPAN TOOL".split())  # noqa: SIM905


def recognises(data: JsonObject) -> bool:
    return next(_rows(data), None) is not None


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    for row in _rows(data):
        yield (_read_observation(row) if _is_observation(row) else _read_trace(row)).piece(source)


def _rows(data: JsonObject) -> Iterator[JsonObject]:
    if _is_observation(data) or _is_trace(data):
        yield data
    for name in ("trace", "traces", "observations", "data"):
        if isinstance(data.get(name), (dict, list)):
            for inner in objects(data[name]):
                yield from _rows(inner)


def _is_observation(data: JsonObject) -> bool:
    if not (label(data, "type") and label(data, *_TRACE_ID)):
        return False
    timed = "startTime" in data or "start_time" in data  # Langfuse adds types from time to time
    return data["type"] in _TYPES or (timed and "id" in data and ("input" in data or "output" in data))


def _is_trace(data: JsonObject) -> bool:
    if not {"id", "timestamp"} <= data.keys() or label(data, *_TRACE_ID):
        return False
    return not data.keys().isdisjoint(("observations", "bookmarked", "htmlPath", "projectId", "project_id"))


def _read_trace(row: JsonObject) -> TraceSpan:
    attributes = _content(row) | _owner(row) | {KIND: "AGENT"}
    return TraceSpan(label(row, "id"), "trace", attributes, start=_time(row, "timestamp"))


def _read_observation(row: JsonObject) -> TraceSpan:
    metadata = as_object(row.get("metadata"))
    parameters = as_object(first(row, "modelParameters", "model_parameters"))
    own = {
        KIND: None if row["type"] in ("SPAN", "EVENT") else row["type"],
        "llm.model_name": label(row, "model", "providedModelName", "provided_model_name"),
        "gen_ai.tool.definitions": first(metadata, "tools") or first(parameters, "tools"),
    }
    # A span that came by OpenTelemetry keeps its attributes in the metadata, though maybe cut short.
    attributes = {
        name: value
        for name, value in as_object(metadata.get("attributes")).items()
        if not (row.get("input") and name.startswith(("gen_ai.input.", "gen_ai.output.", "llm.input_", "llm.output_")))
    }
    return TraceSpan(
        label(row, *_TRACE_ID),
        label(row, "id"),
        attributes | {name: value for name, value in own.items() if value} | _content(row) | _owner(row),
        parent=label(row, "parentObservationId", "parent_observation_id") or "trace",
        name=label(row, "name"),
        start=_time(row, "startTime", "start_time"),
        end=seconds(first(row, "endTime", "end_time")),
        error=label(row, "statusMessage", "status_message") if row.get("level") == "ERROR" else None,
    )


def _content(row: JsonObject) -> JsonObject:
    """Downloads hold every value as JSON, so text comes in quotation marks."""
    content = {name: unquoted(row[key]) for name, key in ((INPUT, "input"), (OUTPUT, "output")) if key in row}
    if _TOO_LARGE in content.values():
        raise HistoryError("has an input or output that Langfuse left out for its size")
    return content


def _owner(row: JsonObject) -> JsonObject:
    names = {
        "session.id": label(row, "sessionId", "session_id"),
        THREAD: label(as_object(row.get("metadata")), "thread_id"),
        "user.id": label(row, "userId", "user_id"),
    }
    return {name: value for name, value in names.items() if value}


def _time(row: JsonObject, *names: str) -> float:
    """Calls are put in order by their times, so one that a spreadsheet has rewritten will not do."""
    written = first(row, *names)
    if not (time := seconds(written)) and written:
        raise HistoryError(
            f'has the time "{written}", which is not in ISO 8601. Import the export as Langfuse wrote it'
        )
    return time
