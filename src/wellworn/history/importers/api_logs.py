"""Logs of the APIs: a request on each line, alone or with its response, or messages under a name of their own."""

from collections.abc import Iterator
from dataclasses import replace

from wellworn.errors import HistoryError
from wellworn.history.importers.bodies import (
    are_converse,
    is_message,
    read_request,
    read_response,
    to_record,
    whole_or_draft,
)
from wellworn.history.importers.loose_json import as_object, first, label, objects, seconds
from wellworn.history.importers.partial_conversations import ImportedItem, Link, PartialConversation, ValueOrigin
from wellworn.history.importers.span_attributes import INPUT, KIND, OUTPUT
from wellworn.history.importers.spans import TraceSpan
from wellworn.history.importers.turns import tidy
from wellworn.messages.model import Conversation, Json, JsonObject, System

_REQUEST = ("request", "request_body", "requestBody", "body", "params", "responses_create_params")
_RESPONSE = ("response", "response_body", "responseBody")
_FOREIGN_PARTS = ("tool_use", "tool_result", "tool_call", "tool_call_response", "tool-call", "tool-result")
_SESSION = ("conversation_id", "session_id", "thread_id")


def recognises(data: JsonObject) -> bool:
    if "messages" in data:
        return not is_chat(data)
    return _request_in(data) is not None


def is_chat(data: JsonObject) -> bool:
    """Whether what has `messages` is in the chat shape throughout, and so in Wellworn's own format."""
    if _is_answer(_response_in(data)) or any("input_schema" in tool for tool in objects(data.get("tools"))):
        return False
    if not isinstance(data["messages"], list):
        return True
    if are_converse(objects(data["messages"])):
        return False
    for message in data["messages"]:
        if not isinstance(message, dict):
            continue
        if "parts" in message or ("role" not in message and is_message(message)):
            return False
        content = message.get("content")
        if isinstance(content, list) and any(part.get("type") in _FOREIGN_PARTS for part in objects(content)):
            return False
    system = data.get("system") if isinstance(data.get("system"), (str, list)) else None
    return not (system and all(each.get("role") != "system" for each in objects(data["messages"])))


def read(data: JsonObject, source: ValueOrigin) -> Iterator[ImportedItem]:
    request, response = _request_in(data), _response_in(data)
    session = label(data, *_SESSION)
    if _is_answer(response):
        user = label(data, "group", "user_id", "user")
        when = seconds(first(data, "timestamp", "time", "created_at") or first(response, "created", "created_at"))
        yield read_exchange(
            request, response, source, session=session, user=user, start=when, success=data.get("success")
        )
    elif request is not None:
        sent = read_request(request)
        group = label(data, "user_id") or sent.group
        yield whole_or_draft(replace(sent, messages=tidy(sent.messages), id=session or None, group=group), data)


def read_exchange(
    request: Json, response: Json, source: ValueOrigin, *, session: str, user: str, start: float, success: Json = None
) -> ImportedItem:
    """One call of a model, in the form in which it will be joined to the others of its conversation."""
    sent, received, body = read_request(request), read_response(response), as_object(request)
    if not sent.messages:
        raise HistoryError("holds a request without messages")
    kept = label(body, "conversation") or label(as_object(body.get("conversation")), "id")
    if kept or (session and "input" not in body and success is None):
        attributes = {KIND: "LLM", INPUT: request, OUTPUT: response, "session.id": kept or session, "user.id": user}
        trace = label(as_object(response), "id", "responseId")
        return TraceSpan(f"{kept or session}/{trace}" if trace else "", "call", attributes, start=start).piece(source)
    conversation = Conversation(
        sent.messages + tuple(message for message in received.messages if not isinstance(message, System)),
        sent.tools or received.tools,
        id=label(as_object(response), "id", "responseId") or None,
        group=user or sent.group,
        model=received.model or sent.model,
    )
    if follows := label(body, "previous_response_id"):
        return Link(conversation, follows, success, source.file, source.line)
    return PartialConversation(
        to_record(replace(conversation, messages=tidy(conversation.messages)), {"success": success})
    )


def _request_in(data: JsonObject) -> JsonObject | None:
    if "messages" in data or "contents" in data or "all_messages" in data:
        return data
    said = data.get("input")
    if ("model" in data and isinstance(said, str)) or (isinstance(said, list) and any(map(is_message, said))):
        return data
    for name in _REQUEST:
        inner = as_object(data.get(name))
        if (found := _request_in(inner) if inner else None) or "input" in inner:
            return found or inner
    return None


def _response_in(data: JsonObject) -> JsonObject:
    response = as_object(first(data, *_RESPONSE))
    return as_object(response.get("body")) or response


def _is_answer(response: JsonObject) -> bool:
    converse = as_object(response.get("output")).get("message")
    return is_message(converse or response) or any(
        isinstance(response.get(name), list) for name in ("choices", "candidates", "output")
    )
