"""LiteLLM's logs: its standard logging payload, and the rows of its spend logs."""

from collections.abc import Iterator

from wellworn.errors import HistoryError
from wellworn.history.importers.apis import read_exchange
from wellworn.history.importers.loose import as_object, decoded, first, label, objects, seconds
from wellworn.history.importers.pieces import Found, Source
from wellworn.messages.model import JsonObject

_TURNS = ("completion", "responses", "messages", "generate_content", "pass_through")
_REDACTED = "redacted-by-litellm"


def recognises(data: JsonObject) -> bool:
    return bool(_rows(data))


def read(data: JsonObject, source: Source) -> Iterator[Found]:
    for row in _rows(data):
        kind = label(row, "call_type")
        # A call that failed is sent again, or was never answered. Embeddings and the like are no turns.
        if row.get("status") != "failure" and any(name in kind for name in _TURNS):
            yield _read_row(row, source)


def _rows(data: JsonObject) -> list[JsonObject]:
    rows = [data] if "call_type" in data else objects(first(data, "standard_logging_object", "data"))
    return [row for row in rows if "call_type" in row and not row.keys().isdisjoint(("startTime", "response_cost"))]


def _read_row(row: JsonObject, source: Source) -> Found:
    metadata = as_object(row.get("metadata"))
    request = as_object(row.get("proxy_server_request"))
    request = as_object(request.get("body")) or request
    if not request.keys() & {"messages", "input", "contents"}:
        said = decoded(row.get("messages"))
        if not said or any(message.get("content") == _REDACTED for message in objects(said)):
            raise HistoryError("is a LiteLLM log without its messages. Turn on the logging of prompts in LiteLLM")
        key = "input" if "responses" in label(row, "call_type") else "messages"
        request = as_object(row.get("model_parameters")) | {key: said, "model": row.get("model")}
    return read_exchange(
        request,
        row.get("response"),
        source,
        session=label(row, "session_id", "trace_id"),
        user=label(row, "end_user") or label(metadata, "user_api_key_end_user_id"),
        start=seconds(row.get("startTime")),
    )
