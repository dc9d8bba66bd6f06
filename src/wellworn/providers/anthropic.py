"""The codec for Anthropic's Messages, also on Vertex AI and Azure Foundry."""

import re
from collections.abc import Iterable, Iterator

from wellworn.messages.model import Json, JsonObject
from wellworn.providers import strict_json
from wellworn.providers.anthropic_messages import read_turn
from wellworn.providers.anthropic_request import read_request
from wellworn.providers.codec import NO_ANSWER, Answer, Body, Calls, Harmless, ModelCall, Usage
from wellworn.providers.errors import STATUSES, WireError
from wellworn.providers.events import EVENT_STREAM, JSON, encode, is_stream, read_events, read_json, write_events
from wellworn.providers.fields import an_object, count, optional_object, optional_text, whole_number
from wellworn.providers.ids import new_id

_ON_VERTEX = re.compile(r"/publishers/anthropic/models/(?!count-tokens:)([^/]+):(?:raw|streamRaw)Predict$")
_NO_USAGE = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
_ENDED = ("end_turn", "tool_use", "stop_sequence")
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
}


class AnthropicMessages:
    name = "anthropic"

    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and (path.endswith("/v1/messages") or _ON_VERTEX.search(path) is not None)

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        on_vertex = _ON_VERTEX.search(path)
        return read_request(request, on_vertex[1] if on_vertex else None, harmless)

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        try:
            streamed = is_stream(content_type, content)
            return answer_of(assemble(read_events(content)) if streamed else read_json(content))
        except WireError:
            return NO_ANSWER

    def write(self, call: ModelCall, text: str, calls: Calls) -> Body:
        message = served_message(call, text, calls)
        if call.stream:
            return Body(EVENT_STREAM, write_events(events_of(message), named=True))
        return Body(JSON, encode(message))

    def write_error(self, code: str, message: str) -> Body:
        kind = _ERRORS.get(STATUSES.get(code, 400), "api_error")
        return Body(JSON, encode({"type": "error", "error": {"type": kind, "message": message, "code": code}}))


def answer_of(message: Json) -> Answer:
    turn, model = read_turn(message), optional_text(message.get("model"), "model") or None
    return Answer(turn, model, _read_usage(message.get("usage")), complete=message.get("stop_reason") in _ENDED)


def served_message(call: ModelCall, text: str, calls: Calls) -> JsonObject:
    # The API refuses a block of blank text when it comes back.
    content: list[JsonObject] = [{"type": "text", "text": text}] if text.strip() else []
    content += [{"type": "tool_use", "id": new_id("toolu_"), "name": name, "input": given} for name, given in calls]
    message: JsonObject = {"id": new_id("msg_"), "type": "message", "role": "assistant", "content": content}
    message |= {"model": call.conversation.model or "wellworn", "usage": _NO_USAGE}
    return message | {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}


def events_of(message: JsonObject) -> Iterator[JsonObject]:
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            written = strict_json.dumps(block["input"])
            empty, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": written}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": _NO_USAGE}
    yield {"type": "message_stop"}


def assemble(events: Iterable[JsonObject]) -> JsonObject:
    """The message that the events add up to. A call's input stays text."""
    message: JsonObject = {}
    usage: JsonObject = {}
    blocks: list[tuple[JsonObject, list[str]]] = []
    by_index: dict[int | None, list[str]] = {}
    for event in events:
        delta = optional_object(event.get("delta"), "delta")
        match event.get("type"):
            case "message_start":
                message = an_object(event.get("message"), "message") | {"stop_reason": None}
                usage = optional_object(message.get("usage"), "usage")
            case "content_block_start":  # A new block even if it has the index of an earlier one.
                blocks.append((an_object(event.get("content_block"), "content_block"), []))
                by_index[whole_number(event, "index")] = blocks[-1][1]
            case "content_block_delta":
                piece = optional_text(delta.get("text") or delta.get("partial_json"), "delta")
                by_index.get(whole_number(event, "index"), []).append(piece)
            case "message_delta":  # Its counts are totals.
                message["stop_reason"] = delta.get("stop_reason") or message.get("stop_reason")
                usage |= {name: total for name, total in optional_object(event.get("usage"), "usage").items() if total}
            case "error":
                message["stop_reason"] = None
                break
    for block, pieces in blocks:
        if block.get("type") == "text":
            block["text"] = optional_text(block.get("text"), "text") + "".join(pieces)
        elif any(pieces):
            block["input"] = "".join(pieces)
    return message | {"content": [block for block, _ in blocks], "usage": usage or None}


def _read_usage(usage: Json) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    return Usage(count(usage, "input_tokens") + read + written, count(usage, "output_tokens"), read, written)
