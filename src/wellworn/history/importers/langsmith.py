"""LangSmith's runs: flat or nested, whole or as the start and the end that its client sends."""

from collections.abc import Iterator

from wellworn.history.importers.loose_json import as_object, label, objects, seconds
from wellworn.history.importers.partial_conversations import ImportedItem, ValueOrigin
from wellworn.history.importers.span_attributes import INPUT, KIND, OUTPUT
from wellworn.history.importers.spans import TraceSpan
from wellworn.messages.model import Json, JsonObject

_UUID = 36


def recognises(data: JsonObject) -> bool:
    return next(_runs(data), None) is not None


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    for run in _runs(data):
        yield from (span.piece(source) for span in _read_run(run, "", ""))


def _runs(data: JsonObject) -> Iterator[JsonObject]:
    if "run_type" in data or "dotted_order" in data:
        yield data
        return
    for name in ("runs", "post", "patch"):
        if isinstance(data.get(name), list):
            for inner in objects(data[name]):
                yield from _runs(inner)


def _read_run(run: JsonObject, trace: str, parent: str) -> Iterator[TraceSpan]:
    run_id, parent = label(run, "id", "run_id"), label(run, "parent_run_id") or parent
    root = label(run, "dotted_order").partition(".")[0][-_UUID:]
    trace = label(run, "trace_id") or trace or root or parent or run_id
    extra = as_object(run.get("extra"))
    metadata = as_object(extra.get("metadata")) or as_object(run.get("metadata"))
    parameters = as_object(extra.get("invocation_params"))
    attributes = {
        KIND: label(run, "run_type"),
        INPUT: _inner(run.get("inputs"), "input") if run.get("run_type") == "tool" else run.get("inputs"),
        OUTPUT: _inner(run.get("outputs"), "output"),
        # The run's own `session_id` is its project.
        "session.id": label(metadata, "thread_id", "session_id", "conversation_id") or label(run, "thread_id"),
        "user.id": label(metadata, "user_id", "userId"),
        "llm.model_name": label(metadata, "ls_model_name") or label(parameters, "model", "model_name"),
        "gen_ai.tool.definitions": parameters.get("tools") or parameters.get("functions"),
        "tool.id": label(extra, "tool_call_id") or label(as_object(run.get("outputs")), "call_id"),
    }
    start, end = seconds(run.get("start_time")), seconds(run.get("end_time"))
    given = {name: value for name, value in attributes.items() if value not in (None, "")}
    yield TraceSpan(trace, run_id, given, parent, label(run, "name"), start, end, label(run, "error") or None)
    for child in objects(run.get("child_runs")):
        yield from _read_run(child, trace, run_id)


def _inner(value: Json, name: str) -> Json:
    """What is not an object is logged inside one."""
    return value[name] if isinstance(value, dict) and value.keys() - {"call_id"} == {name} else value
