"""A Chat Completions request: its conversation, and what it asks of the answer."""

import re

from wellworn.messages.model import Conversation, Json, JsonObject
from wellworn.providers import compatible
from wellworn.providers.chat_messages import read_messages, read_tools
from wellworn.providers.codec import Harmless, ModelCall, history_obstacle
from wellworn.providers.errors import WireError
from wellworn.providers.fields import (
    an_object,
    flag,
    optional_object,
    optional_text,
    parameter_obstacle,
    texts,
    whole_number,
)
from wellworn.providers.structured_output import with_format
from wellworn.providers.tool_choice import read_limits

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
