"""What a tool's definition means, apart from how an API or a schema generator happens to write it."""

import json
from hashlib import blake2b

from wellworn.library.prompts import without_dates
from wellworn.messages.model import Json, JsonObject, Tool

ARGUMENTS = "arguments"
"""The facet for the names and types of the arguments, and which are required."""

_DEEPEST = 8
_MOST_NODES = 2000
# Some APIs have no place for these, so they are compared only where both sides have them.
_DETAILS = ("enum", "default", "pattern", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")


def facets_of(tool: Tool) -> dict[str, str]:
    """A hash for each thing that can change by itself."""
    reader = _Reader(tool.parameters)
    shape = reader.shape({"type": "object"} | tool.parameters, "", 0)[0]
    found = {ARGUMENTS: shape, "description": _wording(tool.description)} | reader.details
    return {name: _hash(value) for name, value in found.items() if value != ""}


class _Reader:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._nodes = 0
        self.details: JsonObject = {}

    def shape(self, schema: Json, path: str, depth: int) -> tuple[Json, bool]:
        """The schema's structure, and whether it allows null."""
        kinds = self._alternatives(schema, 0) if depth < _DEEPEST else []
        shapes = []
        for kind in kinds:
            if kind["type"] == "null":
                continue
            self._note(kind, path)
            fields, required = kind.get("properties"), kind.get("required")
            inner = {}
            for name in sorted(fields) if isinstance(fields, dict) else ():
                shape, nullable = self.shape(kind["properties"][name], f"{path}.{name}", depth + 1)
                # OpenAI's strict mode writes an optional argument as one that is required and may be null.
                inner[name] = [shape, isinstance(required, list) and name in required and not nullable]
            items = self.shape(kind["items"], f"{path}[]", depth + 1)[0] if kind.get("items") else None
            shapes.append(json.dumps([kind["type"], inner, items and _hash(items)]))
        return sorted(set(map(_hash, shapes))), any(kind["type"] == "null" or kind.get("nullable") for kind in kinds)

    def _alternatives(self, schema: Json, hops: int) -> list[JsonObject]:
        """Schemas of one type each, without references."""
        self._nodes += 1
        if not isinstance(schema, dict) or hops > _DEEPEST or self._nodes > _MOST_NODES:
            return []
        if isinstance(reference := schema.get("$ref"), str):
            return self._alternatives(self._resolve(reference) | _without(schema, "$ref"), hops + 1)
        for key in ("anyOf", "oneOf", "allOf", "any_of"):
            if isinstance(options := schema.get(key), list):
                whole = [_without(schema, key) | one for one in options if isinstance(one, dict)]
                return [kind for one in whole for kind in self._alternatives(one, hops + 1)]
        types = schema.get("type") or ("object" if "properties" in schema else "string" if "enum" in schema else "")
        return [schema | {"type": str(one).lower()} for one in (types if isinstance(types, list) else [types])]

    def _resolve(self, reference: str) -> JsonObject:
        target: Json = self._root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        return target if isinstance(target, dict) else {}

    def _note(self, kind: JsonObject, path: str) -> None:
        if path and isinstance(description := kind.get("description"), str):
            self.details[f"description of {path[1:]}"] = _wording(description)
        given = kind | ({"enum": [kind["const"]]} if "const" in kind else {})
        for key in _DETAILS:
            if (value := given.get(key)) is not None:
                values = value if key == "enum" and isinstance(value, list) else [value]
                self.details[f"{key} of {path[1:]}"] = sorted(_spelled(one) for one in values if one is not None)


def _without(schema: JsonObject, key: str) -> JsonObject:
    return {name: value for name, value in schema.items() if name != key}


def _spelled(value: Json) -> str:
    """Gemini writes numbers in a schema as text, or with a decimal point."""
    return (value if isinstance(value, str) else json.dumps(value, sort_keys=True)).removesuffix(".0")


def _wording(text: str) -> str:
    return " ".join(without_dates(text).split()).rstrip(".")


def _hash(value: Json) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()
