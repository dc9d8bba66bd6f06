"""The codec for OpenAI's Chat Completions."""

import time
from collections.abc import Iterator

from wellworn.messages.model import Json, JsonObject
from wellworn.providers import compatible, strict_json
from wellworn.providers.chat_answers import read_answer
from wellworn.providers.chat_request import read_request
from wellworn.providers.codec import Answer, Body, Calls, Harmless, ModelCall
from wellworn.providers.events import EVENT_STREAM, JSON, encode, write_events
from wellworn.providers.ids import new_id

_NO_USAGE = {
    "prompt_tokens": 0,
    "completion_tokens": 0,
    "total_tokens": 0,
    "prompt_tokens_details": {"cached_tokens": 0, "audio_tokens": 0},
    "completion_tokens_details": {
        "reasoning_tokens": 0,
        "audio_tokens": 0,
        "accepted_prediction_tokens": 0,
        "rejected_prediction_tokens": 0,
    },
}


class ChatCompletions:
    name = "chat"

    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and path.endswith("/chat/completions")

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        return read_request(path, request, harmless)

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        return read_answer(content_type, content)

    def write(self, call: ModelCall, text: str, calls: Calls) -> Body:
        head = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": call.conversation.model or "wellworn"}
        head["provider"] = "Wellworn"  # OpenRouter names one in every answer, and its clients may require that.
        message: JsonObject = {"role": "assistant", "content": text or (None if calls else ""), "refusal": None}
        if calls:
            message["tool_calls"] = [_tool_call(call.conversation.model, name, arguments) for name, arguments in calls]
        finish = "tool_calls" if calls else "stop"
        if call.stream:
            chunks = _chunks(head | {"object": "chat.completion.chunk"}, message, finish, usage=call.stream_usage)
            return Body(EVENT_STREAM, write_events(chunks) + b"data: [DONE]\n\n")
        choice = {"index": 0, "message": message | {"annotations": []}, "logprobs": None, "finish_reason": finish}
        completion = head | {"object": "chat.completion", "choices": [choice], "usage": _NO_USAGE}
        return Body(JSON, encode(completion))

    def write_error(self, code: str, message: str) -> Body:
        error = {"message": message, "type": "wellworn_error", "param": None, "code": code}
        return Body(JSON, encode({"error": error}))


def _tool_call(model: str | None, name: str, arguments: JsonObject) -> JsonObject:
    function = {"name": name, "arguments": strict_json.dumps(arguments)}
    return {"id": compatible.new_call_id(model), "type": "function", "function": function} | compatible.extras(model)


def _chunks(head: JsonObject, message: JsonObject, finish: str, *, usage: bool) -> Iterator[JsonObject]:
    """The provider's order: the role, the text, each call's name and then its arguments, the finish, the usage."""

    def chunk(delta: JsonObject, finish_reason: str | None = None) -> JsonObject:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        return head | {"choices": [choice]} | ({"usage": None} if usage else {})

    yield chunk({"role": "assistant", "content": None if message["content"] is None else "", "refusal": None})
    if message["content"]:
        yield chunk({"content": message["content"]})
    for index, call in enumerate(message.get("tool_calls", ())):
        yield chunk({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": call["function"]["arguments"]}}]})
    yield chunk({}, finish)
    if usage:
        yield head | {"choices": [], "usage": _NO_USAGE}
