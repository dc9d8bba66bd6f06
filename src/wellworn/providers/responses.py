"""The codec for OpenAI's Responses."""

import time
from collections.abc import Iterator

from wellworn.messages.model import Json, JsonObject
from wellworn.providers import compatible, strict_json
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.codec import NO_ANSWER, Answer, Body, Calls, Harmless, ModelCall, Usage
from wellworn.providers.errors import WireError
from wellworn.providers.events import EVENT_STREAM, JSON, encode, is_stream, read_events, read_json, write_events
from wellworn.providers.fields import an_object, count, optional_text
from wellworn.providers.ids import new_id
from wellworn.providers.responses_messages import read_turn
from wellworn.providers.responses_request import read_request

_NO_USAGE = {
    "input_tokens": 0,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 0,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 0,
}
_DEFAULTS: JsonObject = {
    "background": False,
    "error": None,
    "incomplete_details": None,
    "instructions": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "store": True,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": 1.0,
}
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class Responses:
    name = "responses"

    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and path.endswith("/responses")

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        return read_request(request, harmless)

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        try:
            response = read_response(content_type, content)
            model = optional_text(response.get("model"), "model") or None
            complete = response.get("status") in ("completed", None)
            return Answer(read_turn(response), model, _read_usage(response.get("usage")), complete)
        except WireError:
            return NO_ANSWER

    def write(self, call: ModelCall, text: str, calls: Calls) -> Body:
        model, now, stem = call.conversation.model, int(time.time()), new_id("")
        items = [_message(text)] if text or not calls else []
        items += [_function_call(call, name, arguments) for name, arguments in calls]
        for at, item in enumerate(items):  # An item's id ends like its response's, so that a reference finds it.
            item["id"] = f"{'msg' if item['type'] == 'message' else 'fc'}_{at:02}{stem}"
        response = _DEFAULTS | call.particulars["echoed"]
        response |= {"id": f"resp_{stem}", "object": "response", "model": model or "wellworn", "created_at": now}
        response |= {"status": "completed", "completed_at": now, "output": items, "usage": _NO_USAGE}
        if not call.stream:
            return Body(JSON, encode(response))
        numbered = (event | {"sequence_number": at} for at, event in enumerate(_events(response)))
        return Body(EVENT_STREAM, write_events(numbered, named=True))

    def write_error(self, code: str, message: str) -> Body:
        return ChatCompletions().write_error(code, message)


def read_response(content_type: str, content: bytes) -> JsonObject:
    """The response object of a body. That of a stream which was cut off is still in progress."""
    if not is_stream(content_type, content):
        return an_object(read_json(content), "the body")
    response: JsonObject = {}
    done = []
    ended = False
    for event in read_events(content):
        if event.get("type") == "response.output_item.done":
            done.append(event.get("item"))
        elif "response" in event:
            response, ended = an_object(event["response"], "response"), event.get("type") in _LAST_EVENTS
    # Some servers give each item once, and leave the last event's output empty.
    return response | {"output": response.get("output") or done} | ({} if ended else {"status": "in_progress"})


def _read_usage(usage: Json) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    cached = (count(usage, "input_tokens_details", name) for name in ("cached_tokens", "cache_write_tokens"))
    return Usage(count(usage, "input_tokens"), count(usage, "output_tokens"), *cached)


def _message(text: str) -> JsonObject:
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    return {"type": "message", "role": "assistant", "status": "completed", "content": [part]}


def _function_call(call: ModelCall, name: str, arguments: JsonObject) -> JsonObject:
    made = {"call_id": compatible.new_call_id(call.conversation.model), "arguments": strict_json.dumps(arguments)}
    named = call.particulars["namespaced"].get(name) or {"name": name}
    return {"type": "function_call", "status": "completed", **made, **named}


def _events(response: JsonObject) -> Iterator[JsonObject]:
    begun: JsonObject = response | {"status": "in_progress", "completed_at": None, "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for at, item in enumerate(response["output"]):
        is_message = item["type"] == "message"
        empty = item | {"status": "in_progress", "content" if is_message else "arguments": [] if is_message else ""}
        yield {"type": "response.output_item.added", "output_index": at, "item": empty}
        for event in _text_events(item["content"][0]) if is_message else _argument_events(item):
            yield event | {"item_id": item["id"], "output_index": at}
        yield {"type": "response.output_item.done", "output_index": at, "item": item}
    yield {"type": "response.completed", "response": response}


def _text_events(part: JsonObject) -> Iterator[JsonObject]:
    yield {"type": "response.content_part.added", "content_index": 0, "part": part | {"text": ""}}
    yield {"type": "response.output_text.delta", "content_index": 0, "delta": part["text"], "logprobs": []}
    yield {"type": "response.output_text.done", "content_index": 0, "text": part["text"], "logprobs": []}
    yield {"type": "response.content_part.done", "content_index": 0, "part": part}


def _argument_events(call: JsonObject) -> Iterator[JsonObject]:
    yield {"type": "response.function_call_arguments.delta", "delta": call["arguments"]}
    yield {"type": "response.function_call_arguments.done", "name": call["name"], "arguments": call["arguments"]}
