"""LangChain's messages, as `model_dump`, `messages_to_dict` and `dumpd` write them."""

from wellworn.history.importers.loose_json import as_object, label, objects
from wellworn.messages.model import Json, JsonObject

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool", "chat": ""}


def is_message(data: Json) -> bool:
    return isinstance(data, dict) and _unwrap(data) is not None


def to_chat(data: JsonObject) -> JsonObject:
    """The message with a role, and with its calls in one place. Any other message is only given the latter."""
    kind, fields = _unwrap(data) or ("", data)
    raw = as_object(fields.get("additional_kwargs"))
    calls = objects(fields.get("tool_calls")) + objects(fields.get("invalid_tool_calls"))
    chat = fields | {"tool_calls": calls or raw.get("tool_calls") or raw.get("function_call")}
    if kind:
        chat["role"] = _ROLES[kind] or fields.get("role")
        chat.pop("id", None)  # of the message, and never of a call
    return chat


def _unwrap(data: JsonObject) -> tuple[str, JsonObject] | None:
    kind, fields = label(data, "type"), data
    if kind == "constructor" and isinstance(path := data.get("id"), list) and path:
        kind, fields = str(path[-1]), as_object(data.get("kwargs"))
    elif isinstance(data.get("data"), dict):
        fields = data["data"]
    kind = kind.lower().removesuffix("chunk").removesuffix("message")
    return (kind, fields) if kind in _ROLES and "content" in fields else None
