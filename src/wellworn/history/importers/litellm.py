"""LiteLLM's logs: its standard logging payload, and the rows of its spend logs."""

import re
from collections.abc import Iterator

from wellworn.errors import HistoryError, Problem
from wellworn.history.importers.api_logs import read_exchange
from wellworn.history.importers.loose_json import as_object, as_text, decoded, first, label, objects, seconds
from wellworn.history.importers.partial_conversations import ImportedItem, ValueOrigin
from wellworn.messages.model import Json, JsonObject

_TURNS = ("completion", "responses", "messages", "generate_content", "pass_through")
_REDACTED = "redacted-by-litellm"
_CUT = re.compile(r"\.\.\. \((litellm_truncated (skipped )?|truncated )\d+ chars|\.\.\.truncated by litellm")
_SAID = ("messages", "input", "contents", "choices", "output", "content", "candidates")
_PROMPTS = ("system", "developer")
_RAISE_LIMIT = "Raise MAX_STRING_LENGTH_PROMPT_IN_DB in LiteLLM, or log to files or a bucket"


def recognises(data: JsonObject) -> bool:
    return bool(_rows(data))


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    for row in _rows(data):
        kind = label(row, "call_type")
        # A call that failed is sent again, or was never answered. Embeddings and the like are no turns.
        if row.get("status") != "failure" and any(name in kind for name in _TURNS):
            yield from _read_row(row, source)


def _rows(data: JsonObject) -> list[JsonObject]:
    rows = [data] if "call_type" in data else objects(first(data, "standard_logging_object", "data"))
    return [row for row in rows if "call_type" in row and not row.keys().isdisjoint(("startTime", "response_cost"))]


def _read_row(row: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    metadata = as_object(row.get("metadata"))
    request, response = _request_in(row), row.get("response")
    if _is_cut(request):
        if _is_cut(request := _without_cut_instructions(request)):
            raise HistoryError(f"has a message that LiteLLM cut short, so this call is skipped. {_RAISE_LIMIT}")
        cause = f"has instructions that LiteLLM cut short. All such in this file are left out. {_RAISE_LIMIT}"
        if cause not in source.reported:
            source.reported.add(cause)
            yield Problem(source.file, source.line, cause)
    if _is_cut(response) and _is_cut(response := _without_cut_instructions(decoded(response))):
        response = None
        yield Problem(
            source.file, source.line, f"has an answer that LiteLLM cut short, which is left out. {_RAISE_LIMIT}"
        )
    yield read_exchange(
        request,
        response,
        source,
        session=label(row, "session_id", "trace_id"),
        user=label(row, "end_user") or label(metadata, "user_api_key_end_user_id"),
        start=seconds(row.get("startTime")),
    )


def _request_in(row: JsonObject) -> Json:
    request = as_object(row.get("proxy_server_request"))
    request = as_object(request.get("body")) or request
    if not request.keys() & {"messages", "input", "contents"}:
        key = "input" if "responses" in label(row, "call_type") else "messages"
        request = as_object(row.get("model_parameters")) | {
            key: decoded(row.get("messages")),
            "model": row.get("model"),
        }
    said = first(request, "messages", "input", "contents")
    if not said or said == _REDACTED or any(message.get("content") == _REDACTED for message in objects(said)):
        raise HistoryError("is a LiteLLM log without its messages. Turn on the logging of prompts in LiteLLM")
    return request


def _is_cut(value: Json) -> bool:
    return _CUT.search(as_text(value)) is not None


def _without_cut_instructions(body: Json) -> Json:
    """Most prompts are longer than LiteLLM's limit, and a conversation is of use without its prompt.

    All that is not said in the conversation counts as such: the descriptions of tools, and the proxy's own notes.
    """
    if not isinstance(body, dict):
        return body
    kept = {}
    for name, value in body.items():
        if name not in _SAID:
            kept[name] = _blanked(value)
        elif isinstance(value, list):
            kept[name] = [each for each in value if not (label(as_object(each), "role") in _PROMPTS and _is_cut(each))]
        else:
            kept[name] = value
    return kept


def _blanked(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _blanked(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_blanked, value))
    return "" if _is_cut(value) else value
