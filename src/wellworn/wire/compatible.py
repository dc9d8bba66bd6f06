"""What servers that speak OpenAI's APIs for other makers' models demand of earlier turns."""

import re

from wellworn.messages.model import Json, JsonObject
from wellworn.wire.gemini_messages import PLACEHOLDER, is_placeholder
from wellworn.wire.ids import new_id, new_short_id

_REASONING = frozenset(
    {"reasoning", "reasoning_content", "reasoning_details", "reasoning_opaque", "thinking_blocks"}
    | {"thoughtSignature", "thought_signature", "thought_signatures"}
)
_HOLDERS = ("extra_content", "function", "google", "provider_specific_fields")
_SIGNATURE_IN_ID = "__thought__"  # LiteLLM's way past clients that drop the fields they do not know.
_THINKING_MODELS = re.compile(
    r"deepseek-(?:reasoner|v[4-9])|kimi-(?:thinking|k2-thinking|k2\.[5-9]|k[3-9])", re.IGNORECASE
)
_SHORT_ID_MODELS = re.compile(r"(?:code|dev|magi|mini|mi|mix|pix)s?tral", re.IGNORECASE)


def reasoning_obstacle(messages: list[JsonObject]) -> str | None:
    """A server that gives out reasoning or signatures may want them on every turn, and a served turn has none."""
    for message in messages:
        if message["role"] == "assistant" and any(map(_has_reasoning, [message, *(message.get("tool_calls") or ())])):
            return "earlier turns carry reasoning or signatures"
    return None


def call_obstacle(model: str | None, effort: Json) -> str | None:
    """For the first turn, when the transcript cannot show it yet: these models want reasoning on every call."""
    thinking_claude = effort not in (None, "none") and "claude" in (model or "").lower()
    if thinking_claude or _THINKING_MODELS.search(model or ""):
        return "the model wants its own reasoning with every call"
    return None


def new_call_id(model: str | None) -> str:
    return new_short_id() if _SHORT_ID_MODELS.search(model or "") else new_id("call_")


def extras(model: str | None) -> JsonObject:
    """The fields that a served call needs beyond OpenAI's."""
    return (
        {"extra_content": {"google": {"thought_signature": PLACEHOLDER}}} if "gemini" in (model or "").lower() else {}
    )


def _has_reasoning(holder: Json) -> bool:
    if not isinstance(holder, dict):
        return False
    return (
        any(holder[name] and not is_placeholder(holder[name]) for name in _REASONING.intersection(holder))
        or _SIGNATURE_IN_ID in str(holder.get("id"))
        or any(_has_reasoning(holder[name]) for name in _HOLDERS if name in holder)
    )
