"""The codec for OpenAI's Chat Completions."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from wellworn.messages.model import Assistant, Conversation, Json, JsonObject
from wellworn.providers import compatible, strict_json
from wellworn.providers.chat_messages import read_content, read_messages, read_tools
from wellworn.providers.codec import (
    NO_ANSWER,
    Answer,
    Body,
    Harmless,
    ModelCall,
    NamedCalls,
    TokenUsage,
    history_obstacle,
    is_served_id,
    new_id,
    with_format,
)
from wellworn.providers.events import EVENT_STREAM, JSON, encode, is_stream, read_events, read_json, write_events
from wellworn.providers.fields import (
    WireError,
    an_object,
    count,
    flag,
    objects,
    optional_object,
    optional_text,
    parameter_obstacle,
    read_limits,
    texts,
    whole_number,
)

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

_HONOURED = frozenset(
    {"max_completion_tokens", "max_tokens", "messages", "model", "parallel_tool_calls", "stop", "stream"}
    | {"response_format", "store", "stream_options", "tool_choice", "tools"}
)
# These steer sampling, caching or billing, and no answer can violate them.
_IMMATERIAL = frozenset(
    {"frequency_penalty", "metadata", "prediction", "presence_penalty", "prompt_cache_key", "prompt_cache_options"}
    | {"prompt_cache_retention", "reasoning_effort", "safety_identifier", "seed", "service_tier", "temperature"}
    | {"top_p", "user", "verbosity"}
)
_KNOWN = _HONOURED | _IMMATERIAL | compatible.IMMATERIAL
# Any other parameter, known or not, is an obstacle unless it is null or has the value that asks for nothing.
_ASKS_NOTHING: JsonObject = {
    "functions": [],
    "logit_bias": {},
    "logprobs": False,
    "modalities": ["text"],
    "n": 1,
    "top_logprobs": 0,
}
_DEPLOYMENT = re.compile(r"/deployments/([^/]+)/chat/completions$")

_ENDED = ("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn")


class ChatCompletions:
    name = "chat"

    def matches(self, method: str, path: str) -> bool:
        return method == "POST" and path.endswith("/chat/completions")

    def read(self, path: str, request: Json, query: str = "", harmless: Harmless = frozenset()) -> ModelCall:
        return read_request(path, request, harmless)

    def read_answer(self, content_type: str, content: bytes) -> Answer:
        return read_answer(content_type, content)

    def write(self, call: ModelCall, text: str, calls: NamedCalls) -> Body:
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


# A Chat Completions request: its conversation, and what it asks of the answer.


def read_request(path: str, request: Json, harmless: Harmless) -> ModelCall:
    request = an_object(request, "the body")
    deployment = _DEPLOYMENT.search(path)  # Azure takes the model from the path.
    model = optional_text(request.get("model"), "model") or (deployment[1] if deployment else None)
    messages = read_messages(request.get("messages"))
    options = optional_object(request.get("stream_options"), "stream_options")
    call = ModelCall(
        conversation=Conversation(messages, read_tools(request.get("tools")), model=model),
        limits=read_limits(request, _flat(request.get("tool_choice")), _function_names),
        obstacle=parameter_obstacle(request, _KNOWN | harmless, _ASKS_NOTHING)
        or history_obstacle(messages)
        or compatible.reasoning_obstacle(model, request["messages"], harmless),
        call_obstacle=compatible.call_obstacle(model, compatible.thinks(request)),
        stored=flag(request, "store"),
        stream=flag(request, "stream"),
        stream_usage=flag(options, "include_usage"),
        stops=texts(request.get("stop"), "stop"),
        max_tokens=_read_max_tokens(request),
    )
    form = optional_object(request.get("response_format"), "response_format")
    schema = optional_object(form.get("json_schema"), "response_format.json_schema").get("schema")
    return with_format(call, form.get("type"), schema)


def _flat(choice: Json) -> Json:
    """With a list of allowed tools at the top, where Responses has it."""
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        return optional_object(choice.get("allowed_tools"), "tool_choice.allowed_tools") | {"type": "allowed_tools"}
    return choice


def _function_names(references: list[Json]) -> frozenset[str]:
    names = set()
    for reference in references:
        match reference:
            case {"type": "function", "function": {"name": str(name)}}:
                names.add(name)
            case {"type": "custom"}:
                pass
            case _:
                raise WireError("tool_choice", "must give each tool a type and a name")
    return frozenset(names)


def _read_max_tokens(request: JsonObject) -> int | None:
    limits = (whole_number(request, name) for name in ("max_tokens", "max_completion_tokens"))
    return min((limit for limit in limits if limit is not None), default=None)


def read_answer(content_type: str, content: bytes) -> Answer:
    try:
        streamed = is_stream(content_type, content)
        completion = _assemble(read_events(content)) if streamed else an_object(read_json(content), "the body")
        choice, place = next(objects(completion.get("choices"), "choices"), (dict[str, Json](), "choices[0]"))
        (turn,) = read_messages([an_object(choice.get("message"), f"{place}.message") | {"role": "assistant"}])
        model = optional_text(completion.get("model"), "model") or None
    except WireError:
        return NO_ANSWER
    assert isinstance(turn, Assistant)
    if is_served_id(str(completion.get("id"))):
        turn = replace(turn, served=True)
    finish = choice.get("finish_reason")
    # A whole body needs no finish reason to show that it was not cut off, and some servers give none.
    return Answer(turn, model, _read_usage(completion.get("usage")), finish in _ENDED or not (finish or streamed))


@dataclass(slots=True)
class _GrowingCall:
    id: str
    name: str
    arguments: list[str] = field(default_factory=list)


def _assemble(chunks: Iterable[JsonObject]) -> JsonObject:
    """The completion that the chunks add up to, with its first choice only."""
    head: JsonObject = {}
    said: list[str] = []
    calls: list[_GrowingCall] = []
    by_index: dict[int | None, _GrowingCall] = {}
    finish = None
    for chunk in chunks:
        if chunk.get("error"):
            finish = "error"
            break
        head |= {name: chunk[name] for name in ("id", "model", "usage") if chunk.get(name)}
        for choice, place in objects(chunk.get("choices"), "choices"):
            if choice.get("index"):
                continue
            finish = choice.get("finish_reason") or finish
            delta = optional_object(choice.get("delta"), f"{place}.delta")
            said.append(read_content(delta.get("content") or delta.get("refusal"), place)[0])
            legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else None
            for piece, _ in objects(delta.get("tool_calls") or legacy, "tool_calls"):
                _grow(calls, by_index, piece)
    made = [{"id": call.id, "function": {"name": call.name, "arguments": "".join(call.arguments)}} for call in calls]
    return head | {"choices": [{"message": {"content": "".join(said), "tool_calls": made}, "finish_reason": finish}]}


def _grow(calls: list[_GrowingCall], by_index: dict[int | None, _GrowingCall], piece: JsonObject) -> None:
    """Some servers give every call the index 0, or none. A new id then starts a new call, or failing ids, a name."""
    function = optional_object(piece.get("function"), "function")
    call_id, name = optional_text(piece.get("id"), "id"), optional_text(function.get("name"), "name")
    index = whole_number(piece, "index")
    call = by_index.get(index)
    if call and call_id and call.id and call_id != call.id and name:
        call = next((earlier for earlier in calls if earlier.id == call_id), None)
    elif call and call_id and not name:
        call = next((earlier for earlier in calls if earlier.id == call_id), call)
    elif call and name and not call_id and not call.id and "".join(call.arguments).rstrip().endswith("}"):
        call = None
    if call is None:
        calls.append(call := _GrowingCall(call_id, name))
    by_index[index] = call
    call.id, call.name = call.id or call_id, call.name or name
    call.arguments.append(optional_text(function.get("arguments"), "arguments"))


def _read_usage(usage: Json) -> TokenUsage | None:
    if not isinstance(usage, dict):
        return None
    return TokenUsage(
        count(usage, "prompt_tokens"),
        count(usage, "completion_tokens"),
        count(usage, "prompt_tokens_details", "cached_tokens") or count(usage, "prompt_cache_hit_tokens"),
        count(usage, "prompt_tokens_details", "cache_write_tokens") or count(usage, "cache_creation_input_tokens"),
    )
