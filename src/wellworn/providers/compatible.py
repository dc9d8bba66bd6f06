"""What servers that speak OpenAI's APIs for other makers' models demand of earlier turns."""

import re
from collections.abc import Iterator

from wellworn.messages.model import Json, JsonObject
from wellworn.providers.codec import Harmless, new_id, new_short_id
from wellworn.providers.gemini import PLACEHOLDER, is_placeholder

IMMATERIAL = frozenset(
    # OpenRouter
    {"include_reasoning", "min_p", "models", "provider", "reasoning", "repetition_penalty", "route", "session_id"}
    | {"top_a", "top_k", "trace", "transforms", "usage", "cache_control"}
    # vLLM, and other servers of open models
    | {"cache_salt", "chat_template_kwargs", "enable_thinking", "length_penalty", "priority", "request_id", "thinking"}
    # Ollama
    | {"keep_alive", "think"}
)
"""Their parameters for sampling, thinking, routing, caching and accounting, which no answer can violate."""
CARRIES_REASONING = "earlier turns carry "
WANTS_REASONING = "the model wants its own reasoning with every call"

_REASONING = frozenset(
    {"reasoning", "reasoning_content", "reasoning_details", "reasoning_opaque", "thinking_blocks"}
    | {"thoughtSignature", "thought_signature", "thought_signatures"}
)
_HOLDERS = frozenset({"extra_content", "function", "google", "provider_specific_fields"})
_SIGNATURE_IN_ID = "__thought__"  # LiteLLM's way past clients that drop the fields they do not know.
_THINKING_MODELS = re.compile(
    r"deepseek-(?:reasoner|v[4-9])|kimi-(?:thinking|k2-thinking|k2\.[5-9]|k[3-9])", re.IGNORECASE
)
_ONCE_THINKING = re.compile(r"claude|deepseek|kimi", re.IGNORECASE)
_LENIENT_MODELS = re.compile(r"(?:^|/)(?:gpt-|o\d)|qwen", re.IGNORECASE)
"""These take a turn without reasoning. OpenAI's API asks for none, and Qwen's chat template leaves it out."""
_SHORT_ID_MODELS = re.compile(r"(?:code|dev|magi|mini|mi|mix|pix)s?tral", re.IGNORECASE)


def reasoning_obstacle(model: str | None, messages: list[JsonObject], harmless: Harmless) -> str | None:
    """A server that gives out reasoning or signatures may want them on every turn, and a served turn has none."""
    if _LENIENT_MODELS.search(model or ""):
        return None
    turns = (message for message in messages if message["role"] == "assistant")
    holders = (holder for turn in turns for holder in (turn, *(turn.get("tool_calls") or ())))
    carried = {name for holder in holders for name in _reasoning_in(holder)} - harmless
    return CARRIES_REASONING + ", ".join(sorted(carried)) if carried else None


def thinks(request: JsonObject) -> bool:
    """Whether a request turns reasoning on, in any of the ways that servers have for it."""
    match request.get("reasoning") or request.get("thinking") or None:
        case {"enabled": False} | {"effort": "none"} | {"type": "disabled"} | None:
            return request.get("reasoning_effort") not in (None, "none")
    return True


def call_obstacle(model: str | None, thinking: bool) -> str | None:
    """For the first turn, when the transcript cannot show it yet: these models want reasoning on every call."""
    name = model or ""
    return WANTS_REASONING if (thinking and _ONCE_THINKING.search(name)) or _THINKING_MODELS.search(name) else None


def new_call_id(model: str | None, prefix: str = "call_") -> str:
    return new_short_id() if _SHORT_ID_MODELS.search(model or "") else new_id(prefix)


def extras(model: str | None) -> JsonObject:
    """The fields that a served call needs beyond OpenAI's."""
    return (
        {"extra_content": {"google": {"thought_signature": PLACEHOLDER}}} if "gemini" in (model or "").lower() else {}
    )


def _reasoning_in(holder: Json) -> Iterator[str]:
    if isinstance(holder, dict):
        for name in _REASONING.intersection(holder):
            if holder[name] and not is_placeholder(holder[name]):
                yield name
        if _SIGNATURE_IN_ID in str(holder.get("id")):
            yield "thought_signature"
        for name in _HOLDERS.intersection(holder):
            yield from _reasoning_in(holder[name])
