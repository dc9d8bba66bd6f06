"""The codec for OpenAI's Responses."""

import time
from collections.abc import Iterator

from wellworn.messages.model import Assistant, Call, Conversation, Json, JsonObject, Message, Result, System, User
from wellworn.providers import compatible, strict_json
from wellworn.providers.chat import ChatCompletions
from wellworn.providers.chat_messages import call_of, joined, read_content, read_returned, read_tools, with_whole_turns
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
    WireError,
    a_name,
    an_object,
    count,
    expected,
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

LOG_PROBABILITIES = "the request asks for log probabilities"
NULL_FIELDS = "a reasoning item has null fields"

_HONOURED = frozenset(
    {"include", "input", "instructions", "max_output_tokens", "model", "parallel_tool_calls", "store", "stream"}
    | {"text", "tool_choice", "tools"}
)
# These steer sampling, caching, billing or the provider's own tools, and no answer can violate them.
_IMMATERIAL = frozenset(
    {"client_metadata", "context_management", "max_tool_calls", "metadata", "prompt_cache_key", "prompt_cache_options"}
    | {"prompt_cache_retention", "reasoning", "safety_identifier", "service_tier", "stream_options", "temperature"}
    | {"storage_routing", "top_p", "truncation", "user"}
)
_KNOWN = _HONOURED | _IMMATERIAL | compatible.IMMATERIAL
_ASKS_NOTHING: JsonObject = {"background": False, "top_logprobs": 0}
# Any other item may await an answer, or stand for messages that only the provider can read.
_PLAIN_ITEMS = frozenset(
    {"file_search_call", "function_call", "function_call_output", "message", "reasoning", "web_search_call"}
)
_ECHOED = (
    *("instructions", "max_output_tokens", "metadata", "parallel_tool_calls", "reasoning", "store", "temperature"),
    *("text", "tool_choice", "tools", "top_p", "truncation", "user"),
)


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

    def write(self, call: ModelCall, text: str, calls: NamedCalls) -> Body:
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


def _read_usage(usage: Json) -> TokenUsage | None:
    if not isinstance(usage, dict):
        return None
    cached = (count(usage, "input_tokens_details", name) for name in ("cached_tokens", "cache_write_tokens"))
    return TokenUsage(count(usage, "input_tokens"), count(usage, "output_tokens"), *cached)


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


# A Responses request: its conversation, and what it asks of the answer.


def read_request(request: Json, harmless: Harmless) -> ModelCall:
    conversation = read_conversation(request)
    items, tools = input_items(request), flat_tools(request)
    limits = read_limits(request, request.get("tool_choice"), _function_names)
    kinds, text = set(map(kind_of, items)), optional_object(request.get("text"), "text")
    names_stored = bool(request.get("previous_response_id")) or "item_reference" in kinds
    partial = names_stored or "compaction" in kinds or bool(request.get("conversation") or request.get("prompt"))
    call = ModelCall(
        conversation=conversation,
        limits=direct_only(limits, conversation, tools),
        obstacle=(PARTIAL if partial else None)
        or _parameter_obstacle(request, text, harmless)
        or _item_obstacle(items)
        or history_obstacle(conversation.messages),
        call_obstacle=compatible.call_obstacle(conversation.model, compatible.thinks(request)),
        partial=partial,
        stored=flag(request, "store", default=True),
        names_stored=names_stored,
        stream=flag(request, "stream"),
        max_tokens=whole_number(request, "max_output_tokens"),
        particulars={
            "echoed": {name: request[name] for name in _ECHOED if request.get(name) is not None},
            "namespaced": {tool["name"]: tool["called_as"] for tool in tools if "called_as" in tool},
        },
    )
    form = optional_object(text.get("format"), "text.format")
    return with_format(call, form.get("type"), form.get("schema"))


def _parameter_obstacle(request: JsonObject, text: JsonObject, harmless: Harmless) -> str | None:
    if "message.output_text.logprobs" in texts(request.get("include"), "include"):
        return LOG_PROBABILITIES
    if optional_object(request.get("prompt_cache_options"), "prompt_cache_options").get("prewarm"):
        return "the request only warms the cache"
    return parameter_obstacle(text, {"format", "verbosity"} | harmless, {}) or parameter_obstacle(
        request, _KNOWN | harmless, _ASKS_NOTHING
    )


def _item_obstacle(items: list[JsonObject]) -> str | None:
    for item in items:
        if kind_of(item) not in _PLAIN_ITEMS:
            return "the input has an item that only the provider can read"
        if kind_of(item) == "reasoning" and None in item.values():
            return NULL_FIELDS
    return None


def _function_names(references: list[Json]) -> frozenset[str]:
    functions = (tool for tool, _ in objects(references, "tool_choice") if tool.get("type") == "function")
    return frozenset(full_name(tool, "tool_choice") for tool in functions)


# Items and tools in the shape of OpenAI's Responses. Reasoning, and the provider's own tools, are left out.


def read_conversation(request: Json) -> Conversation:
    request = an_object(request, "the body")
    instructions = request.get("instructions")
    if isinstance(instructions, list):  # As a response gives them back.
        messages = list(_read_items(instructions, "instructions"))
    else:
        messages = [System(text)] if (text := optional_text(instructions, "instructions")) else []
    messages += _read_items(input_items(request), "input")
    model = optional_text(request.get("model"), "model") or None
    return Conversation(with_whole_turns(messages, "\n"), read_tools(flat_tools(request)), model=model)


def read_turn(response: Json) -> Assistant:
    output = an_object(response, "the body").get("output")
    if not isinstance(output, list):
        raise expected("output", "a list", output)
    return joined((piece for piece in _read_items(output, "output") if isinstance(piece, Assistant)), "\n")


def input_items(request: JsonObject) -> list[Json]:
    """The request's `input` as a list."""
    given = request.get("input")
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if not isinstance(given, list):
        raise expected("input", "text or a list", given)
    return given


def flat_tools(request: JsonObject) -> list[JsonObject]:
    """The request's tools, with those of a namespace in its place and called `namespace.name`."""
    tools = []
    for tool, place in objects(request.get("tools"), "tools"):
        if tool.get("type") != "namespace":
            tools.append(tool)
            continue
        space = a_name(tool.get("name"), f"{place}.name")
        for inner, here in objects(tool.get("tools"), f"{place}.tools"):
            called_as = {"namespace": space, "name": inner.get("name")}
            tools.append(inner | {"name": full_name(called_as, here), "called_as": called_as})
    return tools


def full_name(item: JsonObject, place: str) -> str:
    """Of the tool that a call or a `tool_choice` names. A deferred tool of no namespace gets one of its own name."""
    name, space = a_name(item.get("name"), f"{place}.name"), optional_text(item.get("namespace"), f"{place}.namespace")
    return name if space in ("", name) else f"{space}.{name}"


def kind_of(item: JsonObject) -> str:
    """An item's type, which messages and references may leave out."""
    return str(item.get("type") or ("message" if "role" in item else "item_reference"))


def _read_items(items: list[Json], place: str) -> Iterator[Message]:
    for item, here in objects(items, place):
        kind = kind_of(item)
        if kind == "message":
            yield _read_message(item, here)
        elif kind in ("function_call", "custom_tool_call"):
            call_id = a_name(item.get("call_id") or item.get("id"), f"{here}.call_id")
            name = full_name(item, here)
            if kind == "function_call":
                call = call_of(call_id, name, item.get("arguments"))
            else:
                call = Call(call_id, name, {}, malformed=optional_text(item.get("input"), f"{here}.input"))
            yield Assistant(calls=(call,), served=is_served_id(call_id))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            text, media = read_returned(item.get("output"), here)
            yield Result(a_name(item.get("call_id"), f"{here}.call_id"), text, media=media)


def _read_message(item: JsonObject, place: str) -> Message:
    text, media = read_content(item.get("content"), place)
    match item.get("role"):
        case "system" | "developer":
            return System(text)
        case "user":
            return User(text, media)
        case "assistant":
            return Assistant(text, served=is_served_id(str(item.get("id"))))
    raise WireError(f"{place}.role", "must be system, developer, user or assistant")
