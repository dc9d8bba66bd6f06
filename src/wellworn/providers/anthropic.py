"""The codec for Anthropic's Messages, also on Vertex AI and Azure Foundry."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wellworn.messages.model import (
    Assistant,
    Conversation,
    Json,
    JsonObject,
    Limits,
    Message,
    Result,
    System,
    Tool,
    User,
)
from wellworn.providers import compatible, strict_json
from wellworn.providers.chat_messages import call_of, read_content, read_returned, with_whole_turns
from wellworn.providers.codec import (
    NO_ANSWER,
    PARTIAL,
    Answer,
    Body,
    Harmless,
    ModelCall,
    NamedCalls,
    TokenUsage,
    direct_only,
    history_obstacle,
    is_served_id,
    new_id,
    with_format,
)
from wellworn.providers.events import EVENT_STREAM, JSON, encode, is_stream, read_events, read_json, write_events
from wellworn.providers.fields import (
    STATUSES,
    WireError,
    a_name,
    a_text,
    an_object,
    count,
    expected,
    flag,
    objects,
    optional_object,
    optional_text,
    parameter_obstacle,
    texts,
    whole_number,
)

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

SIGNED_THINKING = "with thinking on, a call needs the model's signed thinking"

_HONOURED = frozenset(
    {"max_tokens", "messages", "model", "output_config", "stop_sequences", "stream", "system", "thinking"}
    | {"output_format", "tool_choice", "tools"}
)
# These steer sampling, caching, routing or billing, and no answer can violate them.
_IMMATERIAL = frozenset(
    {"anthropic_beta", "anthropic_version", "cache_control", "context_management", "fallbacks", "inference_geo"}
    | {"diagnostics", "metadata", "service_tier", "speed", "temperature", "top_k", "top_p", "user_profile_id"}
)
_THINKING = ("thinking", "redacted_thinking")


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

    def write(self, call: ModelCall, text: str, calls: NamedCalls) -> Body:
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


def served_message(call: ModelCall, text: str, calls: NamedCalls) -> JsonObject:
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


def _read_usage(usage: Json) -> TokenUsage | None:
    if not isinstance(usage, dict):
        return None
    read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    return TokenUsage(count(usage, "input_tokens") + read + written, count(usage, "output_tokens"), read, written)


# An Anthropic Messages request: its conversation, and what it asks of the answer.


def read_request(request: Json, model_in_path: str | None, harmless: Harmless) -> ModelCall:
    conversation = read_conversation(request)
    conversation = replace(conversation, model=conversation.model or model_in_path)
    turns = [
        [block.get("type", "text") for block, _ in blocks(message.get("content"), "content")]
        for message in request["messages"]
        if message["role"] == "assistant"
    ]
    output = optional_object(request.get("output_config"), "output_config")
    partial = request.get("thread") is not None
    call = ModelCall(
        conversation=conversation,
        limits=direct_only(
            _read_limits(request.get("tool_choice")), conversation, request.get("tools"), _withdrawn(request)
        ),
        obstacle=(PARTIAL if partial else None)
        or parameter_obstacle(request, _HONOURED | _IMMATERIAL | harmless, {"mcp_servers": []})
        or parameter_obstacle(output, {"effort", "format", "task_budget"} | harmless, {})
        or history_obstacle(conversation.messages)
        or _server_tool_obstacle(turns[-1] if turns else []),
        call_obstacle=_thinking_obstacle(request, conversation.model or "", turns),
        partial=partial,
        stream=flag(request, "stream"),
        stops=texts(request.get("stop_sequences"), "stop_sequences"),
        max_tokens=whole_number(request, "max_tokens"),
    )
    form = optional_object(output.get("format") or request.get("output_format"), "output_config.format")
    return with_format(call, form.get("type"), form.get("schema"))


def _withdrawn(request: JsonObject) -> set[str]:
    """The tools that the messages have taken off offer. One that they define anew is no longer the one in `tools`."""
    withdrawn, redefined = set(), set()
    for message in request["messages"]:
        for block, place in blocks(message.get("content"), "content"):
            for change, _ in (
                objects(block.get("tool_changes"), place) if block.get("type") == "compaction" else [(block, place)]
            ):
                match change:
                    case {"type": "tool_removal", "tool": {"name": str(name)}}:
                        withdrawn.add(name)
                    case {"type": "tool_addition", "tool": {"type": "tool_reference", "name": str(name)}}:
                        withdrawn.discard(name)
                    case {"type": "tool_addition", "tool": {"definition": {"name": str(name)}}}:
                        redefined.add(name)
    return withdrawn | redefined


def _thinking_obstacle(request: JsonObject, model: str, turns: list[list[Json]]) -> str | None:
    """With thinking enabled, a turn that uses tools must begin with a thinking block that only the model can sign.

    Adaptive thinking is exempt, but only on Anthropic's own models: other makers' want their thinking back regardless.
    https://platform.claude.com/docs/en/build-with-claude/adaptive-thinking
    """
    kind = optional_object(request.get("thinking"), "thinking").get("type")
    if kind == "disabled" or (kind in (None, "adaptive") and "claude" in model.lower()):
        return None
    if kind is not None or any(block in _THINKING for turn in turns for block in turn):
        return SIGNED_THINKING
    return compatible.call_obstacle(model, thinking=False)


def _server_tool_obstacle(last_turn: list[Json]) -> str | None:
    # The provider may have put off one of its own tools until the application's had run.
    if "tool_use" in last_turn and any(block not in ("text", "tool_use", *_THINKING) for block in last_turn):
        return "the last turn also used one of the provider's tools"
    return None


def _read_limits(raw: Json) -> Limits:
    choice = optional_object(raw, "tool_choice")
    parallel = not flag(choice, "disable_parallel_tool_use")
    match raw:
        case None | {"type": "auto"}:
            return Limits(parallel=parallel)
        case {"type": "none"}:
            return Limits(tools=frozenset())
        case {"type": "any"}:
            return Limits(text=False, parallel=parallel)
        case {"type": "tool", "name": str(name)}:
            return Limits(text=False, tools=frozenset({name}), parallel=parallel)
    raise WireError("tool_choice", "must have the type auto, none, any, or tool with a name")


# Messages and tools in the shape of Anthropic's Messages. Thinking, and the provider's own tools, are left out.


def read_conversation(request: Json) -> Conversation:
    request = an_object(request, "the body")
    if not isinstance(request.get("messages"), list):
        raise expected("messages", "a list", request.get("messages"))
    system = read_content(request.get("system"), "system")[0]
    messages: list[Message] = [System(system)] if system else []
    for item, place in objects(request["messages"], "messages"):
        match item.get("role"):
            case "user":
                messages += _read_user(item.get("content"), f"{place}.content")
            case "assistant":
                messages.append(_read_assistant(item.get("content"), f"{place}.content"))
            case "system":
                messages.append(System(read_content(item.get("content"), place)[0]))
            case _:
                raise WireError(f"{place}.role", "must be user, assistant or system")
    model = optional_text(request.get("model"), "model") or None
    return Conversation(with_whole_turns(messages, "\n"), tuple(_read_tools(request.get("tools"))), model=model)


def read_turn(response: Json) -> Assistant:
    content = an_object(response, "the body").get("content")
    if content is None:
        raise expected("content", "a list", content)
    turn = _read_assistant(content, "content")
    return Assistant(turn.text, turn.calls, turn.served or is_served_id(str(response.get("id"))))


def blocks(content: Json, place: str) -> Iterator[tuple[JsonObject, str]]:
    """Each block of a message's content, with its place."""
    return objects([{"type": "text", "text": content}] if isinstance(content, str) else content, place)


def _read_user(content: Json, place: str) -> Iterator[Message]:
    """The results, and then whatever the user said beside them."""
    said, media, answered = [], False, False
    for block, here in blocks(content, place):
        if block.get("type") == "tool_result":
            text, attached = read_returned(block.get("content"), here)
            call_id = a_name(block.get("tool_use_id"), f"{here}.tool_use_id")
            answered = True
            yield Result(call_id, text, error=block.get("is_error") is True, media=attached)
        elif block.get("type", "text") == "text":
            said.append(a_text(block.get("text"), f"{here}.text"))
        else:
            media = True
    if said or media or not answered:
        yield User("\n".join(said), media)


def _read_assistant(content: Json, place: str) -> Assistant:
    said, calls = [], []
    for block, here in blocks(content, place):
        if block.get("type") == "tool_use":
            call_id, name = a_name(block.get("id"), f"{here}.id"), a_name(block.get("name"), f"{here}.name")
            calls.append(call_of(call_id, name, block.get("input")))
        elif block.get("type", "text") == "text":
            said.append(a_text(block.get("text"), f"{here}.text"))
    return Assistant("\n".join(filter(None, said)), tuple(calls), any(is_served_id(call.id) for call in calls))


def _read_tools(raw: Json) -> Iterator[Tool]:
    for item, place in objects(raw, "tools"):
        if item.get("type") in (None, "custom"):
            yield Tool(
                a_name(item.get("name"), f"{place}.name"),
                optional_text(item.get("description"), f"{place}.description"),
                optional_object(item.get("input_schema"), f"{place}.input_schema"),
            )
