"""An Anthropic Messages request: its conversation, and what it asks of the answer."""

from dataclasses import replace

from wellworn.messages.model import Json, JsonObject, Limits
from wellworn.providers import compatible
from wellworn.providers.anthropic_messages import blocks, read_conversation
from wellworn.providers.codec import PARTIAL, Harmless, ModelCall, direct_only, history_obstacle
from wellworn.providers.errors import WireError
from wellworn.providers.fields import flag, objects, optional_object, parameter_obstacle, texts, whole_number
from wellworn.providers.structured_output import with_format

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
