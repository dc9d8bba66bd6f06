"""A Responses request: its conversation, and what it asks of the answer."""

from wellworn.messages.model import Json, JsonObject
from wellworn.wire import compatible
from wellworn.wire.codec import ModelCall, direct_only, history_obstacle
from wellworn.wire.fields import (
    a_name,
    flag,
    objects,
    optional_object,
    parameter_obstacle,
    texts,
    whole_number,
)
from wellworn.wire.responses_messages import input_items, kind_of, read_conversation
from wellworn.wire.tool_choice import read_limits

_HONOURED = frozenset(
    {"include", "input", "instructions", "max_output_tokens", "model", "parallel_tool_calls", "store", "stream"}
    | {"text", "tool_choice", "tools"}
)
# These steer sampling, caching, billing or the provider's own tools, and no answer can violate them.
_IMMATERIAL = frozenset(
    {"client_metadata", "context_management", "max_tool_calls", "metadata", "prompt_cache_key", "prompt_cache_options"}
    | {"prompt_cache_retention", "reasoning", "safety_identifier", "service_tier", "stream_options", "temperature"}
    | {"top_p", "truncation", "user"}
)
_ASKS_NOTHING: JsonObject = {"background": False, "top_logprobs": 0}
# Any other item may await an answer, or stand for messages that only the provider can read.
_PLAIN_ITEMS = frozenset(
    {"file_search_call", "function_call", "function_call_output", "message", "reasoning", "web_search_call"}
)
_ECHOED = (
    *("instructions", "max_output_tokens", "metadata", "parallel_tool_calls", "reasoning", "store", "temperature"),
    *("text", "tool_choice", "tools", "top_p", "truncation", "user"),
)


def read_request(request: Json) -> ModelCall:
    conversation = read_conversation(request)
    items = input_items(request)
    limits = read_limits(request, request.get("tool_choice"), _function_names)
    elsewhere = request.get("previous_response_id") or request.get("conversation") or request.get("prompt")
    partial = bool(elsewhere) or any(kind_of(item) in ("item_reference", "compaction") for item in items)
    return ModelCall(
        conversation=conversation,
        limits=direct_only(limits, conversation, request.get("tools")),
        obstacle=("the provider holds part of the transcript" if partial else None)
        or _parameter_obstacle(request)
        or _item_obstacle(items)
        or history_obstacle(conversation.messages),
        call_obstacle=compatible.call_obstacle(
            conversation.model, optional_object(request.get("reasoning"), "reasoning").get("effort")
        ),
        partial=partial,
        stream=flag(request, "stream"),
        max_tokens=whole_number(request, "max_output_tokens"),
        particulars={name: request[name] for name in _ECHOED if request.get(name) is not None},
    )


def _parameter_obstacle(request: JsonObject) -> str | None:
    if "message.output_text.logprobs" in texts(request.get("include"), "include"):
        return "the request asks for log probabilities"
    if optional_object(request.get("prompt_cache_options"), "prompt_cache_options").get("prewarm"):
        return "the request sets prewarm"
    text = optional_object(request.get("text"), "text")
    return parameter_obstacle(text, {"verbosity"}, {"format": {"type": "text"}}) or parameter_obstacle(
        request, _HONOURED | _IMMATERIAL, _ASKS_NOTHING
    )


def _item_obstacle(items: list[JsonObject]) -> str | None:
    for item in items:
        if kind_of(item) not in _PLAIN_ITEMS:
            return "the input has an item that only the provider can read"
        if kind_of(item) == "reasoning" and None in item.values():
            return "a reasoning item has null fields"
    return None


def _function_names(references: list[Json]) -> frozenset[str]:
    functions = (tool for tool, _ in objects(references, "tool_choice") if tool.get("type") == "function")
    return frozenset(a_name(tool.get("name"), "tool_choice.name") for tool in functions)
