"""A Responses request: its conversation, and what it asks of the answer."""

from wellworn.messages.model import Json, JsonObject
from wellworn.providers import compatible
from wellworn.providers.codec import PARTIAL, Harmless, ModelCall, direct_only, history_obstacle
from wellworn.providers.fields import (
    flag,
    objects,
    optional_object,
    parameter_obstacle,
    texts,
    whole_number,
)
from wellworn.providers.responses_messages import flat_tools, full_name, input_items, kind_of, read_conversation
from wellworn.providers.structured_output import with_format
from wellworn.providers.tool_choice import read_limits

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
