"""Gemini's two spellings of every field, and its own dialect of JSON Schema."""

import re

from wellworn.messages.model import Json, JsonObject
from wellworn.providers.fields import optional_object

_SNAKE = re.compile(r"_([a-z])")
_TYPES = {1: "string", 2: "number", 3: "integer", 4: "boolean", 5: "array", 6: "object", 7: "null"}
_COUNTS = frozenset({"maxItems", "maxLength", "maxProperties", "minItems", "minLength", "minProperties"})


def camel(value: Json, place: str) -> JsonObject:
    """An object that may be missing, without its nulls, and with `function_call` spelt `functionCall`."""
    return {
        _SNAKE.sub(lambda found: found[1].upper(), name) if "_" in name else name: field
        for name, field in optional_object(value, place).items()
        if field is not None
    }


def listed(value: Json) -> Json:
    """The API takes one object in place of a list of them."""
    return [value] if isinstance(value, dict) else value


def json_schema(schema: Json) -> Json:
    """The JSON Schema that a Gemini schema stands for, so that a tool is the same on every API."""
    if not isinstance(schema, dict):
        return schema
    fields = camel(schema, "parameters")
    written: JsonObject = {}
    for name, value in fields.items():
        if name == "type":
            if kind := _type(value):
                written[name] = [kind, "null"] if fields.get("nullable") and isinstance(kind, str) else kind
        elif name in ("properties", "defs", "$defs") and isinstance(value, dict):
            written["$defs" if name == "defs" else name] = {key: json_schema(each) for key, each in value.items()}
        elif name == "anyOf" and isinstance(value, list):
            written[name] = [*map(json_schema, value), *([{"type": "null"}] if fields.get("nullable") else [])]
        elif name in ("items", "additionalProperties"):
            written[name] = json_schema(value)
        elif name == "ref":
            written["$ref"] = str(value).replace("#/defs/", "#/$defs/")
        elif name in _COUNTS and isinstance(value, str) and value.isdecimal() and len(value) < 20:
            written[name] = int(value)  # Protobuf writes 64-bit numbers as text.
        elif name not in ("nullable", "propertyOrdering"):
            written[name] = value
    return written


def _type(value: Json) -> Json:
    if isinstance(value, str):
        return None if value == "TYPE_UNSPECIFIED" else value.lower()
    return _TYPES.get(value) if isinstance(value, int) else value
