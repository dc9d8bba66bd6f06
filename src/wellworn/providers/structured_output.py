"""Structured output, which binds a reply and leaves calls free.

A format with just one field, of any text and named for a reply, only wraps what the model says. Such a reply is read
without its wrapping and served with it. Any other format asks for something else, such as a judgement or a city, so
there every reply is the model's.
"""

import re
from contextlib import suppress
from dataclasses import replace

from wellworn.messages.model import Assistant, Json
from wellworn.providers import strict_json
from wellworn.providers.codec import ModelCall

_FOR_A_REPLY = re.compile(r"(?:answer|message|reply|response|to_?user)(?:_?text)?$|^(?:content|text)$", re.IGNORECASE)
_NOTES = frozenset({"$schema", "description", "title"})
_OF_THE_OBJECT = _NOTES | {"additionalProperties", "properties", "propertyOrdering", "required"}


def with_format(call: ModelCall, kind: Json, schema: Json = None) -> ModelCall:
    """The call, given the type of its output format and the schema, which may still be JSON text."""
    if kind in (None, "text"):
        return call
    if kind not in ("json_object", "json_schema"):
        return replace(call, obstacle=call.obstacle or "the request asks for an unknown output format")
    if kind == "json_object" or (field := _only_field(_parsed(schema))) is None:
        return replace(call, limits=replace(call.limits, text=False), structured=True)
    messages = tuple(unwrapped(one, field) if isinstance(one, Assistant) else one for one in call.conversation.messages)
    return replace(call, conversation=replace(call.conversation, messages=messages), reply_field=field)


def unwrapped(turn: Assistant, field: str | None) -> Assistant:
    value = None if field is None or turn.calls else _parsed(turn.text)
    if isinstance(value, dict) and list(value) == [field] and isinstance(value[field], str):
        return replace(turn, text=value[field])
    return turn


def _only_field(schema: Json) -> str | None:
    if not _is_any(schema, "object", _OF_THE_OBJECT) or not isinstance(fields := schema.get("properties"), dict):
        return None
    if len(fields) != 1 or schema.get("required") not in (None, [], list(fields)):
        return None
    ((name, field),) = fields.items()
    return name if _FOR_A_REPLY.search(name) and _is_any(field, "string", _NOTES) else None


def _is_any(schema: Json, kind: str, keywords: frozenset[str]) -> bool:
    """Whether it has this type, and no keyword but these to narrow it."""
    return isinstance(schema, dict) and schema.get("type") == kind and schema.keys() - keywords == {"type"}


def _parsed(value: Json) -> Json:
    with suppress(ValueError):
        return strict_json.loads(value) if isinstance(value, str) else value
    return None
